"""Samplation: fine-tune on a small sample with the opposite bias, then search for how much of that to keep."""

from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats, Numbers, apportion, divide
from evenhand_engine.models.abilities import FineTunes, Inapplicable, TrainingSample
from evenhand_engine.repair.methods.correction import Examples, fold_in, solved_correction, teach
from evenhand_engine.repair.methods.reserves import Reserves
from evenhand_engine.repair.methods.swapped_copies import on_swapped_copies
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.constraints import BalanceConstraint
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.problem import RepairProblem

# The first round does most of the work. Later ones correct what it missed.
_ROUND_SHARES = (0.5, 0.3, 0.2)


def samplation(problem: RepairProblem, steps: int) -> Candidate:
    if problem.is_paired:
        return on_swapped_copies(problem, steps)
    method, rows = problem.settings.method, problem.rows
    problem.log.sweep += [_as_in_the_paper(problem, size).step for size in sorted(set(method.sweep))]
    if method.sample_size is not None:
        fixed = _as_in_the_paper(problem, method.sample_size)
        problem.log.search.append(fixed.step)
        return fixed
    allowance = method.max_samples or max(200, len(rows.all_training) * 3 // 100)
    if problem.model.inputs.name == "numbers" or not rows.task.balanced_classes:
        try:
            return _guided(problem, allowance, problem.log.training_steps + steps)
        except Inapplicable:
            if not rows.task.balanced_classes:
                raise
    return _in_rounds(problem, allowance, steps)


def _guided(problem: RepairProblem, allowance: int, most_steps: int) -> Candidate:
    """Draw the samples where the best correction points, and move each one's output as far as it asks there."""
    (best_correction, solution), tuner = solved_correction(problem), problem.tuner
    outcomes = best_correction.cells.outcomes_of(problem.training_sample[0], problem.training_logits)
    reserves, samples, update = Reserves(problem, problem.training_sample[0], outcomes), list[TrainingSample](), None
    sizes = [size for size in apportion(np.array(_ROUND_SHARES), allowance).tolist() if size]
    for number, size in enumerate(sizes, start=1):
        priority, random = _priority(problem, outcomes, update), problem.random("samplation", number).generator
        samples.append(reserves.draw(reserves.totals(priority), size, random, priority))
        inputs = np.concatenate([sample.inputs for sample in samples])
        terms = best_correction.directions.of(inputs, tuner.logits(tuner.unchanged, inputs))
        examples = Examples(inputs, terms, np.ones(len(inputs)))
        if number < len(sizes):
            update = teach(problem, examples, solution, most_steps, update)
    return fold_in(problem, Origin("samplation", samples=tuple(samples)), examples, most_steps, update)


def _priority(problem: RepairProblem, outcomes: Numbers, update: Any) -> Floats:
    """Favour rows near the boundary whose labels lie the way of the correction, and where it is not yet learnt."""
    (best_correction, solution), logits = solved_correction(problem), problem.training_logits
    change = best_correction.change(best_correction.directions.on_training_sample, solution.weights)
    nearness = best_correction.nearness(logits + change / 2)
    # The part that all rows share is a shift of the bias, which needs no sample.
    own = change - np.average(change, axis=0, weights=nearness)
    toward_label = own[np.arange(len(own)), outcomes] - own.mean(axis=1)
    # Where the correction asks for little, a row of any label shows the model what to leave alone.
    priority = nearness * (toward_label >= -0.5 * np.sqrt(np.average(toward_label**2, weights=nearness)) - 1e-6)
    if update is not None:
        unlearnt = (logits + change - problem.tuner.logits(update, problem.training_sample[1])).std(axis=1)
        priority *= (unlearnt + 0.3 * np.average(unlearnt, weights=nearness) + 1e-6) ** 2
    return np.asarray(priority if priority.any() else nearness)


def _in_rounds(problem: RepairProblem, allowance: int, steps: int) -> Candidate:
    """Over-correct on purpose and keep the best share of that. Then measure what is left, and repeat."""
    tuner, reserves = problem.tuner_that(FineTunes), _all_reserves(problem)
    by_class = _class_balance(problem) is not None
    allowance = min(allowance, tuner.most_samples(steps, by_class=by_class))
    leader = problem.original
    for number, share in enumerate(_ROUND_SHARES, start=1):
        start, shares = leader, _reverse_bias(problem, reserves, leader)
        size = int(share * allowance) or int(number == 1)
        if start.assessment.is_settled or not size or (number > 1 and not shares.any()):
            break
        sample = reserves.draw(shares, size, problem.random("samplation", number).generator)
        for way in tuner.fine_tunings(by_class=by_class):
            origin = Origin("samplation", way, number, (*start.origin.samples, sample))
            leader = best(leader, search_line(problem, start, _fine_tune(problem, start, sample, way), origin))
    return leader


def _all_reserves(problem: RepairProblem) -> Reserves:
    return Reserves(problem, problem.rows.training, problem.rows.true_classes[problem.rows.training])


def _as_in_the_paper(problem: RepairProblem, size: int) -> Candidate:
    reserves = _all_reserves(problem)
    sample = reserves.draw(
        _reverse_bias(problem, reserves, problem.original), size, problem.random("fixed", size).generator
    )
    origin = Origin("samplation", "fixed size", samples=(sample,))
    return problem.measure(_fine_tune(problem, problem.original, sample, None), origin, 1.0)


def _fine_tune(problem: RepairProblem, start: Candidate, sample: TrainingSample, way: str | None) -> Any:
    random = problem.random("order", len(sample.labels))
    update, steps = problem.tuner_that(FineTunes).fine_tune(start.update, sample, way, random)
    problem.log.training_steps += steps
    return update


def _class_balance(problem: RepairProblem) -> BalanceConstraint | None:
    """Recognise the paper's case, where the one target is the balance of the predicted classes."""
    first, *others = problem.evaluator.constraints
    return first if isinstance(first, BalanceConstraint) and not others else None


def _reverse_bias(problem: RepairProblem, reserves: Reserves, start: Candidate) -> Floats:
    """Give each reserve its share of the draw."""
    rows, measured, constraint = problem.rows, problem.measured(start.logits), _class_balance(problem)
    if constraint is None:
        # The root keeps a large cell from drowning a small one.
        return np.sqrt(reserves.totals(problem.evaluator.row_weights(measured)[rows.training].clip(min=0)))
    predicted, wanted = constraint.shares(measured)
    inverse = wanted**2 / (predicted + 1 / len(rows.search))
    classes = rows.true_classes[rows.training]
    sizes = constraint.balance.totals(classes, np.ones(len(classes)))
    if not sizes[inverse.argmax()]:
        raise Inapplicable(f"the training data has no example of {constraint.balance.names[inverse.argmax()]}")
    # A row whose label names none of the classes is never drawn.
    return reserves.totals(np.append(divide(inverse, sizes, 0)[constraint.balance.of_class], 0)[classes])
