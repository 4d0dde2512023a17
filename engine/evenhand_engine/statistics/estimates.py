"""One metric's estimate in each group, with what is needed to bound it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import ClassVar, Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Numbers, Rows, divide
from evenhand_engine.statistics.grouped_rows import MOST_GROUPS_TO_CORRELATE, GroupedRows
from evenhand_engine.statistics.variance import bessel_correction
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.findings import StandardisedGroup
from evenhand_schemas.results.groups import Group

# What each end of a two-sided 95% interval leaves outside.
TAIL = 0.025

Bounds = tuple[Floats, Floats]


def finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def as_estimates(value: Floats, bounds: Bounds, reason: str, units: str = "rows") -> list[Estimate]:
    """`reason` explains the values that are NaN."""
    estimates = []
    for middle, low, high in zip(value.tolist(), bounds[0].tolist(), bounds[1].tolist(), strict=True):
        if not math.isfinite(middle):
            estimates.append(Estimate(value=None, reason=reason))
        elif math.isfinite(low) and math.isfinite(high):
            estimates.append(Estimate(value=middle, low=min(low, middle), high=max(high, middle)))
        else:
            estimates.append(Estimate(value=middle, reason=f"too few {units} for an interval"))
    return estimates


@dataclass(frozen=True, kw_only=True)
class GroupEstimates(ABC):
    """One metric's value in each group."""

    units: ClassVar[str] = "rows"
    """What a group needs more of to have an interval."""

    value: Floats
    """A group with no value holds NaN."""

    reason: str
    """Why a group may have none."""

    correlation: Floats | None = None
    """The correlations between the groups' estimates, where clusters or rows are shared among groups."""

    @abstractmethod
    def bounds(self, alpha: float) -> Bounds:
        """The bounds that verdicts rest on. Each misses with a chance of `alpha`."""

    @abstractmethod
    def grown(self, factor: Floats) -> Self:
        """Return the same estimates as if each group had this many times its rows."""

    def with_one_value(self, value: float) -> Self:
        """Return the same estimates as if every group that has a value had this one."""
        return replace(self, value=np.where(np.isnan(self.value), np.nan, value))

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest values that the metric can take."""
        return 0.0, 1.0

    def interval(self) -> Bounds:
        """The 95% interval that is shown beside each value."""
        return self.bounds(TAIL)

    def pair_correlation(self, alpha: float) -> Floats | None:
        return self.correlation

    def exact(self, index: int) -> Fraction | float:
        """Return one group's value, as an exact fraction where it is one count over another."""
        return float(self.value[index])

    def estimates(self, groups: Rows | slice = slice(None)) -> list[Estimate]:
        low, high = self.interval()
        return as_estimates(self.value[groups], (low[groups], high[groups]), self.reason, self.units)

    def evidence(self) -> tuple[Floats | None, Floats | None]:
        """Give each group's effective number of rows and, for a mean with no limits, its standard error.

        A result stores these, so that a monitor can add up batches.
        """
        return None, None

    def upward_bias(self) -> Floats | None:
        """Give the most by which each value is too high on average, where noise can only raise it."""
        return None

    def add_curves(self, groups: list[Group]) -> None:  # noqa: B027 (most metrics have no curve)
        """Add to each group's result any curve that was found along with the values."""


@dataclass(frozen=True, kw_only=True)
class Proportions(GroupEstimates):
    """Figures between 0 and 1, each as uncertain as a binomial proportion of some effective size."""

    safe_size: Floats
    """A size that needs no estimate of the variance. For plain rows, their number."""

    estimated_size: Floats
    """The size that matches the estimated variance."""

    freedom: Floats
    """The degrees of freedom of that estimate."""

    hits: Floats | None = None
    totals: Floats | None = None

    def size(self, alpha: float) -> Floats:
        """Korn and Graubard's effective size, which pays for having estimated the variance."""
        if alpha >= 0.5 or self.estimated_size is self.safe_size:
            return self.estimated_size
        penalty = (special.ndtri(alpha) / special.stdtrit(np.maximum(self.freedom, 1), alpha)) ** 2
        return np.maximum(self.safe_size, np.where(self.freedom >= 1, self.estimated_size * penalty, 0))

    def bounds(self, alpha: float) -> Bounds:
        """Return Clopper-Pearson bounds. Score bounds miss too often in the tails that many comparisons reach."""
        size = self.size(alpha)
        hits, misses = self.value * size, (1 - self.value) * size
        low = np.where(hits > 0, special.betaincinv(hits, misses + 1, alpha), 0)
        high = np.where(misses > 0, 1 - special.betaincinv(misses, hits + 1, alpha), 1)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def interval(self) -> Bounds:
        """Return Wilson's interval."""
        shrinkage = divide(np.array(special.ndtri(TAIL) ** 2), self.size(TAIL))
        centre = self.value + shrinkage / 2
        reach = np.sqrt(shrinkage * self.value * (1 - self.value) + shrinkage**2 / 4)
        return np.clip((centre - reach) / (1 + shrinkage), 0, 1), np.clip((centre + reach) / (1 + shrinkage), 0, 1)

    def pair_correlation(self, alpha: float) -> Floats | None:
        if self.correlation is None:
            return None
        # A few clusters that all treat two groups alike do not prove that every cluster does.
        evidence = 2 * self.value * (1 - self.value) * self.size(alpha)
        trust = np.sqrt(divide(evidence, evidence + special.ndtri(alpha) ** 2, 0))
        return np.where(self.correlation > 0, self.correlation * np.outer(trust, trust), self.correlation)

    def grown(self, factor: Floats) -> Self:
        safe = self.safe_size * factor
        estimated = safe if self.estimated_size is self.safe_size else self.estimated_size * factor
        return replace(self, safe_size=safe, estimated_size=estimated, freedom=(self.freedom + 1) * factor - 1)

    def widened(self, ends: Sequence[Floats], *, may_add_up: bool) -> Self:
        """Add the error of an estimate that all groups share, given their values at the two ends of its 95% interval.

        With `may_add_up`, it may go the same way as each group's own error, so the two are added outright.
        """
        first, second = (np.where(np.isnan(end), self.value, end) for end in ends)
        middle = (first + second) / 2
        # This is in standard deviations of one row, in which a group's own error is one over the root of its size.
        shared = divide((first - second) / (2 * special.ndtri(TAIL)), np.sqrt(middle * (1 - middle)), 0)
        safe, estimated = (
            size / (1 + size * shared**2 + may_add_up * 2 * np.sqrt(size) * np.abs(shared))
            for size in (self.safe_size, self.estimated_size)
        )
        correlation = self.correlation
        if len(middle) <= MOST_GROUPS_TO_CORRELATE:
            own, common = np.sqrt(divide(estimated, self.estimated_size, 0)), shared * np.sqrt(estimated)
            correlation = (0 if correlation is None else correlation) * np.outer(own, own) + np.outer(common, common)
            np.fill_diagonal(correlation, 1)
        estimated = safe if self.estimated_size is self.safe_size else estimated
        return replace(self, safe_size=safe, estimated_size=estimated, correlation=correlation)

    def with_one_value(self, value: float) -> Self:
        return replace(super().with_one_value(value), hits=None)

    def evidence(self) -> tuple[Floats, None]:
        return np.nan_to_num(self.safe_size), None

    def exact(self, index: int) -> Fraction | float:
        if self.hits is not None and self.totals is not None:
            hits, total = float(self.hits[index]), float(self.totals[index])
            if hits.is_integer() and total.is_integer():
                return Fraction(int(hits), int(total))
        return float(self.value[index])


@dataclass(frozen=True, kw_only=True)
class Means(GroupEstimates):
    """Means, each with a confidence interval from Student's t distribution."""

    error: Floats
    """The standard error."""

    freedom: Floats
    positive: bool = False
    """Sizes of errors are skewed and never negative, so their intervals are symmetric in the logarithm."""

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0 if self.positive else -np.inf, np.inf

    def bounds(self, alpha: float) -> Bounds:
        reach = np.where(self.freedom >= 1, -special.stdtrit(np.maximum(self.freedom, 1), alpha) * self.error, np.inf)
        if not self.positive:
            return self.value - reach, self.value + reach
        factor = np.exp(np.minimum(divide(reach, self.value, 0), 100))
        return self.value / factor, np.where(np.isinf(reach), np.inf, self.value * factor)

    def grown(self, factor: Floats) -> Self:
        return replace(self, error=self.error / np.sqrt(factor), freedom=(self.freedom + 1) * factor - 1)

    def evidence(self) -> tuple[Floats, Floats]:
        return np.nan_to_num(self.freedom + 1), np.nan_to_num(self.error)


def add_estimates(groups: Sequence[Group | StandardisedGroup], metric: str, found: GroupEstimates) -> None:
    """Write a metric into each group's result."""
    for group, estimate in zip(groups, found.estimates(), strict=True):
        group.metrics[metric] = estimate
    for field, values in zip(("denominators", "standard_errors"), found.evidence(), strict=True):
        for group, value in zip(groups, values.tolist(), strict=True) if values is not None else ():
            getattr(group, field)[metric] = value
    if (biases := found.upward_bias()) is not None:
        for group, bias in zip(groups, biases.tolist(), strict=True):
            if isinstance(group, Group):
                group.biases[metric] = bias


def unmeasured(count: int, reason: str) -> Proportions:
    """Stand in for a metric that could not be measured in any group."""
    nothing = np.zeros(count)
    return Proportions(
        value=np.full(count, np.nan), reason=reason, safe_size=nothing, estimated_size=nothing, freedom=nothing
    )


def estimate_rates(rows: GroupedRows, hit: Numbers, reason: str) -> Proportions:
    """The weighted share of each group's rows that are hits."""
    hits, totals = rows.weighted_sum(hit), rows.sum(rows.weight)
    value = np.minimum(divide(hits, totals), 1)
    safe = estimated = clusters = totals
    correlation = None
    if not rows.is_plain:
        clusters = rows.effective_clusters()
        variance, correlation = rows.variance_about(hit, value)
        if rows.cluster is not None:
            variance = variance * divide(clusters, clusters - 1, 1)
        # Where all rows agree, the data cannot show how alike a cluster's rows are. Assume the worst.
        matching = np.where(
            value * (1 - value) > 0, divide(value * (1 - value) * totals**2, variance, np.inf), clusters
        )
        estimated = np.minimum(rows.effective_rows(), np.where(clusters >= 2, matching, clusters))
        safe = np.minimum(clusters, estimated)
    return Proportions(
        value=value,
        reason=reason,
        correlation=correlation,
        safe_size=safe,
        estimated_size=estimated,
        freedom=rows.freedom(clusters),
        hits=hits,
        totals=totals,
    )


def estimate_means(rows: GroupedRows, values: Floats, reason: str, *, positive: bool = False) -> Means:
    totals = rows.sum(rows.weight)
    mean = divide(rows.weighted_sum(values), totals)
    variance, correlation = rows.variance_about(values, mean)
    clusters = rows.effective_clusters()
    error = divide(np.sqrt(variance * bessel_correction(clusters)), totals)
    return Means(
        value=mean, reason=reason, correlation=correlation, error=error, freedom=clusters - 1, positive=positive
    )


def bounded_means(
    value: Floats, variance: Floats, size: Floats, reason: str, correlation: Floats | None
) -> Proportions:
    """Means of `size` independent terms that each lie between 0 and 1."""
    # A small sample may hold none of the rare, large terms. Allow for half of one more.
    matching = divide(value * (1 - value), variance + divide(np.array(0.25), size**2, np.inf), 0)
    return Proportions(
        value=value,
        reason=reason,
        correlation=correlation,
        safe_size=np.where(variance > 0, np.minimum(size, divide(value * (1 - value), variance, 0)), size),
        estimated_size=matching,
        freedom=size - 1,
    )
