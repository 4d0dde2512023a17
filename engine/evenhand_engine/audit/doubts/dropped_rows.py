"""Which groups the bad and the unmatched rows were in. Losing them unevenly can hide a disparity, or a whole group."""

from collections import Counter

import numpy as np

from evenhand_engine.data.arrays import Categories, Counts, divide, row_counts
from evenhand_engine.data.attributes import binned
from evenhand_engine.data.cells import categories
from evenhand_engine.data.memberships import Memberships, unmatched_memberships
from evenhand_engine.data.names import listed, name_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample

_REMEDY = "Mend those rows, or leave them out openly with a filter."
_MOST_BAD_ROWS, _MOST_UNEVEN = 0.02, 0.05


def dropped_rows(table: Table, sample: Sample, plan: Plan) -> Notes:
    notes = Notes()
    # Rows that a model left unanswered have a review of their own.
    bad_rows = np.setdiff1d(np.flatnonzero(table.bad), table.faults.unanswered, assume_unique=True)
    for attribute in plan.attributes:
        groups = sample.attributes[attribute]
        parts = [groups.take(bad_rows)]
        bad = dropped = _sizes(parts[0], None if table.repeats is None else table.repeats[bad_rows])
        if (unmatched := _unmatched(table, attribute, sample, plan)) is not None:
            parts.append(unmatched)
            dropped = bad + _sizes(unmatched)
        if not dropped:
            continue
        kept = _sizes(groups, table.repeats) - bad
        names = {name_key(name): name for part in reversed(parts) for name in part.names}
        worst_first = sorted(dropped, key={key: kept[key] / size for key, size in dropped.items()}.__getitem__)
        shares = [f"{names[key]} {dropped[key]:,} of {dropped[key] + kept[key]:,}" for key in worst_first]
        notes.warn(f"By {attribute}, the rows left out were: {listed(shares)}.")
        if gone := [names[key] for key in worst_first if not kept[key]]:
            notes.doubt(
                "group_dropped",
                f"By {attribute}, every row of {listed(gone)} was left out as bad or unmatched.",
                _REMEDY,
            )
        elif _could_hide_a_disparity(dropped, kept, bad if table.spec.on_bad_row == "skip" else Counter()):
            notes.doubt(
                "rows_dropped",
                f"By {attribute}, enough rows were left out to hide a disparity: {listed(shares)}.",
                _REMEDY,
            )
    return notes


def _unmatched(table: Table, attribute: str, sample: Sample, plan: Plan) -> Categories | None:
    """Give the groups of the rows that the join left out, where their own table holds them."""
    if isinstance(sample.attributes[attribute], Memberships):
        return unmatched_memberships(table, plan.memberships.get(attribute, attribute))
    column = str(table.spec.label_column) if attribute in plan.grouped_by_labels else attribute
    if not table.has(column) or (cells := table.unmatched_cells(column)) is None:
        return None
    if attribute in plan.grouped_by_labels:
        return sample.task.groups_in_labels(cells)
    if attribute in table.cut_points:
        return binned(numbers(cells)[0], np.array(table.cut_points[attribute]), cells)
    return categories(cells)[0]


def _could_hide_a_disparity(dropped: Counter[str], kept: Counter[str], bad: Counter[str]) -> bool:
    """A group loses many bad rows, or a join keeps clearly less of one group than of the rest."""
    sizes = dropped + kept
    if any(count > max(1, _MOST_BAD_ROWS * sizes[key]) for key, count in bad.items()):
        return True
    size, lost = (np.array([counts[key] for key in sizes], float) for counts in (sizes, dropped))
    usual = divide(lost.sum() - lost, size.sum() - size, 1)
    noise = 4 * np.sqrt(np.maximum(usual * (1 - usual), 1 / size) / size)
    return bool((lost / size - usual > np.maximum(noise, _MOST_UNEVEN * (1 - usual))).any())


def _sizes(column: Categories, repeats: Counts | None = None) -> Counter[str]:
    """Count each group's rows. Where groups are estimated, only the known rows count."""
    sizes = (
        column.member.sum(axis=0)
        if isinstance(column, Memberships)
        else row_counts(column.codes, len(column.names), repeats)
    )
    return Counter({name_key(name): size for name, size in zip(column.names, sizes.tolist(), strict=True) if size})
