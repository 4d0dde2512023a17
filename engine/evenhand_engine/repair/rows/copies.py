"""Find evaluation rows that are copies of training rows, where no id or file says so.

One equal row proves nothing, since two people may have the same inputs. Each table's own duplicates show how often that
happens, so far more matches between the tables than that are copies.
"""

from collections.abc import Iterable, Iterator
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
# One column is weaker evidence than all of them, so far more of its values must match than chance explains.
_FAR_MORE, _FEWEST_SINGLE_VALUES, _MOST_COLUMNS = 0.3, 200, 50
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
    rest = [each[~certain] for each in evaluation]
    return Copies(certain, 0 if certain.all() else max(_altered_copies(training, rest)))


def _altered_copies(training: list[Numbers], evaluation: list[Numbers]) -> Iterator[int]:
    """Count the copies that were rounded, or of which only some columns are as they were."""
    steps = [_ROUNDING * np.nan_to_num(column).std(dtype=np.float64) for column in training]
    yield _compare(*(_hashes(map(_in_steps, columns, steps)) for columns in (training, evaluation)))[1]
    rounded = list(map(_rounded_like, training, evaluation))
    yield _compare(_hashes(rounded), _hashes(evaluation))[1]
    for first, second in zip(training[:_MOST_COLUMNS], evaluation, strict=False):
        known, (values, counts) = _hashes([first]), np.unique(_hashes([second]), return_counts=True)
        # A value that is common among the evaluation rows identifies none of them.
        if (counts == 1).sum() >= _FEWEST_SINGLE_VALUES:
            excess = np.isin(values[counts == 1], known).mean() - (by_chance := _duplicated(known))
            yield round(len(second) * excess / (1 - by_chance)) if excess > _FAR_MORE else 0


def _rounded_like(column: Numbers, example: Numbers) -> Numbers:
    """Keep as many decimals as the example has."""
    some = np.nan_to_num(example[:1000]).astype(np.float64)
    decimals = next((count for count in range(5) if np.allclose(some, some.round(count), 1e-6, 0)), None)
    return column if decimals is None or column.dtype.kind != "f" else column.astype(np.float64).round(decimals)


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


def _in_steps(column: Numbers, step: float) -> Numbers:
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
