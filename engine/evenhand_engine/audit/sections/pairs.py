"""What an audit says about its counterfactual sets beside the two metrics: doubts, and the pairs that moved most."""

from typing import Any

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Rows, combined_codes
from evenhand_engine.data.cells import plain
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.figures.counterfactual import FlipRate
from evenhand_engine.figures.disparities import as_estimate
from evenhand_engine.outcomes.predictions import ClassPredictions, Predictions, ScoredPredictions, ValuePredictions
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.paired_sets import Sets, compared_values
from evenhand_engine.sample.sample import Dataset
from evenhand_schemas.base import as_list
from evenhand_schemas.features.pairs import MovedPair, PairedBreakdown, PairedRow, PairedSets
from evenhand_schemas.specs.audit import MeasurementSpec

_PAIRS_SHOWN, _LETTERS_SHOWN = 10, 300
_MOST_UNPAIRED = 0.1


def review_sets(
    spec: MeasurementSpec, table: Table, rows: Rows, dataset: Dataset[Any], predictions: Predictions, notes: Notes
) -> PairedSets | None:
    """The dataset and the predictions cover these rows of the table."""
    if dataset.sets is None:
        return None
    finest = group_by(dataset, spec.attributes, min_size=spec.min_group_size)
    sets, compared = Sets.of(dataset, finest), compared_values(dataset.task, predictions)
    _note_unpaired(spec, dataset, finest, sets, notes)
    if table.spec.swap is not None:
        notes.warn(
            "Each row was copied once for each group, so the groups' own rates describe the copies. "
            "They do not show how the real groups fare."
        )
    result = PairedSets(
        sets=sets.count,
        unpaired_rows=dataset.size - len(sets.rows),
        compared=compared[1] if compared else "prediction",
    )
    if isinstance(predictions, ClassPredictions) and len(spec.attributes) > 1:
        result.breakdowns = [_alone(spec, name, dataset, predictions) for name in spec.attributes]
    if isinstance(predictions, ClassPredictions | ValuePredictions):
        values = compared[0] if compared else np.zeros(dataset.size)
        described = _describe(_moved_most(sets, values, predictions), table, rows, dataset, finest, predictions)
        result.moved_most = [
            MovedPair(highest=highest, lowest=lowest)
            for highest, lowest in zip(described[::2], described[1::2], strict=True)
        ]
    return result


def _note_unpaired(spec: MeasurementSpec, dataset: Dataset[Any], finest: Grouping, sets: Sets, notes: Notes) -> None:
    counts = np.append(finest.judged, False)[finest.codes]
    judged = int((counts if dataset.weights is None else counts & (dataset.weights > 0)).sum())
    if not (unpaired := judged - len(sets.rows)):
        return
    detail = f"{unpaired:,} of {judged:,} rows are in no set with another group, so the paired metrics leave them out."
    if unpaired > _MOST_UNPAIRED * judged and any(not target.advisory for target in spec.paired_targets):
        notes.doubt("unpaired_rows", detail, "Check dataset.pair_by, or leave those rows out openly with a filter.")
    else:
        notes.warn(detail)


def _alone(
    spec: MeasurementSpec, attribute: str, dataset: Dataset[Any], predictions: ClassPredictions
) -> PairedBreakdown:
    assert dataset.sets is not None
    others = group_by(dataset, [name for name in spec.attributes if name != attribute]).codes
    finer = np.where((dataset.sets == BLANK) | (others == BLANK), BLANK, combined_codes([dataset.sets, others]))
    grouping = group_by(dataset, [attribute], min_size=spec.min_group_size)
    rate = FlipRate.of(Sets.of(dataset, grouping, finer), grouping, predictions)
    return PairedBreakdown(attributes=[attribute], flip_rate_alone=as_estimate(rate))


def _moved_most(sets: Sets, values: Floats, predictions: Predictions) -> Rows:
    """Give the highest and then the lowest row of each of the sets that moved most."""
    if not sets.count:
        return sets.rows
    classes = predictions.classes if isinstance(predictions, ClassPredictions) else np.zeros(len(values), np.int32)
    order = sets.rows[np.lexsort((classes[sets.rows], values[sets.rows], sets.of_row))]
    ends = np.cumsum(np.bincount(sets.of_row))
    lowest, highest = order[np.append(0, ends[:-1])], order[ends - 1]
    change, flipped = values[highest] - values[lowest], classes[highest] != classes[lowest]
    moved = np.flatnonzero(flipped | (change > 0))
    shown = moved[np.lexsort((-change[moved], ~flipped[moved]))][:_PAIRS_SHOWN]
    return np.column_stack([highest[shown], lowest[shown]]).ravel()


def _describe(
    chosen: Rows, table: Table, rows: Rows, dataset: Dataset[Any], finest: Grouping, predictions: Predictions
) -> list[PairedRow]:
    described = []
    for at, text in zip(chosen.tolist(), _texts(table, rows[chosen]), strict=True):
        place = table.stored.describe_row(int(table.stored_rows[rows[at]]))
        row = PairedRow(row=place, group=finest.values[finest.codes[at]], text=text)
        if isinstance(predictions, ValuePredictions):
            row.score = float(predictions.values[at])
        elif isinstance(predictions, ClassPredictions):
            row.prediction = dataset.task.classes[predictions.classes[at]]
            row.score = float(predictions.scores[at]) if isinstance(predictions, ScoredPredictions) else None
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
