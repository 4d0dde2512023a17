"""The lowest or the highest of the groups' gaps or ratios to a reference group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.figures.figure import End, PointEstimate
from evenhand_engine.sample.groups import Grouping, group_name
from evenhand_engine.statistics.contrasts import Contrasts
from evenhand_engine.statistics.estimates import GroupEstimates, unmeasured
from evenhand_schemas.metrics import MetricInfo, metric_words
from evenhand_schemas.results.targets import DecidingPair, GroupAgainstReference, TargetResult


@dataclass(frozen=True)
class AgainstReference(GroupDisparity):
    """Its estimates are the contrasts, and its judged groups are all but the reference."""

    even: float
    """The contrast of two equal groups."""

    obstacle: str | None
    """Why no group can be compared with the reference, if that is so."""

    @classmethod
    def of(cls, info: MetricInfo, plain: Mapping[str, GroupEstimates], grouping: Grouping) -> Self:
        assert info.contrast is not None
        at, obstacle = grouping.reference_index, why_no_reference(grouping)
        estimates = {
            name: unmeasured(grouping.count, obstacle or "") if at is None else Contrasts.of(info.contrast, each, at)
            for name, each in plain.items()
        }
        others = replace(grouping, judged=grouping.judged & (np.arange(grouping.count) != at))
        return cls(info.comparison, estimates, others, float(info.is_ratio), obstacle, needs_two_groups=False)

    @cached_property
    def point(self) -> PointEstimate:
        if self.obstacle:
            return PointEstimate(reason=self.obstacle)
        point = super().point
        if point.partial_value is None:
            return point
        highest, lowest = self._pair(point.highest if self.is_a_maximum else point.lowest, point.partial_value)
        reason = point.reason
        if np.isinf(point.partial_value):
            reason = f"the reference group's {metric_words(point.group_metric or '')} is 0, so the ratio is infinite"
        return replace(point, highest=highest, lowest=lowest, reason=reason)

    def deciding_pair(
        self, low_alpha: float, high_alpha: float, end: End, failing: float | None = None
    ) -> DecidingPair | None:
        if pair := super().deciding_pair(low_alpha, high_alpha, end, failing):
            pair.highest, pair.lowest = self._pair(pair.highest, np.inf if pair.value is None else pair.value)
        return pair

    def describe(self, result: TargetResult, notes: Notes, accept: list[str]) -> None:
        result.reference_group, others = self.grouping.reference, np.flatnonzero(self.grouping.judged)
        result.against_reference = [
            GroupAgainstReference(**dict(estimate), values=self.grouping.values[at], group_metric=name)
            for name, estimates in self.estimates.items()
            for at, estimate in zip(others, estimates.estimates(others), strict=True)
            if not self.obstacle
        ]

    def _pair(self, group: list[str] | None, contrast: float) -> tuple[list[str], list[str]]:
        """Put the higher of a group and the reference first."""
        own, reference = group or [], self.grouping.reference or []
        return (own, reference) if contrast >= self.even else (reference, own)


def why_no_reference(grouping: Grouping) -> str | None:
    name, at = group_name(grouping.reference or []), grouping.reference_index
    if at is None:
        return f'the reference group "{name}" has no rows'
    if not grouping.judged[at]:
        return f'the reference group "{name}" is under min_group_size'
    return "there is no group to compare with the reference" if grouping.judged.sum() < 2 else None
