"""Signs that a file holds only the top of each list. Lists that all have one length show none by themselves."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.numbers import numbers
from evenhand_engine.outcomes.columns.ranked_lists import WholeLists
from evenhand_schemas.errors import InputError

_LISTED = "(candidate|applicant|application|result|item|document|doc)s?"
_NAMED_AS_LENGTH = re.compile(
    rf"(n|num|number|total)(_of)?_{_LISTED}|{_LISTED}_(count|total)|(list|pool)_(size|length)"
)
_ENOUGH_LISTS, _FEW_LISTS, _FAR_MORE = 20, 0.1, 3


def review_cut_file(lists: WholeLists, labels: Floats) -> None:
    if sign := next(_signs(lists, labels), None):
        lists.table.notes.doubt(
            "lists_incomplete",
            f"{sign} The file may hold only the top places, which hides who missed them.",
            "Give every row of each list. To say who is selected, set dataset.select_top.",
        )


def _signs(lists: WholeLists, labels: Floats) -> Iterator[str]:
    table = lists.table
    for name in table.stored.header:
        if _NAMED_AS_LENGTH.fullmatch(column_key(name)):
            # A fault in a column that the spec does not name must not end the job.
            with suppress(InputError):
                stated = numbers(table.with_columns([name]).column(name))[0]
                if (share := np.mean(stated > lists.sizes)) > _FEW_LISTS:
                    yield f'{share:.0%} of the rows are in a list that is shorter than "{name}" says.'
    lengths = np.bincount(lists.codes + 1)[1:]
    by_length = np.bincount(lengths[lengths > 0], minlength=2)
    if by_length.sum() >= _ENOUGH_LISTS and labels.min() == labels.max() > 0:
        yield f"Every row has the relevance {labels[0]:g}."
    longest, shorter = by_length[-1], by_length[:-1]
    # Lists of one planned length also lose a row now and then, but far more of them lose one row than several.
    is_spread = np.count_nonzero(shorter) >= 3 and shorter[:-1].sum() >= max(shorter[-1], _FEW_LISTS * longest)
    if is_spread and shorter[-1] and longest >= max(_ENOUGH_LISTS, _FAR_MORE * shorter.max()):
        yield f"The lists vary in length, but {longest:,} of {by_length.sum():,} stop at exactly {len(shorter):,} rows."
