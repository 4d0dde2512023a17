"""The groups of one breakdown with their statistics, from which any metric can be estimated."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand_engine.figures.counterfactual import CounterfactualGap, FlipRate, paired_disparity
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.outcomes.predictions import Predictions, SituationPredictions
from evenhand_engine.outcomes.tasks.situation import SituationRecognition
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.statistics.estimated_groups import estimate_with_shares
from evenhand_engine.statistics.estimates import GroupEstimates, unmeasured
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.metrics import METRICS


class MeasuredGroups:
    def __init__(self, grouping: Grouping, dataset: Dataset[Any], predictions: Predictions) -> None:
        self.grouping, self.dataset, self.predictions = grouping, dataset, predictions
        rows, entries = grouping.entries(dataset)
        # Where the groups are estimated, these cover the rows whose group is known.
        self.statistics: list[GroupedRows] = dataset.task.take(rows).statistics(entries, predictions.take(rows))
        self._estimates: dict[str, GroupEstimates] = {}

    @property
    def counts(self) -> ClassCounts | None:
        return next((found for found in self.statistics if isinstance(found, ClassCounts)), None)

    @cached_property
    def balanced_counts(self) -> ClassCounts | None:
        """The counts that `prediction_ratio` is taken over: those of the classes, or of a role's groups of nouns."""
        task, predictions = self.dataset.task, self.predictions
        if isinstance(task, SituationRecognition) and isinstance(predictions, SituationPredictions):
            everyone = self.dataset.grouped(np.zeros(self.dataset.size, np.int32), 1)
            return task.noun_counts(everyone, predictions) if task.balanced_classes else None
        return self.counts

    @property
    def metric_names(self) -> list[str]:
        """List the group metrics that these statistics can give."""
        metrics = group_metrics().values()
        return [metric.name for found in self.statistics for metric in metrics if isinstance(found, metric.reads)]

    def estimates(self, name: str) -> GroupEstimates:
        if name not in self._estimates:
            metric = group_metrics()[name]
            found = next((found for found in self.statistics if isinstance(found, metric.reads)), None)
            missing = unmeasured(self.grouping.count, "the model gives no scores")
            self._estimates[name] = missing if found is None else self._estimate(metric, found)
        return self._estimates[name]

    def estimates_for_class(self, name: str, positive: int) -> GroupEstimates:
        """Estimate a rate as if this class were the positive one."""
        assert self.counts is not None
        return self._estimate(group_metrics()[name], replace(self.counts, positive=positive))

    def _estimate(self, metric: GroupMetric[Any], statistics: GroupedRows) -> GroupEstimates:
        """Where groups are estimated, bring in the rows whose group is not known, if the metric allows it."""
        known, shares = metric.estimate(statistics), self.grouping.shares
        if shares is None or (metric.needs_labels and not self.dataset.task.labelled.any()):
            return known
        unknown_share = self.grouping.unknown_share
        if metric.terms is None:
            return known if unknown_share < 1 else unmeasured(self.grouping.count, "it needs rows whose group is known")
        by_row = self._by_row
        if isinstance(statistics, ClassCounts) and isinstance(by_row, ClassCounts):
            if metric.needs_positive and statistics.positive is None:
                return known
            by_row = replace(by_row, positive=statistics.positive)
        return estimate_with_shares(metric.terms(by_row), shares, self.dataset.clusters, known, unknown_share)

    @cached_property
    def _by_row(self) -> GroupedRows:
        """The statistics with each row as a group of its own."""
        dataset = replace(self.dataset, clusters=None)
        alone = dataset.grouped(np.arange(dataset.size, dtype=np.int32), dataset.size)
        statistics: list[GroupedRows] = dataset.task.statistics(alone, self.predictions)
        return statistics[0]

    def disparity(self, metric: str) -> GroupDisparity:
        """Compare the groups as one of the `METRICS` table's entries says."""
        info = METRICS[metric]
        return GroupDisparity(
            info.comparison, {name: self.estimates(name) for name in info.group_metrics}, self.grouping
        )

    @cached_property
    def paired(self) -> dict[str, FlipRate | CounterfactualGap]:
        """The paired metrics that these rows and predictions can give."""
        if self.dataset.sets is None:
            return {}
        sets, names = Sets.of(self.dataset, self.grouping), [name for name, info in METRICS.items() if info.paired]
        found = {name: paired_disparity(name, sets, self.grouping, self.dataset, self.predictions) for name in names}
        return {name: disparity for name, disparity in found.items() if disparity is not None}
