"""The table of named metrics, most of which are short forms. Specs, the engine and the reports all read it."""

from dataclasses import dataclass, replace
from typing import Literal

from evenhand_schemas.group_metrics import Unit as Unit
from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.tasks import ERROR_RATES, ROW_SCORES

# How a metric turns one value for each group into a single figure.
Comparison = Literal["gap", "ratio", "lowest", "highest"]
# How one group is set against the reference group.
Contrast = Literal["gap", "ratio"]
# What a metric's figure is made from. The engine has one class for each.
FigureKind = Literal["groups", "class_balance", "flips", "paired_gap", "drop", "training_runs"]
_SPELLINGS = {
    "roc_auc": "ROC AUC",
    "value_all": "value-all",
    "observed_to_expected": "observed-to-expected ratio",
    "brier": "Brier",
    "f1": "F1",
    "ndcg": "NDCG",
}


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

    contrast: Contrast | None = None
    """Where each group is set against the reference group. `comparison` then takes the lowest or highest of those."""

    follows_bounds: bool = False
    """Whether `min` bounds the lowest group and `max` the highest, so that the bounds decide `comparison`."""

    standardized: bool = False
    """Whether the groups' means are measured in standard deviations of all rows."""

    @property
    def is_ratio(self) -> bool:
        return "ratio" in (self.comparison, self.contrast)

    @property
    def is_gap(self) -> bool:
        return "gap" in (self.comparison, self.contrast)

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
        return bool(self.group_metrics) and not any(group_metric_info(name).needs_labels for name in self.group_metrics)

    @property
    def higher_is_fairer(self) -> bool:
        return self.comparison in ("ratio", "lowest")


def metric_words(metric: str) -> str:
    for name, words in _SPELLINGS.items():
        metric = metric.replace(name, words)
    return metric.replace("_", " ")


def gap_in(name: str) -> MetricInfo:
    words, info = metric_words(name), group_metric_info(name)
    meaning = f"The highest group's {words} minus the lowest group's."
    unit: Unit = "points" if info.unit == "share" else "number"
    limits = info.limits if info.limits == (0, 1) else None
    return MetricInfo(f"{words} gap", "gap", (name,), meaning, unit, limits, info.repairable)


def ratio_of(name: str) -> MetricInfo:
    words = metric_words(name)
    meaning = f"The lowest group's {words} over the highest group's."
    title = f"{words} {'quotient' if words.endswith('ratio') else 'ratio'}"
    return MetricInfo(title, "ratio", (name,), meaning, repairable=group_metric_info(name).repairable)


def worst_of(name: str) -> MetricInfo:
    words, info = metric_words(name), group_metric_info(name)
    end: Comparison = "lowest" if info.better > 0 else "highest"
    meaning = f"The {end} {words} of any group."
    if not info.better:
        meaning = f"The {words} of the group that is furthest beyond the target's bounds, or else nearest to them."
    title = f"worst group {words}"
    return MetricInfo(
        title, end, (name,), meaning, info.unit, info.limits, info.repairable, follows_bounds=not info.better
    )


def _gap(title: str, group_metric: str) -> MetricInfo:
    return replace(gap_in(group_metric), title=title)


METRICS = {
    "accuracy_gap": gap_in("accuracy"),
    "worst_group_accuracy": worst_of("accuracy"),
    "demographic_parity_difference": _gap("demographic parity difference", "selection_rate"),
    "impact_ratio": replace(ratio_of("selection_rate"), title="impact ratio"),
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
    "balanced_accuracy_gap": gap_in("balanced_accuracy"),
    "roc_auc_gap": gap_in("roc_auc"),
    "mean_absolute_error_gap": gap_in("mean_absolute_error"),
    "mean_error_gap": gap_in("mean_error"),
    "mean_prediction_gap": gap_in("mean_prediction"),
    **{f"{score}_gap": gap_in(score) for score in (*ROW_SCORES, *ERROR_RATES)},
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
