"""Sets of rows that differ only in the group, reduced to what the paired metrics read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand_engine.data.arrays import BLANK, Codes, Mask, Numbers, Rows, totals
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.grouped_rows import GroupedRows


@dataclass(frozen=True)
class Sets:
    """The sets that hold at least two of some groups. A set of one group cannot differ, so it is no evidence."""

    rows: Rows
    """The rows that are in such a set."""

    of_row: Rows
    """The set of each of those rows, numbered from 0."""

    groups: Codes
    """The group of each of those rows."""

    group_count: int
    entries: GroupedRows
    """One entry for each set. It has the mean weight of the set's rows, and their cluster."""

    @classmethod
    def of(cls, sample: Sample, grouping: Grouping, sets: Numbers | None = None) -> "Sets":
        """Use the judged groups, and the dataset's own sets unless others are given."""
        sets = sample.sets if sets is None else sets
        assert sets is not None
        everyone = sample.grouped(grouping.codes, grouping.count)
        rows = np.flatnonzero(
            np.append(grouping.judged, False)[grouping.codes] & (sets != BLANK) & (everyone.weight > 0)
        )
        of_row = np.unique(sets[rows], return_inverse=True)[1]
        rows = rows[_varies(of_row, grouping.codes[rows])[of_row]]
        _, first, of_row, sizes = np.unique(sets[rows], return_index=True, return_inverse=True, return_counts=True)
        weight = totals(of_row, len(first), everyone.weight[rows]) / sizes
        clusters = None if sample.clusters is None else sample.clusters[rows[first]]
        if clusters is not None and len(np.unique(clusters)) == len(clusters):
            clusters = None
        squares = None if sample.weights is None else weight**2
        entries = GroupedRows(np.zeros(len(first), np.int32), 1, weight, squares, clusters)
        return cls(rows, of_row, grouping.codes[rows], grouping.count, entries)

    @property
    def count(self) -> int:
        return len(self.entries.group)

    @cached_property
    def has_group(self) -> Mask:
        """Mark the groups that are in some set."""
        return np.bincount(self.groups, minlength=self.group_count) > 0

    def flipped(self, decisions: Codes) -> Mask:
        """Mark the sets whose decisions are not all the same."""
        return _varies(self.of_row, decisions[self.rows])


def _varies(sets: Rows, values: Numbers) -> Mask:
    """Mark the sets, numbered from 0, whose values are not all the same."""
    some = np.zeros(sets.max(initial=BLANK) + 1, values.dtype)
    some[sets] = values
    return np.bincount(sets, values != some[sets], len(some)) > 0
