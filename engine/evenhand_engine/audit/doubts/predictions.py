"""Doubts that the figures themselves raise. Those about how the table was read are raised where it is read."""

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.estimates import TAIL, as_estimates
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.results.estimate import Estimate

# A model may well never predict a label that is rarer than this. For a commoner one, its threshold is probably wrong.
_RARE = 0.05
_FAR_BELOW_CHANCE = 0.8
_FEW_ROWS = 20
# Probabilities are often saved with two decimals.
_ROUNDING = 0.02


def review_predictions(plan: Plan, whole: MeasuredOutcome, notes: Notes) -> None:
    everyone, task, predictions = whole.everyone, whole.sample.task, whole.predictions
    weights = everyone.sample.weights
    if weights is not None and not weights.all():
        notes.warn(f"{(weights == 0).sum():,} of {len(weights):,} rows have a weight of 0, so they count in no rate.")
        predictions = predictions.take(np.flatnonzero(weights)) if weights.any() else predictions
    if everyone.sample.row_count > 1 and (constant := task.describe_constant(predictions)):
        notes.doubt(
            "constant_prediction",
            f"{constant} That treats all groups alike, but tells nobody apart.",
            task.constant_remedy,
        )
    if predictions.scores is not None and len(predictions.scores) > _FEW_ROWS:
        _review_scores(plan.decision, predictions.scores, notes)
    if (counts := everyone.counts) is not None and (swapped := _below_chance(everyone, counts)):
        remedy = "Check the order of model.classes and model.score_of."
        if plan.model is None:
            remedy = "Swap the predictions with dataset.prediction_map, or name the scored class in dataset.score_of."
        notes.doubt("swapped_classes", f"{swapped} The classes are probably swapped.", remedy)
    task.review(whole.predictions, notes)


def review_label(measured: MeasuredOutcome, label_count: int, notes: Notes) -> bool:
    """Note what is odd about one label's predictions, and return whether they are all the same."""
    counts = measured.everyone.counts
    assert counts is not None
    if counts.prediction.min() < counts.prediction.max():
        if swapped := _below_chance(measured.everyone, counts, label_count):
            notes.doubt("swapped_classes", f"{swapped} Yes and no are probably swapped.", "Check its columns.")
        return False
    constant = f"It is predicted for {'every' if counts.prediction[0] else 'no'} row"
    known = counts.label != BLANK
    if counts.rows[known & (counts.label != counts.prediction)].sum() > _RARE * counts.rows[known].sum():
        detail = f"{constant}, which is wrong in over {_RARE:.0%} of them."
        notes.doubt("constant_prediction", detail, "Check its threshold, and the column or output that predicts it.")
    else:
        notes.warn(f"{constant}. That treats all groups alike, but tells nobody apart.")
    return True


def _review_scores(decision: Decision, scores: Floats, notes: Notes) -> None:
    """Look for scores that cannot be what the spec takes them for. They have a column for each label, if any."""
    has_threshold = decision.made_by == "model" and (decision.threshold is not None or decision.thresholds)
    if has_threshold and np.isin(scores, (0, 1)).all():
        notes.doubt(
            "threshold_unused",
            "The model gives only 0 or 1, and no score in between, so its threshold changes nothing.",
            "Have the model give probabilities, or leave the threshold out.",
        )
    if decision.made_by != "predictions" and scores[0].size > 1 and np.allclose(scores.sum(axis=1), 1, atol=_ROUNDING):
        notes.doubt(
            "labels_exclusive",
            "In every row, the scores of the labels add up to 1, as those of a model that picks one class do.",
            'If a row has just one class, set task to "classification".',
        )


def _below_chance(everyone: MeasuredGroups, counts: ClassCounts, label_count: int = 1) -> str | None:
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
