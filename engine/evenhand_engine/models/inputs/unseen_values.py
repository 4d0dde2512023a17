"""Signs that a column is not written as it was in training."""

from collections.abc import Collection
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.data.cells import Column
from evenhand_engine.data.names import listed, loose_key
from evenhand_engine.data.table import Table

_MOST_UNSEEN, _MOST_MISSPELT = 0.2, 0.005
_BLANK_WORDS = ("", "nan", "NaN", "None", "none", "NA", "N/A", "<NA>", "null", "NULL", "missing", "Missing", "MISSING")


def note_filled_blanks(values: list[Any], codes: Numbers, known: Collection[Any], column: Column, table: Table) -> None:
    """Blanks were probably filled in for training, if the model knows a word for them that the table never holds."""
    if not (words := [word for word in _BLANK_WORDS if word in known and word not in values]):
        return
    if np.array([value is None for value in values])[codes].mean() > _MOST_MISSPELT:
        table.notes.doubt(
            "unseen_categories",
            f'{column} has blank cells, and never holds "{words[0]}", which the model knows.',
            f'If that stood for a blank in training, set model.missing_category to "{words[0]}".',
        )


def note_absent(values: list[Any], known: Collection[Any], split_count: int, column: Column, table: Table) -> None:
    """A table is misspelt if it lacks most of the values that the trees split on, and has as many others."""
    held = {value for value in values if value is not None}
    absent, others = split_count - len(held.intersection(known)), held.difference(known)
    if len(held) > 1 and len(others) >= absent > split_count / 2:
        detail = f"{column} lacks {absent} of the {split_count} values that the model splits on."
        table.notes.doubt("unseen_categories", detail, "Write its values as they were in training.")


def note_uncoded(values: Floats, highest: int, column: Column, table: Table) -> None:
    outside = values[(values < 0) | (values > highest)]
    if len(outside) > _MOST_UNSEEN * np.count_nonzero(~np.isnan(values)):
        table.notes.doubt(
            "unseen_categories",
            f"{column} ran from 0 to {highest} in training, but has {len(outside):,} other values, "
            f"such as {outside[0]:g}.",
            "If its values were coded for training, list them in the order of their codes in model.categories.",
        )


def note_unseen(
    values: list[Any], codes: Numbers, known: Collection[Any], column: Column, table: Table, *, is_code: bool = False
) -> None:
    """`codes` give each row's place in `values`, where None is a blank."""
    own, sizes = set(known), np.bincount(codes % len(values), minlength=len(values))
    is_unseen = np.array([value is not None and value not in own for value in values]) & (sizes > 0)
    if not is_unseen.any():
        return
    spellings, given = set(map(_spelling_key, own)), sizes[[value is not None for value in values]].sum()
    misspelt = sum(sizes[at] for at in np.flatnonzero(is_unseen) if _spelling_key(values[at]) in spellings)
    names = listed([f'"{values[at]}"' for at in np.flatnonzero(is_unseen)[:5]])
    detail = f"{column} has {sizes[is_unseen].sum():,} values that the model never saw, such as {names}."
    if sizes[is_unseen].sum() > _MOST_UNSEEN * given or misspelt > _MOST_MISSPELT * given:
        remedy = "Write them as they were in training."
        remedy += f" The model knows values such as {listed(sorted(map(repr, own))[:10])}." * bool(own)
        if is_code:
            remedy += " If those are codes, list the values in their order in model.categories."
        table.notes.doubt("unseen_categories", detail, remedy)
    else:
        table.notes.warn(detail)
        # A wide column always has rare values that training missed. Only a common one suggests another coding.
        is_common = is_unseen & (sizes > _MOST_MISSPELT * given)
        table.faults.with_unknown_input = np.union1d(table.faults.with_unknown_input, np.flatnonzero(is_common[codes]))


def _spelling_key(value: Any) -> str:
    """A program that reads the code 07 as a number writes it back as 7."""
    return loose_key(str(value)).lstrip("0")
