"""Turn a column into groups."""

import itertools

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Floats
from evenhand_engine.data.cells import Column, blanked, categories
from evenhand_engine.data.names import is_fraction, listed, lookalikes
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import as_stored
from evenhand_engine.data.table import Table
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import Bins, Quantiles

_MOST_FRACTIONS = 20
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
    return binned(values, cuts, table.column(name))


def binned(values: Floats, cuts: Floats, column: Column) -> Categories:
    """Put a column's numbers between the cut points."""
    codes = np.where(np.isnan(values), BLANK, np.searchsorted(as_stored(cuts, column), values, side="right"))
    return Categories(_bin_names(cuts), codes.astype(np.int32))


def _bin_names(cuts: Floats) -> tuple[str, ...]:
    if not len(cuts):
        return ("all",)
    edges = [np.format_float_positional(cut, trim="-") for cut in cuts]
    return (f"< {edges[0]}", *(f"{low} to < {high}" for low, high in itertools.pairwise(edges)), f"≥ {edges[-1]}")
