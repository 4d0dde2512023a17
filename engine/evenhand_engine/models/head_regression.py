"""The one routine that refits a linear head: a weighted least-squares regression on the features that reach it."""

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Head, Logits

_RIDGE_A_FEATURE = 1e-4


class HeadRegression:
    """The features are whitened once, and each fit is then one product of matrices."""

    def __init__(
        self,
        features: Logits,
        row_weights: Floats,
        *,
        has_bias: bool = True,
        ridge: float | None = None,
        most_directions: int | None = None,
    ) -> None:
        """`ridge` is a multiple of the features' total variance. `most_directions` keeps only principal components."""
        ridge = _RIDGE_A_FEATURE * features.shape[1] if ridge is None else ridge
        penalty = (ridge * features.var(axis=0, dtype=np.float64).sum() + 1e-9) / row_weights.sum()
        self._shares, self._has_bias = (row_weights / row_weights.sum())[:, None], has_bias
        self._centre = self._shares[:, 0] @ features * has_bias
        centred = features - self._centre
        variances, directions = np.linalg.eigh(centred.T @ (centred * self._shares))
        count = len(variances)
        if most_directions is not None:
            count = max(1, min(most_directions, int((variances > 1e-6 * variances[-1]).sum())))
        self._whiten = directions[:, -count:] / np.sqrt(variances[-count:].clip(min=0) + penalty)
        self.design = np.column_stack([centred @ self._whiten, np.full(len(features), 1.0 * has_bias)])

    def coefficients(self, targets: Logits) -> Floats:
        """`design @ coefficients` gives the fitted values."""
        return np.asarray(self.design.T @ (self._shares * targets))

    def as_head(self, coefficients: Floats) -> Head:
        weights = (self._whiten @ coefficients[:-1]).T
        return Head(weights, coefficients[-1] - weights @ self._centre if self._has_bias else None)

    def fit(self, targets: Logits) -> Head:
        return self.as_head(self.coefficients(targets))
