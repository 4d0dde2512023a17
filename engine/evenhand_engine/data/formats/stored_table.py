"""A table as it is stored in a file, whatever the format."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import pyarrow as pa

from evenhand_engine.data.arrays import Counts, Rows
from evenhand_engine.data.cells import Column
from evenhand_engine.data.names import listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import is_number

_MOST_IN_ONE_STRING_ARRAY = 2**31 - 1


def column_key(name: str) -> str:
    """Drop a header's letter case and padding. Model libraries turn spaces and hyphens into underscores."""
    return "_".join(name.replace("_", " ").replace("-", " ").casefold().split()) or name


class StreamColumn(Protocol):
    def __call__(self, position: int, rows: Rows | None = None) -> Iterator[pa.Array]:
        """Read in pieces a column that is too large to hold. With ascending `rows`, read only their cells."""


@dataclass(frozen=True)
class StoredTable:
    name: str
    header: list[str]
    size: int
    read: Callable[[int], pa.ChunkedArray]
    """Reads a whole column, given its position in the header."""

    stream: StreamColumn | None = None
    blocks: Callable[[list[int]], Iterator[list[pa.Array]]] | None = None
    """Reads several columns together, a block of rows at a time."""

    repeats: Counts | None = None
    """Where equal rows have been merged: how many of the file's rows each one stands for."""

    describe_row: Callable[[int], str] = lambda row: f"row {row + 1}"
    malformed: int = 0
    """How many lines could not be split into the header's columns. They are not counted in `size`."""

    first_fault: str = ""
    """What is wrong with the first of those lines."""

    is_typed: bool = False
    decimal: str | None = None
    semicolons: bool = False
    """Whether it was saved where a point may be a thousands separator."""

    def column(self, name: str, cells: pa.ChunkedArray, repeats: Counts | None = None) -> Column:
        """Wrap some of this table's cells, with what is needed to read them and to name them in an error."""
        if pa.types.is_string(cells.type) and cells.nbytes >= _MOST_IN_ONE_STRING_ARRAY:
            cells = cells.cast(pa.large_string())
        return Column(self.name, name, cells.combine_chunks(), self.decimal, self.semicolons, self.is_typed, repeats)

    def has(self, wanted: str) -> bool:
        return bool(self._matching(wanted))

    def position(self, wanted: str) -> int:
        found = self._matching(wanted)
        if not found:
            hint = " If it has no header, name its columns in dataset.columns." * any(map(is_number, self.header))
            raise InputError(f'{self.name} has no column "{wanted}". Its columns are {listed(self.header)}.{hint}')
        if len(found) > 1:
            raise InputError(f'{self.name} has {len(found)} columns named "{wanted}". Rename all but one.')
        return found[0]

    def _matching(self, wanted: str) -> list[int]:
        exact, loose = self._positions
        return exact.get(wanted.strip()) or loose.get(column_key(wanted), [])

    @cached_property
    def _positions(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """The columns by their exact names, and by their names without letter case and padding."""
        exact, loose = defaultdict(list), defaultdict(list)
        for position, name in enumerate(self.header):
            exact[name.strip()].append(position)
            loose[column_key(name)].append(position)
        return exact, loose
