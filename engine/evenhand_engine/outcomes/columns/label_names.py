"""Name the labels of a multi-label task, and check that every source has them in the same order."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from evenhand_engine.data.arrays import BLANK, divide
from evenhand_engine.data.cells import name_order
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed, lookalikes
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import JOINED, Table
from evenhand_engine.outcomes.columns.class_columns import class_key
from evenhand_engine.outcomes.columns.label_columns import Answers, AnswersInOrder, NamedAnswers
from evenhand_engine.outcomes.columns.label_lists import read_label_lists
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_schemas.base import MOST_LABELS
from evenhand_schemas.errors import InputError

_ROWS_LOOKED_AT = 5_000
# In another order, predictions must follow a label by this much more correlation, and by this many standard errors.
_PLAINLY_BETTER, _ERRORS = 0.15, 6

Source = AnswersInOrder | NamedAnswers | None


def name_labels(table: Table, labels: Source, predictions: Source, outputs: Sequence[str] | None) -> tuple[str, ...]:
    """`outputs` names the model's outputs. The names of the label columns come first, and the model's next."""
    score = table.spec.score
    if isinstance(table.spec.label, str) and isinstance(labels, AnswersInOrder) and labels.names:
        raise InputError(
            f'The column "{table.spec.label}" holds one value a row. For the task "multilabel", give a list of '
            "columns, or a column of lists whose items are split by commas, semicolons or bars."
        )
    if isinstance(labels, AnswersInOrder) and labels.names:
        names = tuple(name.removeprefix(JOINED) for name in labels.names)
        if outputs is not None:
            _check_outputs(names, outputs)
    elif outputs is not None or isinstance(score, dict):
        names = tuple(outputs or score or ())
    elif isinstance(labels, NamedAnswers) or isinstance(predictions, NamedAnswers):
        names = _names_in_lists(table, labels, predictions)
    elif predictions is not None and predictions.names:
        names = predictions.names
    elif len(columns := table.spec.score_columns) > 1:
        names = tuple(columns)
    elif in_order := next((each for each in (labels, predictions) if isinstance(each, AnswersInOrder)), None):
        names = tuple(map(str, range(len(in_order.columns))))
    else:
        lists = read_label_lists(table, table.column(columns[0], prefer_joined=True), is_prediction=True)
        names = tuple(map(str, range(lists.lengths.max())))
    if not 0 < len(names) <= MOST_LABELS:
        raise InputError(f"There are {len(names):,} labels. A multi-label task takes from 1 to {MOST_LABELS:,}.")
    return names


def _check_outputs(names: Sequence[str], outputs: Sequence[str]) -> None:
    """A column may be named otherwise than its output, but never as another of the outputs."""
    if len(names) != len(outputs):
        raise InputError(f"The model has {len(outputs):,} outputs, but dataset.label names {len(names):,} columns.")
    places = {column_key(name): place for place, name in enumerate(outputs) if class_key(name) != str(place)}
    if any(places.get(column_key(name), place) != place for place, name in enumerate(names)):
        raise InputError(f"dataset.label is {listed(names)}, but the model's own order is {listed(outputs)}.")


def _names_in_lists(table: Table, labels: Source, predictions: Source) -> tuple[str, ...]:
    if isinstance(labels, AnswersInOrder) or isinstance(predictions, AnswersInOrder) or table.spec.score is not None:
        raise InputError(
            "Lists of names give the labels no order, so nothing says which column is for which label. Give both "
            "labels and predictions as lists of names, and map each label to its column in dataset.score."
        )
    true, predicted = ({class_key(name): name for name in each.names} if each else {} for each in (labels, predictions))
    names = tuple(sorted((predicted | true).values(), key=name_order))
    strays = [name for key, name in predicted.items() if true and key not in true]
    if alike := lookalikes(names):
        table.notes.doubt(
            "class_spelling",
            f"These labels differ only in spelling, and were kept apart: {alike}.",
            "Rename one to the other with dataset.label_map or dataset.prediction_map.",
        )
    elif strays and (unpredicted := [name for key, name in true.items() if key not in predicted]):
        table.notes.doubt(
            "classes_named_differently",
            f"Only the predictions name {listed(strays)}, and only the labels name {listed(unpredicted)}.",
            "If they are the same labels, rename them with dataset.prediction_map.",
        )
    elif strays:
        table.notes.warn(f"These predictions never occur as a label, so they count as wrong: {listed(strays)}.")
    return names


def review_order(names: Sequence[str], labels: Answers, predictions: Predictions, notes: Notes) -> None:
    """Raise a doubt where the predictions would follow the labels far better in another order."""
    sample = slice(None, None, max(1, len(labels) // _ROWS_LOOKED_AT))
    known, predicted = labels[sample] != BLANK, predictions.answers[sample].astype(np.float64)
    true = np.where(known, labels[sample] - divide((labels[sample] == 1).sum(axis=0), known.sum(axis=0), 0), 0)
    predicted -= predicted.mean(axis=0)
    products = true.T @ predicted
    correlation = divide(products, np.sqrt((true**2).sum(axis=0)[:, None] * (known.T @ predicted**2)), 0)
    # Rare labels can agree by chance on a few rows, so the error is taken from the rows that agree.
    certainty = divide(products, np.sqrt((true**2).T @ predicted**2), 0)
    own, best = optimize.linear_sum_assignment(correlation, maximize=True)
    moved = (correlation[own, best] - correlation[own, own] > _PLAINLY_BETTER) & (certainty[own, best] > _ERRORS)
    if moved.sum() > 1:
        pairs = [f'"{names[best[at]]}" follow "{names[at]}"' for at in np.flatnonzero(moved).tolist()]
        notes.doubt(
            "labels_out_of_order",
            f"Some predictions follow another label far better than their own. Those of {listed(pairs)}.",
            "List the columns of labels in the order of the predictions, or of the model's outputs.",
        )
