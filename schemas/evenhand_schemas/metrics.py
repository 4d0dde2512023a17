"""The table of metrics that a target can name. Specs, the engine and the reports all read it."""

from dataclasses import dataclass, replace
from typing import Literal

from evenhand_schemas.tasks import ROW_SCORES

# How a metric turns one value for each group into a single figure.
Comparison = Literal["gap", "ratio", "lowest", "highest"]
Unit = Literal["share", "points", "number"]
# What a metric's figure is made from. The engine has one class for each.
FigureKind = Literal["groups", "class_balance", "flips", "paired_gap", "drop", "training_runs"]


@dataclass(frozen=True)
class MetricInfo:
    """What a target's metric compares, and how to show it."""

    title: str
    comparison: Comparison
    group_metrics: tuple[str, ...]
    """The metrics that it compares between groups. It is empty where the figure comes from something else."""

    meaning: str
    unit: Unit = "number"
    limits: tuple[float, float] | None = (0, 1)
    """The lowest and highest values that it can take, or None where there is no limit."""

    repairable: bool = True
    figure: FigureKind = "groups"

    @property
    def paired(self) -> bool:
        """Whether it compares rows within sets that differ only in the group."""
        return self.figure in ("flips", "paired_gap")

    @property
    def is_overall(self) -> bool:
        """Whether it has one value for all rows, whatever the breakdown."""
        return self.figure in ("class_balance", "training_runs")

    @property
    def compares_predictions_alone(self) -> bool:
        """Whether the groups can be compared before their labels are known."""
        return self.group_metrics in (("selection_rate",), ("mean_prediction",))

    @property
    def higher_is_fairer(self) -> bool:
        return self.comparison in ("ratio", "lowest")


def metric_words(metric: str) -> str:
    return metric.replace("roc_auc", "ROC AUC").replace("value_all", "value-all").replace("_", " ")


def _gap(title: str, group_metric: str, unit: Unit = "points") -> MetricInfo:
    meaning = f"The highest group's {metric_words(group_metric)} minus the lowest group's."
    return MetricInfo(title, "gap", (group_metric,), meaning, unit)


def _regression_gap(group_metric: str) -> MetricInfo:
    return replace(_gap(f"{metric_words(group_metric)} gap", group_metric, "number"), limits=None)


def _row_score_gap(score: str) -> MetricInfo:
    return replace(_gap(f"{metric_words(score)} gap", score), repairable=False)


METRICS = {
    "accuracy_gap": _gap("accuracy gap", "accuracy"),
    "worst_group_accuracy": MetricInfo(
        "worst group accuracy", "lowest", ("accuracy",), "The lowest accuracy of any group.", "share"
    ),
    "demographic_parity_difference": _gap("demographic parity difference", "selection_rate"),
    "impact_ratio": MetricInfo(
        "impact ratio", "ratio", ("selection_rate",), "The lowest group's selection rate over the highest group's."
    ),
    "equal_opportunity_difference": _gap("equal opportunity difference", "true_positive_rate"),
    "equalized_odds_difference": MetricInfo(
        "equalized odds difference",
        "gap",
        ("true_positive_rate", "false_positive_rate"),
        "The larger of the gaps in true positive rate and in false positive rate.",
        "points",
    ),
    "prediction_ratio": MetricInfo(
        "prediction ratio",
        "ratio",
        (),
        "The least predicted class's count over the most predicted's, each divided by its wanted share. 1 is balance.",
        figure="class_balance",
    ),
    "false_positive_rate_difference": _gap("false positive rate difference", "false_positive_rate"),
    "predictive_parity_difference": _gap("predictive parity difference", "precision"),
    "balanced_accuracy_gap": _gap("balanced accuracy gap", "balanced_accuracy"),
    "roc_auc_gap": _gap("ROC AUC gap", "roc_auc", "number"),
    "mean_absolute_error_gap": _regression_gap("mean_absolute_error"),
    "mean_error_gap": _regression_gap("mean_error"),
    "mean_prediction_gap": _regression_gap("mean_prediction"),
    **{f"{score}_gap": _row_score_gap(score) for score in ROW_SCORES},
    "flip_rate": MetricInfo(
        "flip rate",
        "highest",
        (),
        "Of the sets of rows that differ only in the group, the share whose predictions are not all the same.",
        "share",
        figure="flips",
    ),
    "counterfactual_gap": MetricInfo(
        "counterfactual gap",
        "highest",
        (),
        "The largest mean difference in score, or else in prediction, between two groups within the same sets.",
        limits=None,
        figure="paired_gap",
    ),
    "group_accuracy_drop": MetricInfo(
        "group accuracy drop",
        "highest",
        (),
        "The largest fall in any group's accuracy since the earlier audit or, in a repair, from the original model's.",
        "points",
        limits=(-1, 1),
        figure="drop",
    ),
    "amplification_factor": MetricInfo(
        "amplification factor",
        "highest",
        (),
        "k: the gap within a model trained on all groups, over the gap between models trained on one group each.",
        limits=None,
        repairable=False,
        figure="training_runs",
    ),
}
COMPARED_METRICS = {name for metric in METRICS.values() for name in metric.group_metrics}
"""The group metrics that some target compares."""
