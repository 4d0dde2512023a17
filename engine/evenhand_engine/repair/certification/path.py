"""A path of models, from the fairest back to the original."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions

# Lengths along a line are in standard errors: how far the line must be followed to move the margin by one.
_STEP, _CLIMB, _ENOUGH_MARGIN, _NEARBY = 0.15, 0.5, 4.5, 4.0
_NEARBY_MODELS = 12
_FURTHEST, _MOST_CLIMBS, _MOST_POINTS = 3.0, 40, 500


@dataclass(frozen=True)
class ModelPath:
    length: int
    """How many models it has. They are numbered from 0, and the last is the original."""

    predict: Callable[[int], Predictions]
    """Runs one of them on the evaluation rows."""

    start: int = 0
    """The model that is likeliest to pass."""

    others: tuple[int, ...] = ()
    """Where that one does not pass, the fairest of these on the certifying rows is a second start."""

    error_shares: tuple[float, float] = (1.0, 0.5)
    """The shares of the chance of a wrong pass that the two starts get.

    Neighbours on a line share their noise. The first start errs only where that noise flatters the line, and the second
    where it is large either way. So the second is tested as two-sided, and the two together err no more than one test.
    """

    @property
    def original(self) -> int:
        return self.length - 1


class Line(NamedTuple):
    """Points on the line through a candidate. Each is a share of its change, so the original is at 0."""

    shares: list[float]
    start: int
    others: tuple[int, ...]
    standard_error: float

    def path(self, predict: Callable[[float], Predictions]) -> ModelPath:
        return ModelPath(len(self.shares), lambda place: predict(self.shares[place]), self.start, self.others)


UNCHANGED = Line([0.0], 0, (), 1)
AS_IT_STANDS = Line([1.0, 0.0], 0, (), 1)


def lay_out(evaluator: CandidateEvaluator, measured_at: Callable[[float], MeasuredPredictions]) -> Line:
    """`measured_at` gives the search rows' predictions for a share of the candidate's change."""
    margin = cache(lambda share: evaluator.margin(measured_at(share)))
    error, start = _standard_error(margin), 1.0
    # More of a change can close a gap in accuracy by harming the best group, so the search's choice is the furthest.
    if not evaluator.wants_better_predictions:
        start = _fairest(margin, max(_CLIMB * error, 1 / _MOST_CLIMBS / 4))
        start = start if evaluator.assess(measured_at(start)).within_targets else 1.0
    step = max(_STEP * min(error, 1), start / _MOST_POINTS)
    spacing = max(1, round(_NEARBY * min(error, 1) / _NEARBY_MODELS / step))
    beyond = 0 if evaluator.wants_better_predictions else spacing * _NEARBY_MODELS
    shares = [*(start + step * np.arange(beyond, 0.5 - start / step, -1)).tolist(), 0.0]
    nearby = range(0, min(beyond + spacing * _NEARBY_MODELS + 1, len(shares) - 1), spacing)
    return Line(shares, beyond, tuple(sorted(nearby, key=lambda place: abs(place - beyond))), error)


def _standard_error(margin: Callable[[float], float]) -> float:
    """Bisect for where four standard errors of the candidate's margin have been given up."""
    if (gained := margin(1.0) - margin(0.0)) < 4:
        return 1 / max(gained, 0.5)
    low, high = 0.0, 1.0
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (middle, high) if margin(middle) < margin(1.0) - 4 else (low, middle)
    return (1 - low) / 4


def _fairest(margin: Callable[[float], float], step: float) -> float:
    """Go on past the candidate while the margin grows, until it is ample. A few steps may fall, by noise."""
    best, falls = 1.0, 0
    for share in (1 + step * np.arange(1, _MOST_CLIMBS)).tolist():
        if margin(best) >= _ENOUGH_MARGIN or falls > 2 or share > max(_FURTHEST, 1 + 6 * step):
            break
        best, falls = (share, 0) if margin(share) > margin(best) else (best, falls + 1)
    return best
