"""Decides which files a job may read.

A *location* is the normalised form of a URI: an absolute path with its links resolved, or `s3://bucket/key`.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from evenhand_schemas.errors import InputError
from evenhand_store.files.layout import PROJECTS, project_prefix
from evenhand_store.settings import Settings

S3 = "s3://"
FILE = "file://"
HUB = "hf://"
SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")

_BUCKET = re.compile(r"[a-z0-9][a-z0-9._-]{1,253}[a-z0-9]")
_STORED_FILE = re.compile(rf"(/{PROJECTS}/[^/]+)(/(?:uploads|jobs)/[0-9a-f]{{32}}/.+)")


def locate(uri: str) -> str:
    return _locate_object(uri) if uri.startswith(S3) else os.path.realpath(local_path(uri))


def local_path(uri: str) -> str:
    """Returns the path that a local URI names. A `file://` URI is percent-decoded, and a plain path is not."""
    path = uri
    if uri.startswith(FILE):
        path = unquote(uri.removeprefix(FILE).removeprefix("localhost"))
        if not path.startswith("/"):
            raise InputError(f"{uri} is not a file URI. Write file:///, then the absolute path.")
    elif scheme := SCHEME.match(uri):
        # Only the scheme is repeated, since the rest of a URL may hold a password or a token.
        raise InputError(f"{scheme.group()} cannot be read. Give a path, a file:// or s3:// URI, or upload the file.")
    if "\0" in path:
        raise InputError(f"{uri!r} is not a valid path.")
    return path


def _locate_object(uri: str) -> str:
    bucket, *segments = uri.removeprefix(S3).removesuffix("/").split("/")
    if not _BUCKET.fullmatch(bucket):
        raise InputError("An s3:// URI must start with a bucket's name, in lower case and with no credentials.")
    # Some servers normalise such keys, which would lead out of the prefix that was checked.
    if any(segment in ("", ".", "..") or "\\" in segment or "\0" in segment for segment in segments):
        raise InputError(f'{uri} cannot be read: a key may hold no "..", ".", "//" or backslash.')
    if len("/".join(segments).encode()) > 1023:
        raise InputError(f"{uri[:100]}... is longer than any key can be.")
    return uri.removesuffix("/")


def _is_below(location: str, roots: Iterable[str]) -> bool:
    return any(location == root or location.startswith(root.rstrip("/") + "/") for root in roots)


@dataclass(frozen=True)
class AllowedLocations:
    """The locations that one API key of one project may read."""

    own: tuple[str, ...]
    """The project's uploads and results."""

    private: tuple[str, ...]
    """The server's own state, which is closed even where it lies below an allowed folder."""

    allowed: tuple[str, ...]
    """The folders and buckets that the operator has allowed."""

    granted: tuple[str, ...] | None
    """The part of `allowed` that this key may read. None means all of it."""

    hub: bool

    @classmethod
    def of(cls, settings: Settings, project: str, granted: Sequence[str] | None) -> "AllowedLocations":
        storage = locate(settings.storage)
        private = [f"{storage}/{PROJECTS}", settings.database_folder, settings.scratch_folder, settings.cache_folder]
        if settings.database.get_backend_name() == "sqlite":
            private += [f"{settings.database.database}{suffix}" for suffix in ("", "-wal")]
        return cls(
            own=(locate(f"{storage}/{project_prefix(project)}"),),
            private=(*(locate(str(place)) for place in private), "/proc"),
            allowed=(*map(str, settings.allow_paths), *settings.allow_buckets),
            granted=None if granted is None else tuple(granted),
            hub=settings.allow_hub,
        )

    def permits(self, location: str) -> bool:
        if _is_below(location, self.own):
            return True
        if _is_below(location, self.private) or not _is_below(location, self.allowed):
            return False
        return self.granted is None or _is_below(location, self.granted)

    def check(self, uri: str) -> str:
        """Returns the URI's location, or raises `InputError`. The error does not reveal whether the file exists."""
        location = self._after_a_move(locate(uri))
        if self.permits(location):
            return location
        if _is_below(location, self.private):
            advice = "It belongs to the server or to another project."
        elif _is_below(location, self.allowed):
            advice = "Upload the file, or ask for a key that was made with --allow for it."
        else:
            option = "EVENHAND_ALLOW_BUCKETS" if location.startswith(S3) else "--allow-path"
            advice = f"Upload the file, or start the server with {option} for it."
        raise InputError(f"{uri} is outside the allowed locations. {advice}")

    def _after_a_move(self, location: str) -> str:
        """Finds a project's upload or result by the URI that it had before the storage's folder was moved."""
        stored = None if location.startswith(S3) else _STORED_FILE.search(location)
        for own in self.own:
            if stored and own.startswith("/") and own.endswith(stored[1]) and os.path.lexists(own + stored[2]):
                return os.path.realpath(own + stored[2])
        return location

    def check_spec_uri(self, uri: str) -> None:
        """Checks a URI in a spec, which may also name a model on the Hugging Face Hub."""
        if not uri.startswith(HUB):
            self.check(uri)
        elif not self.hub:
            raise InputError(f"{uri} is outside the allowed locations: this server fetches no models from the hub.")


def to_uri(location: str) -> str:
    return location if location.startswith(S3) else Path(location).as_uri()
