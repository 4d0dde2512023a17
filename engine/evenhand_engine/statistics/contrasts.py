"""Each group's estimate minus, or over, that of a reference group."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import Bounds, GroupEstimates
from evenhand_engine.statistics.pairs import lowest_ratio, reach_of_difference
from evenhand_schemas.metrics import Contrast

NEGATIVE = "a ratio means nothing where a mean is below 0"


def contrasted(contrast: Contrast, values: Floats, base: Floats) -> Floats:
    """A value above 0 over a base of 0 is infinite."""
    if contrast == "gap":
        return values - base
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where((values < 0) | (base < 0), np.nan, values / base)


@dataclass(frozen=True, kw_only=True)
class Contrasts(GroupEstimates):
    contrast: Contrast
    plain: GroupEstimates
    reference: int

    @classmethod
    def of(cls, contrast: Contrast, plain: GroupEstimates, reference: int) -> Self:
        base, reason = plain.value[[reference]], plain.reason
        if np.isnan(base[0]):
            reason = f"the reference group has none: {reason}"
        elif contrast == "ratio" and (plain.value < 0).any():
            reason = NEGATIVE
        elif contrast == "ratio" and base[0] == 0:
            reason = "the reference group's is 0"
        value = contrasted(contrast, plain.value, base)
        return cls(value=value, reason=reason, contrast=contrast, plain=plain, reference=reference)

    @property
    def limits(self) -> tuple[float, float]:
        floor, ceiling = self.plain.limits
        return (0.0, np.inf) if self.contrast == "ratio" else (floor - ceiling, ceiling - floor)

    def bounds(self, alpha: float) -> Bounds:
        value, (low, high), at = self.plain.value, self.plain.bounds(alpha), [self.reference]
        matrix = self.plain.pair_correlation(alpha)
        correlation = 0.0 if matrix is None else matrix[self.reference]
        if self.contrast == "gap":
            return (
                self.value - reach_of_difference(value - low, (high - value)[at], correlation),
                self.value + reach_of_difference(high - value, (value - low)[at], correlation),
            )
        inverse = lowest_ratio(value[at], low[at], value, high, correlation)
        return lowest_ratio(value, low, value[at], high[at], correlation), divide(np.ones(1), inverse, np.inf)

    def grown(self, factor: Floats) -> Self:
        return replace(self, plain=self.plain.grown(factor))

    def exact(self, index: int) -> Fraction | float:
        if not np.isfinite(self.value[index]):
            return float(self.value[index])
        own, base = self.plain.exact(index), self.plain.exact(self.reference)
        return own - base if self.contrast == "gap" else own / base
