"""A test whose chance of a false alarm holds over any number of batches.

Each comparison gives every batch an e-value: a factor whose mean is at most 1 while the comparison meets its target. A
product of those factors is started at every batch, with shares that add up to less than 1 over all batches and
comparisons. By Ville's inequality, the chance that their sum ever reaches 1/α is then at most α.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

# The excesses over the bound that the e-values are tuned to, for rates near one half. For quantities, they are
# in units of twice the standard deviation.
_EXCESSES = (0.004, 0.01, 0.025, 0.06, 0.15, 0.35)
_EDGE = 0.005
_LARGEST_LOG = 200.0
# A batch's variance is itself an estimate, and too low more often than not where a quantity is skewed.
_CAUTION = 1.25
# It takes many batches of a small group to meet the rare, large values that make its variance.
_KEPT_OF_MEANS = 0.98
_CERTAIN_LOG = 2.0


class Count(NamedTuple):
    hits: float
    """For a mean of quantities, this is their sum."""

    rows: float
    squares: float | None = None
    """For a mean of quantities: the sum of their squared distances from it."""

    bias: float = 0.0
    """The most by which the rate is too high on average. It is taken off where a high rate would raise an alarm."""

    @property
    def rate(self) -> float:
        return self.hits / self.rows


class Comparison(NamedTuple):
    """It meets its target where `scale` × the rate `high` − the rate `low` ≤ `bound`.

    Rates go by their names, and one with no name is 0.
    """

    high: str | None
    low: str | None
    scale: float
    bound: float

    @property
    def key(self) -> str:
        return repr(tuple(self))

    @property
    def factors(self) -> dict[str, float]:
        return {name: factor for name, factor in ((self.high, self.scale), (self.low, -1.0)) if name}

    def excess(self, counts: Mapping[str, Count]) -> float:
        high = counts[self.high].rate - counts[self.high].bias if self.high else 0
        return self.scale * high - (counts[self.low].rate if self.low else 0) - self.bound


class EProcess(BaseModel):
    """All that is kept between batches. Its size does not grow with their number."""

    looks: int = 0
    sums: dict[str, list[float]] = Field(default_factory=dict)
    """For each comparison and each excess, the sum of the products that have been started so far."""

    recent: dict[str, Count] = Field(default_factory=dict)
    """Each rate's counts, in which a batch weighs half as much as the next. A mean's fade more slowly."""

    def add(self, counts: Mapping[str, Count], comparisons: Sequence[Comparison]) -> None:
        self.looks += 1
        # These shares fall slowly, so that a change after years is found almost as soon as one in the first week.
        share = 1 / math.log(self.looks + math.e - 1) - 1 / math.log(self.looks + math.e)
        start = share / (len(comparisons) * len(_EXCESSES))
        for comparison in comparisons:
            sums = self.sums.get(comparison.key) or [0.0] * len(_EXCESSES)
            self.sums[comparison.key] = [
                math.exp(min(math.log(total + start) + log_value, _LARGEST_LOG))
                for total, log_value in zip(sums, self.log_e_values(comparison, counts), strict=True)
            ]
        for name, count in counts.items():
            earlier, kept = self.recent.get(name, Count(0, 0)), 0.5 if count.squares is None else _KEPT_OF_MEANS
            squares = None if count.squares is None else kept * (earlier.squares or 0) + count.squares
            self.recent[name] = Count(kept * earlier.hits + count.hits, kept * earlier.rows + count.rows, squares)

    def add_apart(self, counts: Mapping[str, Count], comparisons: Sequence[Comparison]) -> "EProcess":
        """Tests rows that other looks may share, and returns that test.

        It spends this look's share and joins no product, so the chance of a false alarm holds whatever the overlap.
        """
        apart = EProcess(looks=self.looks, recent=dict(self.recent))
        apart.add(counts, comparisons)
        self.looks += 1
        return apart

    def breached(self, comparisons: Sequence[Comparison], alpha: float) -> list[Comparison]:
        """Returns the comparisons that surely miss their targets, the surest first."""
        totals = {comparison: sum(self.sums[comparison.key]) for comparison in comparisons}
        return sorted((each for each in totals if totals[each] >= 1 / alpha), key=totals.__getitem__, reverse=True)

    def log_e_values(self, comparison: Comparison, counts: Mapping[str, Count]) -> list[float]:
        are_rates = all(counts[name].squares is None for name in comparison.factors)
        of_sums = self._of_rates if are_rates else self._of_means
        return of_sums(comparison, counts)

    def _of_means(self, comparison: Comparison, counts: Mapping[str, Count]) -> list[float]:
        """A quantity has no limits, so this is the normal likelihood ratio, with a variance that errs on the high side.

        The step comes from earlier batches. One that followed this batch's own spread would favour a skewed quantity.
        """
        variance = expected = spread = 0.0
        for name, factor in comparison.factors.items():
            now, recent = counts[name], self.recent.get(name, counts[name])
            own, usual = (factor**2 * (each.squares or 0) / each.rows for each in (now, recent))
            variance += _CAUTION * max(own, usual) / now.rows
            expected += (usual or own) / now.rows
            spread += usual or own
        excess = comparison.excess(counts)
        if not expected:
            # Every row of each group has had one value, as a model that reads only the group would give.
            return [math.copysign(_CERTAIN_LOG, excess - 1e-9 * abs(comparison.bound) - 1e-12)] * len(_EXCESSES)
        steps = (size * math.sqrt(2 * spread) / expected for size in _EXCESSES)
        return [step * excess - step**2 * variance / 2 for step in steps]

    def _of_rates(self, comparison: Comparison, counts: Mapping[str, Count]) -> list[float]:
        """Each row gives a factor that is linear in its outcome, and centred on a point of the target's boundary.

        By the inequality of the means, their product has a mean of at most 1 on the target's side of the boundary,
        however few the rows. The point must not depend on this batch's outcomes.
        """
        centres = self._centres(comparison, counts)
        sides = [(counts[name], centres[name], factor) for name, factor in comparison.factors.items()]
        variance = sum(sign**2 * max(centre * (1 - centre), _EDGE) / count.rows for count, centre, sign in sides)
        # A larger step could make a row's factor negative.
        largest = 0.9 * min(
            count.rows / max(sign * centre, sign * (centre - 1), _EDGE) for count, centre, sign in sides
        )
        last = sides[-1][1]
        spread = 2 * math.sqrt(max(last * (1 - last), _EDGE))
        return [
            sum(
                count.hits * math.log1p(step * sign * (1 - centre) / count.rows)
                + (count.rows - count.hits) * math.log1p(-step * sign * centre / count.rows)
                for count, centre, sign in sides
            )
            for step in (min(excess * spread / variance, largest) for excess in _EXCESSES)
        ]

    def _centres(self, comparison: Comparison, counts: Mapping[str, Count]) -> dict[str, float]:
        """Returns the rates at the point of the boundary that lies nearest to the recent rates."""
        high, low, scale, bound = comparison
        if high is None or low is None:
            return {name: bound / factor for name, factor in comparison.factors.items()}
        recent = {name: self.recent.get(name, Count(1, 2)) for name in (high, low)}
        part_of_low = counts[high].rows / (counts[high].rows + scale**2 * counts[low].rows)
        centre = max(
            min(recent[low].rate + part_of_low * comparison.excess(recent), scale - bound - _EDGE, 1), -bound, 0
        )
        return {high: (centre + bound) / scale, low: centre}


def likeliest_start(comparison: Comparison, history: Sequence[Mapping[str, Count]]) -> tuple[int, dict[str, Count]]:
    """Finds the batch from which the comparison most surely misses its target, and the counts from there on.

    `history` is newest first, and every entry holds the comparison's rates.
    """
    pooled = {name: Count(0, 0) for name in comparison.factors}
    starts = []
    for place, counts in enumerate(history):
        pooled = {name: Count(c.hits + counts[name].hits, c.rows + counts[name].rows) for name, c in pooled.items()}
        starts.append((comparison.excess(pooled) / math.sqrt(sum(1 / c.rows for c in pooled.values())), place, pooled))
    return max(starts, key=lambda start: start[0])[1:]
