"""Cut a model's scores where it selects a given share of the rows, so that it can be compared with another model."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.sample import Sample
from evenhand_engine.sample.top_selection import select_top
from evenhand_schemas.features.comparison import MOST_RATE_CHANGE

# Where few are selected, or few are not, two points would be a large change.
_SHARE_OF_THE_FEWER = 0.05


class Cut(NamedTuple):
    predictions: Predictions
    thresholds: list[float]
    """For each outcome, the score from which the scored class is predicted. Rows at just that score may be tied."""


def selected_class(task: Task) -> int | None:
    """Of two classes either will do, where neither is positive. The same one is taken in any order of the classes."""
    return task.classes.index(max(task.classes)) if task.positive is None and len(task.classes) == 2 else task.positive


def selection_rates(sample: Sample, predictions: Predictions) -> Floats:
    """Give each outcome's share of selected rows, by weight. There are none where the task selects nobody."""
    rates = []
    for outcome in sample.task.outcomes():
        if (chosen := selected_class(outcome.task)) is not None:
            own = outcome.predictions_in(predictions)
            selected = own.answers == chosen
            shares = selected if own.tied is None else np.where(own.tied, own.tied_share, selected)
            rates.append(np.average(shares, weights=_weights(sample)))
    return np.array(rates)


def are_alike(rates: Floats, others: Floats) -> bool:
    """Whether two models select so nearly as many rows that they can be compared as they stand."""
    allowed = np.minimum(MOST_RATE_CHANGE, _SHARE_OF_THE_FEWER * np.minimum(others, 1 - others))
    return rates.shape == others.shape and bool((np.abs(rates - others) <= allowed + 1e-12).all())


def cut_at_rates(sample: Sample, predictions: Predictions, rates: Floats) -> Cut | None:
    """Select each outcome's share of the rows by their scores. That takes scores, and two classes for each outcome.

    Rows that tie for the last places count as partly selected, as under `select_top`. With several labels there is no
    such lottery, so each takes the cut that comes nearest.
    """
    outcomes = list(sample.task.outcomes())
    if predictions.scores is None or any(len(outcome.task.classes) != 2 for outcome in outcomes):
        return None
    cuts = [
        _cut(replace(sample, task=outcome.task), outcome.predictions_in(predictions), rate, outcome.column is None)
        for outcome, rate in zip(outcomes, rates, strict=True)
    ]
    if outcomes[0].column is None:
        return cuts[0]
    answers = np.column_stack([cut.predictions.answers for cut in cuts]).astype(predictions.answers.dtype)
    return Cut(Predictions(answers, predictions.scores), [cut.thresholds[0] for cut in cuts])


def _weights(sample: Sample) -> Floats | None:
    weights = sample.weights if sample.repeats is None else sample.repeats.astype(np.float64)
    return weights if weights is not None and weights.any() else None


def _cut(sample: Sample, predictions: Predictions, rate: float, allows_ties: bool) -> Cut:
    task, chosen, scores = sample.task, selected_class(sample.task), predictions.scores
    assert chosen is not None
    assert scores is not None
    if 0 < rate < 1:
        selecting = replace(cast(Classification, task), positive=chosen, score_of=task.scored_class)
        found, top = select_top(rate, replace(sample, task=selecting, weights=_weights(sample)), predictions)
        if found.tied is not None and allows_ties:
            return Cut(found, [top.cut_off])
        answers = found.answers
        if found.tied is not None and found.tied_share < 0.5:
            answers = np.where(found.tied, 1 - chosen, answers).astype(np.int32)
    else:
        answers = np.full(sample.size, chosen if rate else 1 - chosen, np.int32)
    above = answers == task.scored_class
    # Halfway between the two sides, the threshold survives rounding.
    high = scores.min(where=above, initial=np.nextafter(scores.max(), np.inf))
    low = scores.max(where=~above, initial=scores.min()) if above.any() else high
    return Cut(Predictions(answers, scores), [float(high + low) / 2])
