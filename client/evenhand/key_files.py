"""Reads the files that hold signing keys."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from evenhand.errors import EvenhandError
from evenhand_schemas.errors import InputError

Key = TypeVar("Key")


def read_key(path: Path, parse: Callable[[str], Key]) -> Key:
    try:
        return parse(path.read_text("ascii", errors="ignore"))
    except OSError as error:
        raise EvenhandError(f"The key file {path} cannot be read: {error.strerror}.") from None
    except InputError as error:
        raise EvenhandError(f"The key file {path} cannot be used. {error}") from None
