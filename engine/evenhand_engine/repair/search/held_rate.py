"""Keep a changed model's overall selection rate and mean score within their limit, by moving its bias.

Like a quota, this reads the scores alone, and no row's group or label. So it may be done on the rows that certify.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Logits

HELD_METRICS = ("selection_rate", "mean_score")

# The rest of the limit allows for a saved file that differs a little from the logits.
_SHARE_USED = 0.9
_PAST_A_TIE, _FURTHEST = 1e-4, 50.0


@dataclass(frozen=True)
class HeldRate:
    limit: float
    positive: int
    original: Logits
    weights: Floats
    from_boundary: Callable[[Logits], Logits]

    def shift(self, logits: Logits) -> Logits:
        """Give the least change to each class's logit that keeps both. If none does, the selection rate comes first."""
        leads, odds = self._leads(self.from_boundary(logits)), self._log_odds(logits)
        (rate, score), allowed, shift = self._before, _SHARE_USED * self.limit, 0.0
        if not np.isfinite(odds).all():
            return np.zeros(logits.shape[1])
        if abs(change := self._mean(special.expit(odds)) - score) > allowed:
            shift = self._shift_to_score(odds, score + np.sign(change) * allowed)
        if abs(change := self._mean(leads + shift > 0) - rate) > allowed:
            cut = np.quantile(leads, 1 - rate - np.sign(change) * allowed, weights=self.weights, method="inverted_cdf")
            shift = -cut - np.sign(change) * _PAST_A_TIE
        return np.asarray(shift * np.eye(logits.shape[1])[self.positive])

    @cached_property
    def _before(self) -> tuple[float, float]:
        selected = self._leads(self.from_boundary(self.original)) > 0
        return self._mean(selected), self._mean(special.expit(self._log_odds(self.original)))

    def _shift_to_score(self, odds: Floats, wanted: float) -> float:
        def excess(shift: float) -> float:
            return self._mean(special.expit(odds + shift)) - wanted

        can_reach = excess(-_FURTHEST) < 0 < excess(_FURTHEST)
        return float(optimize.brentq(excess, -_FURTHEST, _FURTHEST, xtol=1e-3)) if can_reach else 0.0

    def _mean(self, values: Numbers) -> float:
        return float(self.weights @ values / self.weights.sum())

    def _leads(self, logits: Logits) -> Floats:
        """Say by how much the positive class leads the next one."""
        if logits.shape[1] == 2:
            return np.asarray(logits[:, self.positive] - logits[:, 1 - self.positive])
        return np.asarray(logits[:, self.positive] - np.delete(logits, self.positive, axis=1).max(axis=1))

    def _log_odds(self, logits: Logits) -> Floats:
        if logits.shape[1] == 2:
            return self._leads(logits)
        return np.asarray(
            logits[:, self.positive] - special.logsumexp(np.delete(logits, self.positive, axis=1), axis=1)
        )
