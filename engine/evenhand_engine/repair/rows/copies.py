"""Find evaluation rows that are copies of training rows, where no id or file says so.

One equal row proves nothing, since two people may have the same inputs. Each table's own duplicates show how often that
happens, so far more matches between the tables than that are copies.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand_engine.data.arrays import Mask, Numbers, Rows
from evenhand_engine.data.cells import keys
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.readers import InputReader, MatrixReader
from evenhand_schemas.base import as_list

Hashes = NDArray[np.uint64]

# Where chance matches are this rare, leaving out all matches does not change who the table describes.
_RARE_BY_CHANCE = 0.02
_STANDARD_ERRORS, _FEWEST_COPIES, _FEWEST_DISTINCT = 5, 20, 10
# A text file may round its numbers, so they are also compared to this share of their standard deviation.
_ROUNDING = 0.01
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Copies(NamedTuple):
    certain: Mask
    """Marks the evaluation rows to leave out."""

    unidentified: int
    """About how many more are copies, where they cannot be told from the rows that match by chance."""


def input_columns(table: Table, reader: InputReader | None, rows: Rows) -> list[Numbers]:
    """Give what the model reads or, with no model, the scores. A text is given as its hash."""
    if isinstance(reader, MatrixReader):
        return list(reader.matrix[rows].T)
    if reader is None:
        return [table.numbers(name, blanks=True, prefer_joined=True)[rows] for name in table.spec.score_columns]
    cells = (keys(table.column(name)).take(rows).to_pylist() for name in as_list(table.spec.input))
    return [np.array(list(map(hash, texts)), np.int64) for texts in cells]


def find_copies(training: list[Numbers], evaluation: list[Numbers]) -> Copies:
    matches, excess, by_chance = _compare(_hashes(training), _hashes(evaluation))
    certain = matches & bool(excess and by_chance < _RARE_BY_CHANCE)
    if excess and not certain.any():
        return Copies(certain, excess)
    steps = [_ROUNDING * np.nan_to_num(column).std(dtype=np.float64) for column in training]
    rounded = (map(_rounded, columns, steps) for columns in (training, [each[~certain] for each in evaluation]))
    return Copies(certain, 0 if certain.all() else _compare(*map(_hashes, rounded))[1])


def _compare(training: Hashes, evaluation: Hashes) -> tuple[Mask, int, float]:
    """Give the evaluation rows that match, how many are surely too many, and the share that chance explains."""
    matches, size = np.isin(evaluation, training), len(evaluation)
    # This is the Good-Turing estimate. A table that repeats its own rows overstates it, so the lower one counts.
    by_chance = min(_duplicated(training), max(1, len(training) / size) * (_duplicated(evaluation) + 3 / size))
    if np.array_equal(np.sort(training), np.sort(evaluation)) and len(np.unique(training)) >= _FEWEST_DISTINCT:
        return matches, size, by_chance
    # Duplicates come in pairs, which doubles the variance.
    error = np.sqrt(2 * (by_chance + 1 / size) * (1 - by_chance) * (1 / size + 1 / len(training)))
    excess = matches.mean() - by_chance
    is_clear = excess > max(_STANDARD_ERRORS * error, _FEWEST_COPIES / size)
    return matches, round(size * excess / (1 - by_chance)) if is_clear else 0, by_chance


def _duplicated(hashes: Hashes) -> float:
    """The share of rows that equal some other row."""
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(hashes))


def _rounded(column: Numbers, step: float) -> Numbers:
    # The offset keeps round numbers away from the edges of the steps.
    return np.floor(column / step + 1 / np.pi) if step and column.dtype.kind == "f" else column


def _hashes(columns: Iterable[Numbers]) -> Hashes:
    """Numbers are compared in single precision, which every format keeps."""
    mixed = np.zeros(1, np.uint64)
    for column in columns:
        if column.dtype.kind == "f":
            with np.errstate(over="ignore"):
                single = np.where(np.isnan(column), np.inf, column + 0.0).astype(np.float32)
            mixed = (mixed ^ single.view(np.uint32)) * _MULTIPLIER
        else:
            mixed = (mixed ^ column.astype(np.uint64)) * _MULTIPLIER
        mixed ^= mixed >> np.uint64(29)
    return mixed
