"""Tell what a multi-label table's lists hold: a value for every label, or the names of the labels that apply."""

from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import BLANK, row_counts
from evenhand_engine.data.cells import Column
from evenhand_engine.data.lists import Lists, read_lists
from evenhand_engine.data.names import is_fraction, listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.tasks.class_columns import ClassColumn, class_key
from evenhand_engine.tasks.class_doubts import doubt_strays, is_placeholder


def read_label_lists(table: Table, column: Column, *, is_prediction: bool) -> Lists:
    """A cell that is no list makes its row bad."""
    lists = read_lists(column)
    table.reject(
        lists.is_unreadable,
        column.name,
        lambda row: (
            f"{column.quoted(row)} is not a list of names or of numbers. "
            'Write it as ["a", "b"] or [1, 0], or give each label a column of its own'
        ),
        prefer_joined=is_prediction,
    )
    return lists


def vector_length(lists: Lists, items: ClassColumn) -> int | None:
    """Return the number of labels, if the lists have a place for each. Such lists repeat their values.

    Only the lists of the commonest length are looked at, so that a stray cell cannot change how the others are read.
    """
    if lists.lengths.max() < 2:
        return None
    length = int(np.bincount(lists.lengths[lists.lengths > 1]).argmax())
    fits = lists.lengths == length
    codes = np.sort(items.values.codes[fits[lists.rows]].reshape(-1, length), axis=1)
    repeating, share = (codes[:, 1:] == codes[:, :-1]).any(axis=1).mean(), fits[~lists.is_blank].mean()
    names = [items.values.names[code] for code in np.flatnonzero(row_counts(codes.ravel(), len(items.values.names)))]
    if set(map(class_key, names)) <= {"0", "1"} and (codes != BLANK).any():
        # 0 and 1 may also be the names of two labels.
        return length if share == 1 or repeating > 0 else None
    return length if share > 0.5 and (repeating > 0.5 or any(map(is_fraction, names))) else None


def review_written_names(items: ClassColumn, notes: Notes, *, has_brackets: bool) -> None:
    """Doubt the names in a column of text that are probably no label."""
    names = items.values.names
    if missing := [name for name in names if is_placeholder(name) or name == "None"]:
        doubt_strays(replace(items, repeats=None), missing, notes)
    joined = [name for name in names if " " in name and set(map(class_key, name.split())) <= items.keys]
    if joined and not has_brackets:
        notes.doubt(
            "class_spelling",
            f'In the column "{items.name}", these were each read as one label, though they join others with spaces: '
            f"{listed(joined)}.",
            "Split the names with commas, semicolons or bars.",
        )
