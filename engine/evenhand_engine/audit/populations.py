"""The part of a result that describes each group and breakdown: its metrics, counts and curves."""

from collections.abc import Sequence

import numpy as np

from evenhand_engine.audit.reference_group import add_reference_ratios
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import too_few_groups
from evenhand_engine.figures.kinds import figure_of
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.estimates import add_estimates
from evenhand_engine.statistics.rate import Cells
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Breakdown, Confusion, Group, Population
from evenhand_schemas.specs.targets import FairnessTarget

# These limits keep a result to a few megabytes.
MAX_CLASSES_LISTED = 100
MAX_GROUPS_IN_DETAIL = 100


def describe_everyone(plan: Plan, outcome: MeasuredOutcome) -> Population:
    overall = Population.model_validate(dict(describe_groups(outcome.everyone)[0]))
    overall.metrics |= _figures(plan, outcome.everyone, outcome, overall=True)
    return overall


def describe_breakdowns(plan: Plan, outcome: MeasuredOutcome, notes: Notes) -> list[Breakdown]:
    overall = _figures(plan, outcome.everyone, outcome, overall=True)
    breakdowns = []
    for measured in outcome.breakdowns:
        grouping = measured.grouping
        alone = dict.fromkeys(overall, Estimate(value=None, reason=too_few_groups(grouping)))
        breakdown = Breakdown(
            attributes=grouping.attributes,
            groups=describe_groups(measured),
            disparities=_figures(plan, measured, outcome, overall=False) | (alone if grouping.count < 2 else overall),
            overlapping_rows=grouping.overlapping_rows,
        )
        add_reference_ratios(breakdown, measured, notes)
        breakdowns.append(breakdown)
    return breakdowns


def _figures(plan: Plan, measured: MeasuredGroups, outcome: MeasuredOutcome, *, overall: bool) -> dict[str, Estimate]:
    """Estimate every figure that these sums give. Where a target says how to take one, it is taken in that way."""
    targeted = {target.measure: target for target in reversed(plan.targets) if not target.controls}
    available = set(measured.metric_names)
    figures = {
        name: figure_of(targeted.get(name) or FairnessTarget.model_construct(metric=name), measured, outcome)
        for name, info in METRICS.items()
        if info.is_overall == overall and available.issuperset(info.group_metrics)
    }
    return {name: figure.estimate() for name, figure in figures.items() if figure is not None}


def describe_groups(measured: MeasuredGroups) -> list[Group]:
    grouping, counts, task = measured.grouping, measured.counts, measured.sample.task
    groups = [
        Group(values=values, n=size, judged=judged, metrics={})
        for values, size, judged in zip(grouping.values, grouping.sizes.tolist(), grouping.judged.tolist(), strict=True)
    ]
    in_detail = len(groups) <= MAX_GROUPS_IN_DETAIL
    for name in measured.metric_names:
        add_estimates(groups, name, measured.estimates(name))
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


def wants_per_class(task: Task) -> bool:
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
    if measured.sample.task.labelled.any():
        names += ["true_positive_rate", "false_positive_rate", "precision"]
    for index, class_name in enumerate(classes):
        rates = {name: measured.estimates_for_class(name, index).estimates() for name in names}
        for place, group in enumerate(groups):
            group.per_class[class_name] = {name: rates[name][place] for name in names}
