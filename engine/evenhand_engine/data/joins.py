"""Match a table's rows to those of a second table by a key column."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.cells import Column, keys
from evenhand_engine.data.filters import RowFilter
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.notes import Notes
from evenhand_schemas.errors import InputError


class Unmatched(NamedTuple):
    """The rows of one table that have no partner in the other."""

    table: str
    size: int
    cells: Callable[..., Column | None]
    """Reads a column in those rows. It gives None for a column of the other table."""

    is_lookup: bool


def find_partners(table: StoredTable, joined: StoredTable, key: str) -> Rows:
    """Return each row's number in the joined table, or -1 where it has no match."""
    ours, theirs = (keys(each.column(key, each.read(each.position(key)))) for each in (table, joined))
    tally = pc.value_counts(theirs.drop_null())
    repeated = tally.filter(pc.greater(tally.field("counts"), 1))
    if len(repeated):
        raise InputError(
            f'{joined.name} has {key} "{repeated[0]["values"]}" on {repeated[0]["counts"]} rows, '
            "so the join cannot tell which to take."
        )
    partners: Rows = pc.index_in(ours, theirs, skip_nulls=True).fill_null(-1).to_numpy().astype(np.intp)
    if (partners < 0).all():
        raise InputError(
            f'No value of "{key}" is in both tables: {table.name} starts with "{ours[0]}", '
            f'and {joined.name} with "{theirs[0] if len(theirs) else ""}".'
        )
    return partners


def unmatched_rows(joined: StoredTable, partners: Rows, conditions: list[RowFilter]) -> Rows:
    """List the joined table's rows that are nobody's partner, and that meet these conditions on its columns."""
    is_unmatched = np.ones(joined.size, bool)
    is_unmatched[partners[partners >= 0]] = False
    for condition in conditions:
        # A fault in a row that has no partner must not end the job.
        with suppress(InputError):
            cells = joined.read(joined.position(condition.column))
            is_unmatched &= condition.holds(joined.column(condition.column, cells), Notes())
    return np.flatnonzero(is_unmatched)
