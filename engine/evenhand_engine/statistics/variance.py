"""The one rule for sampling variance: add up each independent unit's influence, and take the cross products.

A unit is a row, or a cluster of rows. An entry's influence is how far it moves a figure, to first order.
"""

import numpy as np
from scipy import sparse

from evenhand_engine.data.arrays import Floats, Matrix, Numbers, blocks, divide

_MOST_DENSE_CELLS = 2**21


def by_unit(units: Numbers, figures: Numbers, influence: Floats, count: int, unit_count: int = 0) -> Matrix:
    """Give units × figures. Each entry belongs to one unit, and moves one of `count` figures, or none if `BLANK`."""
    shape = (unit_count or int(units.max(initial=0)) + 1, count)
    if (cells := shape[0] * (count + 1)) <= min(len(units), _MOST_DENSE_CELLS):
        # Counting is several times quicker than the sort that a sparse matrix needs.
        sums = np.zeros(cells)
        for at in blocks(len(units)):
            sums += np.bincount(units[at] * np.intp(count + 1) + figures[at] + 1, influence[at], cells)
        return sparse.csr_array(sums.reshape(-1, count + 1)[:, 1:])
    kept = (figures >= 0) & (influence != 0)
    return sparse.csr_array((influence[kept], (units[kept], figures[kept])), shape=shape)


def covariance(units: Matrix) -> Floats:
    return np.asarray((units.T @ units).toarray())


def variances(units: Matrix) -> Floats:
    return np.asarray(units.power(2).sum(axis=0), dtype=np.float64)


def correlations(covariances: Floats) -> Floats:
    deviation = np.sqrt(np.diag(covariances))
    return np.clip(divide(covariances, np.outer(deviation, deviation), 0), -1, 1)


def bessel_correction(units: Floats) -> Floats:
    """Influence is measured from the sample's own mean, which makes the variance too small by this factor."""
    return np.asarray(np.abs(divide(units, units - 1, 1)))
