"""The places of rows within their lists. Rows that tie share the places that they fill."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask, Numbers, RowArrays, Rows, in_order
from evenhand_engine.outcomes.predictions import Predictions

_LOW_BITS = 32


@dataclass(frozen=True)
class Places(RowArrays):
    first: Floats
    """The best place that each row shares, from 1. A row that has no place holds NaN."""

    sharing: Floats
    """How many rows share its places, itself included."""

    length: Floats
    """How many places its list has."""

    @classmethod
    def by_score(cls, lists: Codes, scores: Floats) -> Self:
        """Put the highest score of each list first."""
        ties = Ties(lists, -scores)
        return cls(ties.by_row(ties.ahead + 1), ties.by_row(ties.sizes), ties.by_row(ties.of_list(ties.sizes)))

    @property
    def mean(self) -> Floats:
        return self.first + (self.sharing - 1) / 2

    @property
    def exposure(self) -> Floats:
        found = 1 / np.log2(1 + self.first)
        if len(tied := np.flatnonzero(self.sharing > 1)):
            before, sharing = self.first[tied].astype(np.intp) - 1, self.sharing[tied].astype(np.intp)
            so_far = np.append(0, np.cumsum(1 / np.log2(2 + np.arange((before + sharing).max()))))
            found[tied] = ((so_far[before + sharing] - so_far[before]) / sharing).clip(max=1)
        return found

    def share_in_top(self, top: float) -> Floats:
        """Give how much of each row is selected, by a number of places or, below 1, a share of its list."""
        # Rounding drops the error of a product such as 0.07 * 100.
        places = top if top >= 1 else np.round(top * self.length, 9)
        return np.asarray(((places - self.first + 1) / self.sharing).clip(0, 1))


@dataclass(frozen=True, kw_only=True)
class Placed(Predictions):
    """Predictions whose rows have been put in order. Each answer is a row's place, or the mean of those it shares."""

    exposure: Floats
    sharing: Floats
    length: Floats
    selected: Floats | None
    """How much of each row is in the top places, where the spec says how many those are."""

    @classmethod
    def at(cls, places: Places, scores: Floats | None, top: float | None) -> Self:
        selected = None if top is None else places.share_in_top(top)
        return cls(
            places.mean,
            scores,
            exposure=places.exposure,
            sharing=places.sharing,
            length=places.length,
            selected=selected,
        )


class Ties:
    """The sets of rows that have one list and one value, by list and then by rising value. NaN is in no set."""

    def __init__(self, lists: Codes, values: Floats) -> None:
        self._size = len(values)
        by_value, _ = in_order(values, np.flatnonzero(~np.isnan(values)))
        # Sorting plain numbers is several times quicker than a stable sort by list.
        keys = (lists[by_value].astype(np.int64) << _LOW_BITS) | np.arange(len(by_value))
        keys.sort()
        self._rows: Rows = by_value[keys & (2**_LOW_BITS - 1)]
        own, ordered = keys >> _LOW_BITS, values[self._rows]
        opens_list = np.diff(own, prepend=-2) != 0
        starts = np.flatnonzero(opens_list | (np.diff(ordered, prepend=np.nan) != 0))
        self.opens_list: Mask = opens_list[starts]
        self.values: Floats = ordered[starts]
        self.sizes: Rows = np.diff(starts, append=len(own))
        self._list = np.cumsum(self.opens_list) - 1
        self.ahead: Rows = starts - starts[self.opens_list][self._list]
        """How many rows of its list come before each set."""

    def of_list(self, by_set: Numbers, combine: np.ufunc = np.add) -> Numbers:
        """Give each set the sum, or another combination, of its whole list's figures."""
        return np.asarray(combine.reduceat(by_set, np.flatnonzero(self.opens_list))[self._list])

    def by_row(self, by_set: Numbers) -> Floats:
        found = np.full(self._size, np.nan)
        found[self._rows] = by_set if len(by_set) == len(self._rows) else by_set.repeat(self.sizes)
        return found
