"""Search the line between two versions of a model: θ₀ + α(θ₁ − θ₀).

The strength of a fine-tuning is neither monotone in its size nor stable across seeds, but this line is smooth, and
costs only forward passes. Logits between two measured points are close to linear in α, so they tell where to measure.
"""

import bisect
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from evenhand_engine.models.abilities import Logits, are_answers
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.evaluator import Rank
from evenhand_engine.repair.search.problem import RepairProblem

_MOST_POINTS = 8
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def search_line(
    problem: RepairProblem,
    start: Candidate,
    end: Any,
    origin: Origin,
    *,
    reach: float = 16,
    end_logits: Logits | None = None,
) -> Candidate:
    """Find the best point from `start` toward `end`, up to α = `reach`. Given `end_logits`, no model is run."""

    def measure(alpha: float) -> Candidate:
        logits = None if end_logits is None else interpolate(start.logits, end_logits, alpha)
        found = problem.try_candidate(problem.tuner.between(start.update, end, alpha), origin, alpha, logits=logits)
        logits_at[alpha] = found.logits
        return found

    @functools.cache
    def rank_between(low: float, high: float, alpha: float) -> Rank:
        logits = interpolate(logits_at[low], logits_at[high], (alpha - low) / (high - low))
        return problem.assess(logits).rank

    logits_at = {0.0: start.logits}
    leader = best(start, measure(0.5), measure(1.0))
    while len(logits_at) <= _MOST_POINTS:
        alpha, furthest = _most_promising(sorted(logits_at), rank_between), max(logits_at)
        if alpha > 0.9 * furthest and furthest < reach:
            alpha = min(2 * furthest, reach)
        elif min(abs(alpha - known) for known in logits_at) <= 0.002 * alpha + 0.001:
            break
        leader = best(leader, measure(alpha))
        if end_logits is not None and alpha < furthest:
            # These logits are exactly linear, so a second look would find the same.
            break
    return leader


def _most_promising(knots: list[float], rank_between: Callable[[float, float, float], Rank]) -> float:
    def rank(alpha: float) -> Rank:
        above = min(bisect.bisect_right(knots, alpha), len(knots) - 1)
        return rank_between(knots[above - 1], knots[above], alpha)

    grid = sorted({alpha for low, high in itertools.pairwise(knots) for alpha in np.linspace(low, high, 5).tolist()})
    for _ in range(3):
        alpha = max(grid, key=rank)
        place = grid.index(alpha)
        grid = sorted({alpha, *np.linspace(grid[max(place - 1, 0)], grid[min(place + 1, len(grid) - 1)], 9).tolist()})
    return float(alpha)


def interpolate(start: Logits, end: Logits, alpha: float) -> Logits:
    if are_answers(start):
        # Each row changes its answer at a point of its own. The points are spread evenly, so the sums move linearly.
        return np.where(np.arange(len(start)) * _GOLDEN_RATIO % 1 < alpha, end, start)
    with np.errstate(invalid="ignore", over="ignore"):
        return start + alpha * (end - start)
