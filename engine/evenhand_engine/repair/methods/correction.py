"""Learn the best additive correction, and fold it into the model."""

from dataclasses import replace
from typing import Any, NamedTuple

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Distillation, Distils
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.repair.correction.solver import Correction, Solution
from evenhand_engine.repair.methods.bias_shift import then_shift_bias
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.problem import RepairProblem

_ROUNDS = 3
# A model that comes this close to the correction's own merit has taken it up well enough.
_CLOSE_ENOUGH = 0.0004


class Examples(NamedTuple):
    """The inputs that a model learns a correction on."""

    inputs: Batch
    terms: Numbers
    """The correction's terms at each input."""

    weights: Floats


def correction(problem: RepairProblem, steps: int) -> Candidate:
    best_correction, solution = solved_correction(problem)
    terms = best_correction.directions.on_training_sample
    weights = best_correction.nearness(problem.training_logits + best_correction.change(terms, solution.weights) / 2)
    return fold_in(
        problem,
        Origin("correction"),
        Examples(problem.training_sample[1], terms, weights),
        problem.log.training_steps + steps,
    )


def solved_correction(problem: RepairProblem) -> tuple[Correction, Solution]:
    """Several methods use the correction, and it is learnt only once."""
    return problem.once(_solve)


def _solve(problem: RepairProblem) -> tuple[Correction, Solution]:
    problem.tuner_that(Distils)
    best_correction = Correction(problem)
    return best_correction, best_correction.solve()


def teach(problem: RepairProblem, examples: Examples, solution: Solution, most_steps: int, earlier: Any) -> Any:
    """Make an update that applies this solution. `most_steps` is what the search's count of steps may reach."""
    change = solved_correction(problem)[0].change(examples.terms, solution.weights)
    left = most_steps - problem.log.training_steps
    plan = Distillation(examples.inputs, change, examples.weights, left, problem.random("distil"), earlier)
    update, spent = problem.tuner_that(Distils).distil(plan)
    problem.log.training_steps += spent
    return update


def fold_in(
    problem: RepairProblem, origin: Origin, examples: Examples, most_steps: int, update: Any = None
) -> Candidate:
    """Teach the model the correction. Each further round makes good what the last one got wrong."""
    best_correction, solution = solved_correction(problem)
    leader, goal = problem.original, solution.assessment
    for number in range(1, _ROUNDS + 1):
        update = teach(problem, examples, solution, most_steps, update)
        logits = problem.tuner.search_logits(update)
        known = logits if problem.tuner.scales_logits(update) else None
        leader = best(
            leader,
            search_line(problem, problem.original, update, replace(origin, round=number), reach=4, end_logits=known),
        )
        if number == _ROUNDS or leader.assessment.rank >= (*goal.rank[:3], goal.merit - _CLOSE_ENOUGH):
            break
        solution = best_correction.solve((solution, logits))
    return leader if leader.assessment.is_settled or leader is problem.original else then_shift_bias(problem, leader)
