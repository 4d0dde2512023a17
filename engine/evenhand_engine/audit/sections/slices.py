"""The search for the combinations of values on which a model does worst."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import Rows
from evenhand_engine.figures.kinds import Asker
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping, large_groups
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates, as_estimates
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import Slice, WorstSlices
from evenhand_schemas.specs.audit import SliceSearch
from evenhand_schemas.tasks import TASKS

_MOST_SLICES_PER_COMBINATION, _MOST_SLICES, _MOST_ROWS_READ = 100_000, 3_000_000, 1_000_000_000


def _metric(search: SliceSearch, task: Task) -> str:
    if search.metric is not None:
        return search.metric
    if task.classes and not task.has_labels:
        return "selection_rate"
    return TASKS[task.name].slices_by or TASKS[task.name].accuracy


def _check(plan: Plan, sample: Sample) -> None:
    """Also refuse a search that would take minutes or gigabytes."""
    search, attributes = plan.options.slices, plan.attributes
    assert search is not None
    outcome = next(sample.task.outcomes())
    Asker("The search for slices", plan, outcome.task).needs_metric(_metric(search, sample.task))
    chosen = _column_sets(search, attributes)
    widths = [math.prod(len(sample.attributes[name].names) for name in names) for names in chosen]
    slices = sum(min(width, sample.size, sample.row_count // search.min_size) for width in widths)
    remedy = "Search fewer columns, or lower slices.depth"
    if slices > _MOST_SLICES:
        raise InputError(
            f"There may be {slices:,} slices to search, and the limit is {_MOST_SLICES:,}. {remedy}, or raise "
            "slices.min_size."
        )
    if len(chosen) * sample.size > _MOST_ROWS_READ:
        raise InputError(
            f"The search for slices would read {sample.size:,} rows {len(chosen):,} times, and the limit is "
            f"{_MOST_ROWS_READ:,} rows in all. {remedy}."
        )


def _column_sets(search: SliceSearch, attributes: list[str]) -> list[tuple[str, ...]]:
    columns = list(dict.fromkeys(search.columns or attributes))
    return [names for depth in range(1, search.depth + 1) for names in combinations(columns, depth)]


def _worst_slices(audit: Audit, result: AuditResult) -> WorstSlices:
    """Slices are ranked by the better end of their interval, so that a small, unlucky one does not lead the list."""
    search, sample, predictions = audit.plan.options.slices, audit.sample, audit.predictions
    assert search is not None
    metric, attributes = _metric(search, sample.task), audit.plan.attributes
    candidates: list[tuple[tuple[str, ...], Rows, GroupEstimates]] = []

    def slices_of(names: tuple[str, ...]) -> Grouping:
        return large_groups(sample, names, search.min_size, _MOST_SLICES_PER_COMBINATION)

    for names in _column_sets(search, attributes):
        # A part of a slice that is too small is too small.
        if len(names) > 1 and names[:-1] not in (found for found, _, _ in candidates):
            continue
        if (grouping := slices_of(names)).judged.any():
            estimates = replace(MeasuredGroups(grouping, sample, predictions).estimates(metric), correlation=None)
            candidates.append((names, np.flatnonzero(grouping.judged & ~np.isnan(estimates.value)), estimates))
    count = sum(len(searched) for _, searched, _ in candidates)

    overall = audit.whole.everyone.estimates(metric)
    sign = audit.plan.better(group_metrics()[metric].better)
    # A slice counts as worse only if its whole interval is worse than the whole table's.
    worst_case = overall.bounds(TAIL)[0 if sign > 0 else 1][0]
    ranked = []
    for names, searched, estimates in candidates:
        bounds = estimates.bounds(TAIL / max(count, 1))
        best_case = sign * bounds[1 if sign > 0 else 0]
        worse = searched[sign * estimates.value[searched] < sign * overall.value[0]]
        for at in worse[np.argsort(best_case[worse], kind="stable")[: search.top]]:
            (estimate,) = as_estimates(estimates.value[[at]], (bounds[0][[at]], bounds[1][[at]]), estimates.reason)
            ranked.append((best_case[at], names, at, estimate))
    worst, regrouped = [], lru_cache(1)(slices_of)
    # Only the slices that are reported get their names back, since all the names would not fit in memory.
    for end, names, at, estimate in sorted(ranked, key=lambda entry: entry[0])[: search.top]:
        values, size, significant = regrouped(names).values[at], regrouped(names).sizes[at], end < sign * worst_case
        worst.append(
            Slice(attributes=list(names), values=values, n=int(size), estimate=estimate, significant=bool(significant))
        )
    return WorstSlices(metric=metric, searched=count, overall=overall.estimates()[0], worst=worst)


SECTIONS = [Section("slices", Audit, _worst_slices, lambda plan: plan.options.slices, _check)]
