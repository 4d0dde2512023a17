"""The groups of one breakdown with their sums, from which any metric can be estimated."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimated_groups import estimate_with_shares
from evenhand_engine.statistics.estimates import GroupEstimates, Proportions, unmeasured
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.rescaled import Spread
from evenhand_engine.statistics.sums import ClassCounts


class MeasuredGroups:
    def __init__(self, grouping: Grouping, sample: Sample, predictions: Predictions) -> None:
        self.grouping, self.sample, self.predictions = grouping, sample, predictions
        rows, entries = grouping.entries(sample)
        # Where the groups are estimated, these cover the rows whose group is known.
        self.sums: list[GroupedRows] = sample.task.take(rows).sums(entries, predictions.take(rows))
        self._estimates: dict[str, GroupEstimates] = {}

    @property
    def counts(self) -> ClassCounts | None:
        return next((found for found in self.sums if isinstance(found, ClassCounts)), None)

    @property
    def metric_names(self) -> list[str]:
        """List the group metrics that these sums can give."""
        metrics = group_metrics().values()
        return [metric.name for found in self.sums for metric in metrics if metric.can_read(found)]

    def sums_for(self, name: str) -> GroupedRows | None:
        return next(filter(group_metrics()[name].can_read, self.sums), None)

    def spread(self, name: str) -> Spread:
        """Measure the spread of a mean's terms among all rows. Each counts once, however many groups it is in."""
        metric, everyone = group_metrics()[name], self.sample.grouped(np.zeros(self.sample.size, np.int32), 1)
        assert metric.terms is not None
        rows, values = metric.terms(next(filter(metric.can_read, self.sample.task.sums(everyone, self.predictions))))
        return Spread.of(rows, 1.0 * values)

    def estimates(self, name: str) -> GroupEstimates:
        if name not in self._estimates:
            metric = group_metrics()[name]
            found = self.sums_for(name)
            missing = unmeasured(self.grouping.count, "the model gives no scores")
            estimates = missing if found is None else self._estimate(metric, found)
            if isinstance(found, ClassCounts) and isinstance(estimates, Proportions) and self.at_other_thresholds:
                estimates = self.widened(
                    name, estimates, [each.estimates(name).value for each in self.at_other_thresholds]
                )
            self._estimates[name] = estimates
        return self._estimates[name]

    def widened(self, name: str, rates: Proportions, ends: list[Floats]) -> Proportions:
        """Allow for the threshold's error, given the rates `at_other_thresholds`.

        That error offsets a group's own in the rate that was fixed. In another rate, it can add to it where the same
        people are behind both, as when those who are falsely matched are falsely rejected too.
        """
        return rates.widened(ends, may_add_up=self.sample.clusters is not None and name != self.predictions.fixed_rate)

    @cached_property
    def at_other_thresholds(self) -> list["MeasuredGroups"]:
        """Where the threshold was chosen on these rows, count them again at the two ends of its interval."""
        if (near := self.predictions.near_threshold) is None:
            return []
        sample = replace(self.sample, clusters=None, partners=None)
        ends = (Predictions(np.where(near, np.int32(each), self.predictions.answers)) for each in (0, 1))
        return [MeasuredGroups(self.grouping, sample, each) for each in ends]

    def estimates_for_class(self, name: str, positive: int) -> GroupEstimates:
        """Estimate a rate as if this class were the positive one."""
        assert self.counts is not None
        return self._estimate(group_metrics()[name], replace(self.counts, positive=positive))

    def _estimate(self, metric: GroupMetric[Any], sums: GroupedRows) -> GroupEstimates:
        """Where groups are estimated, bring in the rows whose group is not known, if the metric allows it."""
        known, shares = metric.estimate(sums), self.grouping.shares
        if shares is None or (metric.needs_labels and not self.sample.task.labelled.any()):
            return known
        unknown_share = self.grouping.unknown_share
        if metric.terms is None:
            return known if unknown_share < 1 else unmeasured(self.grouping.count, "it needs rows whose group is known")
        by_row = next(filter(metric.can_read, self._by_row))
        if isinstance(sums, ClassCounts) and isinstance(by_row, ClassCounts):
            if metric.needs_positive and sums.positive is None:
                return known
            by_row = replace(by_row, positive=sums.positive)
        return estimate_with_shares(metric.terms(by_row), shares, self.sample.clusters, known, unknown_share)

    @cached_property
    def _by_row(self) -> list[GroupedRows]:
        """The sums with each row as a group of its own."""
        sample = replace(self.sample, clusters=None, partners=None)
        alone = sample.grouped(np.arange(sample.size, dtype=np.int32), sample.size)
        return sample.task.sums(alone, self.predictions)

    @cached_property
    def sets(self) -> Sets:
        return Sets.of(self.sample, self.grouping)
