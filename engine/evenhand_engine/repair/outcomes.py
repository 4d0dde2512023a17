"""Reduce one candidate's predictions after another to the audit's own sums."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.repair.repair_rows import RepairRows
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates
from evenhand_engine.statistics.group_metric import GroupMetric, StatisticsT
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts


class MeasuredRows:
    """Some of a repair's rows. They are put into each grouping once, for all candidates."""

    def __init__(self, whole: RepairRows, rows: Rows, weights: Floats | None = None, *, clustered: bool = True) -> None:
        self.rows, self.sample = rows, replace(whole.sample, attributes={}).take(rows)
        if weights is not None and (weights != 1).any():
            self.sample = replace(self.sample, weights=weights)
        if not clustered:
            self.sample = replace(self.sample, clusters=None)
        self._entries: dict[int, tuple[Rows | slice, Task, GroupedRows]] = {}

    def sums(self, grouping: Grouping, predictions: Predictions) -> list[GroupedRows]:
        if id(grouping) not in self._entries:
            at, entries = grouping.take(self.rows).entries(self.sample)
            # Ignoring that groups share rows only widens the margin, and it makes counting much quicker.
            entries = replace(entries, cluster=None) if self.sample.clusters is None else entries
            self._entries[id(grouping)] = at, self.sample.task.take(at), entries
        at, task, entries = self._entries[id(grouping)]
        return task.sums(entries, predictions.take(at))


class Outcomes:
    """One candidate's predictions on some rows."""

    def __init__(self, rows: MeasuredRows, predictions: Predictions) -> None:
        self.rows, self.predictions = rows, predictions
        self._sums: dict[int, list[GroupedRows]] = {}

    def sums(self, grouping: Grouping, kind: type[StatisticsT]) -> StatisticsT:
        if id(grouping) not in self._sums:
            self._sums[id(grouping)] = self.rows.sums(grouping, self.predictions)
        return next(found for found in self._sums[id(grouping)] if isinstance(found, kind))

    def estimates(self, grouping: Grouping, metric: GroupMetric[Any]) -> GroupEstimates:
        return metric.estimate(self.sums(grouping, metric.reads))

    def noise_of_change(self, original: "Outcomes", metric: GroupMetric[Any], values: Floats) -> Floats:
        """Say roughly how noisy a metric's change from the original is, over the noise of its present `values`."""
        now, was = self.predictions, original.predictions
        if metric.reads is ClassCounts:
            differing = float(np.mean(now.answers != was.answers))
            return np.asarray(np.fmin(np.sqrt(differing / (values * (1 - values) + 0.01)), 1.4))
        after, before = (each.answers if each.scores is None else each.scores for each in (now, was))
        return np.full(len(values), 1.4 * min(float(np.std(after - before)) / (float(np.std(before)) or 1), 1))


def standard_errors(estimates: GroupEstimates) -> Floats:
    """Read them from the audit's own intervals, which allow for weights, clusters and small counts."""
    low, high = estimates.interval()
    return np.nan_to_num((high - low) / (-2 * special.ndtri(TAIL)), nan=0, posinf=1e6)
