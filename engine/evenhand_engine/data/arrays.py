"""The arrays that hold one value for each row, and the sums that every stage takes of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

BLANK = -1
"""The code of a row that has no group, label or prediction."""

Codes = NDArray[np.int32]
Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Numbers = NDArray[Any]
Matrix: TypeAlias = "sparse.csr_array[np.float64]"

_ROWS_IN_A_BLOCK = 2**18


@dataclass(frozen=True)
class RowArrays:
    """A dataclass whose array fields each have one entry for every row."""

    def arrays(self) -> dict[str, Any]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def take(self, rows: Rows | slice) -> Self:
        return replace(self, **{name: array[rows] for name, array in self.arrays().items()})

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Join parts that differ only in their rows."""
        if len(parts) == 1:
            return parts[0]
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].arrays()}
        return replace(parts[0], **joined)


@dataclass(frozen=True)
class Categories(RowArrays):
    """A column of names, in the order to report them. Each row holds its name's index, or `BLANK`."""

    names: tuple[str, ...]
    codes: Codes


def blocks(size: int) -> list[slice]:
    """Cut the rows into blocks, so that the wide copies which NumPy makes stay small."""
    return [slice(start, start + _ROWS_IN_A_BLOCK) for start in range(0, max(size, 1), _ROWS_IN_A_BLOCK)]


def totals(codes: Numbers, count: int, values: Numbers | None = None) -> Floats:
    """Sum `values`, or count the rows, for each of `count` codes. `BLANK` rows are left out."""
    found = np.zeros(count + 1)
    for block in blocks(len(codes)):
        found += np.bincount(codes[block] + 1, None if values is None else values[block], count + 1)
    return found[1:]


def row_counts(codes: Numbers, count: int, repeats: Counts | None = None) -> Counts:
    """`repeats` says how many of the file's rows each entry stands for, where equal rows have been merged."""
    return totals(codes, count, repeats).astype(np.int64)


def count_rows(chosen: Mask | Rows, repeats: Counts | None) -> int:
    if repeats is not None:
        return int(repeats[chosen].sum())
    return int(np.count_nonzero(chosen)) if chosen.dtype == bool else len(chosen)


def divide(numerator: Numbers, denominator: Numbers, otherwise: float = np.nan) -> Floats:
    result = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), otherwise, dtype=np.float64)
    np.divide(numerator, denominator, out=result, where=denominator != 0)
    return result


def in_order(values: Floats, rows: Rows) -> tuple[Rows, Floats]:
    """Sort these rows by their values, and give those too.

    NumPy sorts plain numbers several times faster than it finds their order. So each row's number replaces the last
    bits of its value, and a second sort mends the few places where those bits mattered.
    """
    last_bits = (1 << len(values).bit_length()) - 1
    tagged = values[rows].astype(np.float64, copy=False)
    bits = tagged.view(np.int64)
    bits &= ~last_bits
    bits |= rows
    tagged.sort()
    rows = (bits & last_bits).astype(np.intp, copy=False)
    found = values[rows]
    if (found[1:] < found[:-1]).any():
        order = np.argsort(found, kind="stable")
        return rows[order], found[order]
    return rows, found


def apportion(shares: Numbers, total: int) -> Rows:
    """Split a total into whole numbers in these shares, by largest remainder."""
    whole, remainder = np.divmod(shares * total, shares.sum())
    counts: Rows = whole.astype(np.intp)
    counts[np.argsort(-remainder, kind="stable")[: total - counts.sum()]] += 1
    return counts


def recode(codes: Codes, new_codes: list[int]) -> Codes:
    """Replace each code by its new one. `BLANK` stays blank, because as an index it picks the entry added last."""
    if new_codes == list(range(len(new_codes))):
        # A view that cannot be written to saves a copy of a long column.
        return np.broadcast_to(codes, codes.shape)
    return np.array([*new_codes, BLANK], np.int32)[codes]


def combined_codes(columns: list[Numbers]) -> Codes:
    """Number the distinct combinations of these columns' values."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, positions = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(values) + positions, return_inverse=True)[1]
    return codes.astype(np.int32)


def distinct_keys(keys: Counts, possible: int) -> tuple[Counts, Counts]:
    """The keys that occur, in order, and how often. Counting beats sorting until the possible keys outnumber rows."""
    if possible > max(2 * len(keys), 4096):
        return np.unique(keys, return_counts=True)
    counts = np.bincount(keys, minlength=possible)
    present = np.flatnonzero(counts)
    return present, counts[present]


def key_positions(keys: Counts, present: Counts) -> Codes:
    """Each key's index in `present`, which is sorted and holds them all."""
    if len(present) == 0 or present[-1] > max(2 * len(keys), 4096):
        return np.searchsorted(present, keys).astype(np.int32)
    positions = np.zeros(present[-1] + 1, dtype=np.int32)
    positions[present] = np.arange(len(present))
    return positions[keys]
