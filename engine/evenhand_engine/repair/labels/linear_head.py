"""A network as a linear model of its frozen features. Each row of its last layer can then change alone."""

from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.linear_model import Ridge

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import HasLinearHead, Inapplicable, Logits, Tuner
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.tables.tuner import TermSize

# A search comes back to the same few sets of inputs, and the network need run on each only once.
_BATCHES_KEPT = 3
_RIDGE = 0.05


class HeadChange(NamedTuple):
    weights: Floats
    bias: Floats


class LinearHead:
    """Gives a network what `AdditiveTuner` needs. A term is a change to the last layer."""

    tree_count = 0

    def __init__(self, tuner: Tuner[Any]) -> None:
        self.tuner, self._head = tuner, cast(HasLinearHead, tuner)
        self.weights, bias = self._head.head()
        if bias is None:
            raise Inapplicable("the model's last layer has no bias")
        self.bias, self.width = bias, len(self.weights)
        self._features: list[tuple[Batch, Logits]] = []

    def features(self, batch: Batch) -> Logits:
        found = next((features for known, features in self._features if known is batch), None)
        found = self._head.features(batch) if found is None else found
        others = [entry for entry in self._features if entry[0] is not batch]
        self._features = [(batch, found), *others][:_BATCHES_KEPT]
        return found

    def raw_scores(self, batch: Batch) -> Floats:
        return np.asarray(self.features(batch) @ self.weights.T + self.bias, np.float64)

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> HeadChange:
        """The penalty grows where trees would have been kept smaller."""
        features, changed = self.features(batch).astype(np.float64), targets.any(axis=0)
        term = HeadChange(np.zeros(self.weights.shape), np.zeros(self.width))
        if changed.any():
            penalty = _RIDGE * features.var(axis=0).sum() * size.rows_in_a_leaf / size.depth + 1e-9
            fitted = Ridge(penalty).fit(features, targets[:, changed], weights)
            term.weights[changed], term.bias[changed] = fitted.coef_, fitted.intercept_
        return term

    def term_scores(self, term: HeadChange, batch: Batch) -> Floats:
        return np.asarray(self.features(batch) @ term.weights.T + term.bias)

    def with_terms(self, terms: list[tuple[HeadChange, float]], bias: Floats) -> Any:
        return self._head.with_head(
            self.weights + sum(scale * term.weights for term, scale in terms),
            self.bias + bias + sum(scale * term.bias for term, scale in terms),
        )

    def write(self, update: Any, folder: Path) -> Path:
        return self.tuner.save(update, folder)
