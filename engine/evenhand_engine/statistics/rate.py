"""A group metric that is a share of some cells of the count table. Any such metric can be repaired."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Codes, Floats, Mask, Numbers, divide
from evenhand_engine.statistics.estimates import Proportions, estimate_rates, unmeasured
from evenhand_engine.statistics.group_metric import NO_LABELS, GroupMetric, Terms
from evenhand_engine.statistics.sums import ClassCounts


@dataclass(frozen=True)
class Cells:
    """What is true of each cell of a count table."""

    labelled: Mask
    positive: Mask
    selected: Mask
    correct: Mask

    @classmethod
    def of(cls, counts: ClassCounts) -> Self:
        label, prediction = counts.label, counts.prediction
        return cls(label != BLANK, label == counts.positive, prediction == counts.positive, label == prediction)

    @property
    def negative(self) -> Mask:
        return self.labelled & ~self.positive


class Rate(GroupMetric[ClassCounts]):
    def __init__(
        self,
        name: str,
        among: Callable[[Cells], Numbers],
        hit: Callable[[Cells], Mask],
        reason: str,
        *,
        better: Literal[-1, 0, 1] = 1,
        needs_labels: bool = True,
        needs_positive: bool = True,
    ) -> None:
        """`among` gives the denominator's cells, and `hit` the numerator's. `reason` says why a group may have none."""
        super().__init__(name, ClassCounts, self._estimate, better, needs_labels, needs_positive, self._terms)
        self.among, self.hit, self.reason = among, hit, reason

    def _terms(self, counts: ClassCounts) -> Terms:
        cells = Cells.of(counts)
        return counts.scaled(self.among(cells)), self.hit(cells)

    def _estimate(self, counts: ClassCounts) -> Proportions:
        if self.needs_labels and not (counts.label != BLANK).any():
            return unmeasured(counts.group_count, NO_LABELS)
        if self.needs_positive and counts.positive is None:
            return unmeasured(counts.group_count, "no positive_label was given")
        return estimate_rates(*self._terms(counts), self.reason)

    def effective_rows(self, counts: ClassCounts) -> Floats:
        """Count each group's denominator, allowing for weights."""
        return counts.scaled(self.among(Cells.of(counts))).effective_rows()

    def variance_given_labels(self, counts: ClassCounts, rates: Floats) -> Floats:
        """Return one row's variance in each group, between two samples that hold the same mix of labels."""
        cells = Cells.of(counts)
        influence = self.among(cells) * (self.hit(cells) - counts.by_entry(rates))
        stratum = 3 * (counts.group + 1) + cells.labelled + cells.positive
        mean = divide(np.bincount(stratum, counts.weight * influence), np.bincount(stratum, counts.weight), 0)
        spread = counts.sum(counts.weight * (influence - mean[stratum]) ** 2)
        return divide(spread, counts.sum(counts.weight * self.among(cells)), 0)

    def row_effects(self, labels: Codes, positive: int | None, rates: Floats) -> Floats:
        """Say how predicting each row rightly, rather than wrongly, moves its group's rate, which `rates` gives."""
        labelled, actual = labels != BLANK, labels == positive
        right, wrong = Cells(labelled, actual, actual, labelled), Cells(labelled, actual, ~actual, ~labelled)
        among_right, among_wrong = 1.0 * self.among(right), 1.0 * self.among(wrong)
        hits = among_right * self.hit(right) - among_wrong * self.hit(wrong)
        return np.asarray(labelled * (hits - (among_right - among_wrong) * rates))
