"""Estimates in other units: less a centre, and over a scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import TAIL, Bounds, GroupEstimates, estimate_means
from evenhand_engine.statistics.grouped_rows import GroupedRows


@dataclass(frozen=True, kw_only=True)
class Rescaled(GroupEstimates):
    plain: GroupEstimates
    scale: Floats
    scale_error: float = 0.0
    """The relative standard error of the scale, where `plain` does not already allow for it."""

    least_error: Floats | float = 0.0
    """The smallest standard error that a monitor may assume."""

    floor: float = -np.inf

    @property
    def limits(self) -> tuple[float, float]:
        return self.floor, np.inf

    def bounds(self, alpha: float) -> Bounds:
        # The two errors may be correlated in either direction, so they add up outright.
        extra = -special.ndtri(alpha) * self.scale_error * np.abs(self.value)
        low, high = (self.value + divide(end - self.plain.value, self.scale) for end in self.plain.bounds(alpha))
        return np.maximum(low - extra, self.floor), high + extra

    def pair_correlation(self, alpha: float) -> Floats | None:
        return self.plain.pair_correlation(alpha)

    def grown(self, factor: Floats) -> Self:
        return replace(self, plain=self.plain.grown(factor), scale_error=self.scale_error / np.sqrt(factor.min()))

    def evidence(self) -> tuple[Floats | None, Floats]:
        low, high = self.interval()
        error = np.nan_to_num((high - low) / (-2 * special.ndtri(TAIL)), posinf=0)
        return self.plain.evidence()[0], np.maximum(error, self.least_error)


@dataclass(frozen=True)
class Spread:
    """The mean and the standard deviation of some values among all rows."""

    mean: float
    deviation: float
    relative_error: float

    @classmethod
    def of(cls, rows: GroupedRows, values: Floats) -> Self:
        """Every row counts, whatever its group."""
        rows = rows.regrouped(np.zeros(len(values), np.int32), 1)
        mean = float(divide(rows.weighted_sum(values), rows.sum(rows.weight))[0])
        squares, size = estimate_means(rows, (values - mean) ** 2, ""), float(rows.effective_rows()[0])
        variance = float(squares.value[0])
        if not (size > 1 and variance > (1e-12 * mean) ** 2):
            return cls(mean, np.nan, 0.0)
        return cls(mean, float(np.sqrt(variance * size / (size - 1))), float(squares.error[0]) / (2 * variance))

    def standardize(self, means: GroupEstimates) -> Rescaled:
        return Rescaled(
            value=(means.value - self.mean) / self.deviation,
            reason="every row has the same value" if np.isnan(self.deviation) else means.reason,
            correlation=means.correlation,
            plain=means,
            scale=np.array(self.deviation),
            scale_error=self.relative_error,
        )
