"""All of a repair's rows in one sample, so that a group means the same in every part."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from evenhand_engine.data.arrays import (
    BLANK,
    Categories,
    Codes,
    Floats,
    Numbers,
    Rows,
    combined_codes,
    recode,
    row_counts,
)
from evenhand_engine.data.memberships import Memberships
from evenhand_engine.outcomes.task import Task
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import Grouping, find_groupings, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.names import name_key


@dataclass(frozen=True)
class RepairRows:
    sample: Sample
    breakdowns: list[Grouping]
    """A group is judged where it will be judged in the verification. The last breakdown is the finest."""

    training: Rows
    """The rows that a method may train on. A training row has the same number here as in its own part."""

    extra: Rows
    held_out: Rows
    """The evaluation rows that are set aside for the search."""

    verification: Rows
    """Only their groups are used, to size the margin. The search runs no candidate on them."""

    lent: Rows = field(default_factory=lambda: np.arange(0))
    """The training rows that were lent to the search."""

    top: float | None = None
    """The number or the share of the evaluation rows that a quota selects."""

    def quota_among(self, size: int) -> float | None:
        """Give the quota that selects as large a part of this many rows."""
        return self.top if self.top is None or self.top < 1 else max(1, self.top * size / self.evaluation_size)

    @property
    def search(self) -> Rows:
        return np.concatenate([self.lent, self.held_out])

    @property
    def search_may_mislead(self) -> bool:
        """Whether the search rows are fewer than those that certify, so that their noise is the larger."""
        return len(self.search) < 0.9 * len(self.verification)

    @property
    def evaluation_size(self) -> int:
        return len(self.held_out) + len(self.verification)

    @property
    def all_training(self) -> Rows:
        return np.union1d(self.training, self.lent)

    @property
    def task(self) -> Task:
        return self.sample.task

    @property
    def labels(self) -> Numbers:
        return self.task.labels

    @cached_property
    def true_classes(self) -> Numbers:
        return self.task.true_classes

    @cached_property
    def weights(self) -> Floats:
        return np.ones(self.sample.size) if self.sample.weights is None else self.sample.weights

    @cached_property
    def everyone(self) -> Grouping:
        return group_by(self.sample, [])

    @cached_property
    def search_weights(self) -> Floats:
        return self.weights[self.search]


def gather_rows(settings: Settings, split: DataSplit, *, with_training: bool) -> RepairRows:
    nothing = split.search.where(np.arange(0))
    trained_on = (split.training, split.extra or nothing) if with_training else (nothing, nothing)
    parts = [part.sample.take(part.rows) for part in (*trained_on, split.search, split.verification)]
    ends = np.cumsum([part.size for part in parts])
    training, extra, held_out, verification = np.split(np.arange(ends[-1]), ends[:-1])
    attributes = {name: _united([part.attributes[name] for part in parts]) for name in settings.plan.grouping_columns}
    task = parts[-1].task.joined([part.task for part in parts])
    sample = Sample(int(ends[-1]), attributes, task)
    if any(part.weights is not None for part in parts):
        weights = [np.ones(part.size) if part.weights is None else part.weights for part in parts]
        sample = replace(sample, weights=np.concatenate(weights))
    if parts[-1].clusters is not None:
        # No training rows are lent where there are clusters, so they need none.
        clusters = [np.zeros(ends[1], np.int32), *(cast(Codes, part.clusters) for part in parts[2:])]
        sample = replace(sample, clusters=np.concatenate(clusters))
    if parts[-1].sets is not None:
        sets = np.concatenate([np.full(part.size, BLANK) if part.sets is None else part.sets for part in parts])
        # Each table numbers its own sets.
        apart = combined_codes([np.searchsorted(ends, np.arange(len(sets)), "right"), sets])
        sample = replace(sample, sets=np.where(sets == BLANK, BLANK, apart))
    evaluation = np.concatenate([held_out, verification])
    breakdowns = [
        replace(
            grouping,
            judged=row_counts(grouping.take(evaluation).members()[1], grouping.count) >= settings.plan.min_group_size,
        )
        for grouping in find_groupings(settings.plan, sample)
    ]
    lent = np.arange(0) if split.lent is None else split.lent.positions
    training = np.setdiff1d(training, lent)
    return RepairRows(sample, breakdowns, training, extra, held_out, verification, lent, settings.plan.decision.top)


def _united(columns: list[Categories]) -> Categories:
    """Join columns of names. The last column's spellings win, because they are the verification's."""
    spellings = {name_key(name): name for column in columns for name in column.names}
    index = {key: code for code, key in enumerate(spellings)}
    places = [[index[name_key(name)] for name in column.names] for column in columns]
    names = tuple(spellings.values())
    codes = np.concatenate([recode(column.codes, own) for column, own in zip(columns, places, strict=True)])
    if not any(isinstance(column, Memberships) for column in columns):
        return Categories(names, codes)
    members = [
        (column.member if isinstance(column, Memberships) else column.codes[:, None] == np.arange(len(own)))
        @ np.eye(len(names), dtype=bool)[own]
        for column, own in zip(columns, places, strict=True)
    ]
    return Memberships(names, codes, np.concatenate(members))
