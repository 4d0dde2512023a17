"""The error rates of transcripts: a group's edits over the length of its references."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import Bounds, GroupEstimates, Means, estimate_means, unmeasured
from evenhand_engine.statistics.group_metric import NO_LABELS, GroupMetric, Terms
from evenhand_engine.statistics.sums import Edits
from evenhand_schemas.tasks import ERROR_RATES

# An empty reference gets this length, so that its insertions count in a weighted mean. It is lost in any other sum.
_NO_LENGTH = 2.0**-70


@dataclass(frozen=True, kw_only=True)
class _ErrorRates(Means):
    one_edit: Floats | float = 0.0
    """How much one edit adds to each group's rate."""

    def bounds(self, alpha: float) -> Bounds:
        """Return gamma bounds, which treat the edits as a count of equal bursts, and allow for one burst more."""
        penalty = (
            (special.stdtrit(np.maximum(self.freedom, 1), alpha) / special.ndtri(alpha)) ** 2 if alpha < 0.5 else 1
        )
        burst = np.maximum(divide(self.error**2 * penalty, self.value, 0), np.maximum(self.one_edit, 1e-9 * self.value))
        # With no edit at all, the data cannot show how errors come together. Assume that a whole unit may be wrong.
        burst = np.where(self.value > 0, burst, 1 / np.maximum(self.freedom + 1, 1))
        bursts = self.value / burst
        low = np.where(bursts > 0, burst * special.gammaincinv(bursts, alpha), 0)
        high = burst * special.gammainccinv(bursts + 1, alpha)
        # A sample that lacks the worst speakers has a low variance too. This is Johnson's correction for that skew.
        # A few speakers can also agree by chance, so it allows for one more speaker's share of the errors.
        one_speaker = self.value / np.maximum(self.freedom + 1, 1)
        high += np.where(bursts > 0, special.ndtri(alpha) ** 2 * (burst - self.one_edit + one_speaker), 0)
        return np.where(self.freedom >= 1, low, 0), np.where(self.freedom >= 1, high, np.inf)

    def grown(self, factor: Floats) -> Self:
        return replace(super().grown(factor), one_edit=self.one_edit / factor)


def _terms(rows: Edits, column: int) -> Terms:
    lengths = np.maximum(rows.lengths[:, column], _NO_LENGTH)
    return rows.scaled(lengths), rows.edits[:, column] / lengths


def _error_rate(rows: Edits, column: int) -> GroupEstimates:
    if not rows.weight.any():
        return unmeasured(rows.group_count, NO_LABELS)
    means = estimate_means(*_terms(rows, column), "no reference holds a word", positive=True)
    lengths = rows.weighted_sum(rows.lengths[:, column])
    means = replace(means, value=divide(rows.weighted_sum(rows.edits[:, column]), lengths))
    return _ErrorRates(**vars(means), one_edit=divide(rows.sum(rows.squares), rows.sum(rows.weight) * lengths, 0))


DEFINITIONS = [
    GroupMetric(name, Edits, partial(_error_rate, column=column), better=-1, terms=partial(_terms, column=column))
    for column, name in enumerate(ERROR_RATES)
]
