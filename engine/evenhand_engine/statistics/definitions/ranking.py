"""The metrics of places in lists."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import (
    Bounds,
    GroupEstimates,
    Means,
    Proportions,
    bounded_means,
    estimate_means,
    unmeasured,
)
from evenhand_engine.statistics.group_metric import GroupMetric, Terms
from evenhand_engine.statistics.ranked_rows import RankedRows

# With a few lists, an end further than this factor from the estimate reflects the formula, and not the data.
_FURTHEST = 5


def _open_ended(found: GroupEstimates, bounds: Bounds) -> Bounds:
    """Move such an end to the metric's limit, so that a ratio is unbounded instead of huge."""
    (low, high), (floor, ceiling) = bounds, found.limits
    return np.where(low < found.value / _FURTHEST, floor, low), np.where(high > found.value * _FURTHEST, ceiling, high)


@dataclass(frozen=True, kw_only=True)
class _Exposures(Proportions):
    variance: Floats

    def grown(self, factor: Floats) -> Self:
        """The allowance for one more list fades faster than the variance does."""
        variance = self.variance / factor
        found = bounded_means(self.value, variance, (self.freedom + 1) * factor, self.reason, self.correlation)
        return replace(self, **vars(found), variance=variance)

    def bounds(self, alpha: float) -> Bounds:
        return _open_ended(self, super().bounds(alpha))

    def interval(self) -> Bounds:
        return _open_ended(self, super().interval())


@dataclass(frozen=True, kw_only=True)
class _MeansOfLists(Means):
    units = "lists"

    allowance: Floats
    """The part of the error that allows for one more list. It fades faster than the rest does."""

    def grown(self, factor: Floats) -> Self:
        seen, allowance = np.maximum(self.error**2 - self.allowance**2, 0), self.allowance / factor
        return replace(super().grown(factor), error=np.sqrt(seen / factor + allowance**2), allowance=allowance)

    def bounds(self, alpha: float) -> Bounds:
        return _open_ended(self, super().bounds(alpha))

    def evidence(self) -> tuple[Floats, Floats]:
        """A monitor takes groups to be independent. They compete for places, which can double a gap's variance."""
        sizes, errors = super().evidence()
        return sizes, np.sqrt(2) * errors


def _means(terms: Terms, reason: str, spread: float) -> Means:
    """A few lists may all agree by chance, so allow for one more that lies `spread` away."""
    means = estimate_means(*terms, reason, positive=True)
    allowance = divide(np.array(spread), means.freedom + 1, 0)
    return _MeansOfLists(**vars(replace(means, error=np.hypot(means.error, allowance))), allowance=allowance)


def _exposure(rows: RankedRows) -> GroupEstimates:
    mean = estimate_means(rows, rows.exposure, "no weight")
    found = bounded_means(mean.value.clip(0, 1), mean.error**2, mean.freedom + 1, mean.reason, mean.correlation)
    return _Exposures(**vars(found), variance=mean.error**2)


def _mean_place(rows: RankedRows) -> GroupEstimates:
    return _means((rows, rows.places), "no weight", float(rows.places.std()) if len(rows.places) else 0)


def _ndcg_terms(rows: RankedRows) -> Terms:
    return rows.scaled(rows.gains * rows.ideal_exposure), rows.exposure / rows.ideal_exposure


def _ndcg(rows: RankedRows) -> GroupEstimates:
    reason = "no row has a relevance above 0"
    return _means(_ndcg_terms(rows), reason, 0.5) if rows.gains.any() else unmeasured(rows.group_count, reason)


DEFINITIONS = [
    GroupMetric("exposure", RankedRows, _exposure, needs_labels=False, terms=lambda rows: (rows, rows.exposure)),
    GroupMetric(
        "mean_place", RankedRows, _mean_place, better=-1, needs_labels=False, terms=lambda rows: (rows, rows.places)
    ),
    GroupMetric("ndcg", RankedRows, _ndcg, terms=_ndcg_terms),
]
