"""The metrics of places in lists."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import GroupEstimates, Means, bounded_means, estimate_means, unmeasured
from evenhand_engine.statistics.group_metric import GroupMetric, Terms
from evenhand_engine.statistics.ranked_rows import RankedRows


@dataclass(frozen=True, kw_only=True)
class _MeansOfLists(Means):
    def evidence(self) -> tuple[Floats, Floats]:
        """A monitor takes groups to be independent. They compete for places, which can double a gap's variance."""
        sizes, errors = super().evidence()
        return sizes, np.sqrt(2) * errors


def _means(terms: Terms, reason: str, spread: float) -> Means:
    """A few lists may all agree by chance, so allow for one more that lies `spread` away."""
    means = estimate_means(*terms, reason, positive=True)
    error = np.hypot(means.error, divide(np.array(spread), means.freedom + 1, 0))
    return _MeansOfLists(**vars(replace(means, error=error)))


def _exposure(rows: RankedRows) -> GroupEstimates:
    mean = estimate_means(rows, rows.exposure, "no weight")
    return bounded_means(mean.value.clip(0, 1), mean.error**2, mean.freedom + 1, mean.reason, mean.correlation)


def _mean_place(rows: RankedRows) -> GroupEstimates:
    return _means((rows, rows.places), "no weight", float(rows.places.std()) if len(rows.places) else 0)


def _ndcg_terms(rows: RankedRows) -> Terms:
    return rows.scaled(rows.gains * rows.ideal_exposure), rows.exposure / rows.ideal_exposure


def _ndcg(rows: RankedRows) -> GroupEstimates:
    reason = "no row has a relevance above 0"
    return _means(_ndcg_terms(rows), reason, 0.5) if rows.gains.any() else unmeasured(rows.group_count, reason)


DEFINITIONS = [
    GroupMetric("exposure", RankedRows, _exposure, needs_labels=False, terms=lambda rows: (rows, rows.exposure)),
    GroupMetric(
        "mean_place", RankedRows, _mean_place, better=-1, needs_labels=False, terms=lambda rows: (rows, rows.places)
    ),
    GroupMetric("ndcg", RankedRows, _ndcg, terms=_ndcg_terms),
]
