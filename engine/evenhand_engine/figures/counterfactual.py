"""The metrics that compare groups within sets of rows that differ in nothing else, and their paired bounds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse, special

from evenhand_engine.data.arrays import Floats, Numbers, Rows, divide
from evenhand_engine.figures.disparities import too_few_groups
from evenhand_engine.figures.figure import Figure, PointEstimate, rounded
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
class Differences:
    """For each two groups that share a set: the mean of the first's value minus the second's, within those sets."""

    first: Rows
    second: Rows
    mean: Floats
    clusters: Floats
    """The effective number of independent sets."""

    spread: Floats
    """The sum of the clusters' positive residuals, each times its share of the weight. The negative ones match it."""

    squares: Floats
    """Two rows: the sums of the squares of those positive residuals, and of the negative ones."""

    unseen: Floats
    """Two rows: how far above the mean, and how far below it, the difference in one more set might lie."""

    @property
    def error(self) -> Floats:
        return np.asarray(np.sqrt(self.squares.sum(axis=0) * divide(self.clusters, self.clusters - 1, 1).clip(min=1)))

    def reach(self, alpha: float, side: int) -> Floats:
        """Say how far above the mean (side 0) or below it (side 1) the truth may lie.

        Student's t alone errs far too often where few sets differ, since a sample may hold none of them. So the bound
        also allows for one more, extreme set. That takes the residuals on each side as a gamma variable, as Fay and
        Feuer do for weighted counts. For decisions, it comes close to the exact sign test and Clopper-Pearson bounds.
        """
        is_bounded = self.clusters > 1.5
        student = -special.stdtrit(np.where(is_bounded, self.clusters - 1, 1), alpha) * self.error
        extra = self.unseen[side] / self.clusters
        toward = _gamma_quantile(self.spread + extra, self.squares[side] + extra**2, 1 - alpha) - self.spread - extra
        against = self.spread - _gamma_quantile(self.spread, self.squares[1 - side], alpha)
        return np.where(is_bounded, np.maximum(student, extra + np.hypot(toward, against)), np.inf)

    def grown(self, factor: float) -> Self:
        return replace(self, clusters=self.clusters * factor, squares=self.squares / factor)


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
        shared = low_alpha / (2 * len(found.mean))
        low = np.maximum(found.mean - found.reach(shared, 1), -found.mean - found.reach(shared, 0)).max()
        high = np.maximum(found.mean + found.reach(high_alpha, 0), found.reach(high_alpha, 1) - found.mean).max()
        return max(float(low), 0.0), min(float(high), self.ceiling) if self.reason is None else self.ceiling

    def grown(self, factor: Floats) -> Self:
        return replace(self, differences=self.differences.grown(float(factor[0])))


def paired_differences(sets: Sets, values: Floats, *, are_shares: bool) -> Differences:
    means, weights, count = sets.means(values), sets.entries.weight[:, None], sets.count
    clusters = np.arange(count) if sets.entries.cluster is None else np.unique(sets.entries.cluster, False, True)[1]
    by_cluster = sparse.csr_array((np.ones(count), (clusters, np.arange(count))), (clusters.max(initial=0) + 1, count))
    step, span = _step_and_span(values[sets.rows], are_shares=are_shares)
    parts: list[list[Numbers]] = []
    for first in range(max(sets.group_count - 1, 1)):
        difference = means[:, [first]] - means[:, first + 1 :]
        shared = ~np.isnan(difference)
        others = np.flatnonzero(shared.any(axis=0))
        difference, shared = np.nan_to_num(difference[:, others]), shared[:, others]
        shares = weights * shared / (weights * shared).sum(axis=0)
        mean = (shares * difference).sum(axis=0)
        residuals = (difference - mean) * shared
        sums = by_cluster @ (shares * residuals)
        # Where most sets do not differ at all, as under a tree that seldom reads the group, the rest differ by jumps.
        is_rare = 2 * np.count_nonzero(np.abs(difference) > 1e-6 * span, axis=0) < shared.sum(axis=0)
        jump, largest = np.where(is_rare, span, step), np.abs(residuals).max(axis=0, initial=0)
        parts.append(
            [
                np.full(len(others), first),
                first + 1 + others,
                mean,
                1 / ((by_cluster @ shares) ** 2).sum(axis=0),
                sums.clip(min=0).sum(axis=0),
                np.stack([(sums.clip(min=0) ** 2).sum(axis=0), (sums.clip(max=0) ** 2).sum(axis=0)]),
                np.stack([np.maximum(largest, jump - mean), np.maximum(largest, jump + mean)]),
            ]
        )
    return Differences(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _step_and_span(values: Floats, *, are_shares: bool) -> tuple[float, float]:
    """Give the widest step between neighbouring values, which is 1 for decisions, and the range of all values."""
    distinct = np.unique(values)
    span = 1.0 if are_shares else float(np.ptp(distinct)) if len(distinct) else 0.0
    return float(np.diff(distinct).max()) if len(distinct) > 1 else span, span


def _gamma_quantile(mean: Floats, variance: Floats, level: float) -> Floats:
    scale = divide(variance, mean, 0)
    return np.asarray(scale * special.gammaincinv(divide(mean, scale, 1), level))


def _lacking(sets: Sets, grouping: Grouping) -> str | None:
    if reason := too_few_groups(grouping):
        return reason
    if not sets.count:
        return _NO_SETS
    alone = grouping.judged & ~sets.has_group
    return f"no set compares {grouping.named(alone)} with another group" if alone.any() else None
