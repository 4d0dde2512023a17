"""The metrics that compare groups within sets of rows that differ in nothing else, and their paired bounds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.figures.disparities import too_few_groups
from evenhand_engine.figures.figure import End, Figure, PointEstimate, most_telling, rounded
from evenhand_engine.figures.paired_differences import Differences, paired_differences
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.statistics.estimates import Bounds, Proportions, estimate_rates, finite
from evenhand_schemas.results.targets import DecidingPair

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
    _known_bounds: dict[tuple[float, float], Bounds] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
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
        value, highest, lowest = self._of_pair(int(np.abs(found.mean).argmax()))
        return PointEstimate(value, self.reason, None, highest, lowest)

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        """As for any gap, the pairs of groups share the chance of error at the low end only."""
        if not len(self.differences.mean):
            return 0.0, self.ceiling
        low, high = (float(ends.max()) for ends in self._pair_bounds(low_alpha, high_alpha))
        return low, high if self.reason is None else self.ceiling

    def deciding_pair(
        self, low_alpha: float, high_alpha: float, end: End, failing: float | None = None
    ) -> DecidingPair | None:
        found, sizes = self.differences, self.grouping.sizes
        if not len(found.mean):
            return None
        low, high = self._pair_bounds(low_alpha, high_alpha)
        rows = np.minimum(sizes[found.first], sizes[found.second])
        _, at = most_telling({"low": low, "high": high, "value": np.abs(found.mean)}[end], failing, rows)
        value, highest, lowest = self._of_pair(at)
        return DecidingPair(
            value=value,
            low=finite(low[at]),
            high=finite(high[at]),
            group_metric="counterfactual_gap",
            highest=highest,
            lowest=lowest,
            rows=int(rows[at]),
        )

    def _of_pair(self, at: int) -> tuple[float, list[str], list[str]]:
        """Give a pair's gap, its higher group and its lower one."""
        found = self.differences
        highest, lowest = (found.first[at], found.second[at])[:: 1 if found.mean[at] >= 0 else -1]
        return float(f"{abs(found.mean[at]):.12g}"), self.grouping.values[highest], self.grouping.values[lowest]

    def _pair_bounds(self, low_alpha: float, high_alpha: float) -> Bounds:
        """Bound every pair's gap. A verdict asks twice, for its interval and for its deciding pair."""
        if (low_alpha, high_alpha) not in self._known_bounds:
            found, margin = self.differences, self.differences.margin_of_error
            shared = low_alpha / (2 * found.pair_count)
            low = np.maximum(found.mean - margin(shared, 1), -found.mean - margin(shared, 0))
            high = np.maximum(found.mean + margin(high_alpha, 0), margin(high_alpha, 1) - found.mean)
            self._known_bounds[low_alpha, high_alpha] = low.clip(min=0), high.clip(max=self.ceiling)
        return self._known_bounds[low_alpha, high_alpha]

    def grown(self, factor: Floats) -> Self:
        return replace(self, differences=self.differences.grown(float(factor[0])))


def _lacking(sets: Sets, grouping: Grouping) -> str | None:
    if reason := too_few_groups(grouping):
        return reason
    if not sets.count:
        return _NO_SETS
    alone = grouping.judged & ~sets.has_group
    return f"no set compares {grouping.named(alone)} with another group" if alone.any() else None
