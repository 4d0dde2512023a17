"""The statistics that tasks reduce their rows to. Every metric reads one of these types."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evenhand_engine.data.arrays import (
    BLANK,
    Codes,
    Counts,
    Floats,
    Mask,
    Numbers,
    distinct_keys,
    key_positions,
    totals,
)
from evenhand_engine.statistics.grouped_rows import GroupedRows

_MOST_PAIRS = 250_000


@dataclass(frozen=True)
class ClassCounts(GroupedRows):
    """The count table: group × label × prediction, and × cluster where there are clusters.

    Only the cells that hold rows are kept, so many classes cost nothing.
    """

    task = "classification"

    label: Counts
    """Each cell's true class, or `BLANK`."""

    prediction: Counts
    rows: Numbers
    """How many rows each cell holds. A row that ties for selection is split between two cells."""

    positive: int | None
    """The class that counts as selected, where that is known."""


@dataclass(frozen=True)
class ScoredRows(GroupedRows):
    """Each row's score. A ranking cannot be summed, so the rows are kept. Those with no label have no weight."""

    task = "classification"

    scores: Floats
    positive: Mask
    """Marks the rows whose label is the scored class."""


@dataclass(frozen=True)
class AllScores(GroupedRows):
    """Each row's score, whether or not it has a label."""

    task = "classification"

    scores: Floats


@dataclass(frozen=True)
class ValueRows(GroupedRows):
    """Each row's predicted quantity, and its true one or NaN."""

    task = "regression"

    labels: Floats
    predictions: Floats


@dataclass(frozen=True)
class RowScores(GroupedRows):
    """How right each row's prediction is, in one respect or several. Rows with no label have no weight."""

    names: tuple[str, ...]
    """The task's `row_scores`."""

    scores: Floats
    """Rows × names, each from 0 to 1."""

    def of(self, name: str) -> Floats:
        return self.scores[:, self.names.index(name)]


@dataclass(frozen=True)
class Edits(GroupedRows):
    """How far each transcript is from its reference. Rows with no reference have no weight."""

    task = "transcription"

    edits: Floats
    """Rows × 2: the fewest substitutions, deletions and insertions, of words and then of characters."""

    lengths: Floats
    """Rows × 2: the reference's words, and its characters."""


def count_classes(
    rows: GroupedRows, labels: Codes, predicted: Codes, classes: int, positive: int | None
) -> ClassCounts:
    if rows.partner is not None:
        return _count_by_people(rows, lambda own: count_classes(own, labels, predicted, classes, positive))
    keys = ((rows.group + np.int64(1)) * (classes + 1) + labels + 1) * classes + predicted
    cells, counts = distinct_keys(keys, (rows.group_count + 1) * (classes + 1) * classes)
    present, cluster = cells, None
    if rows.cluster is not None:
        keys = rows.cluster * np.int64(len(cells)) + key_positions(keys, cells)
        present, counts = distinct_keys(keys, int(keys.max(initial=0)) + 1)
        cluster, cells = (present // len(cells)).astype(np.int32), cells[present % len(cells)]
    if rows.squared_weight is None and rows.weight.max(initial=0) > 1:
        # An unweighted entry stands for as many rows as its weight.
        counts = totals(key_positions(keys, present), len(present), rows.weight).astype(np.int64)
    weight, squared_weight = counts.astype(np.float64), None
    if rows.squared_weight is not None:
        positions = key_positions(keys, present)
        weight, squared_weight = (totals(positions, len(present), each) for each in (rows.weight, rows.squared_weight))
    return ClassCounts(
        group=cells // (classes * (classes + 1)) + BLANK,
        group_count=rows.group_count,
        weight=weight,
        squared_weight=squared_weight,
        cluster=cluster,
        label=cells // classes % (classes + 1) + BLANK,
        prediction=cells % classes,
        rows=counts,
        positive=positive,
    )


def _count_by_people(rows: GroupedRows, count: Callable[[GroupedRows], ClassCounts]) -> ClassCounts:
    """Count by pair of people or, where those are too many, give each person half of each of their rows."""
    first, second = rows.cluster, rows.partner
    assert first is not None
    assert second is not None
    people = np.int64(max(first.max(initial=0), second.max(initial=0))) + 1
    # The first rows alone may show that there are too many.
    for part in (slice(2 * _MOST_PAIRS), slice(None)):
        keys = np.minimum(first[part], second[part]) * people + np.maximum(first[part], second[part])
        if len(pairs := distinct_keys(keys, int(people**2))[0]) > _MOST_PAIRS:
            sides = (replace(rows, cluster=2 * each + (first != second), partner=None) for each in (first, second))
            return ClassCounts.merged([_halved(count(each)) for each in sides])
    counts = count(replace(rows, cluster=key_positions(keys, pairs), partner=None))
    lower, higher = (each.astype(np.int32) for each in np.divmod(pairs[counts.cluster], people))
    return replace(counts, cluster=lower, partner=higher, pair=counts.cluster)


def _halved(counts: ClassCounts) -> ClassCounts:
    """The last bit of each cluster's number says whether the cell's rows involve another person too."""
    assert counts.cluster is not None
    return replace(
        counts,
        cluster=counts.cluster // 2,
        is_half=counts.cluster % 2 == 1,
        weight=counts.weight / 2,
        squared_weight=None if counts.squared_weight is None else counts.squared_weight / 2,
        rows=counts.rows / 2,
    )
