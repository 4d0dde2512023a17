"""The table of group metrics that a target can name in `of`. The engine defines how each is computed."""

import math
from dataclasses import dataclass
from typing import Literal

from evenhand_schemas.tasks import ERROR_RATES, ROW_SCORES

Unit = Literal["share", "points", "number"]
NEVER_NEGATIVE = (0, math.inf)


@dataclass(frozen=True)
class GroupMetricInfo:
    better: Literal[-1, 0, 1] = 1
    """This is 1 where a higher value is better, -1 where a lower one is, and 0 where the metric cannot say."""

    unit: Unit = "share"
    limits: tuple[float, float] | None = (0, 1)
    """The lowest and highest values that it can take, or None where the data decide."""

    ideal: float | None = None
    """The best value, where a group can be wrong on either side of it."""

    needs_labels: bool = True
    repairable: bool = True
    of_scores: bool = False
    """Whether it reads the scores, so that no threshold can change it."""


GROUP_METRICS = {
    "accuracy": GroupMetricInfo(),
    "balanced_accuracy": GroupMetricInfo(),
    "selection_rate": GroupMetricInfo(0, needs_labels=False),
    "base_rate": GroupMetricInfo(0, repairable=False),
    "true_positive_rate": GroupMetricInfo(),
    "false_negative_rate": GroupMetricInfo(-1),
    "false_positive_rate": GroupMetricInfo(-1),
    "true_negative_rate": GroupMetricInfo(),
    "precision": GroupMetricInfo(),
    "negative_predictive_value": GroupMetricInfo(),
    "f1": GroupMetricInfo(unit="number"),
    "roc_auc": GroupMetricInfo(unit="number", of_scores=True),
    "brier_score": GroupMetricInfo(-1, "number", of_scores=True),
    "calibration_error": GroupMetricInfo(-1, "number", of_scores=True),
    "mean_score": GroupMetricInfo(0, "number", None, needs_labels=False, of_scores=True),
    "observed_to_expected": GroupMetricInfo(0, "number", NEVER_NEGATIVE, ideal=1, of_scores=True),
    "mean_prediction": GroupMetricInfo(0, "number", None, needs_labels=False),
    "mean_error": GroupMetricInfo(0, "number", None, ideal=0),
    "mean_absolute_error": GroupMetricInfo(-1, "number", NEVER_NEGATIVE),
    "root_mean_squared_error": GroupMetricInfo(-1, "number", NEVER_NEGATIVE),
    "exposure": GroupMetricInfo(unit="number", needs_labels=False),
    "mean_place": GroupMetricInfo(-1, "number", (1, math.inf), needs_labels=False),
    "ndcg": GroupMetricInfo(1, "number", NEVER_NEGATIVE),
    **{score: GroupMetricInfo(repairable=False) for score in ROW_SCORES},
    **{rate: GroupMetricInfo(-1, "share", NEVER_NEGATIVE, repairable=False) for rate in ERROR_RATES},
}


def group_metric_info(name: str) -> GroupMetricInfo:
    """Describe a group metric. One that only a named metric compares is a rate."""
    return GROUP_METRICS.get(name, GroupMetricInfo())
