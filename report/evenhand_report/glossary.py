"""Each metric in a reader's words. The metrics that a target can name are described in `evenhand_schemas.metrics`."""

import re
from typing import NamedTuple

from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.measures import STANDARDIZED, find_measure
from evenhand_schemas.metrics import METRICS, FigureKind, MetricInfo, metric_words
from evenhand_schemas.metrics import Unit as Unit
from evenhand_schemas.tasks import ROW_SCORES


class Term(NamedTuple):
    title: str
    unit: Unit = "number"
    meaning: str = ""


_GROUP_METRICS = {
    "accuracy": Term("accuracy", "share", "The share of predictions that are right."),
    "balanced_accuracy": Term("balanced accuracy", "share", "Accuracy, with every class counting equally."),
    "selection_rate": Term(
        "selection rate", "share", "The share of rows that are predicted positive, or ranked in the top places."
    ),
    "true_positive_rate": Term("true positive rate", "share", "Of the truly positive rows, the share selected."),
    "false_positive_rate": Term("false positive rate", "share", "Of the truly negative rows, the share selected."),
    "precision": Term("precision", "share", "Of the selected rows, the share that are truly positive."),
    "roc_auc": Term("ROC AUC", "number", "The chance that a positive row scores above a negative one."),
    "negative_predictive_value": Term(
        "negative predictive value", "share", "Of the rows that are not selected, the share that are truly negative."
    ),
    "mean_score": Term("mean score", "number", "The average score, with or without a label."),
    "observed_to_expected": Term(
        "observed-to-expected ratio",
        "number",
        "The positives over the sum of the scores. Above 1, the scores are too low.",
    ),
    "calibration_error": Term("calibration error", "number", "How far scores lie from the true share of positives."),
    "mean_absolute_error": Term("mean absolute error", "number", "How far predictions lie from the truth on average."),
    "root_mean_squared_error": Term("root mean squared error", "number", "A typical error. Large ones count most."),
    "mean_error": Term("mean error", "number", "Prediction minus truth, on average. Above 0 is too high."),
    "mean_prediction": Term("mean prediction", "number", "The average predicted value."),
    "word_error_rate": Term(
        "word error rate", "share", "The words that are wrong, missing or added, over the words that were said."
    ),
    "character_error_rate": Term(
        "character error rate", "share", "The characters that are wrong, missing or added, over those of the reference."
    ),
    "exposure": Term("exposure", "number", "The average of 1 / log₂(1 + place): 1 for first place, and 0.5 for third."),
    "mean_place": Term("mean place", "number", "The average place in a list, where 1 is the best."),
    "ndcg": Term(
        "NDCG", "number", "The exposure that relevant rows get, over the ideal order's. A favoured group can exceed 1."
    ),
    "verb_accuracy": Term("verb accuracy", "share", "The share of images whose verb is right."),
    "value_accuracy": Term("value accuracy", "share", "The share of an image's roles with the right verb and noun."),
    "value_all_accuracy": Term(
        "value-all accuracy", "share", "The share of images whose verb and nouns are all right."
    ),
}
_NAMES = "|".join([STANDARDIZED, *METRICS, *_GROUP_METRICS])
_METRIC_NAME = re.compile(rf"(?<![\w\"“.(])(\w+\([\w, ]+\)|{_NAMES})(?![\w\"”])")

SELECTION_RATES = ("selection_rate", "true_positive_rate", "false_positive_rate")
"""The rates that rise when more people are given the positive outcome."""


def term(metric: str) -> Term | MetricInfo:
    """Describes a metric. One that is not listed is described from its name."""
    unit: Unit = "share" if metric.endswith("_rate") or metric in ROW_SCORES else "number"
    return find_measure(metric) or _GROUP_METRICS.get(metric) or Term(metric_words(metric), unit)


def heading(metric: str) -> str:
    title = term(metric).title
    return title[:1].upper() + title[1:]


def figure_kind(metric: str) -> FigureKind | None:
    return info.figure if (info := find_measure(metric)) else None


def is_paired(metric: str) -> bool:
    return (info := find_measure(metric)) is not None and info.paired


def compared_rates(metric: str) -> tuple[str, ...]:
    """The group metrics that a target's measure compares."""
    return info.group_metrics if (info := find_measure(metric)) else ()


def comparison(metric: str) -> str | None:
    return info.comparison if (info := find_measure(metric)) else None


def difference_unit(rate: str) -> Unit:
    return "points" if term(rate).unit == "share" else "number"


def higher_is_worse(rate: str, *, adverse: bool) -> bool:
    return group_metric_info(rate).better < 0 or (adverse and rate in (*SELECTION_RATES, "mean_score"))


def metrics_in_words(text: str) -> str:
    """Spells out the metric names in one of the engine's sentences. A name in quotes is the user's own, and stays."""
    return _METRIC_NAME.sub(
        lambda match: match[0] if "(" in match[0] and not find_measure(match[0]) else term(match[0]).title, text
    )
