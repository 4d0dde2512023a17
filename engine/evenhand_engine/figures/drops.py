"""How far each group's metric has fallen since an earlier audit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.statistics.estimates import TAIL, Bounds, GroupEstimates, Means, Proportions
from evenhand_engine.statistics.pairs import reach_of_difference
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Group


@dataclass(frozen=True, kw_only=True)
class Drops(GroupEstimates):
    """Each group's earlier value minus its present one. The two audits count as independent samples."""

    before: GroupEstimates
    after: GroupEstimates

    @property
    def limits(self) -> tuple[float, float]:
        floor, ceiling = self.after.limits
        return floor - ceiling, ceiling - floor

    def bounds(self, alpha: float) -> Bounds:
        before, after = self.before.value, self.after.value
        (before_low, before_high), (after_low, after_high) = self.before.bounds(alpha), self.after.bounds(alpha)
        return (
            self.value - reach_of_difference(before - before_low, after_high - after),
            self.value + reach_of_difference(before_high - before, after - after_low),
        )

    def grown(self, factor: Floats) -> Self:
        return replace(self, after=self.after.grown(factor))

    @classmethod
    def since(cls, earlier: AuditResult, measured: MeasuredGroups, metric: str) -> Self:
        had, after = earlier_groups(earlier, measured.grouping.attributes), measured.estimates(metric)
        groups = [had.get(name_keys(values)) for values in measured.grouping.values]
        before = _recovered([group.metrics.get(metric) if group else None for group in groups], after)
        return cls(
            value=before.value - after.value, reason="one of the two audits lacks it", before=before, after=after
        )


def name_keys(names: list[str]) -> tuple[str, ...]:
    return tuple(map(name_key, names))


def earlier_groups(earlier: AuditResult, attributes: list[str]) -> dict[tuple[str, ...], Group]:
    """Find an earlier audit's groups of these attributes, under the `name_keys` of their values."""
    wanted = name_keys(attributes)
    for breakdown in earlier.breakdowns:
        had = name_keys(breakdown.attributes)
        if sorted(had) == sorted(wanted):
            order = [had.index(attribute) for attribute in wanted]
            return {tuple(name_key(group.values[at]) for at in order): group for group in breakdown.groups}
    return {}


def _recovered(estimates: list[Estimate | None], like: GroupEstimates) -> GroupEstimates:
    """Recover the sizes and errors behind a stored result's 95% intervals."""
    ends = [(None, None, None) if e is None else (e.value, e.low, e.high) for e in estimates]
    value, low, high = np.array(ends, dtype=np.float64).reshape(-1, 3).T
    z = -special.ndtri(TAIL)
    if isinstance(like, Proportions):
        end = np.where(value > 0.5, low, high)
        size = divide(z**2 * end * (1 - end), (value - end) ** 2, 0)
        return Proportions(value=value, reason="", safe_size=size, estimated_size=size, freedom=size - 1)
    error = value * np.log(divide(high, value, 1)) / z
    return Means(value=value, reason="", error=error, freedom=np.where(np.isnan(high), 0, 1e9), positive=True)
