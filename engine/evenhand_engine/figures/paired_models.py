"""Intervals for the difference between two models on the same rows, from a jackknife over blocks of rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Codes, Floats, divide
from evenhand_engine.figures.disparities import Disparity
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.contrasts import Contrasts
from evenhand_engine.statistics.estimates import GroupEstimates, Proportions
from evenhand_engine.statistics.rescaled import Rescaled
from evenhand_schemas.metrics import Comparison

_BLOCKS = 50
_LARGEST_TERMS = 8


def draw_blocks(sample: Sample, seed: int) -> Codes:
    """Deal the rows into blocks at random, and keep each cluster in one block."""
    units = np.arange(sample.size) if sample.clusters is None else np.unique(sample.clusters, return_inverse=True)[1]
    return np.asarray(np.random.default_rng(seed).permutation(units.max() + 1)[units] % _BLOCKS, np.int32)


@dataclass(frozen=True)
class Loss:
    """The largest of several smooth terms, such as the gaps between pairs of groups. Lower is better."""

    terms: Floats
    deviations: Floats
    """Terms × blocks: how far a term moves when a block is left out. Their squares sum to its variance."""

    floor: Floats
    """The variance that one more row with another outcome would add. Models that agree so far may yet differ."""

    @classmethod
    def of(cls, compare: Callable[[MeasuredGroups], Disparity], parts: Iterable[MeasuredGroups], blocks: Codes) -> Self:
        """The loss is the worst comparison over all the parts, which are breakdowns and outcomes."""
        count, found = int(blocks.max()) + 1, []
        for part in parts:
            kept = (np.flatnonzero(blocks != block) for block in range(count))
            left_out = (
                MeasuredGroups(part.grouping.take(rows), part.sample.take(rows), part.predictions.take(rows))
                for rows in kept
            )
            replicates = np.array([_values(compare(each)) for each in left_out])
            rates = [(*each, rate) for each in compare(part).parts for rate in each[0].estimates.values()]
            for index, (whole, origin, rate) in enumerate(rates):
                columns = np.column_stack([rate.value, replicates[:, index].T]) - origin
                judged = whole.grouping.judged
                found.append(
                    _terms(
                        whole.comparison, np.where(np.isinf(columns), np.nan, columns)[judged], _one_row(rate)[judged]
                    )
                )
        terms, floor = (np.concatenate(each) for each in zip(*found, strict=True))
        deviations = (terms[:, 1:] - terms[:, 1:].mean(axis=1, keepdims=True)) * np.sqrt((count - 1) / count)
        return cls(terms[:, 0], deviations, floor)

    @property
    def value(self) -> float:
        return float(self.terms.max()) if len(self.terms) else np.nan

    def least_excess_over(self, other: Self, alpha: float) -> float:
        """Bound this loss minus the other from below. It is NaN where some group is too small to tell.

        The difference is at least what any one term here exceeds every term there by. Choosing that term shares the
        chance of error among the terms. Exceeding all of the other's needs no such correction.
        """
        freedom = self.deviations.shape[1] - 1
        if np.isnan(self.value - other.value) or freedom < 1:
            return np.nan
        critical, bounds = -special.stdtrit(freedom, alpha / len(self.terms)), []
        for term in np.argsort(-self.terms)[:_LARGEST_TERMS]:
            variance = ((self.deviations[term] - other.deviations) ** 2).sum(axis=1) + self.floor[term] + other.floor
            bounds.append(np.min(self.terms[term] - other.terms - critical * np.sqrt(variance)))
        return float(np.fmax.reduce(bounds))


def _values(figure: Disparity) -> list[Floats]:
    return [rate.value for part, _ in figure.parts for rate in part.estimates.values()]


def _one_row(rate: GroupEstimates) -> Floats:
    """Say how far one more row with another outcome would move each value."""
    if isinstance(rate, Contrasts):
        own, at = _one_row(rate.plain), [rate.reference]
        if rate.contrast == "gap":
            return np.hypot(own, own[at])
        return divide(np.hypot(own, np.nan_to_num(rate.value, posinf=0) * own[at]), rate.plain.value[at])
    if isinstance(rate, Rescaled):
        return divide(_one_row(rate.plain), rate.scale)
    return divide(np.ones(1), rate.safe_size) if isinstance(rate, Proportions) else 0 * rate.value


def _terms(comparison: Comparison, values: Floats, one_row: Floats) -> tuple[Floats, Floats]:
    """`values` is groups × (all rows, then each block left out)."""
    if comparison in ("lowest", "highest"):
        return values * (-1 if comparison == "lowest" else 1), one_row**2
    high, low = np.nonzero(~np.eye(len(values), dtype=bool))
    floor = one_row[high] ** 2 + one_row[low] ** 2
    if comparison == "gap":
        return values[high] - values[low], floor
    # A ratio above 1 is never the lowest, and its noise would only widen the interval. It is mirrored about 1.
    divisor = np.where((values[high, 0] >= values[low, 0])[:, None], values[high], values[low])
    return divide(values[high] - values[low], divisor) - 1, divide(floor, divisor[:, 0] ** 2)
