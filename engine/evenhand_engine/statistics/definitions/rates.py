"""The metrics of predicted classes."""

from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import BLANK, divide, key_positions
from evenhand_engine.statistics.estimates import Proportions, estimate_rates, unmeasured
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, NO_LABELS, GroupMetric
from evenhand_engine.statistics.rate import Rate
from evenhand_engine.statistics.sums import ClassCounts


def _balanced_accuracy(counts: ClassCounts) -> Proportions:
    """Take the mean recall over the classes, which is accuracy once each class has equal weight in each group."""
    counted = (counts.label != BLANK) & (counts.weight > 0)
    if not counted.any():
        return unmeasured(counts.group_count, NO_LABELS)
    width = int(counts.label.max()) + 2
    keys = (counts.group + 1) * width + counts.label + 1
    strata = np.unique(keys)
    stratum = key_positions(keys, strata)
    class_weights = np.bincount(stratum, counts.weight * counted)
    classes_in_group = np.bincount(strata // width, class_weights > 0, counts.group_count + 1)[1:]
    reason = "some class has no rows in this group"
    shares = estimate_rates(
        counts.scaled(divide(counted, class_weights[stratum], 0)), counts.label == counts.prediction, reason
    )
    complete = classes_in_group == len(np.unique(counts.label[counted]))
    return replace(shares, value=np.where(complete, shares.value, np.nan))


_NO_POSITIVES = "no rows with the positive label"
_NO_NEGATIVES = "no rows with a negative label"

DEFINITIONS = [
    Rate("accuracy", lambda c: c.labelled, lambda c: c.correct, NO_LABELLED_ROWS, needs_positive=False),
    Rate(
        "selection_rate",
        lambda c: np.ones_like(c.selected),
        lambda c: c.selected,
        "no weight",
        better=0,
        needs_labels=False,
    ),
    Rate("base_rate", lambda c: c.labelled, lambda c: c.positive, NO_LABELLED_ROWS, better=0),
    Rate("true_positive_rate", lambda c: c.positive, lambda c: c.selected, _NO_POSITIVES),
    Rate("false_negative_rate", lambda c: c.positive, lambda c: ~c.selected, _NO_POSITIVES, better=-1),
    Rate("false_positive_rate", lambda c: c.negative, lambda c: c.selected, _NO_NEGATIVES, better=-1),
    Rate("true_negative_rate", lambda c: c.negative, lambda c: ~c.selected, _NO_NEGATIVES),
    Rate("precision", lambda c: c.labelled & c.selected, lambda c: c.positive, "no labelled rows were selected"),
    Rate(
        "negative_predictive_value",
        lambda c: c.labelled & ~c.selected,
        lambda c: c.negative,
        "every labelled row was selected",
    ),
    Rate(
        "f1",
        lambda c: 1.0 * c.positive + (c.labelled & c.selected),
        lambda c: c.positive & c.selected,
        "no labelled row is positive or selected",
    ),
    GroupMetric("balanced_accuracy", ClassCounts, _balanced_accuracy),
]
