"""Turns the text of a form's input into a spec's value, and back."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError


class FormError(InputError):
    def __init__(self, field: str, detail: str) -> None:
        super().__init__(detail)
        self.field = field


@dataclass(frozen=True)
class Input:
    control: str
    """What the template draws: `column`, `choice`, `text`, `number`, `flag` or `lines`."""

    read: Callable[[str], Any] = str
    """Raises `ValueError` for text that it cannot read."""

    write: Callable[[Any], str] = str
    takes_a_list: bool = False
    """Whether one value means the same as a list of it."""

    def is_filled(self, text: str) -> bool:
        """Typed spaces mean nothing, but a chosen option may be a tab or a space."""
        return bool(text if self.control in ("column", "choice") else text.strip())

    def can_show(self, value: Any) -> bool:
        """Whether the value would come back from the form with the same meaning."""
        try:
            text = self.write(value)
            if isinstance(value, str) and not self.is_filled(text):
                # A blank input means that nothing is set, which a blank text does not.
                return False
            is_whole = self.control == "lines" or not {"\n", "\r"} & set(text)
            return is_whole and _as_text(self.read(text)) == _as_text(as_list(value) if self.takes_a_list else value)
        except (ValueError, TypeError, AttributeError):
            return False


def _as_text(value: Any) -> Any:
    """A class is matched by its meaning, so 1 and "1" are the same."""
    if isinstance(value, dict):
        return {name: _as_text(item) for name, item in value.items()}
    return list(map(_as_text, value)) if isinstance(value, list) else str(value)


def read_number(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return int(text) if text.strip().lstrip("-").isdigit() else number
    except ValueError:
        pass
    raise ValueError(f'"{text.strip()[:50]}" is not a number. Write a fraction with a point, as in 0.8')


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _listed(values: list[Any]) -> str:
    return ", ".join(map(str, values))


def read_pairs(text: str, mark: str) -> list[tuple[str, str]]:
    parts = [line.partition(mark) for line in lines_of(text)]
    if faulty := [name for name, found, value in parts if not (found and name.strip() and value.strip())]:
        raise ValueError(f'the line "{faulty[0][:50]}" needs a name, then "{mark}", then a value')
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _mapping(mark: str, read: Callable[[str], Any], write: Callable[[Any], str]) -> Input:
    def read_all(text: str) -> dict[str, Any]:
        pairs = read_pairs(text, mark)
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a name is given on two lines")
        return {name: read(value) for name, value in pairs}

    spaced = ": " if mark == ":" else f" {mark} "
    return Input(
        "lines", read_all, lambda given: "\n".join(name + spaced + write(each) for name, each in given.items())
    )


def _read_merges(text: str) -> dict[str, dict[str, list[str]]]:
    merges: dict[str, dict[str, list[str]]] = {}
    for attribute, merge in read_pairs(text, ":"):
        [(name, groups)] = read_pairs(merge, "=")
        merges.setdefault(attribute, {}).setdefault(name, []).extend(_items(groups))
    return merges


def _write_merges(merges: dict[str, dict[str, list[str]]]) -> str:
    return "\n".join(
        f"{column}: {name} = {_listed(each)}" for column in merges for name, each in merges[column].items()
    )


def _one_or_several(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _write_lines(value: Any) -> str:
    return "\n".join(map(str, as_list(value)))


COLUMN, CHOICE, TEXT = Input("column"), Input("choice"), Input("text", str.strip)
NUMBER = Input("number", read_number)
NUMBERS = Input("text", lambda text: list(map(read_number, _items(text))), lambda each: _listed(as_list(each)), True)
FLAG = Input("flag", bool, lambda value: "on" * (value is True))
SECTION = Input("flag", lambda text: {}, lambda value: "on")
LINES = Input("lines", lines_of, _write_lines, takes_a_list=True)
COLUMNS = Input("lines", lambda text: _one_or_several(lines_of(text)), _write_lines)
RENAMINGS = _mapping("=", str, str)
LISTS = _mapping(":", _items, _listed)
CUT_POINTS = _mapping(":", NUMBERS.read, _listed)
MERGES = Input("lines", _read_merges, _write_merges)
