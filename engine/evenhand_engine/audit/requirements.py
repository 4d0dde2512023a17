"""Refuse, before any model runs, a spec that its table cannot answer."""

from typing import Any

from evenhand_engine.audit.doubts.known_groups import controls_estimated_groups
from evenhand_engine.audit.sections.reference_group import reference_values
from evenhand_engine.audit.sections.slices import slice_metric
from evenhand_engine.data.arrays import BLANK
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.figures.prediction_ratio import wanted_balance
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.multilabel import Multilabel
from evenhand_engine.sample.groups import find_groupings, require_one_group_a_row
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.sums import ScoredRows
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.specs.audit import AuditSpec, MeasurementSpec
from evenhand_schemas.specs.targets import FairnessTarget


def check_measurable(spec: MeasurementSpec, dataset: Dataset[Any], max_groups: int | None = None) -> None:
    check_request(spec, dataset)
    find_groupings(spec, dataset, max_groups)


def check_request(spec: MeasurementSpec, dataset: Dataset[Any]) -> None:
    """Check everything except the number of groups."""
    if dataset.size == 0:
        raise InputError("There are no rows to measure.")
    if dataset.weights is not None and not dataset.weights.any():
        raise InputError(f'Every weight in "{spec.dataset.weight}" is 0.')
    for target in spec.targets:
        _check_target(target, spec, dataset.task, f"The target {target.metric}")
    reference_values(spec, dataset)
    _check_one_group_a_row(spec, dataset)
    if controls_estimated_groups(spec) and (dataset.attributes[spec.attributes[0]].codes == BLANK).all():
        raise InputError(f'control_for compares the rows whose "{spec.attributes[0]}" is known, and there are none.')
    if spec.dataset.select_top is not None:
        _check_metric("select_top", "selection_rate", spec, dataset.task)
        if len(dataset.task.classes) != 2:
            raise InputError(f"select_top chooses between two classes, and there are {listed(dataset.task.classes)}.")
    if isinstance(spec, AuditSpec) and spec.slices is not None:
        _check_metric("The search for slices", slice_metric(spec.slices, dataset.task), spec, dataset.task)
    if isinstance(spec, AuditSpec) and spec.local_law_144 is not None and spec.task == "classification":
        _check_metric("local_law_144", "selection_rate", spec, dataset.task)


def _check_one_group_a_row(spec: MeasurementSpec, dataset: Dataset[Any]) -> None:
    """Refuse groups that overlap or are estimated, wherever each row must be in one known group."""
    needs = {"control_for": [name for target in spec.targets for name in target.controls]}
    if isinstance(spec, AuditSpec):
        needs["amplification"] = spec.attributes if spec.amplification else []
        needs["local_law_144"] = [spec.local_law_144.sex, spec.local_law_144.race] if spec.local_law_144 else []
        if spec.explain is not None:
            place = find_name(spec.explain.attribute or spec.attributes[0], spec.attributes)
            needs["explain"] = [] if place is None else [spec.attributes[place]]
    needs["pair_by"] = spec.attributes if dataset.sets is not None else []
    for asker, names in needs.items():
        require_one_group_a_row(dataset, names, asker)


def _check_target(target: FairnessTarget, spec: MeasurementSpec, task: Task[Any], asker: str) -> None:
    if isinstance(task, Multilabel):
        for index in task.labels_of(target):
            _check_target(target, spec, task.of_label(index), f'{asker}, for the label "{task.names[index]}",')
        return
    if target.metric == "flip_rate":
        _check_task(asker, "classification", spec)
    elif target.metric == "counterfactual_gap":
        if len(task.classes) > 2:
            _check_metric(asker, "selection_rate", spec, task)
    elif target.metric == "prediction_ratio":
        if spec.task != "situation":
            _check_task(asker, "classification", spec)
        if wanted_balance(target, task.balanced_classes).wanted is None:
            _check_labels(f"{asker} with shares from the labels", task)
    else:
        for name in METRICS[target.metric].group_metrics or ("accuracy",):
            _check_metric(asker, name, spec, task)
            if target.controls and group_metrics()[name].terms is None:
                raise InputError(f"{asker} compares no rate or mean, so it cannot take control_for.")


def _check_metric(asker: str, name: str, spec: MeasurementSpec, task: Task[Any]) -> None:
    metric = group_metrics()[name]
    _check_task(asker, metric.reads.task, spec)
    if metric.needs_labels:
        _check_labels(asker, task)
    needs_scores = metric.reads is ScoredRows
    if task.positive is None and (metric.needs_positive or (needs_scores and len(task.classes) > 2)):
        raise InputError(
            f"{asker} needs positive_label: the outcome that counts as selected. "
            f"The labels found are {listed(task.classes)}."
        )
    if needs_scores and spec.model is None and spec.dataset.score is None:
        raise InputError(f"{asker} needs scores. Name their column in dataset.score.")


def _check_task(asker: str, task: str, spec: MeasurementSpec) -> None:
    # Each label of a multi-label task is a classification.
    if task != ("classification" if spec.task == "multilabel" else spec.task):
        raise InputError(f'{asker} is for {task}, and this spec has task "{spec.task}".')


def _check_labels(asker: str, task: Task[Any]) -> None:
    if not task.has_labels:
        raise InputError(f"{asker} needs the true outcomes. Name their column in dataset.label.")
    if not task.labelled.any():
        raise InputError(f"{asker} needs the true outcomes, and every label is blank.")
