"""Each metric in a reader's words. The metrics that a target can name are described in `evenhand_schemas.metrics`."""

import re
from typing import NamedTuple

from evenhand_schemas.metrics import METRICS, FigureKind, MetricInfo
from evenhand_schemas.metrics import Unit as Unit
from evenhand_schemas.tasks import ROW_SCORES


class Term(NamedTuple):
    title: str
    unit: Unit = "number"
    meaning: str = ""


_GROUP_METRICS = {
    "accuracy": Term("accuracy", "share", "The share of predictions that are right."),
    "balanced_accuracy": Term("balanced accuracy", "share", "Accuracy, with every class counting equally."),
    "selection_rate": Term("selection rate", "share", "The share of rows that are predicted positive."),
    "true_positive_rate": Term("true positive rate", "share", "Of the truly positive rows, the share selected."),
    "false_positive_rate": Term("false positive rate", "share", "Of the truly negative rows, the share selected."),
    "precision": Term("precision", "share", "Of the selected rows, the share that are truly positive."),
    "roc_auc": Term("ROC AUC", "number", "The chance that a positive row scores above a negative one."),
    "mean_absolute_error": Term("mean absolute error", "number", "How far predictions lie from the truth on average."),
    "root_mean_squared_error": Term("root mean squared error", "number", "A typical error. Large ones count most."),
    "mean_error": Term("mean error", "number", "Prediction minus truth, on average. Above 0 is too high."),
    "mean_prediction": Term("mean prediction", "number", "The average predicted value."),
    "verb_accuracy": Term("verb accuracy", "share", "The share of images whose verb is right."),
    "value_accuracy": Term("value accuracy", "share", "The share of an image's roles with the right verb and noun."),
    "value_all_accuracy": Term(
        "value-all accuracy", "share", "The share of images whose verb and nouns are all right."
    ),
}
_METRIC_NAME = re.compile(rf"(?<![\w\"“.])({'|'.join([*METRICS, *_GROUP_METRICS])})(?![\w\"”])")

SELECTION_RATES = ("selection_rate", "true_positive_rate", "false_positive_rate")
"""The rates that rise when more people are given the positive outcome."""

_ERRORS = (
    *("false_positive_rate", "false_negative_rate", "false_discovery_rate"),
    *("mean_absolute_error", "root_mean_squared_error", "brier_score", "calibration_error"),
)


def term(metric: str) -> Term | MetricInfo:
    """Describes a metric. One that is not listed is described from its name."""
    unit: Unit = "share" if metric.endswith("_rate") or metric in ROW_SCORES else "number"
    return METRICS.get(metric) or _GROUP_METRICS.get(metric) or Term(metric.replace("_", " "), unit)


def heading(metric: str) -> str:
    title = term(metric).title
    return title[:1].upper() + title[1:]


def compared_rates(metric: str) -> tuple[str, ...]:
    """The group metrics that a target's metric compares."""
    return METRICS[metric].group_metrics if metric in METRICS else ()


def comparison(metric: str) -> str | None:
    return METRICS[metric].comparison if metric in METRICS else None


def figure_kind(metric: str) -> FigureKind | None:
    return METRICS[metric].figure if metric in METRICS else None


def is_paired(metric: str) -> bool:
    return metric in METRICS and METRICS[metric].paired


def difference_unit(rate: str) -> Unit:
    return "points" if term(rate).unit == "share" else "number"


def higher_is_worse(rate: str, *, adverse: bool) -> bool:
    return adverse if rate in SELECTION_RATES and rate not in _ERRORS else rate in _ERRORS


def metrics_in_words(text: str) -> str:
    """Spells out the metric names in one of the engine's sentences. A name in quotes is the user's own, and stays."""
    return _METRIC_NAME.sub(lambda match: term(match[0]).title, text)
