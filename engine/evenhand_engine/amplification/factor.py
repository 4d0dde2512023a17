"""The amplification factor k: the slope of the observed disparities on the estimated ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special
from statsmodels.regression.linear_model import OLS

from evenhand_engine.amplification.joint_estimates import JointEstimates
from evenhand_engine.data.arrays import Floats
from evenhand_engine.figures.figure import Figure, PointEstimate
from evenhand_engine.statistics.estimates import TAIL, finite
from evenhand_schemas.results.amplification import LeastSquares
from evenhand_schemas.results.estimate import Estimate


@dataclass(frozen=True)
class Slope(Figure):
    """Least squares divides Σ d·d̃ by Σ d̃², and noise inflates both. This takes the noise's share out of each."""

    disparities: JointEstimates
    """Every pair's d̃, then every pair's d."""

    sampled: bool = False
    """Whether the pairs are a sample of tasks, whose scatter about the line is then a source of error too."""

    @cached_property
    def point(self) -> PointEstimate:
        count = self._count
        intervals = self.disparities.estimates(TAIL / count)[:count]
        numerator, denominator = self._moments
        if not any(differs_from_zero(interval) for interval in intervals) or denominator <= 0:
            return PointEstimate(reason="no estimated disparity differs from 0, so there is nothing to amplify")
        return PointEstimate(numerator / denominator)

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        return self._limits(low_alpha)[0], self._limits(high_alpha)[1]

    def estimate(self) -> Estimate:
        if self.point.value is None:
            return Estimate(value=None, reason=self.point.reason)
        low, high = map(finite, self._limits(TAIL))
        reason = "the estimated disparities are too unsure to bound k" if low is None else None
        return Estimate(value=self.point.value, low=low, high=high, reason=reason)

    def least_squares(self, controls: Floats | None = None) -> LeastSquares:
        """`controls` are nuisance regressors, one row a pair."""
        estimated, observed = self._points
        if not estimated.any():
            return LeastSquares(value=None)
        # Controls may repeat each other, as when every separability is 1.
        regressors = np.column_stack([estimated, *([] if controls is None else [linalg.orth(controls)])])
        if np.linalg.matrix_rank(regressors) < regressors.shape[1]:
            return self.least_squares()
        fit = OLS(observed, regressors, hasconst=False).fit()
        spare = fit.df_resid > 0 and observed.any()
        return LeastSquares(
            value=fit.params[0],
            standard_error=finite(fit.bse[0]) if spare else None,
            r_squared=finite(fit.rsquared) if spare else None,
            controlled=controls is not None,
        )

    @property
    def _count(self) -> int:
        return len(self.disparities.value) // 2

    @property
    def _points(self) -> list[Floats]:
        return np.split(self.disparities.value, 2)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        count, (estimated, observed) = self._count, self._points
        # With one pair, k is the plain ratio.
        noise = self.disparities.unbiased * (count > 1)
        shared, own = np.trace(noise[count:, :count]), np.trace(noise[:count, :count])
        return float(observed @ estimated - shared), float(estimated @ estimated - own)

    def _limits(self, alpha: float) -> tuple[float, float]:
        """Fieller's: every k for which numerator − k × denominator could be noise."""
        k = self.point.value
        if k is None:
            return -np.inf, np.inf
        (estimated, observed), denominator = self._points, self._moments[1]
        residual = observed - k * estimated
        # How that difference moves with each d̃ and d: at the estimate, and for each unit that k lies beyond it.
        gradients = np.array([[*(residual - k * estimated), *estimated], [*-estimated, *0 * estimated]])
        noise = self.disparities.combined(gradients)
        (cautious, cross), (_, growth) = noise.covariance
        # Luck in the training rows moves d and d̃ together, so here a test's noise need be counted only once.
        variance = max(noise.unbiased[0, 0], noise.from_rows[0, 0])
        cross *= np.sqrt(variance / cautious) if cautious > 0 else 1
        critical = float(noise.critical_values(alpha)[0])
        if self.sampled:
            leverage = estimated**2 / (estimated @ estimated)
            scatter = np.sum((estimated * residual / np.maximum(1 - leverage, 0.05)) ** 2)
            variance = max(variance, scatter * (special.stdtrit(self._count - 1, alpha) / max(critical, 1e-9)) ** 2)
        curvature = denominator**2 - critical**2 * growth
        if curvature <= 0:
            return -np.inf, np.inf
        centre = critical**2 * cross / curvature
        reach = np.sqrt(centre**2 + critical**2 * variance / curvature)
        return float(k + centre - reach), float(k + centre + reach)


def differs_from_zero(estimate: Estimate) -> bool:
    return estimate.low is not None and estimate.high is not None and not estimate.low <= 0 <= estimate.high
