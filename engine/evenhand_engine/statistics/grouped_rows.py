"""Sums by group and their sampling variance, allowing for weights and clusters."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Codes, Floats, Mask, Matrix, Numbers, RowArrays, blocks, divide, totals
from evenhand_engine.statistics.variance import by_unit, correlations, covariance, variances

MOST_GROUPS_TO_CORRELATE = 1_000


@dataclass(frozen=True)
class GroupedRows(RowArrays):
    """Entries that each stand for one row, or for several rows that are alike.

    All statistics extend this. Every figure is a function of sums over the entries, so the statistics of two sets of
    rows can be `merged` into those of both.
    """

    task: ClassVar[str]
    """The name of the task that gives this kind of statistics."""

    group: Numbers
    """Each entry's group, or `BLANK`."""

    group_count: int
    weight: Floats
    """The sum of the rows' weights."""

    squared_weight: Floats | None
    """The sum of the squares of their weights, or None where every row's weight is 1."""

    cluster: Codes | None
    partner: Codes | None = field(default=None, kw_only=True)
    """Where each row involves two people: the second one's cluster, which may be the first's."""

    pair: Codes | None = field(default=None, kw_only=True)
    """Where such rows have been summed by pair of people: that pair's number."""

    is_half: Mask | None = field(default=None, kw_only=True)
    """Where such rows have been summed by person: marks the entries that hold one of two people's halves of them."""

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and unweighted."""
        return self.cluster is None and self.squared_weight is None

    @property
    def squares(self) -> Floats:
        return self.weight if self.squared_weight is None else self.squared_weight

    def gives(self, metric: str) -> bool:
        """Whether a metric that reads this type has a meaning here."""
        return True

    def scaled(self, factor: Numbers) -> Self:
        """Multiply each entry's weight. A mask keeps the rows that a rate is taken over."""
        unweighted = self.squared_weight is None and factor.dtype == np.bool_
        return replace(
            self, weight=self.weight * factor, squared_weight=None if unweighted else self.squares * factor**2
        )

    def regrouped(self, group: Numbers, group_count: int) -> Self:
        return replace(self, group=group, group_count=group_count)

    def sum(self, values: Numbers) -> Floats:
        return totals(self.group, self.group_count, values)

    def weighted_sum(self, values: Numbers) -> Floats:
        """Sum each group's weighted values, without a copy of all the entries."""
        parts = blocks(len(values))
        return np.asarray(sum(totals(self.group[at], self.group_count, self.weight[at] * values[at]) for at in parts))

    def variance_about(self, values: Numbers, centres: Floats) -> tuple[Floats, Floats | None]:
        """Give the `variance` of the values' distances from their group's centre."""
        if self.cluster is not None:
            return self.variance(values - self.by_entry(centres))
        parts = ((self.take(at), values[at]) for at in blocks(len(values)))
        return np.asarray(sum(part.variance(own - part.by_entry(centres))[0] for part, own in parts)), None

    def by_entry(self, by_group: Floats) -> Floats:
        """Give each entry its group's value, or 0 where there is none."""
        return np.append(np.where(np.isnan(by_group), 0, by_group), 0.0)[self.group]

    def effective_rows(self) -> Floats:
        """Kish's effective sample size."""
        total = self.sum(self.weight)
        return divide(total**2, total if self.squared_weight is None else self.sum(self.squared_weight), 0)

    def effective_clusters(self) -> Floats:
        """Kish's effective size over whole clusters, which is the sample's size if the rows of each cluster agree."""
        if self.cluster is None:
            return self.effective_rows()
        weights = self.by_cluster(self.group, self.weight, self.group_count)
        return divide(self.sum(self.weight) ** 2, variances(weights), 0)

    def freedom(self, clusters: Floats) -> Floats:
        """Give the degrees of freedom of a variance, from the `effective_clusters`.

        People who meet in pairs make only a quarter as many of those, but each adds a term to the variance.
        """
        if self.partner is None and self.is_half is None:
            return clusters - 1
        weights = self.by_cluster(self.group, self.weight, self.group_count)
        satterthwaite = divide(variances(weights) ** 2, variances(weights.power(2)), 0)
        return np.where(clusters >= 2, np.maximum(clusters, satterthwaite), clusters) - 1

    def variance(self, influence: Floats) -> tuple[Floats, Floats | None]:
        """The variance of each group's weighted sum of `influence`, and the correlations where clusters span groups."""
        if self.cluster is None:
            return self.sum(self.squares * influence**2), None
        units = self.by_cluster(self.group, self.weight * influence, self.group_count)
        variance = variances(units)
        if (shared := self.is_half if self.partner is None else self.partner != self.cluster) is not None:
            # What two people share has been counted with each, so its square is in the sum once too often.
            apart, twice = self._variances_by_pair(influence, shared)
            variance = np.maximum(variance - twice, apart)
        is_few = 1 < self.group_count <= MOST_GROUPS_TO_CORRELATE
        return variance, correlations(covariance(units)) if is_few else None

    def _variances_by_pair(self, influence: Floats, shared: Mask) -> list[Floats]:
        """Give the variance if pairs were independent: of all entries, and of the `shared` ones.

        Where pairs are not numbered, each row stands in for one, which errs toward wider intervals.
        """
        if self.pair is None:
            squares = self.squares * influence**2
            return [self.sum(squares), self.sum(squares * shared)]
        amounts = self.weight * influence
        return [
            variances(by_unit(self.pair, self.group, each, self.group_count)) for each in (amounts, amounts * shared)
        ]

    def by_cluster(self, figures: Numbers, amounts: Floats, count: int) -> Matrix:
        """Give clusters × figures. A row that involves two people counts in full for each."""
        assert self.cluster is not None
        if self.partner is None:
            return by_unit(
                self.cluster, figures, amounts if self.is_half is None else amounts * (1 + self.is_half), count
            )
        people = int(max(self.cluster.max(initial=0), self.partner.max(initial=0))) + 1
        second = by_unit(self.partner, np.where(self.partner == self.cluster, BLANK, figures), amounts, count, people)
        return by_unit(self.cluster, figures, amounts, count, people) + second
