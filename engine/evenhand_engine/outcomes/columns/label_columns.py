"""Read the answers of a multi-label table: a column for each label, or one column of lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evenhand_engine.data.arrays import BLANK, Categories, Floats, Mask, row_counts
from evenhand_engine.data.cells import Column, blanked, categories, texts
from evenhand_engine.data.lists import Lists, holds_lists
from evenhand_engine.data.names import as_text, is_fraction, listed
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.class_columns import ClassColumn, class_column, class_key, shares_as_classes
from evenhand_engine.outcomes.columns.label_lists import read_label_lists, review_written_names, vector_length
from evenhand_engine.outcomes.task import read_scores
from evenhand_schemas.base import Label, as_list
from evenhand_schemas.errors import InputError

Answers = NDArray[np.int8]
"""One row for each of the table's rows, and one column for each label. It holds 1, 0 or `BLANK`."""

_BRACKET = r"^(set)?[\[({]"
_LIST_MARKS = rf"{_BRACKET}|[,;|]"


@dataclass(frozen=True)
class AnswersInOrder:
    """A yes or a no for each label, from columns or from lists of 0 and 1."""

    columns: list[ClassColumn]
    names: tuple[str, ...]
    """The columns' names. It is empty where they are only places in a list."""

    def matrix(self, table: Table, names: Sequence[str], classes: tuple[str, str]) -> Answers:
        check_count("prediction" if self.columns[0].is_prediction else "label", len(self.columns), names)
        return np.array([_yes_or_no(table, column, classes) for column in self.columns], np.int8).T


@dataclass(frozen=True)
class NamedAnswers:
    """Lists that name the labels which apply to each row."""

    items: ClassColumn
    lists: Lists

    @property
    def names(self) -> tuple[str, ...]:
        return self.items.values.names

    def matrix(self, table: Table, names: Sequence[str], classes: tuple[str, str]) -> Answers:
        index = {class_key(name): place for place, name in enumerate(names)}
        if strays := [name for name in self.names if class_key(name) not in index]:
            field = "prediction" if self.items.is_prediction else "label"
            raise InputError(
                f'The column "{self.items.name}" lists {listed(strays)}, and the labels are {listed(names)}. '
                f"Rename them with dataset.{field}_map or, for a model, name its outputs in model.classes."
            )
        places, codes = np.array([index[class_key(name)] for name in self.names], np.intp), self.items.values.codes
        answers = np.zeros((table.size, len(names)), np.int8)
        answers[self.lists.rows[codes != BLANK], places[codes[codes != BLANK]]] = 1
        answers[self.lists.is_blank] = BLANK
        return answers


def read_answers(table: Table, *, is_prediction: bool) -> AnswersInOrder | NamedAnswers | None:
    """Read `dataset.prediction` or `dataset.label`."""
    given = table.spec.prediction if is_prediction else table.spec.label
    names = as_list(given)
    cut = None if is_prediction else table.spec.label_threshold
    column = table.column(names[0], prefer_joined=is_prediction) if len(names) == 1 else None
    if column is not None and (_is_of_lists(column) or (isinstance(given, str) and _any_has_lists(table))):
        if cut is not None:
            raise InputError(f"label_threshold needs a column for each label, and {column} holds lists.")
        return _from_lists(table, column, is_prediction=is_prediction)
    columns = [
        class_column(table, name, is_prediction=is_prediction)
        if cut is None
        else shares_as_classes(table, name, cut, ("0", "1"))
        for name in names
    ]
    return AnswersInOrder(columns, tuple(names)) if columns else None


def read_label_scores(table: Table, names: Sequence[str]) -> tuple[Floats, list[Column]]:
    """Return each row's score for each label, and the column that each label's scores came from."""
    columns = table.spec.score_columns
    if isinstance(table.spec.score, dict):
        by_label = {class_key(label): column for label, column in table.spec.score.items()}
        if by_label.keys() != set(map(class_key, names)):
            raise InputError(f"dataset.score names {listed([*table.spec.score])}, and the labels are {listed(names)}.")
        columns = [by_label[class_key(name)] for name in names]
    if len(columns) > 1 or len(names) == 1:
        check_count("score", len(columns), names)
        scores = np.array([read_scores(table, column) for column in columns]).T
        return scores, [table.column(column, prefer_joined=True) for column in columns]
    lists = read_label_lists(table, table.column(columns[0], prefer_joined=True), is_prediction=True)
    fits = lists.lengths == len(names)
    table.reject(
        ~fits & ~lists.is_blank,
        columns[0],
        lambda row: f"there are {len(names):,} labels, so the cell must list as many scores",
        prefer_joined=True,
    )
    scores = np.full((table.size, len(names)), np.nan)
    scores[fits] = numbers(lists.items)[0][fits[lists.rows]].reshape(-1, len(names))
    table.leave_out_unpredicted(np.isnan(scores).any(axis=1), columns[0])
    return scores, [lists.items] * len(names)


def check_count(field: str, count: int, names: Sequence[str]) -> None:
    if count != len(names):
        raise InputError(f"There are {len(names):,} labels ({listed(names)}), but dataset.{field} is for {count:,}.")


def find_classes(columns: list[ClassColumn], positive_label: Label | None) -> tuple[str, str]:
    """Find the words for no and yes. All labels share them, since a rare label may show only one."""
    sizes = Counter[str]()
    spellings = {class_key(name): name for column in reversed(columns) for name in column.values.names}
    for values in (column.values for column in columns):
        for name, size in zip(values.names, row_counts(values.codes, len(values.names)).tolist(), strict=True):
            sizes[class_key(name)] += size
    yes = "1" if positive_label is None else class_key(as_text(positive_label))
    if yes in ("0", "-1"):
        raise InputError(
            "In a multi-label task, positive_label is the value which says that a label applies. "
            'If the labels are outcomes that people do not want, leave it out and set "adverse".'
        )
    if yes == "1":
        return "-1" if "-1" in sizes and "0" not in sizes else "0", "1"
    others = sorted(sizes.keys() - {yes}, key=lambda key: (-sizes[key], key))
    if yes not in sizes:
        found = listed([*spellings.values()]) or "there are none, since lists name the labels that apply"
        raise InputError(f'positive_label "{positive_label}" is not among the values found: {found}.')
    return spellings[others[0]] if others else f"not {spellings[yes]}", spellings[yes]


def _yes_or_no(table: Table, column: ClassColumn, classes: tuple[str, str]) -> Answers:
    keys, (names, codes) = list(map(class_key, classes)), (column.values.names, column.values.codes)
    answers = np.array([*(keys.index(key) if key in keys else BLANK for key in map(class_key, names)), BLANK], np.int8)

    def fault(row: int) -> str:
        remedy = "If it means no answer, list it in dataset.unknown. If it means yes, name it in positive_label"
        if is_fraction(name := names[codes[row]]):
            remedy = "Name scores in dataset.score" if column.is_prediction else "For shares, set label_threshold"
        return f'"{name}" is neither {classes[1]} nor {classes[0]}. {remedy}'

    table.reject((answers[codes] == BLANK) & (codes != BLANK), column.name, fault, prefer_joined=column.is_prediction)
    return answers[codes]


def _any_has_lists(table: Table) -> bool:
    """Look at both columns, since one that never joins two names does not show that it holds lists."""
    named = ((table.spec.label, False), (table.spec.prediction, True))
    columns = (
        table.column(name, prefer_joined=is_prediction) for name, is_prediction in named if isinstance(name, str)
    )
    return any(map(_is_of_lists, columns))


def _is_of_lists(column: Column) -> bool:
    return pa.types.is_nested(column.cells.type) or _share_matching(column, _LIST_MARKS) > 0 or holds_lists(column)


def _share_matching(column: Column, pattern: str) -> float:
    """Blank cells are not counted."""
    return float(pc.mean(pc.match_substring_regex(texts(column), pattern)).as_py() or 0)


def _from_lists(table: Table, column: Column, *, is_prediction: bool) -> AnswersInOrder | NamedAnswers:
    is_text = not pa.types.is_nested(column.cells.type)
    known = blanked(column, table.spec.unknown) if is_text else column
    lists = read_label_lists(table, known, is_prediction=is_prediction)
    written = categories(lists.items)[0]
    items = class_column(table, column.name, written, is_prediction=is_prediction)
    if length := vector_length(lists, written):
        fits = lists.lengths == length
        table.reject(
            ~fits & ~lists.is_blank,
            column.name,
            lambda row: (
                f"most cells list {length:,} values, one for each label, and {column.quoted(row)} does not. "
                "If it means no answer, list it in dataset.unknown"
            ),
            prefer_joined=is_prediction,
        )
        codes = np.full((table.size, length), BLANK, np.int32)
        codes[fits] = items.values.codes[fits[lists.rows]].reshape(-1, length)
        return AnswersInOrder([replace(items, values=Categories(items.values.names, each)) for each in codes.T], ())
    if items.keys <= {"0", "1"} and lists.lengths.max() > 2:
        raise InputError(f"{column} holds lists of 0 and 1, but they are not all of the same length.")
    if is_text:
        review_written_names(items, lists, table.notes)
        lists = lists if _share_matching(column, _BRACKET) > 0.5 else _with_empty_lists(table, column, lists)
    unknown = lists.rows[(items.values.codes == BLANK) & (written.codes != BLANK)]
    return NamedAnswers(items, replace(lists, is_blank=lists.is_blank | np.isin(np.arange(table.size), unknown)))


def _with_empty_lists(table: Table, column: Column, lists: Lists) -> Lists:
    """Names that were joined by a separator leave a blank cell where there are none."""
    is_empty: Mask = texts(column).is_null().to_numpy(zero_copy_only=False)
    if is_empty.any():
        table.notes.warn(f'{int(is_empty.sum()):,} blank cells of "{column.name}" were read as empty lists.')
    return replace(lists, is_blank=lists.is_blank & ~is_empty)
