"""The kinds of figure. Each says what it needs from a task, and is made from an outcome's sums by one breakdown."""

from collections.abc import Callable
from typing import NamedTuple

from evenhand_engine.data.names import listed
from evenhand_engine.figures.controlled import ControlledDisparity
from evenhand_engine.figures.counterfactual import CounterfactualGap, FlipRate
from evenhand_engine.figures.disparities import Disparity, GroupDisparity
from evenhand_engine.figures.drops import Drops
from evenhand_engine.figures.figure import Figure
from evenhand_engine.figures.group_targets import compared_metrics, disparity_of
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.sums import AllScores, ScoredRows
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import FigureKind
from evenhand_schemas.specs.targets import FairnessTarget


class Asker(NamedTuple):
    """Something that needs a task to give it a metric, and that is refused under its `name` where the task cannot."""

    name: str
    plan: Plan
    task: Task

    def needs_metric(self, name: str) -> None:
        metric, plan, task = group_metrics()[name], self.plan, self.task
        if name in task.borrowed_metrics:
            return
        self.needs_task(metric.task)
        if metric.needs_labels:
            self.needs_labels()
        needs_scores = metric.reads in (ScoredRows, AllScores)
        if task.positive is None and (metric.needs_positive or (needs_scores and len(task.classes) > 2)):
            raise InputError(
                f"{self.name} needs positive_label: the outcome that counts as selected. "
                f"The labels found are {listed(task.classes)}."
            )
        if needs_scores and plan.model is None and plan.source.score is None:
            raise InputError(f"{self.name} needs scores. Name their column in dataset.score.")

    def needs_task(self, name: str) -> None:
        if name != self.task.name:
            raise InputError(f'{self.name} is for {name}, and this spec has task "{self.plan.task}".')

    def needs_labels(self) -> None:
        if self.plan.pending_labels:
            return
        if not self.task.has_labels:
            raise InputError(f"{self.name} needs the true outcomes. Name their column in dataset.label.")
        if not self.task.labelled.any():
            raise InputError(f"{self.name} needs the true outcomes, and every label is blank.")


def compare_groups(target: FairnessTarget, measured: MeasuredGroups) -> Disparity:
    plain = disparity_of(
        target, {name: measured.estimates(name) for name in compared_metrics(target, measured)}, measured
    )
    return ControlledDisparity.of(target, measured, plain) if target.controls else plain


def _check_groups(target: FairnessTarget, asker: Asker) -> None:
    for name in target.info.group_metrics:
        asker.needs_metric(name)
        if target.controls and group_metrics()[name].terms is None:
            raise InputError(f"{asker.name} compares no rate or mean, so it cannot take control_for.")


def _class_balance(target: FairnessTarget, measured: MeasuredGroups, outcome: MeasuredOutcome) -> Figure | None:
    if outcome.balanced_counts is None:
        return None
    return PredictionRatio(wanted_balance(target, outcome.sample.task.balanced_classes), outcome.balanced_counts)


def _check_class_balance(target: FairnessTarget, asker: Asker) -> None:
    if not asker.task.balanced_classes:
        asker.needs_task("classification")
    if wanted_balance(target, asker.task.balanced_classes).wanted is None:
        asker._replace(name=f"{asker.name} with shares from the labels").needs_labels()


def _within_sets(kind: type[FlipRate | CounterfactualGap], measured: MeasuredGroups) -> Figure | None:
    if measured.sample.sets is None:
        return None
    return kind.of(measured.sets, measured.grouping, measured.sample.task, measured.predictions)


def _check_paired_gap(target: FairnessTarget, asker: Asker) -> None:
    if len(asker.task.classes) > 2:
        asker.needs_metric("selection_rate")


def _drop(target: FairnessTarget, measured: MeasuredGroups, outcome: MeasuredOutcome) -> Figure | None:
    if outcome.earlier is None or "accuracy" not in measured.metric_names:
        return None
    drops = Drops.since(outcome.earlier, measured, "accuracy")
    return GroupDisparity(target.info.comparison, {"accuracy_drop": drops}, measured.grouping, needs_two_groups=False)


class Kind(NamedTuple):
    make: Callable[[FairnessTarget, MeasuredGroups, MeasuredOutcome], Figure | None]
    """It gives None where the outcome has no such figure."""

    check: Callable[[FairnessTarget, Asker], None]


KINDS: dict[FigureKind, Kind] = {
    "groups": Kind(lambda target, measured, _: compare_groups(target, measured), _check_groups),
    "class_balance": Kind(_class_balance, _check_class_balance),
    "flips": Kind(
        lambda _, measured, __: _within_sets(FlipRate, measured), lambda _, asker: asker.needs_task("classification")
    ),
    "paired_gap": Kind(lambda _, measured, __: _within_sets(CounterfactualGap, measured), _check_paired_gap),
    "drop": Kind(_drop, lambda _, asker: asker.needs_metric("accuracy")),
    # These are judged once the models have been trained.
    "training_runs": Kind(lambda *_: None, lambda _, asker: asker.needs_metric("accuracy")),
}


def figure_of(target: FairnessTarget, measured: MeasuredGroups, outcome: MeasuredOutcome) -> Figure | None:
    return KINDS[target.info.figure].make(target, measured, outcome)
