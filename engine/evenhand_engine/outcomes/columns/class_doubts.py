"""Signs that a table's labels, predictions or scores are not the classes that they were taken for."""

from collections.abc import Sequence

import numpy as np

from evenhand_engine.data.arrays import BLANK, Rows, count_rows
from evenhand_engine.data.names import listed, lookalikes, loose_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.columns.class_columns import ClassColumn, class_key
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_schemas.names import is_number, name_key

# fmt: off
_PLACEHOLDERS = {
    "na", "#na", "<na>", "nan", "null", "nil", "?", "-", "--", ".", "missing", "unknown", "unlabeled", "unlabelled",
    "undefined", "error", "#value", "#ref", "#div/0", "-9", "-99", "-999", "-9999", "-100",
}
# fmt: on
_PAIRS = ({"0", "1"}, {"yes", "no"})
_MOST_NUMBERED_CLASSES = 20
_ROWS_LOOKED_AT = 20_000
# A score that decided the predictions ranks them perfectly, or nearly so where thresholds differ by group.
_LEAST_AGREEMENT = 0.85


def review_classes(labels: ClassColumn | None, predictions: ClassColumn | None, notes: Notes) -> None:
    """Review the classes that were found in a table. Where a model names them, any other value is a bad row."""
    columns = [column for column in (labels, predictions) if column is not None]
    names = list({class_key(name): name for column in columns for name in column.values.names}.values())
    if alike := lookalikes(names):
        notes.doubt(
            "class_spelling",
            f"These classes differ only in spelling, and were kept apart: {alike}.",
            "Rename one to the other with dataset.label_map or dataset.prediction_map.",
        )
    elif len(names) > _MOST_NUMBERED_CLASSES and all(map(is_number, names)):
        are_quantities = _review_numbers(names, labels, predictions, notes)
        if not are_quantities and labels and predictions and len(predictions.keys) <= 2:
            _review_strays(labels, predictions, len(names), notes)
    elif labels and predictions and len(labels.keys) == len(predictions.keys) == 2 and len(names) == 3:
        notes.doubt(
            "classes_named_differently",
            f"The labels ({listed(labels.values.names)}) and the predictions ({listed(predictions.values.names)}) "
            "seem to name the two classes differently.",
            "Rename the labels with dataset.label_map.",
        )
    else:
        for column, other in ((labels, predictions), (predictions, labels)):
            if column is not None:
                _review_strays(column, other, len(names), notes)


def _review_strays(column: ClassColumn, other: ClassColumn | None, class_count: int, notes: Notes) -> None:
    """Look for values that only one of the two columns holds, or that usually stand for a missing answer."""
    names = column.values.names
    keys, other_keys = [loose_key(name) for name in names], other.keys if other else set()
    unmatched = [name for name in names if other_keys and class_key(name) not in other_keys] if class_count > 2 else []
    odd = [
        name
        for name, key in zip(names, keys, strict=True)
        if is_placeholder(name)
        or (key == "-1" and "-2" not in keys and "0" in keys and class_key(name) not in other_keys)
    ]
    if other_keys and len(other_keys & column.keys) <= 2:
        odd += unmatched
    elif not other_keys and set(keys) != set(map(str, range(len(keys)))):
        odd += [
            name
            for pair in _PAIRS
            if pair < set(keys)
            for name, key in zip(names, keys, strict=True)
            if key not in pair
        ]
    if odd:
        doubt_strays(column, list(dict.fromkeys(odd)), notes)
    elif unmatched and column.is_prediction:
        notes.warn(f"These predictions never occur as a label, so they count as wrong: {listed(unmatched)}.")
    elif unmatched:
        notes.warn(f"These labels are never predicted, so their rows count as wrong: {listed(unmatched)}.")


def is_placeholder(name: str) -> bool:
    """Whether a value usually stands for a missing answer."""
    return loose_key(name) in _PLACEHOLDERS


def doubt_strays(column: ClassColumn, strays: list[str], notes: Notes) -> None:
    what = "prediction" if column.is_prediction else "label"
    is_stray = np.isin(column.values.codes, np.flatnonzero(np.isin(column.values.names, strays)))
    notes.doubt(
        "unknown_prediction" if column.is_prediction else "unknown_label",
        f"{count_rows(is_stray, column.repeats):,} rows have the {what} {listed(strays)}, which was counted as a class "
        "of its own.",
        f"If it means that there is no {what}, list it in dataset.unknown. If it is another name for a class, "
        f"rename it with dataset.{what}_map.",
    )


def _review_numbers(
    names: list[str], labels: ClassColumn | None, predictions: ClassColumn | None, notes: Notes
) -> bool:
    """Doubt numbers that look like quantities, and say whether these do.

    Classes are numbered from 0 or 1 with few gaps, and a wrong class need not lie near the right one.
    """
    numbers = np.array([float(name_key(name)) for name in names])
    are_quantities = not 0 <= numbers.min() <= 1 or numbers.max() > 1.1 * len(numbers)
    if labels and predictions and not are_quantities:
        rows: Rows | slice = slice(_ROWS_LOOKED_AT)
        if labels.repeats is not None:
            ends = labels.repeats.cumsum()
            rows = np.searchsorted(ends, np.linspace(1, ends[-1], min(_ROWS_LOOKED_AT, ends[-1])))
        true, predicted = (
            np.array([*(float(name_key(name)) for name in column.values.names), np.nan])[column.values.codes[rows]]
            for column in (labels, predictions)
        )
        wrong = np.abs(true - predicted) > 0
        are_quantities = wrong.sum() > 10 and np.abs(true - predicted)[wrong].mean() < 0.6 * np.nanstd(true)
    if are_quantities:
        notes.doubt(
            "quantities_as_classes",
            f"{len(names):,} different numbers were taken as classes, so a near miss counts as much as a wild one.",
            'If they are quantities, set task to "regression".',
        )
    return bool(are_quantities)


def review_scores(predictions: Predictions, scored_class: int, classes: Sequence[str], notes: Notes) -> None:
    """Check that rows which were predicted as the scored class have the higher scores."""
    sample = predictions.take(slice(None, None, max(1, len(predictions.answers) // _ROWS_LOOKED_AT)))
    assert sample.scores is not None
    known = ~np.isnan(sample.scores) & (sample.answers != BLANK)
    chosen = sample.scores[known & (sample.answers == scored_class)]
    others = np.sort(sample.scores[known & (sample.answers != scored_class)])
    if min(len(chosen), len(others)) < 5:
        return
    agreement = sum(np.searchsorted(others, chosen, side).mean() for side in ("left", "right")) / (2 * len(others))
    # The confidence in whichever of two classes was predicted never falls below a half.
    like_confidence = len(classes) == 2 and min(chosen.min(), others[0]) >= 0.5 and max(chosen.max(), others[-1]) <= 1
    if agreement < (0.98 if like_confidence else _LEAST_AGREEMENT):
        name = classes[scored_class]
        notes.doubt(
            "scores_contradict_predictions",
            f'The scores were taken to be for "{name}", but a row predicted as "{name}" scores above another row only '
            f"{agreement:.0%} of the time. They may be for the other class, or for whichever class was predicted.",
            "Name the class that they are for in dataset.score_of, or leave dataset.score out.",
        )
