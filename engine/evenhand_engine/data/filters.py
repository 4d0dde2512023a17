"""Row filters such as `split == test`. They are parsed, never evaluated as code."""

import csv
import difflib
import operator
import re
from dataclasses import dataclass

import numpy as np

from evenhand_engine.data.arrays import BLANK, Mask
from evenhand_engine.data.cells import Column, categories
from evenhand_engine.data.dates import dates
from evenhand_engine.data.names import find_name, listed, loose_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import as_stored, numbers
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import is_number

_CONDITION = re.compile(r"(`[^`]+`|.+?)\s*(==|!=|<=|>=|=|<|>|\snot in\s|\sin\s(?!.*[=<>]))\s*(.*)", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_SECOND_CONDITION = re.compile(r"(\s(and|or)\s|[&|]).*[=<>]", re.IGNORECASE)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class RowFilter:
    text: str
    column: str
    comparison: str
    values: tuple[str, ...]

    @property
    def is_ordering(self) -> bool:
        return self.comparison in _ORDERINGS

    def holds(self, column: Column, notes: Notes) -> Mask:
        if all(_DATE.fullmatch(value) for value in self.values):
            kept = self._by_date(column)
        else:
            kept = self._by_size(column) if self.comparison in _ORDERINGS else self._by_name(column, notes)
        if not kept.any():
            raise InputError(f'The filter "{self.text}" leaves no rows of {column.table}.')
        return kept

    def _by_date(self, column: Column) -> Mask:
        try:
            bounds = np.array(self.values, "datetime64")
        except ValueError as error:
            raise InputError(f'The filter "{self.text}" names a date that does not exist.') from error
        # The cells are cut to the bound's precision, so that `<= 2024-01-31` keeps the whole of that day.
        times = dates(column).astype(bounds.dtype)
        if self.comparison in _ORDERINGS:
            return np.asarray(_ORDERINGS[self.comparison](times, bounds[0]))
        return np.isin(times, bounds, invert=self.comparison in ("!=", "not in"))

    def _by_size(self, column: Column) -> Mask:
        try:
            bound = float(self.values[0])
        except ValueError as error:
            wanted = f"a number, or a date such as 2024-01-31, after {self.comparison}"
            raise InputError(f'The filter "{self.text}" needs {wanted}.') from error
        values, unreadable = numbers(column)
        if unreadable.any():
            cell = column.quoted(int(unreadable.argmax()))
            raise InputError(f'The filter "{self.text}" compares numbers, but {column} holds {cell}.')
        return np.asarray(_ORDERINGS[self.comparison](values, as_stored(bound, column)))

    def _by_name(self, column: Column, notes: Notes) -> Mask:
        found, _ = categories(column)
        codes = {value: find_name(value, found.names) if value else BLANK for value in self.values}
        present = [code for code in codes.values() if code is not None]
        excludes = self.comparison in ("!=", "not in")
        others = {loose_key(name): name for code, name in enumerate(found.names) if code not in present}
        for value in (value for value, code in codes.items() if code is None):
            absent = f'The filter "{self.text}" names "{value}", which {column} does not hold.'
            if not present and not excludes:
                raise InputError(f"{absent} Its values are {listed(found.names)}.")
            # A misspelt value would keep or drop the wrong rows in silence.
            if not is_number(value) and (close := difflib.get_close_matches(loose_key(value), others, 1, 0.8)):
                notes.doubt("filter_misspelt", absent, f'If "{others[close[0]]}" was meant, correct the filter.')
            else:
                notes.warn(absent)
        return np.isin(found.codes, np.array(present, int), invert=excludes)


def parse_filter(text: str) -> RowFilter:
    match = _CONDITION.fullmatch(text.strip())
    if match is None or not match[3]:
        raise InputError(f'The filter "{text}" is not of the form COLUMN OP VALUE, such as "split == test".')
    column, comparison, value = (part.strip() for part in match.groups())
    if _SECOND_CONDITION.search(value) and _unquoted(value) == value:
        raise InputError(f'The filter "{text}" joins conditions. Give a list of them; a row must meet all.')
    if re.match(r"[^'\"`]*?[=<>]=", value[1:]):
        raise InputError(f'The filter "{text}" has two comparisons. Put a column such as `age>40` in backticks.')
    values = [value]
    if comparison.endswith("in"):
        values = next(csv.reader([" ".join(value.strip("[]()").splitlines())], skipinitialspace=True), [""])
    return RowFilter(text, _unquoted(column), comparison, tuple(_unquoted(value.strip()) for value in values))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text
