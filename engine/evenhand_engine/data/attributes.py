"""Turn a column into groups."""

import itertools

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Floats, count_rows
from evenhand_engine.data.cells import Column, blanked, categories
from evenhand_engine.data.names import is_fraction, listed, lookalikes
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import as_stored
from evenhand_engine.data.table import Table
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import Bins, Quantiles

_MOST_FRACTIONS = 20
_CODES_FOR_UNKNOWN = (*range(-9, 0), -88, -98, -99, -999, -9999, 888, 997, 998, 999, 9997, 9998, 9999)
# A short scale, such as -2 to 2, shows nothing about its ends.
_FEWEST_VALUES = 10
_SPREADSHEET_ERRORS = ("#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#DIV/0!", "#SPILL!", "#CALC!")


def read_groups(column: Column, notes: Notes) -> Categories:
    groups, merged = categories(column)
    if errors := [name for name in groups.names if name.upper() in _SPREADSHEET_ERRORS]:
        notes.warn(f"In {column}, {listed(errors)} was taken as a blank, since a spreadsheet writes that for an error.")
        groups, merged = categories(blanked(column, errors))
    if not groups.names:
        raise InputError(f"{column} is blank in every row, so there are no groups.")
    if sum(map(is_fraction, groups.names)) > _MOST_FRACTIONS:
        raise InputError(
            f"{column} holds {len(groups.names):,} different numbers. Say how to group them, with "
            f'"bins": {{"{column.name}": {{"quantiles": 4}}}} or a list of cut points.'
        )
    if merged:
        spellings = listed([" = ".join(f'"{spelling}"' for spelling in same) for same in merged])
        notes.warn(f"In {column}, these spellings were taken as one group: {spellings}.")
    if alike := lookalikes(groups.names):
        notes.doubt(
            "group_spelling",
            f"In {column}, these groups differ only in spelling, and were kept apart: {alike}.",
            "Spell each group one way in the table.",
        )
    return groups


def read_bins(table: Table, name: str, bins: Bins) -> Categories:
    values = table.numbers(name, blanks=True)
    known = values[~np.isnan(values)]
    if not len(known):
        raise InputError(f'{table.stored.name}, column "{name}" is blank in every row, so there are no groups.')
    if isinstance(bins, Quantiles):
        cuts = np.unique(np.quantile(known, np.arange(1, bins.quantiles) / bins.quantiles, method="higher"))
        cuts = cuts[cuts > known.min()]
        if len(cuts) + 1 < bins.quantiles:
            table.notes.warn(f'"{name}" has so many equal values that it fills only {len(cuts) + 1} quantile bins.')
    else:
        cuts = np.unique(bins)
    table.cut_points[name] = cuts.tolist()
    groups = binned(values, cuts, table.column(name))
    _review_codes(table, name, values, groups)
    return groups


def _review_codes(table: Table, name: str, values: Floats, groups: Categories) -> None:
    """Look for a usual code for "unknown" that lies apart from the real numbers, and shares a bin with some."""
    is_code = np.isin(values, _CODES_FOR_UNKNOWN)
    if not is_code.any() or len(real := np.unique(values[~is_code & ~np.isnan(values)])) < _FEWEST_VALUES:
        return
    is_below, is_above = is_code & (values < 0) & (real[0] >= 0), is_code & (values > 2 * real[-1]) & (values > 0)
    # Where the numbers start at 0, a -1 may just be the next one, unless it is far more common.
    if real[0] < 1 and count_rows(values == -1, table.repeats) <= 2 * count_rows(values == real[0], table.repeats):
        is_below &= values != -1
    mixed = (is_below | is_above) & np.isin(groups.codes, groups.codes[~is_code])
    if mixed.any():
        codes = listed([f"{code:g}" for code in np.unique(values[mixed])])
        table.notes.doubt(
            "unknown_group",
            f'{count_rows(mixed, table.repeats):,} rows have {codes} in "{name}", and were put in a bin with real '
            f"values, which run from {real[0]:g} to {real[-1]:g}.",
            "If that means unknown, make those cells blank, or add a cut point that gives them a bin of their own.",
        )


def binned(values: Floats, cuts: Floats, column: Column) -> Categories:
    """Put a column's numbers between the cut points."""
    codes = np.where(np.isnan(values), BLANK, np.searchsorted(as_stored(cuts, column), values, side="right"))
    return Categories(_bin_names(cuts), codes.astype(np.int32))


def _bin_names(cuts: Floats) -> tuple[str, ...]:
    if not len(cuts):
        return ("all",)
    edges = [np.format_float_positional(cut, trim="-") for cut in cuts]
    return (f"< {edges[0]}", *(f"{low} to < {high}" for low, high in itertools.pairwise(edges)), f"≥ {edges[-1]}")
