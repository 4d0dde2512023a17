"""Which groups got worse since an earlier audit."""

import numpy as np

from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.drops import Drops, earlier_groups, name_keys
from evenhand_engine.figures.measured_outcome import MeasuredOutcome, earlier_label
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import group_name
from evenhand_engine.statistics.estimates import TAIL, as_estimates
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import BaselineComparison, GroupChange
from evenhand_schemas.tasks import ERROR_RATES, OF_RANKINGS, ROW_SCORES

_SAME_FOR_ANY_POSITIVE = ("accuracy", "mean_absolute_error", *ROW_SCORES, *ERROR_RATES, *OF_RANKINGS)
_OF_THE_POSITIVE = ("true_positive_rate", "false_positive_rate", "precision", "roc_auc", "selection_rate")
_SAME_GROUPS = "Compare with an audit of the same groups, spelled and binned in the same way."


def check_baseline(plan: Plan, task: Task) -> None:
    if plan.baseline is None:
        return
    earlier, audit_id = plan.baseline
    if bool(earlier.labels) != bool(task.names):
        raise InputError("Only one of this audit and its baseline is multi-label, so they cannot be compared.")
    had = [breakdown.attributes[0] for breakdown in earlier.breakdowns if len(breakdown.attributes) == 1]
    if not set(name_keys(had)) & set(name_keys(plan.attributes)):
        raise InputError(f'The baseline "{audit_id}" is grouped by {listed(had)}, not by {listed(plan.attributes)}.')


def review_baseline(plan: Plan, whole: MeasuredOutcome, notes: Notes) -> None:
    """Groups that only one audit has are a doubt in a breakdown that is judged, and a warning in the others."""
    if whole.earlier is None or plan.baseline is None or plan.baseline.audit_id is None:
        return
    if not _has_same_positive(whole.earlier, whole.sample.task):
        notes.warn("The baseline has another positive label, so only accuracy is compared with it.")
    if not all(earlier_label(whole.earlier, name) for name in whole.sample.task.names):
        notes.warn("The baseline lacks some of the labels, and those were not compared with it.")
    for grouping in whole.groupings:
        earlier, now = earlier_groups(whole.earlier, grouping.attributes), list(map(name_keys, grouping.values))
        new = np.array([key not in earlier for key in now], dtype=bool) & grouping.judged
        differences = [f"the baseline has no {grouping.named(new)} to compare with"] if new.any() else []
        if gone := sorted(key for key in earlier.keys() - set(now) if earlier[key].judged):
            names = listed([group_name(earlier[key].values) for key in gone])
            differences.append(f"the baseline has groups that this table lacks: {names}")
        for detail in (f"By {grouping.title}, {difference}." for difference in differences):
            if grouping.attributes in plan.gated_breakdowns:
                notes.doubt("baseline_groups_differ", detail, _SAME_GROUPS)
            else:
                notes.warn(detail)


def compare_with_baseline(plan: Plan, outcome: MeasuredOutcome, outcome_count: int) -> BaselineComparison | None:
    """All the changes of all outcomes share the chance of error."""
    if outcome.earlier is None or plan.baseline is None or plan.baseline.audit_id is None:
        return None
    compared = [*_SAME_FOR_ANY_POSITIVE, *_OF_THE_POSITIVE * _has_same_positive(outcome.earlier, outcome.sample.task)]
    found = [
        (measured.grouping, name, Drops.since(outcome.earlier, measured, name))
        for measured in outcome.breakdowns
        for name in compared
        if name in measured.metric_names
    ]
    comparisons = max(1, sum(int((~np.isnan(drops.value)).sum()) for _, _, drops in found))
    changes = []
    for grouping, name, drops in found:
        low, high = drops.bounds(TAIL / comparisons / outcome_count)
        worse = low > 0 if plan.better(group_metrics()[name].better) > 0 else high < 0
        estimates = as_estimates(0 - drops.value, (-high, -low), drops.reason)
        changes += [
            GroupChange(
                attributes=grouping.attributes,
                values=grouping.values[index],
                metric=name,
                before=drops.before.value[index],
                after=drops.after.value[index],
                change=estimates[index],
                worse=bool(worse[index]),
            )
            for index in np.flatnonzero(~np.isnan(drops.value))
        ]
    return BaselineComparison(audit_id=plan.baseline.audit_id, worse=[c for c in changes if c.worse], changes=changes)


def _has_same_positive(earlier: AuditResult, task: Task) -> bool:
    return name_key(earlier.positive_label or "") == name_key(task.positive_label or "")
