"""Read an attribute whose groups may overlap, from 0/1 columns or from one column of lists."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Mask
from evenhand_engine.data.attributes import read_groups
from evenhand_engine.data.cells import categories
from evenhand_engine.data.joins import Unmatched
from evenhand_engine.data.lists import Lists, holds_lists, read_lists, why_unreadable
from evenhand_engine.data.names import listed
from evenhand_engine.data.table import Table
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key

_MOST_GROUPS = 200
_YES, _NO = ("1", "yes", "y"), ("0", "no", "n")


@dataclass(frozen=True)
class Memberships(Categories):
    """A row may be in several groups. Its code is that of the rarest one."""

    member: Mask
    """One row for each of the table's rows, and one column for each name."""

    unknown: Mask | None = None
    """Marks the rows whose membership is not known. A row that says no to every group is not one of them."""


def read_memberships(table: Table, columns: list[str] | str) -> Memberships:
    """Take a list of 0/1 columns, or the name of a column of lists."""
    names = tuple(dict.fromkeys(as_list(columns)))
    if _names_lists(table, columns):
        lists = read_lists(column := table.column(names[0]))
        table.reject(lists.is_unreadable, column.name, partial(why_unreadable, column))
        return _from_lists(lists, read_groups(lists.items, table.notes))
    member = np.column_stack([_ones(table, name) for name in names])
    unknown = np.any([table.categories(name).codes == BLANK for name in names], axis=0)
    if not member.any():
        raise InputError(f"No row has a 1 in {listed(names)}, so there are no groups.")
    # Where a join has left rows out, the group may be among them, and the ledger then says so.
    elsewhere = (unmatched_memberships(table, rows, columns) for rows in table.without_partner() if not rows.is_lookup)
    is_seen = np.any([each.member.any(axis=0) for each in elsewhere if isinstance(each, Memberships)], axis=0)
    for name in np.array(names)[~member.any(axis=0) & ~is_seen]:
        table.notes.doubt(
            "group_dropped",
            f'No row has a 1 in "{name}", so that group is in no figure.',
            "Fill in the column. If the group truly has no rows, leave it out of memberships.",
        )
    # A table that never writes a 0 leaves a cell blank to say no.
    writes_no = any(_spells(table.categories(name), _NO).any() for name in names)
    return replace(memberships_of(names, member), unknown=np.asarray(unknown if writes_no else ~member.any(axis=1)))


def _unrecorded(member: Mask) -> Mask:
    """Where most lists name exactly one group, as with races, an empty list probably means that it is not known."""
    counts = member.sum(axis=1)
    return np.asarray((counts == 0) & (member.shape[1] > 1) & (np.mean(counts == 1) > 3 * np.mean(counts > 1) + 0.5))


def unmatched_memberships(table: Table, rows: Unmatched, columns: list[str] | str) -> Categories | None:
    """Read the rows that the join left out. It is None where their table lacks some of the columns."""
    names = tuple(dict.fromkeys(as_list(columns)))
    found = [column for name in names if (column := rows.cells(name)) is not None]
    if len(found) < len(names):
        return None
    if _names_lists(table, columns):
        lists = read_lists(found[0])
        return _from_lists(lists, categories(lists.items)[0])
    return memberships_of(names, np.column_stack([_spells(categories(column)[0], _YES) for column in found]))


def _names_lists(table: Table, columns: list[str] | str) -> bool:
    return isinstance(columns, str) or (len(columns) == 1 and holds_lists(table.column(columns[0])))


def memberships_of(names: tuple[str, ...], member: Mask) -> Memberships:
    if not names:
        return Memberships(names, np.full(len(member), BLANK, np.int32), member)
    rarest_first = np.argsort(member.sum(axis=0), kind="stable")
    codes = np.where(member.any(axis=1), rarest_first[member[:, rarest_first].argmax(axis=1)], BLANK)
    return Memberships(names, codes.astype(np.int32), member)


def _ones(table: Table, name: str) -> Mask:
    values = table.categories(name)
    table.reject(
        ~_spells(values, (*_YES, *_NO)) & (values.codes != BLANK),
        name,
        lambda row: f'"{values.names[values.codes[row]]}" is no membership: write 1, 0, or leave it blank if unknown',
    )
    return _spells(values, _YES)


def _spells(values: Categories, words: tuple[str, ...]) -> Mask:
    """Mark the rows that hold one of these words. A blank row picks the entry that is added last."""
    return np.array([*(name_key(name) in words for name in values.names), False])[values.codes]


def _from_lists(lists: Lists, groups: Categories) -> Memberships:
    if (count := len(groups.names)) > _MOST_GROUPS:
        raise InputError(f"{lists.items} lists {count:,} different groups, and the limit is {_MOST_GROUPS}.")
    member = np.zeros((len(lists.lengths), len(groups.names)), bool)
    named = groups.codes != BLANK
    member[lists.rows[named], groups.codes[named]] = True
    return replace(memberships_of(groups.names, member), unknown=lists.is_blank | _unrecorded(member))
