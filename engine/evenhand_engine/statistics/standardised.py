"""A metric's value in each group, as it would be if every group had the pooled mix of some strata."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Mask, divide
from evenhand_engine.statistics.estimates import GroupEstimates, Means, Proportions
from evenhand_engine.statistics.group_metric import GroupMetric, Terms
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.variance import bessel_correction, correlations

# A cell with fewer independent rows than this says too little about its own variance.
_SMALL_CELL = 5


@dataclass(frozen=True)
class Standardised:
    """Direct standardisation, from two count tables. `values` is cheap enough to take for every candidate of a repair.

    The mix is that of the rows which the metric is taken over: for a true positive rate, of the positive rows.
    """

    metric: GroupMetric[Any]
    cells: GroupedRows
    """The statistics by group and stratum, which are numbered as `group * strata + stratum`."""

    pooled: GroupedRows
    """The statistics by stratum, in which each row of a judged group counts once."""

    judged: Mask

    @cached_property
    def values(self) -> Floats:
        """Each judged group's standardised value, or NaN."""
        has_value = self._measured & self._mix.any()
        return np.where(has_value, np.nan_to_num(self._cell_values) @ self._mix, np.nan)

    @cached_property
    def compared(self) -> Mask:
        """Mark the strata in which every judged group has a value. Only these can be compared."""
        return np.asarray((self._cell_weights[self._measured] > 0).all(axis=0) & (self._stratum_weights > 0))

    @property
    def share_left_out(self) -> float:
        return float(divide(self._stratum_weights @ ~self.compared, self._stratum_weights.sum(), 0))

    @property
    def share_explained(self) -> float:
        """The share of the variance in the metric's terms that the strata alone account for, adjusted as R² is."""
        rows, values = self._terms(self.pooled)
        weights, sums, squares = (rows.sum(rows.weight * values**power) for power in (0, 1, 2))
        within = squares.sum() - divide(sums**2, weights, 0).sum()
        total = squares.sum() - sums.sum() ** 2 / (weights.sum() or 1)
        sizes = rows.effective_rows()
        freedom = (sizes.sum() - np.count_nonzero(sizes)) / max(sizes.sum() - 1, 1)
        return float(1 - within / total / freedom) if total > 1e-9 * squares.sum() and freedom > 0 else 0.0

    def range_over_all_strata(self) -> tuple[Floats, Floats]:
        """Give the lowest and highest rate that each judged group could have, if no stratum were left out."""
        mix = divide(self._stratum_weights, self._stratum_weights.sum(), 0)
        rates = self._cell_values[self._measured]
        return np.nan_to_num(rates, nan=0) @ mix, np.nan_to_num(rates, nan=1) @ mix

    def estimates(self) -> GroupEstimates:
        plain = self.metric.estimate(self.cells)
        assert isinstance(plain, Proportions | Means)
        reason = plain.reason if self._mix.any() or not self._measured.any() else "no stratum holds every group"
        cell_units = (plain.freedom + 1).reshape(self._cell_weights.shape)
        covariance, units = self._covariance(cell_units)
        variance, value = np.diag(covariance), self.values
        if isinstance(plain, Means):
            return type(plain)(
                value=value,
                reason=reason,
                correlation=correlations(covariance),
                error=np.sqrt(variance),
                freedom=units - 1,
                positive=plain.positive,
            )
        # A cell whose rows all agree shows no variance, so allow for one more row of the greatest weight.
        heaviest = np.maximum(divide(self._mix, cell_units, 0).max(axis=1), divide(np.ones(1), units, 1))
        value = value.clip(0, 1)
        spread = value * (1 - value)
        return Proportions(
            value=value,
            reason=reason,
            correlation=correlations(covariance + np.diag(heaviest**2)),
            safe_size=np.minimum(1 / heaviest, np.where(spread > 0, divide(spread, variance, np.inf), np.inf)),
            estimated_size=spread / (variance + heaviest**2),
            freedom=units - 1,
        )

    def _covariance(self, cell_units: Floats) -> tuple[Floats, Floats]:
        """Give the covariance of the groups' values, and each group's effective number of independent rows."""
        (rows, values), (groups, strata) = self._terms(self.cells), self._cell_weights.shape
        standardised = np.nan_to_num(self.values)[:, None]
        # A small cell's rows vary around the group's value and not their own, which overstates the variance.
        is_large = (cell_units >= _SMALL_CELL) & (self._cell_weights > 0)
        centre = np.where(is_large, self._cell_values, standardised)
        correction = np.sqrt(np.where(is_large, divide(cell_units, cell_units - 1), 1))
        residual = (values - rows.by_entry(centre.ravel())) * rows.by_entry(correction.ravel())
        reweighted = rows.scaled(rows.by_entry(divide(self._mix, self._cell_weights, 0).ravel()))
        by_group = reweighted.regrouped(np.where(rows.group == BLANK, BLANK, rows.group // strata), groups)
        units = by_group.effective_clusters()
        inflation = np.sqrt(bessel_correction(units))
        within = _through(np.diag(inflation), *by_group.variance(residual))

        # The pooled mix is an estimate too. Its error moves all groups in much the same way.
        pooled, _ = self._terms(self.pooled)
        effect = divide((centre - standardised) * self.compared, self._stratum_weights @ self.compared, 0)
        return within + _through(effect, *pooled.variance(np.ones(len(pooled.group)))), units

    def _terms(self, statistics: GroupedRows) -> Terms:
        assert self.metric.terms is not None
        return self.metric.terms(statistics)

    @cached_property
    def _cell_weights(self) -> Floats:
        rows, _ = self._terms(self.cells)
        weights = rows.sum(rows.weight).reshape(len(self.judged), self.pooled.group_count)
        # A weight that is lost in rounding is none. A cell of empty references has such a weight.
        return np.where(weights > np.finfo(float).eps * weights.max(initial=0), weights, 0)

    @cached_property
    def _cell_values(self) -> Floats:
        rows, values = self._terms(self.cells)
        return divide(rows.sum(rows.weight * values).reshape(self._cell_weights.shape), self._cell_weights)

    @cached_property
    def _stratum_weights(self) -> Floats:
        rows, _ = self._terms(self.pooled)
        return rows.sum(rows.weight)

    @cached_property
    def _measured(self) -> Mask:
        return np.asarray(self.judged & self._cell_weights.any(axis=1))

    @cached_property
    def _mix(self) -> Floats:
        weights = self._stratum_weights * self.compared
        return divide(weights, weights.sum(), 0)


def _through(effect: Floats, variance: Floats, correlation: Floats | None) -> Floats:
    """Give the covariance of `effect @ sums`, for sums that have this variance and correlation."""
    scaled = effect * np.sqrt(variance)
    return np.asarray(scaled @ scaled.T if correlation is None else scaled @ correlation @ scaled.T)
