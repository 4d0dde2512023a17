"""The metrics that compare groups within sets of rows that differ in nothing else, and their paired bounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.figures.disparities import too_few_groups
from evenhand_engine.figures.figure import Figure, PointEstimate, rounded
from evenhand_engine.figures.paired_differences import Differences, paired_differences
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.statistics.estimates import Proportions, estimate_rates

_NO_SETS = "no set holds two groups"


@dataclass(frozen=True)
class FlipRate(Figure):
    """The share of sets whose predictions are not all the same."""

    rate: Proportions
    reason: str | None
    is_a_maximum = True

    @classmethod
    def of(cls, sets: Sets, grouping: Grouping, task: Task, predictions: Predictions) -> Self | None:
        if (decisions := task.decisions(predictions)) is None:
            return None
        return cls(estimate_rates(sets.entries, sets.flipped(decisions), _NO_SETS), _lacking(sets, grouping))

    @property
    def point(self) -> PointEstimate:
        return PointEstimate(None if np.isnan(self.rate.value[0]) else rounded(self.rate.exact(0)), self.reason)

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        low, high = self.rate.bounds(low_alpha)[0][0], self.rate.bounds(high_alpha)[1][0]
        return float(np.nan_to_num(low)), float(high) if self.reason is None else 1.0

    def grown(self, factor: Floats) -> Self:
        return replace(self, rate=self.rate.grown(factor))


@dataclass(frozen=True)
class CounterfactualGap(Figure):
    """The largest mean difference between two groups within the same sets."""

    differences: Differences
    grouping: Grouping
    reason: str | None
    ceiling: float
    is_a_maximum = True

    @classmethod
    def of(cls, sets: Sets, grouping: Grouping, task: Task, predictions: Predictions) -> Self | None:
        if (compared := task.compared_values(predictions)) is None:
            return None
        values, _, are_shares = compared
        differences = paired_differences(sets, values, are_shares=are_shares)
        return cls(differences, grouping, _lacking(sets, grouping), 1.0 if are_shares else np.inf)

    @cached_property
    def point(self) -> PointEstimate:
        found = self.differences
        if not len(found.mean):
            return PointEstimate(reason=self.reason)
        at = int(np.abs(found.mean).argmax())
        highest, lowest = (found.first[at], found.second[at])[:: 1 if found.mean[at] >= 0 else -1]
        value = float(f"{abs(found.mean[at]):.12g}")
        return PointEstimate(value, self.reason, None, self.grouping.values[highest], self.grouping.values[lowest])

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        """As for any gap, the pairs of groups share the chance of error at the low end only."""
        found = self.differences
        if not len(found.mean):
            return 0.0, self.ceiling
        shared = low_alpha / (2 * found.pair_count)
        low = np.maximum(
            found.mean - found.margin_of_error(shared, 1), -found.mean - found.margin_of_error(shared, 0)
        ).max()
        high = np.maximum(
            found.mean + found.margin_of_error(high_alpha, 0), found.margin_of_error(high_alpha, 1) - found.mean
        ).max()
        return max(float(low), 0.0), min(float(high), self.ceiling) if self.reason is None else self.ceiling

    def grown(self, factor: Floats) -> Self:
        return replace(self, differences=self.differences.grown(float(factor[0])))


def _lacking(sets: Sets, grouping: Grouping) -> str | None:
    if reason := too_few_groups(grouping):
        return reason
    if not sets.count:
        return _NO_SETS
    alone = grouping.judged & ~sets.has_group
    return f"no set compares {grouping.named(alone)} with another group" if alone.any() else None
