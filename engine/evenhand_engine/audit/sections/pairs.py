"""What an audit says about its counterfactual sets beside the two metrics: doubts, and the pairs that moved most."""

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Codes, Floats, Rows, combined_codes, divide, totals
from evenhand_engine.data.cells import plain
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.figures.counterfactual import FlipRate
from evenhand_engine.figures.paired_differences import paired_differences
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping, group_by, require_one_group_a_row
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.base import as_list
from evenhand_schemas.features.pairs import FlipsBetween, MovedPair, PairedBreakdown, PairedRow, PairedSets
from evenhand_schemas.results.audit import AuditResult

_PAIRS_SHOWN, _LETTERS_SHOWN = 10, 300
_MOST_UNPAIRED = 0.1


def _paired_sets(audit: TableAudit, result: AuditResult) -> PairedSets:
    plan, table, sample, predictions = audit.plan, audit.predicted.table, audit.sample, audit.predictions
    notes, decisions = audit.notes, sample.task.decisions(predictions)
    finest = group_by(sample, plan.attributes, min_size=plan.min_group_size)
    sets, compared = Sets.of(sample, finest), sample.task.compared_values(predictions)
    _note_unpaired(plan, sample, finest, sets, notes)
    if table.spec.swap is not None:
        notes.warn(
            "Each row was copied once for each group, so the groups' own rates describe the copies. "
            "They do not show how the real groups fare."
        )
    found = PairedSets(
        sets=sets.count,
        unpaired_rows=sample.size - len(sets.rows),
        compared=compared.name if compared else "prediction",
    )
    if decisions is not None and len(plan.attributes) > 1:
        found.breakdowns = [_alone(plan, name, sample, predictions) for name in plan.attributes]
    if decisions is not None or compared:
        classes = np.zeros(sample.size, np.int32) if decisions is None else predictions.answers
        values = compared.values if compared else np.zeros(sample.size)
        moved = moved_most(sets, values, classes)
        described = _describe(moved, table, audit.rows, sample, finest, predictions)
        found.moved_most = [
            MovedPair(highest=highest, lowest=lowest, set=key)
            for highest, lowest, key in zip(
                described[::2], described[1::2], _keys(table, audit.rows[moved[::2]]), strict=True
            )
        ]
    if decisions is not None and sample.task.classes:
        found.flips_most = _flips_most(sets, finest, sample.task, decisions)
    return found


def _flips_most(sets: Sets, finest: Grouping, task: Task, decisions: Codes) -> FlipsBetween | None:
    in_flipped = decisions[sets.rows[sets.flipped(decisions)[sets.of_row]]]
    if not len(in_flipped):
        return None
    has_one_outcome = len(task.classes) == 2 and task.positive is not None
    answer = task.positive if has_one_outcome else int(np.bincount(in_flipped).argmax())
    gets = 1.0 * (decisions == answer)
    found = paired_differences(sets, gets, are_shares=True)
    # Each difference is 0, 1 or -1, so this is the number of sets in which it is not 0.
    at = int(((found.squares.sum(axis=0) * found.clusters + found.mean**2) * found.clusters).argmax())
    pair = (found.first[at], found.second[at])[:: 1 if found.mean[at] >= 0 else -1]
    high, low = (
        divide(totals(sets.of_row, sets.count, own * gets[sets.rows]), totals(sets.of_row, sets.count, own))
        for own in (1.0 * (sets.groups == group) for group in pair)
    )
    return FlipsBetween(
        prediction=task.classes[answer or 0],
        highest=finest.values[pair[0]],
        lowest=finest.values[pair[1]],
        highest_only=int((high > low).sum()),
        lowest_only=int((low > high).sum()),
    )


def _keys(table: Table, rows: Rows) -> list[dict[str, str]]:
    names = as_list(table.spec.pair_by)
    columns = [plain(table.column(name).cells.take(rows)).to_pylist() for name in names]
    return [
        {name: str(cells[at])[:_LETTERS_SHOWN] for name, cells in zip(names, columns, strict=True)}
        for at in range(len(rows))
    ]


def _note_unpaired(plan: Plan, sample: Sample, finest: Grouping, sets: Sets, notes: Notes) -> None:
    counts = np.append(finest.judged, False)[finest.codes]
    judged = int((counts if sample.weights is None else counts & (sample.weights > 0)).sum())
    if not (unpaired := judged - len(sets.rows)):
        return
    detail = f"{unpaired:,} of {judged:,} rows are in no set with another group, so the paired metrics leave them out."
    if unpaired > _MOST_UNPAIRED * judged and any(target.info.paired for target in plan.counting_targets):
        notes.doubt("unpaired_rows", detail, "Check dataset.pair_by, or leave those rows out openly with a filter.")
    else:
        notes.warn(detail)


def _alone(plan: Plan, attribute: str, sample: Sample, predictions: Predictions) -> PairedBreakdown:
    assert sample.sets is not None
    others = group_by(sample, [name for name in plan.attributes if name != attribute]).codes
    finer = np.where((sample.sets == BLANK) | (others == BLANK), BLANK, combined_codes([sample.sets, others]))
    grouping = group_by(sample, [attribute], min_size=plan.min_group_size)
    rate = FlipRate.of(Sets.of(sample, grouping, finer), grouping, sample.task, predictions)
    assert rate is not None
    return PairedBreakdown(attributes=[attribute], flip_rate_alone=rate.estimate())


def moved_most(sets: Sets, values: Floats, classes: Codes) -> Rows:
    """Give the highest and then the lowest row of each of the sets that moved most."""
    if not sets.count:
        return sets.rows
    order = sets.rows[np.lexsort((classes[sets.rows], values[sets.rows], sets.of_row))]
    ends = np.cumsum(np.bincount(sets.of_row))
    lowest, highest = order[np.append(0, ends[:-1])], order[ends - 1]
    change, flipped = values[highest] - values[lowest], classes[highest] != classes[lowest]
    moved = np.flatnonzero(flipped | (change > 0))
    shown = moved[np.lexsort((-change[moved], ~flipped[moved]))][:_PAIRS_SHOWN]
    return np.column_stack([highest[shown], lowest[shown]]).ravel()


def _describe(
    chosen: Rows, table: Table, rows: Rows, sample: Sample, finest: Grouping, predictions: Predictions
) -> list[PairedRow]:
    described = []
    for at, text in zip(chosen.tolist(), _texts(table, rows[chosen]), strict=True):
        place = table.stored.describe_row(int(table.stored_rows[rows[at]]))
        row = PairedRow(row=place, group=finest.values[finest.codes[at]], text=text)
        scores = predictions.scores if sample.task.classes else predictions.answers
        row.prediction = sample.task.classes[predictions.answers[at]] if sample.task.classes else None
        row.score = None if scores is None else float(scores[at])
        described.append(row)
    return described


def _texts(table: Table, rows: Rows) -> list[str | None]:
    """Give the start of each row's text: that in which terms were swapped, or else the model's only input."""
    swap, inputs = table.spec.swap, as_list(table.spec.input)
    names = [swap.column] if swap and swap.terms else inputs
    if len(names) != 1 or not len(rows):
        return [None] * len(rows)
    cells = plain(table.column(names[0]).cells.take(rows)).to_pylist()
    return [cell[:_LETTERS_SHOWN] if isinstance(cell, str) else None for cell in cells]


SECTIONS = [
    Section(
        "pairs",
        TableAudit,
        _paired_sets,
        lambda plan: plan.source.has_sets,
        lambda plan, sample: require_one_group_a_row(sample, plan.attributes, "pair_by"),
    )
]
