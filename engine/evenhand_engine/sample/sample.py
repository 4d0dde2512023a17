"""The sample: everything that a table says about its rows, apart from the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from typing_extensions import TypeVar

from evenhand_engine.data.arrays import BLANK, Categories, Codes, Counts, Floats, Rows, combined_codes, row_counts
from evenhand_engine.data.attributes import read_bins, read_groups
from evenhand_engine.data.cells import encode, keys, release_freed_cells
from evenhand_engine.data.filters import parse_filter
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.group_probabilities import read_group_probabilities
from evenhand_engine.data.lists import holds_lists
from evenhand_engine.data.memberships import read_memberships
from evenhand_engine.data.merged_groups import absent_groups, merge_groups
from evenhand_engine.data.names import listed
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.task import Task, find_task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD, Bins

TaskT = TypeVar("TaskT", bound=Task, default=Task, covariant=True)

_MOST_BLANK_CLUSTERS = 0.1


@dataclass(frozen=True)
class Sample(Generic[TaskT]):
    """The groups, labels, weights and clusters of some rows."""

    size: int
    attributes: dict[str, Categories]
    """Each of the spec's `grouping_columns`, under the name that the spec gives it."""

    task: TaskT
    weights: Floats | None = None
    clusters: Codes | None = None
    """Rows that are not independent share a number. The numbers need not be consecutive."""

    sets: Codes | None = None
    """Rows that differ only in the group share a number, and a cluster too. A row in no set is `BLANK`."""

    partners: Codes | None = field(default=None, kw_only=True)
    """Where each row involves two people: the second one's number among the `clusters`. It may be the first's."""

    repeats: Counts | None = field(default=None, kw_only=True)
    """Where a table's equal rows have been merged: how many rows each entry stands for. There are then no weights."""

    @property
    def row_count(self) -> int:
        return self.size if self.repeats is None else int(self.repeats.sum())

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            size=len(rows),
            attributes={name: column.take(rows) for name, column in self.attributes.items()},
            task=self.task.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            partners=None if self.partners is None else self.partners[rows],
            sets=None if self.sets is None else self.sets[rows],
            repeats=None if self.repeats is None else self.repeats[rows],
        )

    def grouped(self, group: Codes, group_count: int) -> GroupedRows:
        """Put each row, with its weight and its cluster, in the given group."""
        if self.weights is None:
            rows = np.broadcast_to(1.0, self.size) if self.repeats is None else self.repeats.astype(np.float64)
            return GroupedRows(group, group_count, rows, None, self.clusters, partner=self.partners)
        # Weights are rescaled where their squares would overflow or vanish.
        largest = float(self.weights.max(initial=0))
        weights = self.weights if largest == 0 or 1e-50 < largest < 1e50 else self.weights / largest
        return GroupedRows(group, group_count, weights, weights**2, self.clusters, partner=self.partners)


def read_sample(plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Sample:
    """The dataset has an entry for each of the table's rows, bad ones too."""
    bins = {column_key(name): cuts for name, cuts in plan.bins.items()}
    if unused := [name for name in plan.bins if column_key(name) not in map(column_key, plan.grouping_columns)]:
        raise InputError(f"bins names {listed(unused)}, but rows are grouped by {listed(plan.grouping_columns)}.")
    columns = [name for name in plan.grouping_columns if name not in plan.grouped_by_labels]
    attributes = {name: _attribute(plan, table, name, bins.get(column_key(name))) for name in columns}
    weights = _weights(table, table.spec.weight) if table.spec.weight else None
    clusters, partners = [*_clusters(table, as_list(table.spec.cluster)), None, None][:2]
    sets = _sets(table) if table.spec.has_sets else None
    for shared in (sets, _repeated_ids(table, table.spec.id) if table.spec.id else None):
        if shared is not None and partners is not None:
            raise InputError(f'With two columns in dataset.cluster, "{table.spec.id}" must identify single trials.')
        clusters = clusters if shared is None else _linked(shared, clusters)
    _check_prediction_columns(plan, table, has_model=model_classes is not None)
    if model_classes is None:
        _check_rows_chosen_by_answer(plan, table)
    task = find_task(plan.task).read(plan, table, model_classes)
    clusters = clusters if task.clusters is None else _linked(task.clusters, clusters)
    attributes |= {name: task.groups_in_labels() for name in plan.grouped_by_labels}
    attributes = {name: _merged(plan, table, name, groups) for name, groups in attributes.items()}
    release_freed_cells()
    return Sample(table.size, attributes, task, weights, clusters, sets, partners=partners, repeats=table.repeats)


def _attribute(plan: Plan, table: Table, name: str, bins: Bins | None) -> Categories:
    if name == plan.estimated_attribute:
        return read_group_probabilities(table, name, plan)
    if name in plan.memberships:
        return read_memberships(table, plan.memberships[name])
    if bins is not None:
        return read_bins(table, name, bins)
    column = table.column(name)
    return read_memberships(table, name) if holds_lists(column) else read_groups(column, table.notes)


def _merged(plan: Plan, table: Table, name: str, groups: Categories) -> Categories:
    merged = plan.group_map.get(name.casefold(), {})
    if absent := absent_groups(groups, merged):
        table.notes.warn(f'group_map names {listed(absent)}, but "{name}" has only {listed(groups.names)}.')
    return merge_groups(groups, merged)


def _weights(table: Table, name: str) -> Floats:
    weights = table.numbers(name, blanks=False)
    table.reject(weights < 0, name, lambda row: f"the weight {weights[row]:g} is negative")
    return weights


def _clusters(table: Table, names: list[str]) -> list[Codes]:
    """Number the values of each column. One value has the same number in all of them."""
    if not names:
        return []
    columns = [table.column(name) for name in names]
    encoded = [encode(column.cells) for column in columns]
    own = [keys(replace(column, cells=values)) for column, (values, _) in zip(columns, encoded, strict=True)]
    distinct, numbers = encode(pa.concat_arrays(own))
    found, used = [], len(distinct)
    for name, (values, places) in zip(names, encoded, strict=True):
        codes, numbers = np.append(numbers[: len(values)], np.int32(BLANK))[places], numbers[len(values) :]
        blank = np.flatnonzero(codes == BLANK)
        detail = f'{len(blank):,} rows have a blank "{name}". Each counts as a cluster of its own.'
        if len(blank) > _MOST_BLANK_CLUSTERS * len(codes):
            table.notes.doubt("blank_clusters", detail, "Fill in the column, or the intervals may be too narrow.")
        elif len(blank):
            table.notes.warn(detail)
        codes[blank], used = used + 1 + np.arange(len(blank)), used + len(blank)
        found.append(codes)
    return found


def _repeated_ids(table: Table, name: str) -> Codes | None:
    """Number the ids that several of the file's rows share. The copies that a count makes are other people."""
    distinct, codes = encode(keys(table.column(name)))
    if not len(distinct):
        table.notes.doubt("blank_clusters", f'"{name}" is blank in every row.', "Fill it in, or leave out dataset.id.")
    is_first_copy = np.diff(table.stored_rows, prepend=-1) != 0
    rows = row_counts(codes[is_first_copy], len(distinct))
    if rows.max(initial=0) < 2:
        return None
    table.notes.warn(
        f'{np.count_nonzero(rows > 1):,} values of "{name}" are on more than one row. Each is taken to be one person, '
        "whose rows form a cluster."
    )
    return np.where(np.append(rows > 1, False)[codes], codes, np.int32(BLANK))


def _sets(table: Table) -> Codes:
    if table.spec.swap is not None:
        return combined_codes([table.stored_rows])
    columns = [encode(keys(table.column(name)))[1] for name in as_list(table.spec.pair_by)]
    return np.where(np.min(columns, axis=0) == BLANK, BLANK, combined_codes(columns))


def _linked(sets: Codes, clusters: Codes | None) -> Codes:
    """Put the rows that share a number in one cluster, joining the clusters that they span."""
    sets = np.where(sets == BLANK, sets.max() + np.cumsum(sets == BLANK), sets).astype(np.int32)
    if clusters is None:
        return sets
    nodes = int(sets.max()) + int(clusters.max()) + 2
    graph = sparse.coo_array((np.ones(len(sets), bool), (sets, sets.max() + 1 + clusters)), shape=(nodes, nodes))
    return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1][sets], np.int32)


def _check_prediction_columns(plan: Plan, table: Table, *, has_model: bool) -> None:
    source = table.spec
    pairs = zip(as_list(source.label), as_list(source.prediction) or source.score_columns, strict=False)
    if not has_model and (label := next((pair[0] for pair in pairs if table.is_one_column(*pair)), None)):
        same = f'The labels and the predictions are the same column, "{label}".'
        if source.join is not None:
            raise InputError(f"{same} Name the joined table's column of predictions.")
        if not plan.targets:
            table.notes.warn(same)
        else:
            table.notes.doubt("labels_are_predictions", f"{same} So every prediction is right.", "Name two columns.")
    if source.threshold not in (None, USUAL_THRESHOLD) and (has_model or source.prediction):
        table.notes.doubt(
            "threshold_unused",
            "dataset.threshold was not used, because the predictions come from "
            + ("the model." if has_model else f'the column "{source.prediction_column}".'),
            "Move it to model.threshold." if has_model else "Leave out either dataset.prediction or the threshold.",
        )


def _check_rows_chosen_by_answer(plan: Plan, table: Table) -> None:
    """Rows that are kept or paired for their answers have like answers, however unfair the model is."""
    source = table.spec
    answers = [*as_list(source.prediction), *source.score_columns, *as_list(source.rank)]

    def is_answer(name: str) -> bool:
        return any(table.is_one_column(name, answer) for answer in answers)

    if name := next(filter(is_answer, as_list(source.pair_by)), None):
        raise InputError(
            f'dataset.pair_by names "{name}", which holds the answers, so rows whose answers differ would never be '
            "compared. Name only what the rows of a set were asked."
        )
    for condition in map(parse_filter, as_list(source.filter)):
        # Leaving out a value by name, such as a blank or "withdrawn", is the usual remedy for rows with no answer.
        if plan.targets and condition.is_ordering and is_answer(condition.column):
            table.notes.doubt(
                "filter_on_answers",
                f'The filter "{condition.text}" keeps rows by their answers, which hides who got other answers.',
                "Leave the filter out. To say who is selected, set dataset.threshold or dataset.select_top.",
            )
