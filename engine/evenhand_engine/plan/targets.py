"""A target with the breakdowns that it is judged on, and what it takes to meet it."""

import math
from dataclasses import replace

from evenhand_schemas.metrics import MetricInfo
from evenhand_schemas.results.targets import Verdict
from evenhand_schemas.specs.targets import FairnessTarget


class Target(FairnessTarget):
    judged_on: list[list[str]]
    """Its breakdowns, spelled as the plan's attributes are."""

    output: str = "mean_score"
    """The mean of the plan's own outputs, which a standardized mean difference compares."""

    @property
    def info(self) -> MetricInfo:
        info = super().info
        return replace(info, group_metrics=(self.output,)) if info.standardized else info


def meets(target: FairnessTarget, value: float | None) -> bool:
    """Bounds are inclusive. Estimates are rounded once, from exact fractions, so a tie compares as one."""
    return value is not None and verdict_on(target, value, value) == "pass"


def excess(target: FairnessTarget, value: float) -> float:
    """Say how far a value lies beyond the bound on its unfair side, so that the least fair of several has the most."""
    sides = target.sides
    return max((side.min or 0) - value if side.info.higher_is_fairer else value - (side.max or 0) for side in sides)


def verdict_on(target: FairnessTarget, low: float, high: float) -> Verdict:
    least = -math.inf if target.min is None else target.min
    most = math.inf if target.max is None else target.max
    if low > most or high < least:
        return "fail"
    return "pass" if least <= low and high <= most else "inconclusive"
