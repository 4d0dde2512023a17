"""Retrain the last layer alone on frozen features, under the targets."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.abilities import HasLinearHead, Head, Logits
from evenhand_engine.models.head_regression import HeadRegression
from evenhand_engine.repair.search.candidates import Candidate, Origin, best
from evenhand_engine.repair.search.line_search import search_line
from evenhand_engine.repair.search.multipliers import Multipliers
from evenhand_engine.repair.search.problem import RepairProblem

_STAGES, _CORRECTIONS, _STEPS = 4, 6, 8
_STEP_SIZE, _MOMENTUM = 1.5, 0.6
_ROWS_A_DIRECTION = 50


def last_layer(problem: RepairProblem, steps: int) -> Candidate:
    tuner, (rows, inputs) = problem.tuner_that(HasLinearHead), problem.training_sample
    heads, search_features = list(_fit(problem, tuner.head(), rows, tuner.features(inputs))), tuner.features(None)
    return _search(problem, heads, [_widened(head.scores(search_features)) for head in heads])


def _search(problem: RepairProblem, heads: list[Head], logits: list[Logits]) -> Candidate:
    """Search along the path from the original through each stage's head."""
    leader = start = problem.original
    for number, (head, end_logits) in enumerate(zip(heads, logits, strict=True), start=1):
        end = problem.tuner_that(HasLinearHead).with_head(head)
        origin, reach = Origin("last_layer", round=number), 4 if number == len(heads) else 1
        leader = best(leader, search_line(problem, start, end, origin, reach=reach, end_logits=end_logits))
        start = problem.measure(end, origin, 1.0, logits=end_logits)
    return leader


def _fit(problem: RepairProblem, original: Head, rows: Rows, features: Logits) -> Iterator[Head]:
    """Yield the head after each stage of reweighting. Each step regresses the log loss's gradient on the features."""
    directions, has_bias = len(rows) // _ROWS_A_DIRECTION, original.bias is not None
    regression = HeadRegression(features, np.ones(len(rows)), has_bias=has_bias, ridge=0, most_directions=directions)
    # A model that has memorised its training rows shows its disparities only on others.
    guide_rows, guide = (
        (problem.rows.search, problem.tuner_that(HasLinearHead).features(None))
        if problem.memorised
        else (rows, features)
    )
    scores, multipliers = original.scores(features), Multipliers(problem.evaluator, guide_rows, step_size=0.2)
    logits, outputs = _widened(scores), scores.shape[1]
    wanted = np.eye(logits.shape[1])[problem.rows.labels[rows]]
    change, velocity = np.zeros((2, regression.design.shape[1], outputs))
    for stage in range(_STAGES):
        problem.context.progress("fitting: last_layer", stage, _STAGES)
        for _ in range(1 + stage * _CORRECTIONS // 2):
            multipliers.update(problem.predict(_widened(original.plus(regression.as_head(change)).scores(guide))))
            weights = multipliers.weights(rows)[:, None]
            for _ in range(_STEPS):
                residuals = weights * (wanted - special.softmax(logits, axis=1))
                velocity = _MOMENTUM * velocity + regression.coefficients(residuals[:, -outputs:])
                change = change + _STEP_SIZE * velocity
                logits = _widened(scores + regression.design @ change)
        yield original.plus(regression.as_head(change))


def _widened(scores: Logits) -> Logits:
    """Give a single logit a partner of 0, so that there is one for each class."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
