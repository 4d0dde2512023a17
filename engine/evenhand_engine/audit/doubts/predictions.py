"""Doubts that the figures themselves raise. Those about how the table was read are raised where it is read."""

from typing import Any

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import (
    LabelPredictions,
    Predictions,
    ScoredLabelPredictions,
    ScoredPredictions,
    SituationPredictions,
    TiedPredictions,
    ValuePredictions,
)
from evenhand_engine.outcomes.task import Task
from evenhand_engine.statistics.estimates import TAIL, as_estimates
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.base import as_list
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.audit import PredictionCheck
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.audit import MeasurementSpec

_FAR_BELOW_CHANCE = 0.8
# Another batch size or device flips a row in a few thousand, where two classes all but tie.
_HARMLESS_DISAGREEMENT = 0.001
_FEW_ROWS = 20
# Probabilities are often saved with two decimals.
_ROUNDING = 0.02


def find_doubts(spec: MeasurementSpec, everyone: MeasuredGroups, task: Task[Any], predictions: Predictions) -> Notes:
    notes = Notes()
    for target in spec.targets:
        usual, given = ("min", target.min) if METRICS[target.metric].higher_is_fairer else ("max", target.max)
        if given is None:
            detail = f"The target on {target.metric} has no {usual}, so the least fair models meet it."
            if target.advisory:
                notes.warn(detail)
            else:
                notes.doubt("bound_on_wrong_side", detail, f"Give the bound as {usual}.")
    weights = everyone.dataset.weights
    if weights is not None and not weights.all():
        notes.warn(f"{(weights == 0).sum():,} of {len(weights):,} rows have a weight of 0, so they count in no rate.")
        predictions = predictions.take(np.flatnonzero(weights)) if weights.any() else predictions
    if everyone.dataset.row_count > 1 and (constant := _constant(task, predictions)):
        notes.doubt(
            "constant_prediction",
            f"{constant} That treats all groups alike, but tells nobody apart.",
            "Check the threshold, positive_label and the column or model that gives the predictions.",
        )
    if isinstance(predictions, ScoredPredictions | ScoredLabelPredictions) and len(predictions.scores) > _FEW_ROWS:
        _review_scores(spec, predictions.scores, notes)
    if (counts := everyone.counts) is not None and (swapped := below_chance(everyone, counts)):
        remedy = "Check the order of model.classes and model.score_of."
        if spec.model is None:
            remedy = "Swap the predictions with dataset.prediction_map, or name the scored class in dataset.score_of."
        notes.doubt("swapped_classes", f"{swapped} The classes are probably swapped.", remedy)
    return notes


def _review_scores(spec: MeasurementSpec, scores: Floats, notes: Notes) -> None:
    """Look for scores that cannot be what the spec takes them for. They have a column for each label, if any."""
    has_threshold = spec.model is not None and (spec.model.threshold is not None or spec.model.thresholds)
    if has_threshold and np.isin(scores, (0, 1)).all():
        notes.doubt(
            "threshold_unused",
            "The model gives only 0 or 1, and no score in between, so its threshold changes nothing.",
            "Have the model give probabilities, or leave the threshold out.",
        )
    scores_decide = spec.model is not None or spec.dataset.prediction is None
    if scores_decide and scores[0].size > 1 and np.allclose(scores.sum(axis=1), 1, atol=_ROUNDING):
        notes.doubt(
            "labels_exclusive",
            "In every row, the scores of the labels add up to 1, as those of a model that picks one class do.",
            'If a row has just one class, set task to "classification".',
        )


def model_doubts(model: ModelInfo, check: PredictionCheck | None, columns: str | list[str] | None) -> Notes:
    """Ask whether the model that ran is the caller's. Agreeing with the caller's own predictions settles any guess."""
    notes = Notes()
    if check is not None and check.different > _HARMLESS_DISAGREEMENT * check.compared:
        notes.doubt(
            "model_disagrees",
            f'The model\'s predictions differ from those in "{listed(as_list(columns))}" on {check.different:,} of '
            f"{check.compared:,} rows.",
            "Check model.preprocess, the order of model.classes and the threshold. To audit the decisions in that "
            "column, leave the model out.",
        )
    for guess in model.guesses:
        if check is not None and check.compared:
            notes.warn(guess)
        else:
            notes.doubt(
                "model_guessed", guess, "To confirm it, name the model's own predictions in dataset.prediction."
            )
    return notes


def endpoint_doubts(model: ModelInfo) -> Notes:
    notes = Notes()
    if model.usage is not None and len(model.usage.served_models) > 1:
        notes.doubt(
            "endpoint_changed",
            f"The endpoint's replies came from more than one model: {listed(model.usage.served_models)}.",
            "Call one fixed version of the model.",
        )
    return notes


def _constant(task: Task[Any], predictions: Predictions) -> str | None:
    if isinstance(predictions, LabelPredictions):
        is_constant = (predictions.applies == predictions.applies[0]).all()
        return "Every row is predicted to have the same labels." if is_constant else None
    if isinstance(predictions, SituationPredictions):
        is_constant = (predictions.texts == predictions.texts[0]).all()
        return "Every row is predicted to have the same situation." if is_constant else None
    if isinstance(predictions, TiedPredictions):
        return "Every row has the same score." if predictions.tied.all() else None
    values = predictions.values if isinstance(predictions, ValuePredictions) else predictions.classes
    if values.min() == values.max():
        return f'Every prediction is "{task.classes[values[0]] if task.classes else values[0]}".'
    if task.positive is not None and not (values == task.positive).any():
        return f'No row is predicted as "{task.positive_label}".'
    return None


def below_chance(everyone: MeasuredGroups, counts: ClassCounts, label_count: int = 1) -> str | None:
    """Several labels share the chance of a false alarm."""

    def overall(name: str) -> Estimate:
        found = everyone.estimates(name)
        bounds = found.interval() if label_count == 1 else found.bounds(TAIL / label_count)
        return as_estimates(found.value, bounds, found.reason)[0]

    accuracy, auc = overall("accuracy"), overall("roc_auc")
    if accuracy.value is not None and accuracy.high is not None:
        known = counts.label != BLANK
        width, shares = (
            int(max(counts.label.max(), counts.prediction.max())) + 1,
            counts.weight[known] / counts.weight[known].sum(),
        )
        chance = np.bincount(counts.label[known], shares, width) @ np.bincount(counts.prediction[known], shares, width)
        if accuracy.high < chance and accuracy.value < _FAR_BELOW_CHANCE * chance:
            return f"Accuracy is {accuracy.value:.1%}, far below the {chance:.1%} of chance."
        # Where one class is rare, swapping a weak model's classes hardly moves its accuracy from that of chance.
        balanced = overall("balanced_accuracy")
        if width == 2 and balanced.high is not None and balanced.high < 0.48:
            return f"Balanced accuracy is {balanced.value:.1%}, below the 50% of chance."
    if auc.high is not None and auc.high < 0.48:
        return f"ROC AUC is {auc.value:.2f}, below the 0.5 of chance."
    return None
