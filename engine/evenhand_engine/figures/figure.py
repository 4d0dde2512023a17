"""A figure: one number that a target can bound, with all that a verdict on it needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Literal, Self

import numpy as np

from evenhand_engine.data.arrays import Counts, Floats
from evenhand_engine.data.notes import Notes
from evenhand_engine.statistics.estimates import TAIL, finite
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.targets import FEW_ROWS, DecidingPair, TargetResult

End = Literal["low", "high", "value"]


@dataclass(frozen=True)
class PointEstimate:
    """A figure's value, without its interval."""

    partial_value: float | None = None
    """The value over those groups that have the metric. A ratio to 0 is infinite."""

    reason: str | None = None
    """This is set where some or all groups lack the metric."""

    group_metric: str | None = None
    highest: list[str] | None = None
    lowest: list[str] | None = None

    @property
    def value(self) -> float | None:
        return self.partial_value if self.reason is None else None


class Figure(ABC):
    grows_by_group: ClassVar[bool] = False
    """Whether `grown` takes a factor for each group, and not one for all rows."""

    @property
    @abstractmethod
    def point(self) -> PointEstimate: ...

    @property
    def is_a_maximum(self) -> bool:
        """Whether a group that could not be measured might raise the value, and never lower it."""
        return False

    @abstractmethod
    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        """One-sided bounds that miss with these chances. They may be infinite."""

    def deciding(self, low_alpha: float, high_alpha: float) -> "Figure":
        """Return the part of a figure that decides its verdict. Most have only one."""
        return self

    def grown(self, factor: Floats) -> Self:
        """Return the same estimates as if there were this many times the rows."""
        return self

    def deciding_pair(
        self, low_alpha: float, high_alpha: float, end: End, failing: float | None = None
    ) -> DecidingPair | None:
        """Find the pair of groups that sets this end of the interval, or that sets the value.

        Any pair whose end lies beyond `failing` fails the target. A tiny group is then named only if it must be.
        """
        return None

    def describe(self, result: TargetResult, notes: Notes, accept: list[str]) -> None:  # noqa: B027 (most add nothing)
        """Add what lies behind the figure to the result of its target."""

    def estimate(self) -> Estimate:
        value = self.point.value
        if value is None:
            return Estimate(value=None, reason=self.point.reason)
        low, high = self.bounds(TAIL, TAIL)
        return Estimate(value=value, low=finite(min(low, value)), high=finite(max(high, value)))


def rounded(value: Fraction | float) -> float:
    """Round once, so that 3/5 over 3/4 equals 0.8, and drop the rounding errors that sums of weights carry."""
    return float(value) if isinstance(value, Fraction) else round(value, 12)


def most_telling(ends: Floats, failing: float | None, rows: Counts) -> tuple[tuple[bool, float], int]:
    """Rank the pairs by their ends, where higher is less fair. Give the first one's rank and its flat index."""
    is_sure = (rows >= FEW_ROWS) & (ends > (np.inf if failing is None else failing))
    at = int(np.where(is_sure, ends, -np.inf).argmax() if is_sure.any() else ends.argmax())
    return (bool(is_sure.any()), float(ends.flat[at])), at
