"""When two spellings are the same class, group or column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from evenhand_schemas.base import Label
from evenhand_schemas.names import name_key

_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?", re.ASCII)
_LISTED = 20
# Signs such as < and + carry meaning, and so does punctuation within a number.
_PUNCTUATION = re.compile(r"""[\s!"'`*_’“”。]|[.,;:](?!\d)|(?<=[^\W\d])[-/](?=[^\W\d])""")
_TERMINAL_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_INITIALS = {"m": "male", "f": "female", "y": "yes", "n": "no"}


def as_text(value: Label) -> str:
    """A spec's label as results show it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def find_name(wanted: Label, names: Sequence[str]) -> int | None:
    """The index of the name that means `wanted`. An exact spelling wins over a loose one."""
    if as_text(wanted) in names:
        return names.index(as_text(wanted))
    key = name_key(wanted)
    return next((index for index, name in enumerate(names) if name_key(name) == key), None)


def listed(names: Sequence[str]) -> str:
    """Names for a message, cut short where there are many."""
    shown = ", ".join(name if len(name) <= 60 else f"{name[:60]}…" for name in names[:_LISTED])
    return shown if len(names) <= _LISTED else f"{shown} and {len(names) - _LISTED:,} more"


def is_fraction(name: str) -> bool:
    """Whether a cell looks like a measurement: a number that is not whole, under either decimal mark."""
    return _FRACTION.fullmatch(name_key(name)) is not None


def lookalikes(names: Sequence[str]) -> str:
    """List the names that differ only in punctuation, accents or the width of their letters. It is empty if none do."""
    by_key = defaultdict(list)
    for name in names:
        by_key[loose_key(name)].append(f'"{name}"')
    return listed([" and ".join(same) for same in by_key.values() if len(same) > 1])


def loose_key(name: str) -> str:
    """Go further than `name_key`, so far that two names with one key are only probably the same."""
    letters = unicodedata.normalize("NFKD", _TERMINAL_COLOURS.sub("", name))
    # Latin accents and invisible characters are dropped. The marks of other scripts tell words apart.
    text = "".join(c for c in letters if not ("\u0300" <= c <= "\u036f" or unicodedata.category(c) in ("Cc", "Cf")))
    key = name_key(_PUNCTUATION.sub("", text)) or name
    return _INITIALS.get(key, key)
