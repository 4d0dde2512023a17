"""The statistics of rows that have places in lists."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts


@dataclass(frozen=True)
class RankedRows(GroupedRows):
    task = "ranking"

    places: Floats
    exposure: Floats
    gains: Floats
    """Each row's relevance over the DCG of its list's ideal order. It is 0 for a row with no label."""

    ideal_exposure: Floats
    """The exposure that the ideal order gives each row."""


@dataclass(frozen=True)
class TopPlaces(ClassCounts):
    """The count table of who is in a list's top places. It has no labels, since a relevance is no class."""

    @classmethod
    def of(cls, rows: GroupedRows, selected: Floats) -> Self:
        """A row that is partly selected has an entry on each side."""
        split = np.flatnonzero((selected > 0) & (selected < 1))
        both = GroupedRows.merged([rows, rows.take(split)]) if len(split) else rows
        shares = np.append(np.where(selected > 0, selected, 1), 1 - selected[split])
        squares = None if both.squared_weight is None else both.squared_weight * shares
        return cls(
            **vars(replace(both, weight=both.weight * shares, squared_weight=squares)),
            label=np.broadcast_to(np.int64(BLANK), len(shares)),
            prediction=np.append(selected > 0, np.zeros(len(split), np.int64)),
            rows=shares,
            positive=1,
        )

    def gives(self, metric: str) -> bool:
        return metric == "selection_rate"
