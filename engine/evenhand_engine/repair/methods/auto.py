"""Run the method that was asked for or, for `auto`, each of those that apply."""

import importlib
from collections.abc import Callable

from evenhand_engine.models.abilities import Diverged, Inapplicable, Retrains
from evenhand_engine.repair.methods.bias_shift import then_shift_bias
from evenhand_engine.repair.search.candidates import Candidate, best
from evenhand_engine.repair.search.evaluator import measures_quality
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import METHODS, RANKING_METHOD, MethodInfo


def find_repair(problem: RepairProblem) -> Candidate:
    settings, log, leader = problem.settings, problem.log, problem.original
    is_auto = settings.method.info.tries_others
    for name, share in (_schedule(problem) if is_auto else {settings.method.name: 1.0}).items():
        steps = int(share * (settings.max_steps - log.training_steps))
        if (share and not steps) or (is_auto and _is_needless(METHODS[name], problem, leader)):
            continue
        try:
            found = _function_of(name)(problem, steps)
        except Inapplicable as reason:
            log.note(f"{name} could not be used: {reason}.")
            continue
        except Diverged as error:
            if not is_auto:
                raise InputError(str(error)) from error
            log.note(f"{name} diverged, and was dropped.")
            continue
        if found is not problem.original:
            if is_auto and METHODS[name].trains_on_real_rows and len(problem.evaluator.constraints) > 1:
                found = then_shift_bias(problem, found)
            log.candidates.append(found.step)
        leader = found if settings.method.sample_size is not None else best(leader, found)
    return leader


def _function_of(name: str) -> Callable[[RepairProblem, int], Candidate]:
    """A method takes the problem and the most training steps that it may spend, and returns its best candidate."""
    module = "retraining" if METHODS[name].trains_all_layers else name
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)  # type: ignore[no-any-return]


def _schedule(problem: RepairProblem) -> dict[str, float]:
    """List the methods to try, cheapest first, each with its share of the steps that are left by then."""
    if problem.is_paired or not problem.rows.task.classes:
        shares = {"correction": 0.5, "samplation": 1.0, RANKING_METHOD: 1.0}
    else:
        shares = _schedule_for_classes(problem)
    return {name: share for name, share in shares.items() if _applies(METHODS[name], problem)}


def _schedule_for_classes(problem: RepairProblem) -> dict[str, float]:
    of_quality = [measures_quality(constraint.metric) for constraint in problem.evaluator.constraints]
    shares = {"bias_shift": 0.0, "correction": 0.4}
    if problem.model.inputs.name == "numbers" or not all(of_quality):
        # A few hundred images can move a rate, but they cannot teach a network much that is new.
        shares["samplation"] = 0.6 if problem.model.inputs.name == "numbers" else 0.2
    if isinstance(problem.tuner, Retrains):
        if not all(of_quality):
            shares["last_layer"] = 0.0
        if problem.split.extra is not None:
            shares["extra_data"] = 0.5
        if not all(of_quality):
            shares["reweight"] = 0.5 if any(of_quality) else 1.0
        if any(of_quality):
            # Most of what further training gains comes in its first few hundred steps.
            shares["oversample"] = 0.3
    return shares


def _applies(method: MethodInfo, problem: RepairProblem) -> bool:
    return (
        problem.settings.plan.task in method.tasks
        and (method.repairs_pairs or not problem.is_paired)
        and (method.changes_ranking or problem.rows.top is None)
    )


def _is_needless(method: MethodInfo, problem: RepairProblem, leader: Candidate) -> bool:
    """Once a repair is sure enough, the same rows can add little, unless a target asks for better predictions."""
    adds_no_rows = method.trains_on_real_rows and "dataset" not in method.options
    return adds_no_rows and leader.assessment.is_settled and not problem.evaluator.wants_better_predictions
