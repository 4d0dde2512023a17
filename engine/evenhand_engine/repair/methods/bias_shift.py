"""Move only the last layer's bias. This is the cheapest repair, and the one that the others must beat."""

from dataclasses import replace

import numpy as np

from evenhand_engine.models.abilities import Inapplicable, Logits, ShiftsBias
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.constraints import BalanceConstraint
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.problem import RepairProblem


def bias_shift(problem: RepairProblem, steps: int) -> Candidate:
    if not (shifts := _shifts(problem, problem.original.logits)):
        raise Inapplicable("with several classes it needs a positive_label or a target on the balance of the classes")
    return _search(problem, problem.original, Origin("bias_shift"), shifts)


def then_shift_bias(problem: RepairProblem, start: Candidate) -> Candidate:
    """Shift the bias of another method's best candidate. Two gaps that trade against each other may both shrink."""
    if problem.rows.top is not None:
        return start
    step = start.origin
    origin = Origin(step.method, ", ".join(filter(None, [step.setting, "then bias"])), step.round + 1, step.samples)
    try:
        return _search(problem, start, origin, _shifts(problem, start.logits))
    except Inapplicable:
        return start


def _search(problem: RepairProblem, start: Candidate, origin: Origin, shifts: dict[str, Logits]) -> Candidate:
    leader = start
    for direction, shift in shifts.items():
        moved = problem.tuner_that(ShiftsBias).shift_bias(start.update, shift)
        named = replace(origin, setting=f"{origin.setting} {direction}".strip())
        leader = best(leader, search_line(problem, start, moved, named, end_logits=start.logits + shift))
    return leader


def _shifts(problem: RepairProblem, logits: Logits) -> dict[str, Logits]:
    balances = [each for each in problem.evaluator.constraints if isinstance(each, BalanceConstraint)]
    shifts = {"to balance": _balancing_shift(problem, logits, balances[0])} if balances else {}
    favoured = 1 if logits.shape[1] == 2 else problem.rows.task.positive
    if favoured is not None and len(balances) < len(problem.evaluator.constraints):
        shift = np.eye(logits.shape[1], dtype=logits.dtype)[favoured] * _spread(logits)
        name = (*problem.rows.task.classes, "", "higher values")[favoured]
        shifts |= {f"toward {name}": shift, f"away from {name}": -shift}
    return shifts


def _spread(logits: Logits) -> float:
    """Measure how far a row's logits usually lie from one another, which is the scale of a shift that matters."""
    centred = logits - logits.mean(0, dtype=np.float64)
    return 2 * float((centred - centred.mean(1, keepdims=True)).std()) or 1.0


def _balancing_shift(problem: RepairProblem, logits: Logits, balance: BalanceConstraint) -> Logits:
    """Raise each class that is predicted too seldom. A class's step grows until it overshoots, and then shrinks."""
    shift, last = np.zeros((2, logits.shape[1]))
    step_size = np.full(logits.shape[1], 0.1 * _spread(logits))
    for _ in range(150):
        lag = balance.lag(problem.measured(logits + shift)).clip(-1, 1)
        step_size *= np.where(lag * last < 0, 0.6, 1.05)
        shift, last = shift + step_size * lag, lag
    return np.asarray(shift, logits.dtype)
