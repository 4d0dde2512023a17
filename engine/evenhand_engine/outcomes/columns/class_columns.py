"""Match a table's labels and predictions to classes, and find the positive one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Codes, Counts, count_rows, recode
from evenhand_engine.data.boxes import HOLDS_BOXES, looks_like_boxes
from evenhand_engine.data.cells import name_order
from evenhand_engine.data.image_references import labels_from_folders
from evenhand_engine.data.names import as_text, is_fraction, listed
from evenhand_engine.data.numbers import as_stored
from evenhand_engine.data.table import Table
from evenhand_schemas.base import Label, as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import is_number, name_key

_BINARY = {"0", "1"}
_FEW_CLASSES, _CELLS_SEEN = 100, 200


def class_key(name: Label) -> str:
    """Extend `name_key` so that LABEL_1, transformers' name for an unnamed class, is the class 1."""
    return re.sub(r"^label_(\d+)$", r"\1", name_key(name))


@dataclass(frozen=True)
class ClassColumn:
    """A column of labels or predictions, after the spec's map has renamed its values."""

    name: str
    values: Categories
    is_prediction: bool
    repeats: Counts | None = None

    @cached_property
    def keys(self) -> set[str]:
        return {class_key(name) for name in self.values.names}


def _in_the_labels_words(predictions: Sequence[str], table: Table) -> bool:
    """Under `{1: 0, 2: 1}`, predictions of 0 and 1 are classes already, and renaming them would merge them."""
    label_map = table.spec.label_map or {}
    only_old = {name_key(old) for old in label_map} - {name_key(new) for new in label_map.values()}
    return any(name_key(name) in only_old for name in predictions)


def class_column(
    table: Table, name: str, values: Categories | None = None, *, is_prediction: bool = False
) -> ClassColumn:
    """Read a column, blank its unknown values, and rename the others once."""
    spec, values = table.spec, values or table.categories(name, prefer_joined=is_prediction)
    mapping = spec.label_map
    if is_prediction and (spec.prediction_map is not None or not _in_the_labels_words(values.names, table)):
        mapping = spec.prediction_map
    unknown = {name_key(value) for value in spec.unknown}
    if not mapping and not unknown:
        return ClassColumn(name, values, is_prediction, table.repeats)
    new_names = [
        None if name_key(old) in unknown else new
        for old, new in zip(values.names, _renamed(values.names, mapping), strict=True)
    ]
    index = {new: code for code, new in enumerate(dict.fromkeys(new for new in new_names if new is not None))}
    codes = recode(values.codes, [BLANK if new is None else index[new] for new in new_names])
    return ClassColumn(name, Categories(tuple(index), codes), is_prediction, table.repeats)


def _renamed(names: Sequence[str], mapping: Mapping[str, Label] | None) -> list[str]:
    new_names = {name_key(old): as_text(new) for old, new in (mapping or {}).items()}
    return [new_names.get(name_key(name), name) for name in names]


def class_codes(table: Table, column: ClassColumn, classes: Sequence[str], whose: str) -> Codes:
    """Give each row its class. A value that is no class makes its row bad."""
    # ImageNet has both "crane" and "Cardigan" twice, the second in another case.
    index = {class_key(name): code for code, name in reversed(list(enumerate(classes)))}
    exact = {name: code for code, name in reversed(list(enumerate(classes)))}
    names, codes = column.values.names, column.values.codes
    matched = recode(codes, [exact.get(name, index.get(class_key(name), BLANK)) for name in names])
    remedy = f"rename it with dataset.{'prediction' if column.is_prediction else 'label'}_map"
    remedy += ", or name the classes in model.classes" * (whose == "the model's")
    table.reject(
        (matched == BLANK) & (codes != BLANK),
        column.name,
        lambda row: (
            f'"{names[codes[row]]}" is not among {whose} classes ({listed(classes)}). '
            f"If it means that there is no answer, list it in dataset.unknown. Otherwise {remedy}"
        ),
        prefer_joined=column.is_prediction,
    )
    return matched


def classes_of_table(table: Table, labels: ClassColumn | None, predictions: ClassColumn | None) -> tuple[str, ...]:
    """Find the classes in the table, for when no model names them."""
    _refuse_identifiers(labels, predictions)
    _refuse_measurements(labels, predictions)
    columns = [column for column in (labels, predictions) if column is not None]
    for column in columns:
        _refuse_total(table, column)
    spellings = {class_key(name): name for column in reversed(columns) for name in column.values.names}
    if (
        labels
        and predictions
        and labels.keys
        and predictions.keys
        and len(spellings) > 2
        and labels.keys.isdisjoint(predictions.keys)
    ):
        raise InputError(
            f"No prediction ({listed(predictions.values.names)}) is among the labels ({listed(labels.values.names)}). "
            "Rename one to the other with dataset.label_map or dataset.prediction_map."
        )
    # Beside a column of 0 and 1, a word such as "NA" in the other is a bad cell, not a third class.
    if any(column.keys == _BINARY or (predictions is None and column.keys > _BINARY) for column in columns):
        spellings = {key: name for key, name in spellings.items() if is_number(key)}
    if spellings.keys() <= _BINARY:
        words = any(name.casefold() in ("true", "false") for name in spellings.values())
        spellings = ({"0": "false", "1": "true"} if words else {"0": "0", "1": "1"}) | spellings
    return tuple(sorted(spellings.values(), key=name_order))


def _refuse_identifiers(labels: ClassColumn | None, predictions: ClassColumn | None) -> None:
    """Every prediction of an id is wrong, so every group would be equally accurate."""
    if labels is None or (count := len(labels.values.names)) <= _FEW_CLASSES or is_fraction(labels.values.names[-1]):
        return
    is_nearly_unique = count > 0.9 * count_rows(labels.values.codes != BLANK, labels.repeats)
    if is_nearly_unique and (predictions is None or len(predictions.values.names) < count / 10):
        raise InputError(
            f'The column "{labels.name}" has {count:,} different values, nearly one for each row, so it holds no '
            'classes. Name the true outcomes in dataset.label. If they are quantities, set task to "regression".'
        )


def _refuse_measurements(labels: ClassColumn | None, predictions: ClassColumn | None) -> None:
    known = labels.keys if labels else set()
    if predictions is not None:
        strays = [name for name in predictions.values.names if class_key(name) not in known]
        ratings = len(known) == 2 and sum(map(is_number, strays)) > 2
        if ratings or any(map(is_fraction, strays)):
            raise InputError(
                f'The column "{predictions.name}" holds numbers such as {listed(strays[:3])}, not classes. '
                'If they are scores, name it in dataset.score. If they are quantities, set task to "regression".'
            )
    predicted = predictions.keys if predictions else set()
    fractions = [name for name in labels.values.names if is_fraction(name)] if labels else []
    if labels is not None and (len(fractions) > 20 or (fractions and predicted <= _BINARY)):
        raise InputError(
            f'The column "{labels.name}" holds numbers such as {listed(fractions[:3])}, not classes. If they are '
            'shares, set dataset.label_threshold. If they are quantities, set task to "regression".'
        )


def _refuse_total(table: Table, column: ClassColumn) -> None:
    """A spreadsheet's sum under a column of 0 and 1 would pass for a third class."""
    names, codes = column.values.names, column.values.codes
    if len(names) == 3 and column.keys > _BINARY and codes[-1] == 2 and count_rows(codes == 2, table.repeats) == 1:
        ones = count_rows(codes == 1, table.repeats)
        if class_key(names[2]) == str(ones) and ones > 2:
            raise InputError(f'The last row of {table.stored.name} holds the total of "{column.name}". Remove it.')


def find_positive(table: Table, classes: Sequence[str], positive_label: Label | None) -> int | None:
    if positive_label is not None:
        return find_class(table, classes, positive_label, "positive_label")
    keys = [class_key(name) for name in classes]
    return keys.index("1") if set(keys) in (_BINARY, {"-1", "1"}) else None


def find_class(table: Table, classes: Sequence[str], wanted: Label, field: str) -> int:
    """Find the class that a spec's field names, either as it is or as `label_map` renames it."""
    keys = [class_key(name) for name in classes]
    for name in (as_text(wanted), *_renamed([as_text(wanted)], table.spec.label_map)):
        if class_key(name) in keys:
            return keys.index(class_key(name))
    raise InputError(f'{field} "{as_text(wanted)}" is not among the labels found: {listed(classes)}.')


def refuse_boxes(table: Table) -> None:
    """A column of lists, or of too many values to be names, is judged by its first cells."""
    for name, is_prediction in ((table.spec.label_column, False), (table.spec.prediction_column, True)):
        if name is None:
            continue
        try:
            cells = table.categories(name, prefer_joined=is_prediction).names
        except InputError:
            first = table.column(name, prefer_joined=is_prediction).cells[:_CELLS_SEEN].to_pylist()
            cells = tuple({str(cell) for cell in first if cell})
        if len(cells) > 2 and sum(map(looks_like_boxes, cells[:_CELLS_SEEN])) > min(len(cells), _CELLS_SEEN) / 2:
            raise InputError(f'The column "{name}" {HOLDS_BOXES}')


def prediction_column(table: Table) -> ClassColumn | None:
    name = table.spec.prediction_column
    return class_column(table, name, is_prediction=True) if name else None


def label_column(table: Table, classes: Sequence[str], positive_label: Label | None) -> ClassColumn | None:
    """`classes` are those that are known without the labels, for naming the two sides of `label_threshold`."""
    spec, name = table.spec, table.spec.label_column
    if spec.label_from_folder:
        if len(as_list(spec.input)) != 1:
            raise InputError("label_from_folder needs dataset.input: the column that names each image.")
        return class_column(table, as_list(spec.input)[0], labels_from_folders(table, as_list(spec.input)[0]))
    if name is None or spec.label_threshold is None:
        return class_column(table, name) if name else None
    names = "0", "1"
    if len(classes) == 2 and {class_key(name) for name in classes} != _BINARY:
        if positive_label is None:
            raise InputError(
                f"label_threshold needs positive_label: the one of {listed(classes)} that a high label means."
            )
        positive = find_class(table, classes, positive_label, "positive_label")
        names = classes[1 - positive], classes[positive]
    return shares_as_classes(table, name, spec.label_threshold, names)


def shares_as_classes(table: Table, name: str, threshold: float, classes: tuple[str, str]) -> ClassColumn:
    """Read labels that are shares. A row has the second class from the threshold up."""
    shares = table.numbers(name, blanks=True, unknown=table.spec.unknown)
    codes = np.where(np.isnan(shares), BLANK, shares >= as_stored(threshold, table.column(name)))
    return ClassColumn(name, Categories(classes, codes.astype(np.int32)), is_prediction=False, repeats=table.repeats)
