"""Tell what a multi-label table's lists hold: a value for every label, or the names of the labels that apply."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand_engine.data.arrays import Categories, row_counts
from evenhand_engine.data.cells import Column
from evenhand_engine.data.lists import Lists, read_lists, why_unreadable
from evenhand_engine.data.names import is_fraction, listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.class_columns import ClassColumn, class_key
from evenhand_engine.outcomes.columns.class_doubts import doubt_strays, is_placeholder

# Lists of names seldom give one name twice.
_MOST_REPEATING = 0.1
_NAME_AND_NUMBER = r"(.*[^\W\d])[\s:=(]+-?[\d.]+%?\)?"
_MOST_NUMBERS_A_NAME = 5


def read_label_lists(table: Table, column: Column, *, is_prediction: bool) -> Lists:
    """A cell that is no list makes its row bad."""
    lists = read_lists(column)
    table.reject(lists.is_unreadable, column.name, partial(why_unreadable, column), prefer_joined=is_prediction)
    return lists


def vector_length(lists: Lists, written: Categories) -> int | None:
    """Return the number of labels, if the lists have a place for each. Such lists repeat their values.

    Only the lists of the commonest length are looked at, so that a stray cell cannot change how the others are read.
    """
    if lists.lengths.max() < 2:
        return None
    length = int(np.bincount(lists.lengths[lists.lengths > 1]).argmax())
    fits = lists.lengths == length
    codes = np.sort(written.codes[fits[lists.rows]].reshape(-1, length), axis=1)
    repeating, share = (codes[:, 1:] == codes[:, :-1]).any(axis=1).mean(), fits[~lists.is_blank].mean()
    values = {class_key(written.names[code]) for code in np.flatnonzero(row_counts(codes.ravel(), len(written.names)))}
    if share == 1 and len(values) <= 2:
        return length
    if values and values <= {"0", "1"}:
        # 0 and 1 may also be the names of two labels.
        return length if repeating > 0 else None
    return length if share > 0.5 and (repeating > _MOST_REPEATING or any(map(is_fraction, values))) else None


def review_written_names(items: ClassColumn, lists: Lists, notes: Notes) -> None:
    """Doubt the names in a column of text that are probably no label."""
    names = items.values.names
    if missing := [name for name in names if is_placeholder(name) or name == "None"]:
        doubt_strays(replace(items, repeats=None), missing, notes)
    is_joined = np.array([" " in name and set(map(class_key, name.split())) <= items.keys for name in names], bool)
    # Where many rows do use a separator, such a name is a label of its own.
    if row_counts(items.values.codes, len(names))[is_joined].sum() > 10 * (lists.lengths > 1).sum():
        notes.doubt(
            "class_spelling",
            f'In the column "{items.name}", these were each read as one label, though they join others with spaces: '
            f"{listed(np.array(names)[is_joined].tolist())}.",
            "Split the names with commas, semicolons or bars.",
        )
    numbered = Counter(found[1] for name in names if (found := re.fullmatch(_NAME_AND_NUMBER, name)))
    if len(scored := [name for name, count in numbered.items() if count > _MOST_NUMBERS_A_NAME]) > 1:
        notes.doubt(
            "quantities_as_classes",
            f'In the column "{items.name}", a number follows each of {listed(scored)}. Each number made a new label.',
            "If the numbers are scores, give each label a column of its own, and name those in dataset.score.",
        )
