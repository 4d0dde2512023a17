"""The search for the combinations of values on which a model does worst."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Rows
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.groups import Grouping, group_by, large_groups
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates, as_estimates
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.findings import Slice, WorstSlices
from evenhand_schemas.specs.audit import SliceSearch

_MOST_SLICES_PER_COMBINATION, _MOST_SLICES, _MOST_ROWS_READ = 100_000, 3_000_000, 1_000_000_000


def slice_metric(search: SliceSearch, task: Task[Any]) -> str:
    if search.metric is not None:
        return search.metric
    if not task.classes:
        return "mean_absolute_error"
    return "accuracy" if task.has_labels else "selection_rate"


def check_searchable(search: SliceSearch, attributes: list[str], dataset: Dataset[Any]) -> None:
    """Refuse a search that would take minutes or gigabytes, before any model runs."""
    chosen = _column_sets(search, attributes)
    widths = [math.prod(len(dataset.attributes[name].names) for name in names) for names in chosen]
    slices = sum(min(width, dataset.size, dataset.row_count // search.min_size) for width in widths)
    remedy = "Search fewer columns, or lower slices.depth"
    if slices > _MOST_SLICES:
        raise InputError(
            f"There may be {slices:,} slices to search, and the limit is {_MOST_SLICES:,}. {remedy}, or raise "
            "slices.min_size."
        )
    if len(chosen) * dataset.size > _MOST_ROWS_READ:
        raise InputError(
            f"The search for slices would read {dataset.size:,} rows {len(chosen):,} times, and the limit is "
            f"{_MOST_ROWS_READ:,} rows in all. {remedy}."
        )


def _column_sets(search: SliceSearch, attributes: list[str]) -> list[tuple[str, ...]]:
    columns = list(dict.fromkeys(search.columns or attributes))
    return [names for depth in range(1, search.depth + 1) for names in combinations(columns, depth)]


def find_worst_slices(
    search: SliceSearch, attributes: list[str], dataset: Dataset[Any], predictions: Predictions
) -> WorstSlices:
    """Slices are ranked by the better end of their interval, so that a small, unlucky one does not lead the list."""
    check_searchable(search, attributes, dataset)
    metric = slice_metric(search, dataset.task)
    candidates: list[tuple[tuple[str, ...], Rows, GroupEstimates]] = []

    def slices_of(names: tuple[str, ...]) -> Grouping:
        return large_groups(dataset, names, search.min_size, _MOST_SLICES_PER_COMBINATION)

    for names in _column_sets(search, attributes):
        # A part of a slice that is too small is too small.
        if len(names) > 1 and names[:-1] not in (found for found, _, _ in candidates):
            continue
        if (grouping := slices_of(names)).judged.any():
            estimates = replace(MeasuredGroups(grouping, dataset, predictions).estimates(metric), correlation=None)
            candidates.append((names, np.flatnonzero(grouping.judged & ~np.isnan(estimates.value)), estimates))
    count = sum(len(searched) for _, searched, _ in candidates)

    overall = MeasuredGroups(group_by(dataset, []), dataset, predictions).estimates(metric)
    sign = group_metrics()[metric].better or 1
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
