"""The table of repair methods, and `auto`, which tries those that apply."""

import pkgutil

from evenhand_engine.models.abilities import Diverged, Inapplicable, Retrains
from evenhand_engine.repair.candidates import Candidate, best
from evenhand_engine.repair.evaluator import measures_quality
from evenhand_engine.repair.methods.bias_shift import then_shift_bias
from evenhand_engine.repair.problem import RepairProblem
from evenhand_schemas.errors import InputError

# Each names a function in the folder `methods`. It takes the problem and the most training steps that it may spend,
# and returns its best candidate. `threshold` changes no model, so it is not here.
METHODS = {
    "bias_shift": "bias_shift:bias_shift",
    "correction": "correction:correction",
    "last_layer": "last_layer:last_layer",
    "samplation": "samplation:samplation",
    "gradient_penalty": "retraining:gradient_penalty",
    "extra_data": "retraining:extra_data",
    "reweight": "retraining:reweight",
    "oversample": "retraining:oversample",
}
_RETRAINING = ("last_layer", "gradient_penalty", "extra_data", "reweight", "oversample")


def find_repair(problem: RepairProblem) -> Candidate:
    method, log = problem.spec.method, problem.log
    plan = _plan(problem) if method.name == "auto" else {str(method.name): 1.0}
    leader = problem.original
    for name, share in plan.items():
        steps = int(share * (method.max_steps - log.training_steps))
        if (share and not steps) or (method.name == "auto" and _is_needless(name, problem, leader)):
            continue
        try:
            found = pkgutil.resolve_name(f"evenhand_engine.repair.methods.{METHODS[name]}")(problem, steps)
        except Inapplicable as reason:
            log.note(f"{name} could not be used: {reason}.")
            continue
        except Diverged as error:
            if method.name != "auto":
                raise InputError(str(error)) from error
            log.note(f"{name} diverged, and was dropped.")
            continue
        if found is not problem.original:
            if method.name == "auto" and name in _RETRAINING and len(problem.evaluator.constraints) > 1:
                found = then_shift_bias(problem, found)
            log.candidates.append(found.step)
        leader = found if method.sample_size is not None else best(leader, found)
    return leader


def _plan(problem: RepairProblem) -> dict[str, float]:
    """List the methods to try, cheapest first, each with its share of the steps that are left by then."""
    if problem.is_paired:
        return {"samplation": 1.0}
    if not problem.rows.task.classes:
        return {"correction": 0.5, "samplation": 1.0}
    of_quality = [measures_quality(constraint.metric) for constraint in problem.evaluator.constraints]
    plan = {"bias_shift": 0.0, "correction": 0.4}
    if problem.model.inputs.name == "numbers" or not all(of_quality):
        # A few hundred images can move a rate, but they cannot teach a network much that is new.
        plan["samplation"] = 0.6 if problem.model.inputs.name == "numbers" else 0.2
    if isinstance(problem.tuner, Retrains):
        if not all(of_quality):
            plan["last_layer"] = 0.0
        if problem.split.extra is not None:
            plan["extra_data"] = 0.5
        if not all(of_quality):
            plan["reweight"] = 0.5 if any(of_quality) else 1.0
        if any(of_quality):
            # Most of what further training gains comes in its first few hundred steps.
            plan["oversample"] = 0.3
    return plan


def _is_needless(name: str, problem: RepairProblem, leader: Candidate) -> bool:
    """Once a repair is sure enough, retraining can gain little, unless a target asks for better predictions."""
    of_quality = any(measures_quality(constraint.metric) for constraint in problem.evaluator.constraints)
    return name in _RETRAINING and name != "extra_data" and leader.assessment.is_settled and not of_quality
