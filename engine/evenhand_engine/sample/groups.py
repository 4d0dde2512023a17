"""Which rows belong to which group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from evenhand_engine.data.arrays import (
    BLANK,
    Categories,
    Codes,
    Counts,
    Mask,
    Matrix,
    Rows,
    distinct_keys,
    key_positions,
    recode,
    row_counts,
    totals,
)
from evenhand_engine.data.group_probabilities import GroupProbabilities
from evenhand_engine.data.memberships import Memberships
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_schemas.errors import InputError

_MOST_ENTRIES = 100_000_000


@dataclass(frozen=True)
class Grouping:
    """The groups of one attribute, or of an intersection. Only groups with rows are here."""

    attributes: list[str]
    values: list[list[str]]
    codes: Codes
    """Each row's index into `values`, or `BLANK`.

    Where groups overlap, this is the rarest group that the row is in. Where they are estimated, it is the known one.
    """

    sizes: Counts
    judged: Mask
    """False for the groups that `min_group_size` leaves out of the verdict."""

    overlap: "Matrix | None" = None
    """Where groups may overlap: rows × groups, with a 1 for each membership."""

    shares: "Matrix | None" = None
    """Where groups are estimated: rows × groups, with how much each row counts in each group."""

    reference: list[str] | None = None
    """The reference group's values, where each attribute has one. That group may have no rows."""

    lists: Codes | None = None
    """Where rows come in whole lists: the list of each row that `sizes` counts."""

    @property
    def reference_index(self) -> int | None:
        return self.values.index(self.reference) if self.reference in self.values else None

    def take(self, rows: Rows) -> Self:
        """Keep the same groups, with the same sizes, for some of the rows."""
        overlap, shares = (None if matrix is None else matrix[rows] for matrix in (self.overlap, self.shares))
        return replace(self, codes=self.codes[rows], overlap=overlap, shares=shares)

    def members(self) -> tuple[Rows, Codes]:
        """List the row and the group of each known membership."""
        if self.overlap is None:
            rows = np.flatnonzero(self.codes != BLANK)
            return rows, self.codes[rows]
        found = self.overlap.tocoo()
        return found.row.astype(np.intp), found.col.astype(np.int32)

    def entries(self, sample: Sample) -> tuple[Rows | slice, GroupedRows]:
        """Give the entries to count, and the row that each one stands for. A row has an entry in each of its groups.

        This makes the count table of some rows, whether or not the groups overlap:

            part = dataset.take(rows)
            at, entries = grouping.take(rows).entries(part)
            counts = part.task.take(at).count(entries, predicted[at])
        """
        if not self.overlapping_rows:
            return slice(None), sample.grouped(self.codes, self.count)
        rows, groups = self.members()
        # A row's entries are not independent, so they form a cluster.
        clusters = rows.astype(np.int32) if sample.clusters is None else sample.clusters[rows]
        part = replace(sample, attributes={}).take(rows)
        return rows, replace(part, clusters=clusters).grouped(groups, self.count)

    @property
    def overlapping_rows(self) -> int | None:
        """How many rows are in more than one group. It is None where groups cannot overlap."""
        return None if self.overlap is None else int(np.count_nonzero(np.diff(self.overlap.indptr) > 1))

    @property
    def known_sizes(self) -> Counts:
        """Where groups are estimated: how many rows are known to be in each."""
        return row_counts(self.codes, self.count)

    @property
    def unknown_share(self) -> float:
        """Where groups are estimated: the share of rows whose group is not known."""
        return float(np.mean(self.codes == BLANK))

    @property
    def rows_in_no_group(self) -> int:
        if self.shares is None:
            return int(np.count_nonzero(self.codes == BLANK))
        return int(np.count_nonzero(np.diff(self.shares.indptr) == 0))

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def title(self) -> str:
        return group_name(self.attributes)

    def named(self, chosen: Mask) -> str:
        """The chosen groups, for a message."""
        return listed([group_name(self.values[index]) for index in np.flatnonzero(chosen)])


def group_name(values: Sequence[str]) -> str:
    return " × ".join(values)


def group_by(
    sample: Sample, attributes: Sequence[str], *, min_size: int = 1, max_groups: int | None = None
) -> Grouping:
    """The combinations of these columns' values. A row that is blank in any of them is in no group."""
    columns = [sample.attributes[attribute] for attribute in attributes]
    if not has_one_group_a_row(sample, attributes):
        return replace(_with_several_groups(columns, attributes, min_size, max_groups), lists=sample.task.clusters)
    values, codes, sizes = _combinations(columns, sample.size, attributes, max_groups)
    if sample.repeats is not None:
        sizes = row_counts(codes, len(values), sample.repeats)
    return Grouping(list(attributes), values, codes, sizes, sizes >= min_size, lists=sample.task.clusters)


def large_groups(sample: Sample, attributes: Sequence[str], min_size: int, max_groups: int) -> Grouping:
    """Group as `group_by` does, but leave out early what is too small. Wide columns have millions of combinations."""
    columns = [sample.attributes[attribute] for attribute in attributes]
    if sample.repeats is not None or any(isinstance(column, Memberships | GroupProbabilities) for column in columns):
        return group_by(sample, attributes, min_size=min_size, max_groups=max_groups)
    values, codes, sizes = _combinations(columns, sample.size, attributes, None, min_size)
    return Grouping(list(attributes), values, codes, sizes, sizes >= min_size)


def _combinations(
    columns: list[Categories], size: int, attributes: Sequence[str], max_groups: int | None, min_size: int = 1
) -> tuple[list[list[str]], Codes, Counts]:
    values: list[list[str]] = [[]]
    codes, sizes = np.broadcast_to(np.int32(0), size), np.array([size])
    for column in columns:
        width = len(column.names)
        present, sizes, codes = _combine(codes, len(values), column)
        if not (large := sizes >= min_size).all():
            codes = np.append(np.where(large, np.cumsum(large) - 1, BLANK), BLANK).astype(np.int32)[codes]
            present, sizes = present[large], sizes[large]
        if max_groups is not None and len(present) > max_groups:
            raise InputError(
                f'"{group_name(attributes)}" has {len(present):,} groups or more, and the limit is {max_groups:,}. '
                "Group by fewer columns, or give bins for a numeric one."
            )
        values = [[*values[key // width], column.names[key % width]] for key in present.tolist()]
    return values, codes, sizes


def _combine(codes: Codes, count: int, column: Categories) -> tuple[Counts, Counts, Codes]:
    """Give the pairs of a code and a column's value that occur, their sizes, and each row's index among them."""
    width = len(column.names)
    if count == 1 and codes.min(initial=0) == 0:
        sizes = row_counts(column.codes, width)
        present = np.flatnonzero(sizes)
        return present, sizes[present], recode(column.codes, (np.cumsum(sizes > 0) - 1).tolist())
    # Key 0 stands for blank.
    keys = codes * np.int64(width)
    keys += column.codes
    keys += 1
    keys[(codes == BLANK) | (column.codes == BLANK)] = 0
    present, sizes = distinct_keys(keys, count * width + 1)
    codes = key_positions(keys, present)
    if len(present) and present[0] == 0:
        codes -= 1
        present, sizes = present[1:], sizes[1:]
    return present - 1, sizes, codes


def _with_several_groups(
    columns: list[Categories], attributes: Sequence[str], min_size: int, max_groups: int | None
) -> Grouping:
    """Give each row an entry for every group that it is in, or may be in, and then combine the entries' values."""
    estimated = next((column for column in columns if isinstance(column, GroupProbabilities)), None)
    if estimated is not None and any(isinstance(column, Memberships) for column in columns):
        raise InputError(
            f'"{group_name(attributes)}" would cross estimated groups with groups that overlap. '
            "Audit those two attributes apart."
        )
    size = len(columns[0].codes)
    rows, shares, entries = np.arange(size), np.ones(size), list[Categories]()
    is_known = np.ones(size, bool)
    for column in columns:
        if not isinstance(column, Memberships | GroupProbabilities):
            entries.append(column.take(rows))
            continue
        matrix = sparse.csr_array(column.member if isinstance(column, Memberships) else column.shares())
        if (count := int(np.diff(matrix.indptr)[rows].sum())) > _MOST_ENTRIES:
            raise InputError(
                f'By "{group_name(attributes)}", rows are in groups {count:,} times, and the limit is '
                f"{_MOST_ENTRIES:,}. Use fewer groups or fewer rows."
            )
        found = matrix[rows].tocoo()
        rows, shares = rows[found.row], shares[found.row] * found.data
        entries = [
            *(entry.take(found.row.astype(np.intp)) for entry in entries),
            Categories(column.names, found.col.astype(np.int32)),
        ]
        is_known = (column.codes[rows] == found.col) | (column is not estimated)
    values, groups, sizes = _combinations(entries, len(rows), attributes, max_groups)
    kept = groups != BLANK
    matrix = sparse.csr_array((shares[kept], (rows[kept], groups[kept])), shape=(size, len(values)))
    codes = np.full(size, BLANK, np.int32)
    # Where a row is assigned several times, the last one holds, so the rarest group goes last.
    order = np.flatnonzero(kept & is_known)
    order = order[np.argsort(-sizes[groups[order]], kind="stable")]
    codes[rows[order]] = groups[order]
    if estimated is None:
        return Grouping(list(attributes), values, codes, sizes, sizes >= min_size, overlap=matrix)
    # The shares of a group that no known row is in add up to about 0, though it may well have members.
    known = row_counts(codes, len(values))
    expected = np.where(known > 0, matrix.sum(axis=0), totals(groups, len(values), shares.clip(0)))
    sizes = np.maximum(np.rint(expected).astype(np.int64), np.maximum(known, 1))
    return Grouping(list(attributes), values, codes, sizes, sizes >= min_size, shares=matrix)


def has_one_group_a_row(sample: Sample, attributes: Sequence[str]) -> bool:
    return not any(isinstance(sample.attributes[name], Memberships | GroupProbabilities) for name in attributes)


def require_one_group_a_row(sample: Sample, attributes: Sequence[str], asker: str) -> None:
    for name in attributes:
        if isinstance(column := sample.attributes[name], Memberships | GroupProbabilities):
            kind = "may overlap" if isinstance(column, Memberships) else "are estimated"
            raise InputError(f'{asker} needs each row to be in one known group, but the groups of "{name}" {kind}.')


def find_groupings(plan: Plan, sample: Sample) -> list[Grouping]:
    """The plan's breakdowns. The last is the intersection of all attributes."""
    reference = reference_values(plan, sample)
    return [
        replace(
            group_by(sample, names, min_size=plan.min_group_size, max_groups=plan.max_groups),
            reference=[reference[name] for name in names] if reference.keys() >= set(names) else None,
        )
        for names in plan.breakdowns
    ]


def reference_values(plan: Plan, sample: Sample) -> dict[str, str]:
    """The reference group's value of each attribute that has one, as the table spells it."""
    wanted = plan.reference_group
    if wanted is None:
        return {}
    if not isinstance(wanted, dict):
        if len(plan.attributes) > 1:
            raise InputError(
                f"reference_group must map attributes to values, since there are {listed(plan.attributes)}."
            )
        wanted = {plan.attributes[0]: wanted}
    found = {}
    for name, value in wanted.items():
        position = find_name(name, plan.attributes)
        if position is None:
            raise InputError(f'reference_group names "{name}", but the attributes are {listed(plan.attributes)}.')
        attribute = plan.attributes[position]
        # Some of the rows, such as those of an early look, may lack the group.
        names = list(sample.attributes[attribute].names)
        index = find_name(value, names)
        if index is None:
            raise InputError(f'reference_group "{value}" is no group of "{attribute}". Its groups are {listed(names)}.')
        found[attribute] = names[index]
    return found
