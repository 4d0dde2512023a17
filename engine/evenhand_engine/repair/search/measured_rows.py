"""Reduce one candidate's predictions after another to the audit's own sums."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.top_selection import select_top
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates
from evenhand_engine.statistics.group_metric import GroupMetric, StatisticsT
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts, RowScores


class MeasuredRows:
    """Some of a repair's rows. They are put into each grouping once, for all candidates."""

    def __init__(self, whole: RepairRows, rows: Rows, weights: Floats | None = None, *, clustered: bool = True) -> None:
        self.whole, self.rows, self.sample = whole, rows, replace(whole.sample, attributes={}).take(rows)
        if weights is not None and (weights != 1).any():
            self.sample = replace(self.sample, weights=weights)
        if not clustered:
            self.sample = replace(self.sample, clusters=None)
        self._entries: dict[int, tuple[Rows | slice, Task, GroupedRows]] = {}

    def entries(self, grouping: Grouping) -> tuple[Rows | slice, Task, GroupedRows]:
        if id(grouping) not in self._entries:
            at, entries = grouping.take(self.rows).entries(self.sample)
            # Ignoring that groups share rows only widens the margin, and it makes counting much quicker.
            entries = replace(entries, cluster=None) if self.sample.clusters is None else entries
            self._entries[id(grouping)] = at, self.sample.task.take(at), entries
        return self._entries[id(grouping)]


class MeasuredPredictions:
    """One candidate's predictions on some rows. A quota is filled from their scores, as the verification fills it."""

    def __init__(self, rows: MeasuredRows, predictions: Predictions, *, is_finite: bool = True) -> None:
        """`is_finite` is false where the model's outputs were not all numbers, which no figure can make up for."""
        predictions = rows.sample.task.decide(predictions)
        if (top := rows.whole.quota_among(rows.sample.size)) is not None and predictions.scores is not None:
            predictions = select_top(top, rows.sample, replace(predictions, scores=np.nan_to_num(predictions.scores)))[
                0
            ]
        self.rows, self.predictions, self.is_finite = rows, predictions, is_finite
        self._sums: dict[int, list[GroupedRows]] = {}
        self._estimates: dict[tuple[int, str], GroupEstimates] = {}

    def sums(self, grouping: Grouping, kind: type[StatisticsT]) -> StatisticsT:
        return next(found for found in self._all_sums(grouping) if isinstance(found, kind))

    def estimates(self, grouping: Grouping, metric: GroupMetric[Any]) -> GroupEstimates:
        if (key := (id(grouping), metric.name)) not in self._estimates:
            self._estimates[key] = metric.estimate(self.sums(grouping, metric.reads))
        return self._estimates[key]

    @cached_property
    def balanced_counts(self) -> ClassCounts:
        _, task, entries = self.rows.entries(self.rows.whole.everyone)
        counts = task.balanced_counts(entries, self.predictions, self._all_sums(self.rows.whole.everyone))
        assert counts is not None
        return counts

    def row_scores(self, metric: GroupMetric[Any]) -> Floats:
        return self.sums(self.rows.whole.everyone, RowScores).of(metric.name)

    def noise_of_change(self, original: "MeasuredPredictions", metric: GroupMetric[Any], values: Floats) -> Floats:
        """Say roughly how noisy a metric's change from the original is, over the noise of its present `values`."""
        now, was = self.predictions, original.predictions
        if metric.reads is ClassCounts:
            differing = np.mean(now.answers != was.answers)
        elif metric.reads is RowScores:
            differing = np.mean((self.row_scores(metric) - original.row_scores(metric)) ** 2)
        else:
            after, before = (each.answers if each.scores is None else each.scores for each in (now, was))
            return np.full(len(values), 1.4 * min(float(np.std(after - before)) / (float(np.std(before)) or 1), 1))
        return np.asarray(np.fmin(np.sqrt(differing / (values * (1 - values) + 0.01)), 1.4))

    def _all_sums(self, grouping: Grouping) -> list[GroupedRows]:
        if id(grouping) not in self._sums:
            at, task, entries = self.rows.entries(grouping)
            self._sums[id(grouping)] = task.sums(entries, self.predictions.take(at))
        return self._sums[id(grouping)]


def standard_errors(estimates: GroupEstimates) -> Floats:
    """Read them from the audit's own intervals, which allow for weights, clusters and small counts."""
    low, high = estimates.interval()
    return np.nan_to_num((high - low) / (-2 * special.ndtri(TAIL)), nan=0, posinf=1e6)
