"""How well scores match the chances that they claim."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Codes, Floats, blocks, divide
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
from evenhand_engine.statistics.rescaled import Rescaled
from evenhand_engine.statistics.sums import ScoredRows
from evenhand_engine.statistics.variance import bessel_correction
from evenhand_schemas.results.groups import CalibrationBin, Group

_BINS = 10
# Below this share of one outcome, most scores would fall in two or three bins of equal width.
_RARE = 0.2
_STEPS = 2**15


@dataclass(frozen=True, kw_only=True)
class _CalibrationErrors(GroupEstimates):
    noise: Floats
    """The standard error."""

    bias: Floats
    """Absolute values turn noise into error, so each estimate may be too high by this much."""

    safe_noise: Floats
    """The same from the longer side of each bin's interval, since a bin with few positives understates its noise."""

    size: Floats
    curves: list[list[CalibrationBin]]

    def bounds(self, alpha: float) -> Bounds:
        return self._within(-special.ndtri(alpha) * self.safe_noise)

    def interval(self) -> Bounds:
        return self._within(-special.ndtri(TAIL) * self.noise)

    def _within(self, reach: Floats) -> Bounds:
        return np.maximum(self.value - self.bias - reach, 0), np.minimum(self.value + reach, 1)

    def pair_correlation(self, alpha: float) -> Floats:
        """Bias does not average out as noise does, so two groups' margins of error add up outright."""
        return np.broadcast_to(-1.0, (len(self.value),) * 2)

    def grown(self, factor: Floats) -> Self:
        root = np.sqrt(factor)
        return replace(self, noise=self.noise / root, safe_noise=self.safe_noise / root, bias=self.bias / root)

    def evidence(self) -> tuple[Floats, Floats]:
        return self.size, np.nan_to_num(self.noise)

    def upward_bias(self) -> Floats:
        return np.nan_to_num(self.bias)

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


def _observed_to_expected(rows: ScoredRows) -> GroupEstimates:
    """Divide the positives by the sum of the scores. The bounds are binomial, so they hold for a few positives."""
    if reason := _why_unmeasurable(rows):
        return unmeasured(rows.group_count, reason)
    weight, size = rows.sum(rows.weight), rows.effective_clusters()
    observed, expected = (divide(rows.weighted_sum(each), weight) for each in (rows.positive, rows.scores))
    ratio = divide(observed, expected)
    influence = rows.by_entry(-ratio)
    influence *= rows.scores
    influence += rows.positive
    variance, correlation = rows.variance_about(influence, np.zeros(rows.group_count))
    variance = divide(variance * bessel_correction(size), weight**2)
    return Rescaled(
        value=ratio,
        reason="no labelled row has a score above 0",
        correlation=correlation,
        plain=bounded_means(np.minimum(observed, 1), variance, size, NO_LABELLED_ROWS, correlation),
        scale=expected,
        # A batch with no positives shows no variance, so this is what calibrated scores would give.
        least_error=np.sqrt(np.nan_to_num(divide((1 - expected).clip(0), expected * size, 0))),
        floor=0.0,
    )


def _binning(rows: ScoredRows) -> Callable[[Floats], Codes]:
    """Choose ten bins: of equal width or, where an outcome is rare, with about a tenth of all rows in each."""
    parts = list(blocks(len(rows.scores)))
    share = sum(rows.weight[at] @ rows.positive[at] for at in parts) / rows.weight.sum()
    if _RARE <= share <= 1 - _RARE:
        return lambda scores: np.minimum((scores * _BINS).astype(np.int32), _BINS - 1)

    def step(scores: Floats) -> Codes:
        # A float's leading bits rise with it in steps of under 1%, so counting them gives deciles with no sort.
        leading = np.abs(scores if share < _RARE else 1 - scores).astype(np.float32).view(np.int32) >> 16
        return np.asarray(leading if share < _RARE else _STEPS - 1 - leading)

    weights = np.sum([np.bincount(step(rows.scores[at]), rows.weight[at], _STEPS) for at in parts], axis=0)
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    tenths = np.minimum(np.round(middles * _BINS, 9), _BINS - 1).astype(np.int32)
    return lambda scores: tenths[step(scores)]


def _calibration_error(rows: ScoredRows) -> GroupEstimates:
    """Take the expected calibration error over ten bins."""
    if reason := _why_unmeasurable(rows):
        return unmeasured(rows.group_count, reason)
    shape, cell = (rows.group_count, _BINS), np.empty(len(rows.scores), np.int32)
    bin_of = _binning(rows)
    for at in blocks(len(cell)):
        tenth = bin_of(rows.scores[at])
        cell[at] = np.where(rows.group[at] == BLANK, BLANK, rows.group[at] * _BINS + tenth)
    bins = rows.regrouped(cell, rows.group_count * _BINS)
    observed = estimate_rates(bins, rows.positive, NO_LABELLED_ROWS)
    weights = bins.sum(bins.weight)
    claimed = divide(bins.weighted_sum(rows.scores), weights)

    share = divide(weights.reshape(shape), weights.reshape(shape).sum(axis=1, keepdims=True))
    low, high = observed.interval()
    noise = share * np.nan_to_num((high - low) / (-2 * special.ndtri(TAIL))).reshape(shape)
    longer = np.maximum(high - observed.value, observed.value - low)
    safe_noise = share * np.nan_to_num(longer / -special.ndtri(TAIL)).reshape(shape)

    def total(by_bin: Floats) -> Floats:
        # Bins share clusters, so their noise may add up outright.
        return np.asarray(np.sqrt((by_bin**2).sum(axis=1)) if rows.cluster is None else by_bin.sum(axis=1))

    sizes, estimates = bins.sum(bins.weight > 0), observed.estimates()
    return _CalibrationErrors(
        value=(share * np.nan_to_num(np.abs(observed.value - claimed)).reshape(shape)).sum(axis=1),
        reason=NO_LABELLED_ROWS,
        noise=total(noise),
        safe_noise=total(safe_noise),
        bias=np.sqrt(2 / np.pi) * noise.sum(axis=1),
        size=rows.effective_clusters(),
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
    GroupMetric("calibration_error", ScoredRows, _calibration_error, better=-1, moves_with=("base_rate", "accuracy")),
    GroupMetric(
        "observed_to_expected", ScoredRows, _observed_to_expected, better=0, moves_with=("base_rate", "mean_score")
    ),
]
