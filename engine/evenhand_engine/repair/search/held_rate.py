"""Keep the overall selection rate for the methods whose training knows nothing of its limit."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize

from evenhand_engine.models.abilities import Inapplicable, Logits, ShiftsBias
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.line_search import interpolate, search_line
from evenhand_engine.repair.search.problem import RepairProblem

_SHARES = (0.25, 0.5, 1.0, 2.0)
_HELD = ("selection_rate", "mean_score")


def search_line_at_rate(
    problem: RepairProblem,
    start: Candidate,
    end: Any,
    origin: Origin,
    *,
    reach: float = 16,
    end_logits: Logits | None = None,
) -> Candidate:
    """Search the line toward `end`. If that falls short, search it again with a bias that undoes its change in rate."""
    leader = search_line(problem, start, end, origin, reach=reach, end_logits=end_logits)
    positive = problem.rows.task.positive
    if leader.assessment.is_settled or problem.settings.max_selection_rate_change is None or positive is None:
        return leader
    logits = problem.tuner.search_logits(end) if end_logits is None else end_logits
    if not np.isfinite(logits).all():
        return leader
    points = {share: interpolate(start.logits, logits, share) for share in _SHARES if share <= reach}
    fairest = max(points, key=lambda share: problem.evaluator.margin(problem.measured(points[share])))
    shift = (
        np.eye(logits.shape[1], dtype=logits.dtype)[positive]
        * _shift_to_rate(problem, points[fairest], positive)
        / fairest
    )
    try:
        held = problem.tuner_that(ShiftsBias).shift_bias(end, shift)
    except Inapplicable:
        return leader
    origin = replace(origin, setting=", ".join(filter(None, [origin.setting, "rate held"])))
    known = None if end_logits is None else end_logits + shift
    return best(leader, search_line(problem, start, held, origin, reach=reach, end_logits=known))


def _shift_to_rate(problem: RepairProblem, logits: Logits, positive: int) -> float:
    """Find what to add to the positive class's logit, so that the selection rate and the mean score move least."""
    evaluator, own = problem.evaluator, np.eye(logits.shape[1])[positive]

    def imbalance(shift: float) -> float:
        """Both changes rise with the shift, so the larger one is least where they are opposite and equal."""
        measured = problem.measured(logits + shift * own)
        sign = 1 if problem.rows.task.scored_class == positive else -1
        rate, score = (
            evaluator.overall(measured, name) - evaluator.overall(evaluator.original, name) for name in _HELD
        )
        return rate + sign * score

    furthest = float(np.ptp(logits)) + 10
    return float(optimize.bisect(imbalance, -furthest, furthest, xtol=0.005))
