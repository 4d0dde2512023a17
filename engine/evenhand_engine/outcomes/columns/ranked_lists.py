"""Read a table's lists whole, so that the rows which a filter or a join leaves out still hold their places."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Codes, Floats, Mask, Rows, combined_codes, row_counts
from evenhand_engine.data.cells import blanked, encode, keys
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.places import Places, Ties
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError

_LAST_PLACE = 10_000_000
_ENOUGH_LISTS, _FEW_LISTS = 10, 0.1
FEW_ROWS = 0.01
NAME_THE_LISTS = "If separate lists have one name, add the column that tells them apart to dataset.list."


@dataclass(frozen=True)
class WholeLists:
    table: Table
    codes: Codes
    """The list of each of the file's rows. It is `BLANK` where that list has no row in the table."""

    kept: Rows | slice
    """The table's rows among the file's."""

    @classmethod
    def read(cls, table: Table) -> Self:
        names, columns = as_list(table.spec.list), []
        kept = slice(None) if table.size == table.stored.size else table.stored_rows
        for name in names:
            column = table.whole_column(name)
            values, places = encode(column.cells)
            columns.append(np.append(encode(keys(replace(column, cells=values)))[1], np.int32(BLANK))[places])
            table.reject(columns[-1][kept] == BLANK, name, lambda row: "the cell is blank, so the row is in no list")
        codes = columns[0] if len(columns) == 1 else combined_codes(columns)
        is_audited = row_counts(codes[kept], int(codes.max()) + 1) > 0
        in_a_list = np.append(is_audited, False)[codes] & (np.min(columns, axis=0) != BLANK)
        return cls(table, np.where(in_a_list, codes, np.int32(BLANK)), kept)

    @property
    def left_out(self) -> Mask:
        """Mark the file's rows that the table lacks, although it has others of their list."""
        found = self.codes != BLANK
        found[self.kept] = False
        return np.asarray(found)

    @property
    def sizes(self) -> Floats:
        """Count the rows that the file has in the list of each of the table's rows."""
        return np.bincount(self.codes + 1).astype(np.float64)[self.codes[self.kept] + 1]

    def kept_alone(self) -> Self:
        return replace(self, codes=np.where(self.left_out, np.int32(BLANK), self.codes))

    def values(self, name: str, own: Floats, *, prefer_joined: bool = False) -> Floats:
        """Extend the table's `own` numbers of a column to the whole lists."""
        found = np.full(len(self.codes), np.nan)
        if self.left_out.any():
            column = self.table.whole_column(name, prefer_joined=prefer_joined)
            found[:] = numbers(blanked(column, self.table.spec.unknown) if self.table.spec.unknown else column)[0]
        found[self.kept] = own
        found[(self.codes == BLANK) | np.isinf(found)] = np.nan
        return found


class _StatedPlaces(NamedTuple):
    places: Places
    clashes: Mask
    """Marks every row of a list in which a place is not whole, or is taken by a row that does not tie."""

    has_gaps: Mask


def read_places(lists: WholeLists, name: str, own: Floats) -> Places:
    """Take a column of ranks as it stands. Ties may be written as 1, 2, 2, 4 or as 1, 2.5, 2.5, 4."""
    table = lists.table
    if (low := np.nanmin(own)) < 1 or np.nanmax(own) > _LAST_PLACE:
        remedy = "If they start from 0, add 1. " * bool(low == 0)
        raise InputError(
            f'The ranks in "{name}" run from {low:g} to {np.nanmax(own):g}, but a rank is a place from 1, the best, to '
            f"{_LAST_PLACE:,}. {remedy}If higher values are better, name the column in dataset.score."
        )
    ranks = lists.values(name, own, prefer_joined=True)
    _review_left_out(lists, ranks)
    found = _stated(lists, ranks)
    if found.clashes.any() and lists.left_out.any():
        # The filter may choose one of several rankings that use the same names for their lists.
        alone = _stated(lists, lists.kept_alone().values(name, own, prefer_joined=True))
        found = alone if alone.clashes.sum() < found.clashes.sum() else found
    table.reject(
        found.clashes,
        name,
        lambda row: (
            "the ranks of this row's list are not places. Two rows that tie for first are 1, 1, 3 or 1.5, 1.5, 3. "
            f"If higher values are better, name the column in dataset.score. {NAME_THE_LISTS}"
        ),
        prefer_joined=True,
    )
    if count := len(np.unique(lists.codes[lists.kept][found.has_gaps & ~found.clashes])):
        table.notes.doubt(
            "lists_incomplete",
            f'In {count:,} lists, "{name}" skips places. The ranks were taken as they stand, and nothing shows who '
            "holds the other places.",
            "Give every row of each list, and ranks that start again from 1 in each.",
        )
    if (share := np.isnan(own).mean()) > FEW_ROWS:
        table.notes.doubt(
            "lists_incomplete",
            f'{share:.0%} of the rows have no "{name}". If they came last, leaving them out flatters their groups.',
            "Give each of them the place after the last ranked row of its list.",
        )
    return found.places


def _review_left_out(lists: WholeLists, ranks: Floats) -> None:
    """A filter such as `shortlisted == yes` keeps the top of each list without naming the ranks."""
    if not (left_out := lists.left_out).any():
        return
    last_kept = np.zeros(lists.codes.max() + 2)
    np.fmax.at(last_kept, lists.codes[lists.kept] + 1, ranks[lists.kept])
    cut = lists.codes[left_out] + 1
    # A row with no rank counts as one that came after the rest.
    is_ahead = ranks[left_out] <= last_kept[cut]
    count, others = len(np.unique(cut)), len(np.unique(cut[is_ahead]))
    if count >= _ENOUGH_LISTS and others < _FEW_LISTS * count:
        lists.table.notes.doubt(
            "filter_on_answers",
            f"In {count - others:,} lists, the rows that are not audited all came last, or have no rank. That hides "
            "who missed the top places.",
            "Audit whole lists. To say who is selected, set dataset.select_top.",
        )


def _stated(lists: WholeLists, ranks: Floats) -> _StatedPlaces:
    ties = Ties(lists.codes, ranks)

    def clashes(first: Floats) -> Mask:
        earliest = np.where(ties.opens_list, 1, np.roll(first + ties.sizes, 1))
        return np.asarray((first < earliest) | (first != np.floor(first)))

    first = ties.values
    if (clash := clashes(first)).any() and (
        other := clashes(middle := first - (ties.sizes - 1) / 2)
    ).sum() < clash.sum():
        first, clash = middle, other
    first = first.clip(min=1)
    length = ties.of_list(first + ties.sizes - 1, np.maximum)
    places = Places(*(ties.by_row(each) for each in (first, ties.sizes, length))).take(lists.kept)
    # A row with a blank rank may hold a missing place, and the rule for unjudged rows covers that row.
    return _StatedPlaces(places, ties.by_row(ties.of_list(1 * clash))[lists.kept] > 0, places.length > lists.sizes)
