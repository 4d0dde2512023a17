"""Rows that count for far less than the people whom they stand for, where that could turn a miss into a pass."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand_engine.audit.audit import Audit, TableAudit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.data.arrays import BLANK, Floats, combined_codes, divide, totals
from evenhand_engine.data.cells import encode, keys
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.plan.targets import meets
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError

_COUNTED = "(people|persons|rows|records|cases|applicants|candidates)"
_NAMED_AS_COUNT = re.compile(
    rf"n|counts?|cnt|freq(uency)?|size|total|number|(head|row|record)_?count|count\((\*|1)\)|count_star(\(\))?"
    rf"|((n|num|number|count|total)(_of)?_)?{_COUNTED}"
)
_INDEX = re.compile(r"|unnamed:_0|index|index_level_0")
_LARGEST_SUMMARY, _WIDEST_SUMMARY = 200_000, 20
# A row is light under this share of its group's typical weight.
_LIGHT = 0.02
_SOME_ROWS, _FAR_MORE = 0.05, 5


def review_unnamed_count(audit: Audit, standing: list[JudgedTarget]) -> None:
    """Look for a summary whose rows were each taken as one person."""
    if not (standing and isinstance(audit, TableAudit)):
        return
    table, spec = audit.predicted.table, audit.predicted.table.spec
    if spec.count or spec.weight or audit.sample.clusters is not None or audit.counts.read >= _LARGEST_SUMMARY:
        return
    names = [name for name in table.stored.header if not _INDEX.fullmatch(column_key(name))]
    if len(names) > _WIDEST_SUMMARY or len(set(map(column_key, names))) < len(names):
        return
    used = [*as_list(spec.label), *as_list(spec.prediction), *spec.score_columns, *as_list(spec.input), spec.id]
    taken = {column_key(name) for name in (*used, *audit.plan.group_columns) if name}
    for name in names:
        if column_key(name) in taken or not _NAMED_AS_COUNT.fullmatch(column_key(name)):
            continue
        if (counts := _summary_counts(table, name, [other for other in names if other != name])) is None:
            continue
        for judged in standing:
            if (value := _missed_with(judged, counts[audit.rows])) is not None:
                audit.notes.doubt(
                    "weights_ignored",
                    f'The column "{name}" seems to count people, but each row was taken as one. With those counts, '
                    f"the {judged.target.info.title} is {value:.3f}, and misses its target.",
                    f'Set dataset.count to "{name}".',
                )
                return


def _summary_counts(table: Table, name: str, others: list[str]) -> Floats | None:
    """Give a column's whole numbers, if it takes several of the other columns to tell all rows apart."""
    try:
        wider = table.with_columns([name, *others])
        counts = numbers(wider.column(name))[0]
        if not ((counts >= 0) & (counts % 1 == 0)).all():
            return None
        codes = [encode(keys(wider.whole_column(other)))[1] for other in others]
    except InputError:
        # A fault in a column that the spec does not name must not end the job.
        return None
    is_distinct = [len(np.unique(each)) == len(each) for each in (combined_codes(codes), *codes)]
    return counts if is_distinct[0] and not any(is_distinct[1:]) else None


def review_light_rows(judged: JudgedTarget, notes: Notes) -> None:
    """A sample that is drawn by outcome has light rows too, but it has them in every group."""
    sample, grouping, task = judged.measured.sample, judged.grouping, judged.outcome.task
    if sample.weights is None or not sample.weights.any() or grouping.count < 2:
        return
    weights, groups = sample.weights / sample.weights.max(), grouping.codes
    by_group = partial(totals, groups, grouping.count)
    typical = divide(by_group(weights**2), by_group(weights), 0)
    is_light = (weights > 0) & (weights < _LIGHT * np.append(typical, 0)[groups])
    if not is_light.any():
        return
    kinds = np.zeros(sample.size, np.int32)
    if task.name == "classification":
        answers = judged.measured.predictions.answers
        kinds = 2 * (answers == task.positive) + (answers == task.labels)
    cells = np.where(groups == BLANK, BLANK, groups * 4 + kinds)
    light, rows = (totals(cells, 4 * grouping.count, 1.0 * each).reshape(-1, 4) for each in (is_light, weights > 0))
    # One more light row is allowed for, so that a small group with none shows nothing.
    fewest = ((light + 1) / (rows + 1))[grouping.judged].min(axis=0, initial=1)
    is_light &= np.append(divide(light, rows, 0) > np.maximum(_SOME_ROWS, _FAR_MORE * fewest), False)[cells]
    if not is_light.any():
        return
    others = (weights > 0) & ~is_light
    usual = divide(by_group(weights * others), by_group(1.0 * others), 0)
    if (value := _missed_with(judged, np.where(is_light, usual[groups], weights))) is not None:
        notes.doubt(
            "rows_dropped",
            f"{is_light.sum():,} rows of {grouping.named(by_group(1.0 * is_light) > 0)} weigh "
            "almost nothing, unlike other groups' rows with the same outcome. With their group's usual weight, the "
            f"{judged.target.info.title} is {value:.3f}, and misses its target.",
            "Check dataset.weight. If the rows were sampled so unevenly on purpose, accept this.",
        )


def _missed_with(judged: JudgedTarget, weights: Floats) -> float | None:
    """Give the target's value under these weights, if it then goes from meeting its bound to missing it."""
    value = judged.again(replace(judged.measured.sample, weights=weights), judged.measured.predictions).value
    return value if meets(judged.target, judged.result.value) and not meets(judged.target, value) else None
