"""Unpack a zip or tar archive that cannot be trusted."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from evenhand_engine.context import Context
from evenhand_schemas.errors import InputError

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError)


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def is_hidden(relative_path: str) -> bool:
    """Whether a file was left by a tool, such as macOS's `__MACOSX/._table.csv`. Hudi's log marks a table."""
    parts = PurePosixPath(relative_path).parts
    return any((part.startswith(".") and part != ".hoodie") or part == "__MACOSX" for part in parts)


def visible_files(folder: Path) -> list[str]:
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if not is_hidden(name))


def unpack(archive: Path, name: str, context: Context) -> Path:
    """A new scratch folder with the archive's regular files. Links and paths that leave it are refused."""
    folder = Path(tempfile.mkdtemp(dir=context.scratch))
    limits, unpacked = context.limits, 0
    try:
        for count, (member, size, content) in enumerate(_members(archive, name), start=1):
            unpacked += size
            if unpacked > limits.unpacked_bytes:
                raise InputError(f"{name} unpacks to more than the limit of {limits.unpacked_bytes:,} bytes.")
            if count > limits.archive_members:
                raise InputError(f"{name} holds more than the limit of {limits.archive_members:,} files.")
            path = PurePosixPath(member.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f'{name} holds "{member}", a path that leaves the archive.')
            try:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with (folder / path).open("xb") as copy:
                    shutil.copyfileobj(content, copy)
            except (FileExistsError, NotADirectoryError) as error:
                raise InputError(f'{name} holds "{member}" twice.') from error
    except _DAMAGED as error:
        raise InputError(f"{name} cannot be unpacked: {error}") from error
    return folder


def gunzip(path: Path, name: str, context: Context) -> Path:
    """Decompress a gzipped file into a new scratch folder."""
    target = Path(tempfile.mkdtemp(dir=context.scratch)) / PurePosixPath(name).name
    try:
        with gzip.open(path) as source, target.open("wb") as copy:
            while block := source.read(2**20):
                if copy.write(block) and copy.tell() > context.limits.unpacked_bytes:
                    raise InputError(
                        f"{name} unpacks to more than the limit of {context.limits.unpacked_bytes:,} bytes."
                    )
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is damaged, cut short, or not a gzip file.") from error
    return target


def _members(archive: Path, name: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.filename.endswith(("/", "\\")):
                    with zipped.open(entry) as content:
                        yield entry.filename, entry.file_size, content
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.isdir():
                continue
            stream = tarred.extractfile(member) if member.isfile() else None
            if stream is None:
                raise InputError(f'{name} holds "{member.name}", which is a link or a device. Pack real files.')
            yield member.name, member.size, stream
