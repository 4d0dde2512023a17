"""The figure of a target whose `min` bounds the lowest group, and whose `max` bounds the highest."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import Disparity, GroupDisparity
from evenhand_engine.figures.figure import PointEstimate
from evenhand_engine.plan.targets import verdict_on
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.targets import FairnessTarget


def lowest_is_worse(target: FairnessTarget, lowest: Any, highest: Any) -> Any:
    """Say whether the lowest value is the further beyond its bound, or else the nearer to it."""
    assert target.min is not None
    assert target.max is not None
    if target.min > 0 and target.info.limits == (0, np.inf):
        # Half is as far from 1 as double.
        with np.errstate(invalid="ignore"):
            return lowest * highest < target.min * target.max
    return lowest + highest < target.min + target.max


@dataclass(frozen=True)
class BothEnds(Disparity):
    target: FairnessTarget
    lowest: GroupDisparity
    highest: GroupDisparity

    @property
    def parts(self) -> list[tuple[GroupDisparity, float]]:
        return [(self.lowest, self.target.min or 0), (self.highest, self.target.max or 0)]

    @property
    def point(self) -> PointEstimate:
        return self._worse_first[0].point

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        return self.deciding(low_alpha, high_alpha).bounds(low_alpha, high_alpha)

    def deciding(self, low_alpha: float, high_alpha: float) -> GroupDisparity:
        """Take the end with the worse verdict. It meets the whole target only if the other end does."""
        below, above = (end.bounds(low_alpha, high_alpha) for end in (self.lowest, self.highest))
        on_min, on_max = self.target.sides

        def rank(end: GroupDisparity) -> int:
            verdict = verdict_on(on_min, *below) if end is self.lowest else verdict_on(on_max, *above)
            return ("fail", "inconclusive", "pass").index(verdict) * (self.target.rule == "interval")

        # Both ends lie above the lowest one's lower bound, and below the highest one's upper bound.
        return replace(min(self._worse_first, key=rank), within=(below[0], above[1]))

    def grown(self, factor: Floats) -> Self:
        return replace(self, lowest=self.lowest.grown(factor), highest=self.highest.grown(factor))

    def describe(self, result: TargetResult, notes: Notes, accept: list[str]) -> None:
        self.lowest.describe(result, notes, accept)

    @property
    def _worse_first(self) -> list[GroupDisparity]:
        low, high = (end.point.partial_value for end in (self.lowest, self.highest))
        is_lowest = low is not None and high is not None and lowest_is_worse(self.target, low, high)
        return [self.lowest, self.highest] if is_lowest else [self.highest, self.lowest]
