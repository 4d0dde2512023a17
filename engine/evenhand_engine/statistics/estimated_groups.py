"""A metric's value in groups whose members are estimated from probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask, Matrix, divide
from evenhand_engine.statistics.estimates import TAIL, Bounds, GroupEstimates, Means, Proportions
from evenhand_engine.statistics.group_metric import Terms
from evenhand_engine.statistics.variance import bessel_correction, by_unit, correlations, covariance, variances

# With fewer known rows than this in a group, the errors of its probabilities cannot be judged.
FEWEST_KNOWN = 10
# The known rows may hold none of the rare rows whose probabilities are far off. This many are allowed for.
_UNSEEN_ERRORS = 3


@dataclass(frozen=True, kw_only=True)
class _CorrectedRates(Proportions):
    def interval(self) -> Bounds:
        """A large group may have only one or two known rows, on which Wilson's interval misses too often."""
        few = self.freedom + 1 < FEWEST_KNOWN
        low, high = np.where(few, self.bounds(TAIL), super().interval())
        return low, high


def estimate_with_shares(
    by_row: Terms, shares: Matrix, clusters: Codes | None, known: GroupEstimates, unknown_share: float
) -> GroupEstimates:
    """Take a weighted mean in each group, where each row counts by its share.

    `by_row` has a group for each row. `known` is the metric on the rows whose true group is known.
    """
    assert isinstance(known, Proportions | Means)
    (rows, values), any_known = by_row, unknown_share < 1
    weight, total = rows.sum(rows.weight), rows.sum(rows.weight * values)
    sizes: Floats = np.asarray(shares.T @ weight)
    value = divide(np.asarray(shares.T @ total), np.maximum(sizes, 0))
    row = np.repeat(np.arange(len(weight)), np.diff(shares.indptr))
    errors = total[row] - np.nan_to_num(value)[shares.indices] * weight[row]
    unit = row if clusters is None else clusters[row]
    influence = by_unit(unit, shares.indices, shares.data * errors, len(sizes))
    covariances = divide(covariance(influence), np.outer(sizes, sizes), 0)

    if any_known:
        units = known.freedom + 1
        usable = (units >= FEWEST_KNOWN) & (sizes > 0)
    else:
        units = divide(sizes**2, variances(by_unit(unit, shares.indices, shares.data * weight[row], len(sizes))), 0)
        usable = sizes > 0
    variance = np.diag(covariances) * bessel_correction(units)
    if isinstance(known, Means):
        usable &= (value > 0) | (not (known.positive and any_known))
        squared_error = _squared_distance(by_row, value, usable)
    else:
        value = value.clip(0, 1)
        squared_error = np.maximum(value, 1 - value) ** 2
    # Where nearly every row is known, few errors are left to be unseen.
    unseen = any_known * _UNSEEN_ERRORS * unknown_share * np.nan_to_num(divide(squared_error, units**2, 0))
    correlation = np.where(np.outer(usable, usable), correlations(covariances + np.diag(unseen)), np.eye(len(usable)))
    if isinstance(known, Means):
        return replace(
            known,
            value=np.where(usable, value, known.value),
            error=np.where(usable, np.sqrt(variance + unseen), known.error),
            freedom=units - 1,
            correlation=correlation,
        )
    # Noise can carry a corrected rate to 0 or 1, where its own spread says nothing about its effective size.
    margin = np.minimum(np.sqrt(variance + unseen), 0.5)
    inside = value.clip(margin, 1 - margin)
    spread = inside * (1 - inside)
    if_all_known = np.maximum(known.estimated_size, units) / (1 - unknown_share) if any_known else units
    matching = np.minimum(divide(spread, variance + unseen, 0), if_all_known)
    safe = np.minimum(units, np.where(spread > 0, divide(spread, variance, np.inf), units))
    return _CorrectedRates(
        value=np.where(usable, value, known.value),
        reason=f"{known.reason} among the rows whose group is known" if any_known else known.reason,
        correlation=correlation,
        safe_size=np.where(usable, safe, known.safe_size),
        estimated_size=np.where(usable, matching, known.estimated_size),
        freedom=units - 1,
    )


def _squared_distance(by_row: Terms, means: Floats, usable: Mask) -> Floats:
    """Give the squared distance between each group's mean and a typical row of the group that is furthest from it."""
    rows, values = by_row
    if not usable.any():
        return np.zeros(len(means))
    spread = np.average((values - np.average(values, weights=rows.weight)) ** 2, weights=rows.weight)
    return np.asarray(spread + np.maximum(means - means[usable].min(), means[usable].max() - means) ** 2)
