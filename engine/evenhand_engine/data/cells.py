"""Read a column's cells as names or as keys. Only an empty cell is missing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.data.arrays import BLANK, Categories, Codes, Counts, recode, row_counts
from evenhand_schemas.base import Label
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key

MAX_DISTINCT = 100_000


@dataclass(frozen=True)
class Column:
    """One column's cells, with the names that an error message needs."""

    table: str
    name: str
    cells: pa.Array
    decimal: str | None = None
    semicolons: bool = False
    is_typed: bool = False
    """Whether the file gave the column a type. A CSV file gives only text."""

    repeats: Counts | None = None
    """Where equal rows have been merged: how many of the file's rows each cell stands for."""

    def __str__(self) -> str:
        return f'{self.table}, column "{self.name}"'

    def quoted(self, row: int) -> str:
        return f'"{str(self.cells[row].as_py())[:80]}"'


def plain(cells: pa.Array) -> pa.Array:
    """Undo dictionary encoding, and turn NaN, which is how a data frame writes a blank, into null."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float32()) if pa.types.is_float16(cells.type) else cells
        return pc.if_else(pc.is_nan(cells), pa.scalar(None, cells.type), cells)
    return cells


def texts(column: Column, cells: pa.Array | None = None) -> pa.Array:
    """Each cell as text without its padding, and null where it is blank."""
    cells = plain(column.cells if cells is None else cells)
    if pa.types.is_nested(cells.type):
        raise InputError(f'{column} holds several values a row. If they are labels, set task to "multilabel".')
    try:
        text = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    except pa.ArrowException as error:
        raise InputError(f"{column} holds {cells.type} values, which cannot be read as text.") from error
    return pc.if_else(pc.equal(text, ""), pa.scalar(None, text.type), text)


def keys(column: Column) -> pa.Array:
    """Read identifiers. Letter case matters, but 7 and 7.0 are equal, since data frames write either."""
    cells = plain(column.cells)
    if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
        cells = cells.cast(pa.int64(), safe=False)
    return pc.replace_substring_regex(texts(column, cells), r"^(-?\d+)[.,]0{1,2}$", r"\1")


def encode(cells: pa.Array) -> tuple[pa.Array, Codes]:
    """The distinct values, and each row's index among them or `BLANK`."""
    encoded = cells if pa.types.is_dictionary(cells.type) else pc.dictionary_encode(plain(cells))
    if pa.types.is_null(encoded.type) or pa.types.is_null(encoded.type.value_type):
        return pa.array([], pa.string()), np.full(len(cells), BLANK, np.int32)
    return encoded.dictionary, encoded.indices.cast(pa.int32()).fill_null(BLANK).to_numpy()


def release_freed_cells() -> None:
    """Arrow keeps the memory that it has freed, where NumPy cannot use it."""
    pa.default_memory_pool().release_unused()


def name_order(name: str) -> tuple[int, float, str]:
    """Numbers by size, then words by letter."""
    key = name_key(name)
    return (0, float(key), "") if key.lstrip("-").replace(".", "", 1).isdecimal() else (1, 0.0, key)


def categories(column: Column) -> tuple[Categories, list[list[str]]]:
    """The column's names, each under its commonest spelling, and the spellings that were taken as one."""
    if pa.types.is_nested(column.cells.type):
        texts(column)
    distinct, codes = encode(column.cells)
    release_freed_cells()
    rows = row_counts(codes, len(distinct), column.repeats)
    if (found_values := np.count_nonzero(rows)) > MAX_DISTINCT:
        raise InputError(
            f"{column} has {found_values:,} different values, too many for groups or classes. "
            "Scores go in dataset.score, quantities need task regression, and a numeric attribute needs bins."
        )
    spellings = texts(column, distinct).to_pylist()
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in zip(spellings, rows, strict=True):
        if spelling is not None and count:
            by_key[name_key(spelling)][spelling] += int(count)
    names = sorted((min(found, key=lambda s: (-found[s], len(s), s)) for found in by_key.values()), key=name_order)
    index = {name_key(name): position for position, name in enumerate(names)}
    new_codes = [BLANK if spelling is None else index.get(name_key(spelling), BLANK) for spelling in spellings]
    merged = [sorted(found) for found in by_key.values() if len(found) > 1]
    return Categories(tuple(names), recode(codes, new_codes)), merged


def blanked(column: Column, values: Sequence[Label]) -> Column:
    """Blank the cells that spell one of these values."""
    distinct, codes = encode(column.cells)
    unwanted = {name_key(value) for value in values}
    matches = [text is not None and name_key(text) in unwanted for text in texts(column, distinct).to_pylist()]
    cells = plain(column.cells)
    return replace(column, cells=pc.if_else(np.array([*matches, False])[codes], pa.scalar(None, cells.type), cells))
