"""Tie LightGBM's lists of categories to its features.

The file has a list for each pandas category, in the order of the columns, and does not name them. They need not be its
categorical features: an ordered category is coded and then split as a number, and a column of codes has no list.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from evenhand_engine.data.cells import Column, encode, plain
from evenhand_engine.data.numbers import numbers
from evenhand_engine.models.inputs.raw_columns import Feature, is_numeric
from evenhand_engine.models.inputs.spellings import nearest_known
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key

# Where the values do not decide, weaker signs do.
_SIGN = 0.01
# An input that a pipeline computes has no cells to try. It takes a list only if no column of the table fits that.
_UNKNOWN_FIT = -0.5
_MOST_CODES = 256


@dataclass
class CategoryLists:
    lists: list[list[Any]]
    ranges: list[str]
    """What the file says of each feature's values in training: "[low:high]", "code:code:…" or "none"."""

    categorical: list[int]
    given: set[int] = field(default_factory=set)
    """The features whose categories the spec lists."""

    is_settled: bool = False

    def assign(self, features: list[Feature], places: list[int]) -> None:
        """Give each list to the feature at its place. A categorical feature without one reads codes."""
        lists = dict(zip(places, self.lists, strict=False))
        for at in sorted(set(range(len(self.ranges))) - self.given):
            feature, codes = features[at], self._trained_on(at)
            feature.kind, feature.categories = "category" if at in lists else "number", lists.get(at, [])
            feature.is_code = at in self.categorical and at not in lists
            feature.known = range(int(max(codes)) + 1) if feature.is_code and codes else None
            could_be_codes = bool(codes) and min(codes) == 0 and self._could_be_coded(at, _MOST_CODES)
            feature.highest_code = int(max(codes)) if could_be_codes else None

    def usual_places(self) -> list[int]:
        return self.categorical if len(self.categorical) == len(self.lists) else []

    def settle(self, features: list[Feature], column: Callable[[int], Column | None]) -> None:
        """Place the lists where the first table's values fit them best."""
        if self.is_settled or not self.lists:
            return
        column, count = cache(column), len(self.ranges)
        fits = np.full((len(self.lists), count), -np.inf)
        for number, values in enumerate(self.lists):
            for at in range(number, count - len(self.lists) + number + 1):
                has_another = at in self.given and _keys(features[at].categories) != _keys(values)
                if not has_another and self._could_be_coded(at, len(values)):
                    fits[number, at] = self._fit(at, values, column(at)) + _SIGN * self._signs(at, values)
        first, last = _best_places(fits), [count - 1 - at for at in _best_places(fits[::-1, ::-1])[::-1]]
        # It does not matter which of two listed columns takes a list, nor where a list such as 0, 1, 2 goes.
        pairs = (({one, other}, each) for one, other, each in zip(first, last, self.lists, strict=False))
        is_open = any(len(both) > 1 and both - self.given and each != [*range(len(each))] for both, each in pairs)
        if is_open or not first:
            raise InputError(
                "The model does not say which columns its categories are for. Give each of these lists its column in "
                f"model.categories: {str(self.lists)[:400]}."
            )
        self.assign(features, first)
        self.is_settled = True

    def _trained_on(self, at: int) -> list[float]:
        return [] if self.ranges[at] == "none" else [*map(float, self.ranges[at].strip("[]").split(":"))]

    def _could_be_coded(self, at: int, count: int) -> bool:
        return all(value.is_integer() and -1 <= value < count for value in self._trained_on(at))

    def _signs(self, at: int, values: list[Any]) -> float:
        """A listed column may have been coded by hand, with the same values as a pandas category beside it."""
        return (2 if at in self.categorical else 1.5 * (at in self.given)) + (len(values) - 1 in self._trained_on(at))

    def _fit(self, at: int, values: list[Any], column: Column | None) -> float:
        """Give the share of the cells that are in the list, less the share that the model could take as they are."""
        if column is None:
            return _UNKNOWN_FIT
        distinct, codes = encode(column.cells)
        cells, keys = plain(distinct), set(_keys(values))
        shares = np.bincount(codes[codes >= 0], minlength=len(cells)) / max(1, int((codes >= 0).sum()))
        column = replace(column, cells=cells)
        in_list = shares[[key in keys for key in _keys(cells.to_pylist())]].sum()
        if not is_numeric(column):
            # Text must have some list, even one that spells it otherwise.
            return float(1 + in_list)
        found, trained = nearest_known(numbers(column)[0], values), self._trained_on(at) or [-np.inf, np.inf]
        in_list = max(in_list, shares[np.isin(found, [each for each in values if isinstance(each, float)])].sum())
        # A column of 0 and 1 also fits a list of False and True, but less well than a column of those words.
        words = {str(each).lower() for each in values}
        in_list += _SIGN * shares[[str(each).lower() in words for each in cells.to_pylist()]].sum()
        if not in_list and len(cells) and at not in self.categorical and self._trained_on(at):
            return -np.inf
        return float(in_list - shares[(found >= min(trained)) & (found <= max(trained))].sum())


def _keys(values: list[Any]) -> list[str]:
    return [name_key(str(value)) for value in values]


def _best_places(fits: np.ndarray[Any, Any]) -> list[int]:
    """Give each row a column, in ascending order, for the highest sum. Of equal sums, the earliest columns win."""
    totals = fits.copy()
    for number in range(1, len(fits)):
        totals[number] += np.r_[-np.inf, np.maximum.accumulate(totals[number - 1])[:-1]]
    if not np.isfinite(totals[-1].max()):
        return []
    places = [fits.shape[1]]
    for row in totals[::-1].round(9):
        places.append(int(row[: places[-1]].argmax()))
    return places[:0:-1]
