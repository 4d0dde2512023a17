"""The mean differences between groups within the same sets, with what is needed to bound them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Numbers, Rows, divide, totals
from evenhand_engine.figures.set_comparisons import Comparisons, compare_within_sets
from evenhand_engine.sample.paired_sets import Sets


@dataclass(frozen=True)
class Differences:
    """For each two groups that share a set: the mean of the first's value minus the second's, within those sets."""

    pair_count: int
    """How many pairs share a set. Where sets hold very many groups, only the pairs that can decide are listed."""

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

    def margin_of_error(self, alpha: float, side: int) -> Floats:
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


def paired_differences(sets: Sets, values: Floats, *, are_shares: bool) -> Differences:
    step, span = _step_and_span(values[sets.rows], are_shares=are_shares)
    pairs_left_out, batches = compare_within_sets(sets, values)
    parts = [_summarise(batch, sets, step, span) for batch in batches]
    first, *fields = (np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))
    return Differences(len(first) + pairs_left_out, first, *fields)


def _summarise(batch: Comparisons, sets: Sets, step: float, span: float) -> list[Numbers]:
    """Give the fields of `Differences` for the pairs of one batch."""
    pair, count, weights = batch.pair, len(batch.first), sets.entries.weight[batch.set]
    shares = weights / np.bincount(pair, weights, count)[pair]
    mean = np.bincount(pair, shares * batch.difference, count)
    residuals = batch.difference - mean[pair]
    largest = np.zeros(count)
    np.maximum.at(largest, pair, np.abs(residuals))
    # Where most sets do not differ at all, as under a tree that seldom reads the group, the rest differ by jumps.
    is_rare = 2 * np.bincount(pair, np.abs(batch.difference) > 1e-6 * span, count) < np.bincount(pair, minlength=count)
    jump, sums = np.where(is_rare, span, step), shares * residuals
    if (clusters := sets.entries.cluster) is not None:
        units, of_entry = np.unique(clusters[batch.set].astype(np.int64) * count + pair, return_inverse=True)
        pair, shares, sums = units % count, totals(of_entry, len(units), shares), totals(of_entry, len(units), sums)
    above, below = sums.clip(min=0), sums.clip(max=0)
    return [
        batch.first,
        batch.second,
        mean,
        1 / np.bincount(pair, shares**2, count),
        np.bincount(pair, above, count),
        np.stack([np.bincount(pair, above**2, count), np.bincount(pair, below**2, count)]),
        np.stack([np.maximum(largest, jump - mean), np.maximum(largest, jump + mean)]),
    ]


def _step_and_span(values: Floats, *, are_shares: bool) -> tuple[float, float]:
    """Give the widest step between neighbouring values, which is 1 for decisions, and the range of all values."""
    distinct = np.unique(values)
    span = 1.0 if are_shares else float(np.ptp(distinct)) if len(distinct) else 0.0
    return float(np.diff(distinct).max()) if len(distinct) > 1 else span, span


def _gamma_quantile(mean: Floats, variance: Floats, level: float) -> Floats:
    scale = divide(variance, mean, 0)
    return np.asarray(scale * special.gammaincinv(divide(mean, scale, 1), level))
