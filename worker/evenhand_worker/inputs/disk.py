"""Inputs on the worker's own file system. A file's version is its size and the time it was last written."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.errors import StorageError

_INPUT_ERRORS = {
    errno.ENOENT: "does not exist",
    errno.ENOTDIR: "does not exist",
    errno.EACCES: "is not readable by the worker",
    errno.ELOOP: "is a symbolic link that leads nowhere",
    errno.ENAMETOOLONG: "has too long a name",
}


@contextmanager
def _translate_errors(uri: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _INPUT_ERRORS:
            raise InputError(f"{uri} {_INPUT_ERRORS[error.errno]}.") from error
        raise StorageError(f"{uri}: {error.strerror}") from error


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


def describe(location: str, uri: str) -> tuple[int, str] | None:
    """Returns a file's size and version, or None for a folder."""
    with _translate_errors(uri):
        status = Path(location).stat()
    if stat.S_ISDIR(status.st_mode):
        return None
    # Reading a pipe or a device would never end.
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{uri} is neither a file nor a folder.")
    if not os.access(location, os.R_OK):
        raise InputError(f"{uri} {_INPUT_ERRORS[errno.EACCES]}.")
    return status.st_size, _version(status)


def read(location: str, uri: str, max_bytes: int) -> tuple[bytes, str]:
    """Returns a file's bytes and version."""
    described = describe(location, uri)
    if described is None:
        raise InputError(f"{uri} is a folder, not a file.")
    size, version = described
    if size > max_bytes:
        raise InputError(f"{uri} has {size:,} bytes, past the limit of {max_bytes:,}.")
    with _translate_errors(uri):
        return Path(location).read_bytes(), version


def members(location: str, uri: str, locations: AllowedLocations) -> Iterator[tuple[str, int, str]]:
    """Yields the relative path, size and version of each file below a folder. It follows only allowed links."""
    pending: list[tuple[str, str, frozenset[str]]] = [(location, "", frozenset())]
    while pending:
        folder, prefix, above = pending.pop()
        above |= {folder}
        with _translate_errors(f"{uri.rstrip('/')}/{prefix}"), os.scandir(folder) as entries:
            for entry in entries:
                name = prefix + entry.name
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if not locations.permits(real):
                    raise InputError(f"{uri} holds {name}, which is outside the allowed locations.")
                if real in above:
                    raise InputError(f"{uri} holds {name}, a symbolic link to a folder above itself.")
                if entry.is_dir():
                    pending.append((real, f"{name}/", above))
                elif entry.is_file():
                    status = entry.stat()
                    yield name, status.st_size, _version(status)
