"""The part of a result that describes each group: its metrics, counts and curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.task import Task
from evenhand_engine.statistics.estimates import Proportions
from evenhand_engine.statistics.rate import Cells
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.results.audit import Confusion, Group
from evenhand_schemas.specs.monitor import MONITORED_RATES

# These limits keep a result to a few megabytes.
MAX_CLASSES_LISTED = 100
MAX_GROUPS_IN_DETAIL = 100


def describe_groups(measured: MeasuredGroups, task: Task[Any]) -> list[Group]:
    grouping, counts = measured.grouping, measured.counts
    groups = [
        Group(values=values, n=size, judged=judged, metrics={})
        for values, size, judged in zip(grouping.values, grouping.sizes.tolist(), grouping.judged.tolist(), strict=True)
    ]
    in_detail = len(groups) <= MAX_GROUPS_IN_DETAIL
    for name in measured.metric_names:
        for group, estimate in zip(groups, measured.estimates(name).estimates(), strict=True):
            group.metrics[name] = estimate
        if isinstance(found := measured.estimates(name), Proportions) and name in MONITORED_RATES:
            for group, size in zip(groups, np.nan_to_num(found.safe_size).tolist(), strict=True):
                group.denominators[name] = size
        if in_detail:
            measured.estimates(name).add_curves(groups)
    if grouping.shares is not None:
        for group, known in zip(groups, grouping.known_sizes.tolist(), strict=True):
            group.known = known
    if counts is not None:
        if grouping.shares is None:
            _add_confusions(groups, counts)
        if in_detail and wants_per_class(task) and len(task.classes) <= MAX_CLASSES_LISTED:
            _add_rates_by_class(groups, measured, task.classes)
    return groups


def wants_per_class(task: Task[Any]) -> bool:
    return len(task.classes) > 2 or (bool(task.classes) and task.positive is None)


def _add_confusions(groups: list[Group], counts: ClassCounts) -> None:
    cells = Cells.of(counts)
    if counts.positive is None or not cells.labelled.any():
        return
    corners = [
        actual & chosen for actual in (cells.negative, cells.positive) for chosen in (~cells.selected, cells.selected)
    ]
    sizes = np.rint([counts.sum(counts.rows * corner) for corner in corners]).astype(int).T.tolist()
    for group, (tn, fp, fn, tp) in zip(groups, sizes, strict=True):
        group.confusion = Confusion(true_negatives=tn, false_positives=fp, false_negatives=fn, true_positives=tp)


def _add_rates_by_class(groups: list[Group], measured: MeasuredGroups, classes: Sequence[str]) -> None:
    """Add each class's rates against all the other classes."""
    names = ["selection_rate"]
    if measured.dataset.task.labelled.any():
        names += ["true_positive_rate", "false_positive_rate", "precision"]
    for index, class_name in enumerate(classes):
        rates = {name: measured.estimates_for_class(name, index).estimates() for name in names}
        for place, group in enumerate(groups):
            group.per_class[class_name] = {name: rates[name][place] for name in names}
