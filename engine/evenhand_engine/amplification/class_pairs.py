"""Which pairs of classes a model finds hard, and whether that belongs to the model or to the data."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats
from sklearn.cross_decomposition import PLSRegression

from evenhand_engine.amplification.experiment import CLASSES, JOINT, Experiment
from evenhand_engine.amplification.fitting import FitRecords
from evenhand_engine.amplification.group_tasks import Stitch
from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import Proportions
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.study import ClassPairDistance, ClassPairs, RankAgreement

MAX_CLASSES = 100


@dataclass(frozen=True)
class Separability:
    accuracy: Floats
    """Classes × classes: on the test rows of two classes, how often the right one had the higher logit of the two."""

    tested: Floats
    """Each class's distinct test rows, or clusters."""

    def estimates(self) -> list[Estimate]:
        first, second = np.triu_indices(len(self.tested), 1)
        size = self.tested[first] + self.tested[second]
        shares = Proportions(
            value=self.accuracy[first, second],
            reason="one of the two classes has no test rows",
            safe_size=size,
            estimated_size=size,
            freedom=size - 1,
        )
        return shares.estimates()

    def controls(self, stitches: list[Stitch]) -> Floats:
        """For each task: the two same-label separabilities across its groups, and the two diagonal ones."""
        found = [
            [self.accuracy[pair] for pair in ((a0, b0), (a1, b1), (a0, b1), (a1, b0))] for a0, a1, b0, b1 in stitches
        ]
        return np.nan_to_num(np.array(found, dtype=np.float64), nan=0.5)


def separability(experiment: Experiment, records: FitRecords, design: int) -> Separability | None:
    """None where it was not measured, or training diverged."""
    runs, experiment_rows, count = range(experiment.plan.protocol.runs), experiment.rows, len(experiment.plan.classes)
    fits = [experiment.fit(design, CLASSES, JOINT, run) for run in runs]
    if not all(fit in records for fit in fits):
        return None
    rows = np.concatenate([experiment.split(CLASSES, run).test[0] for run in runs])
    wins, tests = (
        np.sum([records[fit].wins for fit in fits], axis=0),
        np.bincount(experiment_rows.labels[rows], minlength=count),
    )
    accuracy = np.where(np.outer(tests, tests) > 0, divide(wins + wins.T, np.add.outer(tests, tests)), np.nan)
    distinct = np.unique(experiment_rows.units[rows].astype(np.int64) * count + experiment_rows.labels[rows]) % count
    return Separability(accuracy, np.bincount(distinct, minlength=count).astype(np.float64))


def compare_class_pairs(
    classes: list[str], by_setting: dict[str, Separability], distances: Floats | None
) -> ClassPairs:
    first, second = np.triu_indices(len(classes), 1)
    accuracies = {name: found.accuracy[first, second] for name, found in by_setting.items()}
    known = ~np.isnan(list(accuracies.values())).any(axis=0)
    ranks = {name: stats.rankdata(values[known]) for name, values in accuracies.items()}
    varied = {name: values for name, values in ranks.items() if np.ptp(values) > 0}
    agreement = [
        RankAgreement(
            settings=[one, other],
            kendall_tau=stats.kendalltau(ranks[one], ranks[other]).statistic if {one, other} <= set(varied) else None,
        )
        for one, other in combinations(ranks, 2)
    ]
    pairs = [
        ClassPairDistance(classes=[classes[a], classes[b]], distance=None if distances is None else distances[a, b])
        for a, b in zip(first, second, strict=True)
    ]
    r_squared = None
    if distances is not None and varied and known.sum() > 2:
        by_model, by_data = np.column_stack(list(varied.values())), stats.rankdata(distances[first, second][known])
        # With no covariance at all, there is no direction to project on.
        if np.any((by_data - by_data.mean()) @ by_model):
            fit = PLSRegression(n_components=1).fit(by_model, by_data)
            r_squared = fit.score(by_model, by_data)
            for index, score in zip(np.flatnonzero(known), fit.transform(by_model).ravel().tolist(), strict=True):
                pairs[index].pls_score = score
    return ClassPairs(pairs=pairs, agreement=agreement, pls_r_squared=r_squared)
