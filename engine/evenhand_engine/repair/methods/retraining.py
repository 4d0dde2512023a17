"""Train the whole model further on real rows. The methods differ by which rows count more, or by a penalty."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask, Rows
from evenhand_engine.models.abilities import Inapplicable, Logits, Retraining, Retrains, TrainingSample
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.repair.search.candidates import Candidate, Origin
from evenhand_engine.repair.search.constraints import DropConstraint, GroupConstraint
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.multipliers import Multipliers
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_engine.sample.groups import group_name


def oversample(problem: RepairProblem, steps: int) -> Candidate:
    (worst, name), factor = _worst_group(problem, problem.rows.training), problem.settings.method.factor
    rows, inputs = problem.training_inputs(problem.rows.training)
    origin = Origin("oversample", f"{name} × {factor:g}")
    return _retrain(problem, origin, rows, inputs, steps, draw_weights=np.where(worst[rows], factor, 1.0))


def extra_data(problem: RepairProblem, steps: int) -> Candidate:
    worst, name = _worst_group(problem, problem.rows.extra)
    rows, inputs = problem.training_inputs(problem.rows.training)
    new_rows, new_inputs = problem.training_inputs(problem.rows.extra[worst[problem.rows.extra]], extra=True)
    origin = Origin("extra_data", f"{len(new_rows):,} rows of {name}")
    return _retrain(problem, origin, np.concatenate([rows, new_rows]), np.concatenate([inputs, new_inputs]), steps)


def gradient_penalty(problem: RepairProblem, steps: int) -> Candidate:
    method = problem.settings.method
    origin = Origin("gradient_penalty", f"λ = {method.penalty_weight:g}, C = {method.lipschitz:g}")
    return _retrain(problem, origin, *problem.training_inputs(problem.rows.training), steps, gradient_penalty=True)


def reweight(problem: RepairProblem, steps: int) -> Candidate:
    """The weights follow the disparities on the training rows, which are many, unless the model has memorised them."""
    guide_rows, guide = (problem.rows.search, problem.search_inputs) if problem.memorised else problem.training_sample
    multipliers = Multipliers(problem.evaluator, guide_rows, step_size=0.15)
    rows, inputs = problem.training_inputs(problem.rows.training)

    def new_weights(run_model: Callable[[Batch], Logits]) -> Floats:
        multipliers.update(problem.predict(run_model(guide)))
        return multipliers.weights(rows)

    return _retrain(problem, Origin("reweight"), rows, inputs, steps, reach=2, reweight=new_weights)


def _retrain(
    problem: RepairProblem, origin: Origin, rows: Rows, inputs: Batch, steps: int, reach: float = 1, **options: Any
) -> Candidate:
    sample, weights = TrainingSample(inputs, problem.rows.labels[rows], rows), problem.rows.weights[rows]
    plan = Retraining(origin.method, sample, weights, steps, problem.random(origin.method), **options)
    update, spent = problem.tuner_that(Retrains).retrain(plan)
    problem.log.training_steps += spent
    return search_line(problem, problem.original, update, origin, reach=reach)


def _worst_group(problem: RepairProblem, available: Rows) -> tuple[Mask, str]:
    """Mark the rows of the group that does worst on the first unmet target's rate, and give its name."""
    evaluator, grouping = problem.evaluator, problem.rows.breakdowns[-1]
    unsettled = (
        each
        for each in evaluator.unsettled(evaluator.original)
        if isinstance(each, GroupConstraint) and not isinstance(each, DropConstraint)
    )
    if (constraint := next(unsettled, None)) is not None:
        grouping, metric, rates = constraint.grouping, constraint.metric, constraint.values(evaluator.original)
    else:
        metric = evaluator.objective.metric
        rates = np.where(grouping.judged, evaluator.original.estimates(grouping, metric).value, np.nan)
    if np.isnan(rates).all():
        raise Inapplicable("no group has enough search rows to tell which does worst")
    is_highest = metric.better < 0 or (constraint is not None and constraint.comparison == "highest")
    group = int(np.nanargmax(rates) if is_highest else np.nanargmin(rates))
    members, name = grouping.codes == group, group_name(grouping.values[group])
    if not members[available].any():
        raise Inapplicable(f"its data has no labelled example of {name}, the group that does worst")
    return members, name
