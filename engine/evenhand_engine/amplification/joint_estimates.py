"""Accuracies over runs, and their joint uncertainty.

Runs re-split the same rows, so they are not independent: a table whose rows happen to favour one group does so in every
run. The covariance therefore has a part from the rows and a part from the runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Codes, Floats, Mask, Numbers
from evenhand_engine.statistics.variance import by_unit, covariance
from evenhand_schemas.results.estimate import Estimate

# One model on one group in one run: each test row's independent unit, and whether the model got it right.
Trial = tuple[Codes, Mask]


@dataclass(frozen=True)
class JointEstimates:
    """Several figures that were estimated together."""

    value: Floats
    from_rows: Floats
    """The covariance that comes from which rows the table happens to hold."""

    from_runs: Floats
    """The covariance of the mean over runs, from their splits and initialisations."""

    unbiased: Floats
    """Both parts hold the noise of a single test, and this has it once.

    `estimates` keeps it twice. That stands in for what neither part can show: runs share most of their training rows.
    """

    runs: int

    def combined(self, weights: Numbers) -> "JointEstimates":
        """The figures `weights @ value`."""
        parts = (weights @ part @ weights.T for part in (self.from_rows, self.from_runs, self.unbiased))
        from_rows, from_runs, unbiased = parts
        return JointEstimates(weights @ self.value, from_rows, from_runs, unbiased, self.runs)

    @property
    def covariance(self) -> Floats:
        return self.from_rows + self.from_runs

    def critical_values(self, alpha: float) -> Floats:
        """Student's, with Satterthwaite's degrees of freedom, since the part from a few runs is itself unsure."""
        share = np.diag(self.from_runs) / np.maximum(np.diag(self.covariance), 1e-300)
        freedom = max(self.runs - 1, 1) / np.maximum(share, 1e-3) ** 2
        return np.asarray(-special.stdtrit(freedom, alpha))

    def estimates(self, alpha: float, floor: float = -np.inf, ceiling: float = np.inf) -> list[Estimate]:
        reach = self.critical_values(alpha) * np.sqrt(np.maximum(np.diag(self.covariance), 0))
        return [
            Estimate(value=value, low=max(value - half, floor), high=min(value + half, ceiling))
            for value, half in zip(self.value.tolist(), reach.tolist(), strict=True)
        ]


def estimate_accuracies(accuracies: Sequence[Sequence[Trial]], tasks: Sequence[int]) -> JointEstimates:
    """Each accuracy has one trial a run. Those of the same task share their runs' splits and initialisations."""
    runs = len(accuracies[0])
    by_run = np.array([[hits.mean() for _, hits in trials] for trials in accuracies])
    value = by_run.mean(axis=1)
    entries = [
        (
            units.astype(np.int64),
            np.full(len(units), run),
            np.full(len(units), index),
            (hits - value[index]) / (runs * len(hits)),
        )
        for index, trials in enumerate(accuracies)
        for run, (units, hits) in enumerate(trials)
    ]
    unit, run, figure, influence = (np.concatenate(column) for column in zip(*entries, strict=True))

    def covariance_by(key: Codes) -> Floats:
        return covariance(by_unit(key, figure, influence, len(value)))

    same_task = np.equal.outer(tasks, tasks)
    from_rows = covariance_by(unit)
    from_runs, overlap = np.zeros_like(from_rows), np.zeros_like(from_rows)
    if runs > 1:
        from_runs, overlap = np.cov(by_run) / runs * same_task, covariance_by(unit * runs + run) * same_task
    # An accuracy of exactly 1 shows no variance. Allow for one row more that goes the other way.
    tested = np.array([len(np.unique(np.concatenate([units for units, _ in trials]))) for trials in accuracies])
    cautious = from_rows * np.sqrt(np.outer(*[tested / np.maximum(tested - 1, 1)] * 2)) + np.diag(1 / tested**2)
    return JointEstimates(value, cautious, from_runs, from_rows + from_runs - overlap, runs)
