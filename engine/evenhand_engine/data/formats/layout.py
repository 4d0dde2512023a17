"""Find a text table's header and its separator."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from evenhand_engine.data.formats.stored_table import column_key
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import TableFile

HEADER_WITHIN_LINES = 50
LONGEST_LINE = 4 * 2**20
SPACES = " "
"""As a separator, this stands for any run of spaces."""

_DELIMITERS = (",", ";", "\t", "|", SPACES)


@dataclass(frozen=True)
class Layout:
    """Where a file's header is, and how its lines are split."""

    lines_above: int
    """The number of lines above the first row, the header included."""

    delimiter: str
    header: list[str]

    def fits(self, cells: list[str]) -> bool:
        """A separator at the end of a line, or at the end of the header, adds no column."""
        return not any(self.header[len(cells) :]) and not any(map(str.strip, cells[len(self.header) :]))

    def is_data(self, cells: list[str]) -> bool:
        """Empty rows, repeats of the header and the end of a Markdown code block are not data."""
        stripped = [cell.strip() for cell in cells]
        return any(stripped) and stripped != self.header and not (len(cells) == 1 and stripped[0] == "```")


def open_text(path: Path, spec: TableFile) -> TextIO:
    try:
        return path.open(encoding=spec.encoding, newline="")
    except LookupError as error:
        raise InputError(f'dataset.encoding: "{spec.encoding}" is not a known text encoding.') from error


def find_layout(path: Path, name: str, spec: TableFile, wanted: list[str]) -> Layout:
    """Find the first line that, under any separator, names the most of the wanted columns."""
    with open_text(path, spec) as text:
        lines = list(itertools.islice(iter(lambda: text.readline(LONGEST_LINE), ""), HEADER_WITHIN_LINES))
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    if "\0" in lines[0]:
        raise UnicodeError
    layouts = [
        Layout(
            number,
            mark,
            [cell.strip() for cell in split_row(line.strip() if mark == SPACES else line.rstrip("\r\n"), mark)],
        )
        for number, line in enumerate(lines, start=1)
        for mark in ((spec.delimiter,) if spec.delimiter else _DELIMITERS)
    ]
    if spec.columns is not None:
        return _without_header(layouts, spec.columns, name)

    def likelihood(layout: Layout) -> tuple[int, bool, int]:
        named, width = count_named(layout.header, wanted), sum(map(bool, layout.header))
        # A title splits at its spaces too, so any other separator comes first.
        return named, layout.delimiter != SPACES and width > 1, 0 if named else width

    return max(layouts, key=likelihood)


def count_named(cells: Iterable[str], wanted: list[str]) -> int:
    return len({column_key(name) for name in wanted} & {column_key(cell) for cell in cells})


def _without_header(layouts: list[Layout], columns: list[str], name: str) -> Layout:
    fitting = Counter(layout.delimiter for layout in layouts if len(layout.header) == len(columns))
    if not fitting:
        raise InputError(f"dataset.columns names {len(columns)} columns, but no row of {name} has that many cells.")
    return Layout(0, fitting.most_common(1)[0][0], columns)


def split_row(row: str, delimiter: str) -> list[str]:
    csv.field_size_limit(LONGEST_LINE)
    return next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
