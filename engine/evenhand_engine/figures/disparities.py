"""Gaps and ratios across groups, and their bounds.

A gap is the largest of many differences, so the two ends of its interval differ. To show that it is large, *some* pair
must be far apart, and the chance of error is shared among the pairs. To show that it is small, *every* pair must be
close, which errs only if the truly widest pair does: an intersection-union test, with nothing to share.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evenhand_engine.data.arrays import Floats, Rows, divide
from evenhand_engine.figures.figure import End, Figure, PointEstimate, most_telling, rounded
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.statistics.contrasts import NEGATIVE
from evenhand_engine.statistics.estimates import Bounds, GroupEstimates, Means, finite
from evenhand_engine.statistics.pairs import contenders, lowest_ratio, reach_of_difference
from evenhand_schemas.metrics import Comparison, metric_words
from evenhand_schemas.results.targets import DecidingPair

_MOST_GROUPS_ALL_PAIRED = 100


def compare(comparison: Comparison, lowest: Any, highest: Any) -> Any:
    """Turn the lowest and the highest group's values into a disparity. They may be numbers, fractions or arrays."""
    if comparison == "ratio":
        return lowest / highest
    return {"gap": highest - lowest, "lowest": lowest, "highest": highest}[comparison]


def too_few_groups(grouping: Grouping) -> str | None:
    if grouping.judged.sum() >= 2:
        return None
    return "there are fewer than two groups" if grouping.count < 2 else "fewer than two groups reach min_group_size"


class Disparity(Figure):
    """A figure that compares the groups of one breakdown."""

    grows_by_group = True

    @property
    @abstractmethod
    def parts(self) -> list[tuple["GroupDisparity", float]]:
        """List the comparisons that it is the worst of, each with the value from which it is measured."""


@dataclass(frozen=True)
class GroupDisparity(Disparity):
    """The most extreme comparison among the judged groups, over one group metric or several."""

    comparison: Comparison
    estimates: Mapping[str, GroupEstimates]
    grouping: Grouping
    needs_two_groups: bool = field(default=True, kw_only=True)
    within: tuple[float, float] = field(default=(-np.inf, np.inf), kw_only=True)
    """Limits on the figure that are known from elsewhere."""

    @property
    def parts(self) -> list[tuple["GroupDisparity", float]]:
        return [(self, 0.0)]

    @property
    def is_a_maximum(self) -> bool:
        return self.comparison in ("gap", "highest")

    @cached_property
    def point(self) -> PointEstimate:
        if self.needs_two_groups and (reason := too_few_groups(self.grouping)):
            return PointEstimate(reason=reason)
        points = [self._point(name, members) for name, members in self._members.items()]
        sign = 1 if self.is_a_maximum else -1
        widest = max(points, key=lambda point: sign * (point.partial_value or 0), default=PointEstimate())
        return replace(widest, reason=self._missing() or widest.reason)

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        floor, ceiling = next(iter(self.estimates.values())).limits
        floor, ceiling = {"gap": (0.0, ceiling - floor), "ratio": (0.0, 1.0)}.get(self.comparison, (floor, ceiling))
        floor, ceiling = max(floor, self.within[0]), min(ceiling, self.within[1])
        if self.point.partial_value is None:
            return floor, ceiling
        extreme = np.nanmax if self.is_a_maximum else np.nanmin
        each = [self._pair_bounds(name, low_alpha, high_alpha)[1] for name in self._members]
        low, high = (float(extreme([extreme(bounds[end]) for bounds in each])) for end in (0, 1))
        if self.point.reason is not None:
            # A group that could not be measured might lie anywhere.
            low, high = (low, ceiling) if self.is_a_maximum else (floor, high)
        return max(low, floor), min(high, ceiling)

    def deciding_pair(
        self, low_alpha: float, high_alpha: float, end: End, failing: float | None = None
    ) -> DecidingPair | None:
        if self.point.partial_value is None:
            return None
        sign, found = 1 if self.is_a_maximum else -1, []
        for name in self._members:
            members, (low, high) = self._pair_bounds(name, low_alpha, high_alpha)
            value = self.estimates[name].value[members]
            values = np.where(np.isnan(low), np.nan, self._pair_values(value))
            deciding = np.nan_to_num(sign * {"low": low, "high": high, "value": values}[end])
            deciding[np.isnan(low)] = -np.inf
            rows = np.minimum.outer(self.grouping.sizes[members], self.grouping.sizes[members])
            rank, flat = most_telling(deciding, None if failing is None else sign * failing, rows)
            first, second = np.unravel_index(flat, deciding.shape)
            lowest, highest = sorted((first, second), key=value.__getitem__)
            at = (highest, lowest) if self.is_a_maximum else (lowest, highest)
            pair = DecidingPair(
                value=finite(rounded(float(values[at]))),
                low=finite(low[at]),
                high=finite(high[at]),
                group_metric=name,
                highest=self.grouping.values[members[highest]],
                lowest=self.grouping.values[members[lowest]],
                rows=int(rows[at]),
            )
            found.append((rank, pair))
        return max(found, key=lambda entry: entry[0])[1]

    def grown(self, factor: Floats) -> Self:
        return replace(self, estimates={name: estimates.grown(factor) for name, estimates in self.estimates.items()})

    @cached_property
    def _members(self) -> dict[str, Rows]:
        """The groups to compare, for each metric that has enough of them."""
        found = {name: np.flatnonzero(self.grouping.judged & ~np.isnan(s.value)) for name, s in self.estimates.items()}
        return {
            name: members for name, members in found.items() if len(members) > (self.comparison in ("gap", "ratio"))
        }

    def _missing(self) -> str | None:
        if not self.grouping.judged.any():
            return too_few_groups(self.grouping)
        for name, estimates in self.estimates.items():
            lacking = self.grouping.judged & np.isnan(estimates.value)
            if lacking.any():
                who = "any group" if lacking.sum() == self.grouping.judged.sum() else self.grouping.named(lacking)
                return f"no {metric_words(name)} for {who}: {estimates.reason}"
        return None

    def _point(self, name: str, members: Rows) -> PointEstimate:
        estimates = self.estimates[name]
        order = members[np.argsort(estimates.value[members], kind="stable")]
        lowest, highest = estimates.exact(order[0]), estimates.exact(order[-1])
        if self.comparison == "ratio" and lowest < 0:
            return PointEstimate(reason=NEGATIVE)
        if self.comparison == "ratio" and highest == 0:
            is_selection = name == "selection_rate"
            zero = (
                "none of the rows compared was selected" if is_selection else f"every group's {metric_words(name)} is 0"
            )
            return PointEstimate(reason=zero)
        value = compare(self.comparison, lowest, highest)
        value = float(f"{value:.12g}") if isinstance(estimates, Means) else rounded(value)
        return PointEstimate(value, None, name, self.grouping.values[order[-1]], self.grouping.values[order[0]])

    def _pair_values(self, value: Floats) -> Floats:
        if self.comparison == "ratio":
            return divide(value[:, None], value)
        return np.asarray(value[:, None] - value if self.comparison == "gap" else np.diag(value))

    def _pair_bounds(self, name: str, low_alpha: float, high_alpha: float) -> tuple[Rows, Bounds]:
        """Give the groups that could set a bound, and bound each one's gap or ratio to each other one.

        The two matrices hold NaN where there is no comparison. Where groups are judged alone, each group's own bounds
        lie on the diagonal.
        """
        pairwise, estimates, members = self.comparison in ("gap", "ratio"), self.estimates[name], self._members[name]
        comparisons = sum(len(each) * (len(each) - 1 if pairwise else 1) for each in self._members.values())
        alphas = (low_alpha / comparisons, high_alpha) if self.is_a_maximum else (low_alpha, high_alpha / comparisons)
        ends = [estimates.bounds(alpha) for alpha in alphas]
        if len(members) > _MOST_GROUPS_ALL_PAIRED and (estimates.correlation is None or not pairwise):
            value = estimates.value[members]
            members = members[contenders(value, [np.abs(end[members] - value) for both in ends for end in both])]
        if pairwise:
            low, reverse = (self._lower_bounds(estimates, members, *each) for each in zip(alphas, ends, strict=True))
            high = -reverse.T if self.comparison == "gap" else divide(np.ones(1), reverse.T, np.inf)
        else:
            low, high = (np.diag(ends[end][end][members]) for end in (0, 1))
        unused = np.eye(len(members), dtype=bool) == pairwise
        return members, (np.where(unused, np.nan, low), np.where(unused, np.nan, high))

    def _lower_bounds(self, estimates: GroupEstimates, members: Rows, alpha: float, bounds: Bounds) -> Floats:
        value = estimates.value[members]
        low, high = (bound[members] for bound in bounds)
        matrix = estimates.pair_correlation(alpha)
        correlation = 0.0 if matrix is None else matrix[np.ix_(members, members)]
        if self.comparison == "ratio":
            return lowest_ratio(value[:, None], low[:, None], value, high, correlation)
        return np.asarray(
            self._pair_values(value) - reach_of_difference((value - low)[:, None], high - value, correlation)
        )
