"""How well scores match the chances that they claim."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Floats, blocks, divide
from evenhand_engine.statistics.estimates import (
    TAIL,
    Bounds,
    GroupEstimates,
    bounded_means,
    estimate_means,
    estimate_rates,
    unmeasured,
)
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, NO_LABELS, GroupMetric
from evenhand_engine.statistics.sums import ScoredRows
from evenhand_schemas.results.audit import CalibrationBin, Group

_BINS = 10


@dataclass(frozen=True, kw_only=True)
class _CalibrationErrors(GroupEstimates):
    noise: Floats
    """The standard error."""

    bias: Floats
    """Absolute values turn noise into error, so each estimate may be too high by this much."""

    curves: list[list[CalibrationBin]]

    def bounds(self, alpha: float) -> Bounds:
        reach = -special.ndtri(alpha) * self.noise
        return np.maximum(self.value - self.bias - reach, 0), np.minimum(self.value + reach, 1)

    def grown(self, factor: Floats) -> Self:
        return replace(self, noise=self.noise / np.sqrt(factor), bias=self.bias / np.sqrt(factor))

    def add_curves(self, groups: list[Group]) -> None:
        for group, curve in zip(groups, self.curves, strict=True):
            group.calibration_curve = curve or None


def _why_unmeasurable(rows: ScoredRows) -> str | None:
    if not rows.weight.any():
        return NO_LABELS
    return "the scores are not between 0 and 1" if rows.scores.min() < 0 or rows.scores.max() > 1 else None


def _brier_score(rows: ScoredRows) -> GroupEstimates:
    if reason := _why_unmeasurable(rows):
        return unmeasured(rows.group_count, reason)
    errors = rows.scores - rows.positive
    mean = estimate_means(rows, np.square(errors, out=errors), NO_LABELLED_ROWS)
    return bounded_means(np.minimum(mean.value, 1), mean.error**2, mean.freedom + 1, mean.reason, mean.correlation)


def _calibration_error(rows: ScoredRows) -> GroupEstimates:
    """Take the expected calibration error over ten bins of equal width."""
    if reason := _why_unmeasurable(rows):
        return unmeasured(rows.group_count, reason)
    shape, cell = (rows.group_count, _BINS), np.empty(len(rows.scores), np.int32)
    for at in blocks(len(cell)):
        tenth = np.minimum((rows.scores[at] * _BINS).astype(np.int32), _BINS - 1)
        cell[at] = np.where(rows.group[at] == BLANK, BLANK, rows.group[at] * _BINS + tenth)
    bins = rows.regrouped(cell, rows.group_count * _BINS)
    observed = estimate_rates(bins, rows.positive, NO_LABELLED_ROWS)
    weights = bins.sum(bins.weight)
    claimed = divide(bins.weighted_sum(rows.scores), weights)

    share = divide(weights.reshape(shape), weights.reshape(shape).sum(axis=1, keepdims=True))
    low, high = observed.interval()
    noise = share * np.nan_to_num((high - low) / (-2 * special.ndtri(TAIL))).reshape(shape)
    sizes, estimates = bins.sum(bins.weight > 0), observed.estimates()
    return _CalibrationErrors(
        value=(share * np.nan_to_num(np.abs(observed.value - claimed)).reshape(shape)).sum(axis=1),
        reason=NO_LABELLED_ROWS,
        # Bins share clusters, so their noise may add up outright.
        noise=np.sqrt((noise**2).sum(axis=1)) if rows.cluster is None else noise.sum(axis=1),
        bias=np.sqrt(2 / np.pi) * noise.sum(axis=1),
        curves=[
            [
                CalibrationBin(n=int(sizes[at]), mean_score=claimed[at], observed=estimates[at])
                for at in cells
                if sizes[at]
            ]
            for cells in np.arange(bins.group_count).reshape(shape)
        ],
    )


DEFINITIONS = [
    GroupMetric("brier_score", ScoredRows, _brier_score, better=-1),
    GroupMetric("calibration_error", ScoredRows, _calibration_error, better=-1),
]
