"""One step's access to the caller's files."""

import builtins
import io
import os
import posixpath
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import FILE, S3, SCHEME, AllowedLocations, local_path
from evenhand_store.files.s3 import CONNECTIONS
from evenhand_worker.inputs import buckets, disk
from evenhand_worker.inputs.pins import Pins, fingerprint
from evenhand_worker.inputs.read_ahead import Fetched, read_ahead

MAX_BYTES_READ_WHOLE = 256 * 2**20

# Files that a table names are too many to pin one by one, so each batch of this many shares a pin.
_FILES_PER_PIN = 1_000


@dataclass(frozen=True)
class _Input:
    location: str
    size: int
    version: str
    members: dict[str, str] | None = None
    """For a folder, each file's version."""


@dataclass
class JobFiles:
    locations: AllowedLocations
    pins: Pins
    staging: Path
    """The folder for this step's copies of S3 objects."""

    cache: Path
    """A folder on the same file system that keeps those copies for the project's later steps and jobs."""

    max_bytes: int
    """The largest file or folder that may be staged."""

    max_bytes_of: Mapping[str, int] = field(default_factory=dict)
    """Tighter limits for certain URIs, so that a model which is too large is refused before it is fetched."""

    _found: dict[str, _Input] = field(default_factory=dict, init=False)

    def stage(self, uri: str) -> Path:
        found = self._find(uri)
        if found.size > (limit := min(self.max_bytes, self.max_bytes_of.get(uri, self.max_bytes))):
            raise InputError(f"{uri} has {found.size:,} bytes, past the limit of {limit:,}.")
        if not found.location.startswith(S3):
            return self._with_original_name(uri, found.location)

        target = self.staging / fingerprint([found.location]) / posixpath.basename(found.location)
        if found.members is None:
            self._copy(found.location, found.version, target)
        else:
            target.mkdir(parents=True, exist_ok=True)
            locations = (f"{found.location}/{name}" for name in found.members)
            with ThreadPoolExecutor(CONNECTIONS) as pool:
                list(pool.map(self._copy, locations, found.members.values(), (target / name for name in found.members)))
        return target

    def open(self, uri: str) -> BinaryIO:
        found = self._find(uri)
        if not found.location.startswith(S3) or (self.cache / fingerprint([found.location, found.version])).exists():
            return self.stage(uri).open("rb")
        return io.BufferedReader(buckets.ObjectReader(found.location, found.version, found.size))

    def list(self, uri: str) -> builtins.list[str] | None:
        members = self._find(uri).members
        return None if members is None else sorted(members)

    def resolve(self, folder_uri: str, reference: str) -> str:
        if reference.startswith("/") or SCHEME.match(reference):
            return reference
        folder = folder_uri.removesuffix("/")
        if folder.startswith(S3):
            # A bucket has no links, so ".." can be worked out from the text. It cannot leave the bucket.
            bucket, _, key = folder.removeprefix(S3).partition("/")
            return f"{S3}{bucket}{posixpath.normpath(posixpath.join('/', key, reference))}"
        return f"{folder}/{quote(reference, errors='surrogateescape') if folder.startswith(FILE) else reference}"

    def read_each(self, uris: Iterable[str]) -> Iterator[bytes | InputError]:
        batch: dict[str, str] = {}
        fetched = read_ahead(uris, self._fetch)
        following = next(fetched, None)
        while following is not None:
            uri, content, version = following
            batch[uri] = version
            # Looking one ahead pins the last batch even for a reader that stops at the last file.
            following = next(fetched, None)
            if following is None or len(batch) == _FILES_PER_PIN:
                self._pin_batch(batch)
            yield content

    def check_unchanged(self) -> None:
        """Raises `InputError` if a local input was rewritten while the step was reading it in place."""
        for uri, found in self._found.items():
            if not found.location.startswith(S3):
                self.pins.pin(found.location, self._look_up(uri).version, uri)

    def _find(self, uri: str) -> _Input:
        if uri not in self._found:
            found = self._look_up(uri)
            self.pins.pin(found.location, found.version, uri)
            self._found[uri] = found
        return self._found[uri]

    def _look_up(self, uri: str) -> _Input:
        location = self.locations.check(uri)
        if location.startswith(S3):
            file, members = buckets.describe(location, uri, self.pins.version_of(location)), buckets.members
        else:
            file, members = disk.describe(location, uri), disk.members
        if file is not None:
            return _Input(location, *file)
        below = sorted(members(location, uri, self.locations))
        versions = {name: version for name, _, version in below}
        whole = fingerprint(f"{name} {version}" for name, version in versions.items())
        return _Input(location, sum(size for _, size, _ in below), whole, versions)

    def _with_original_name(self, uri: str, location: str) -> Path:
        """Returns a path with the URI's own file name. A link's target may lack the suffix, as in DVC's cache."""
        name = Path(local_path(uri)).name
        if name in ("", "..", Path(location).name):
            return Path(location)
        link = self.staging / fingerprint([uri]) / name
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(location)
        return link

    def _copy(self, location: str, version: str, target: Path) -> None:
        """Downloads an object unless it is cached. The target is a hard link, which outlasts the cache's copy."""
        if any(len(part.encode()) > 255 for part in target.parts):
            raise InputError(f"{location} has a name too long for the worker's disk.")
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        cached = self.cache / fingerprint([location, version])
        try:
            target.hardlink_to(cached)
            os.utime(target, ns=(time.time_ns(), target.stat().st_mtime_ns))
        except FileNotFoundError:
            buckets.download(location, version, target)
            self.cache.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                cached.hardlink_to(target)

    def _fetch(self, uri: str) -> Fetched:
        try:
            location = self.locations.check(uri)
            read = buckets.read if location.startswith(S3) else disk.read
            return uri, *read(location, uri, MAX_BYTES_READ_WHOLE)
        except InputError as error:
            return uri, error, "unreadable"

    def _pin_batch(self, batch: dict[str, str]) -> None:
        name = f"{next(iter(batch))}, or one of the {len(batch) - 1} files named after it,"
        self.pins.pin(fingerprint(batch), fingerprint(batch.values()), name)
        batch.clear()
