"""How well each input alone tells two groups apart."""

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask, Numbers
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ScoredRows
from evenhand_schemas.results.estimate import Estimate

_MOST_ROWS = 50_000
_BINS = 20


def proxy_strengths(
    inputs: Batch, is_category: Mask, sides: GroupedRows, random: np.random.Generator
) -> list[Estimate]:
    rows = np.concatenate([random.permutation(np.flatnonzero(sides.group == side))[:_MOST_ROWS] for side in (0, 1)])
    sample, in_first = sides.take(rows), sides.group[rows] == 0
    units = rows if sample.cluster is None else sample.cluster
    learning = (random.random(int(units.max()) + 1) < 0.5)[units]

    def auc(scores: Floats, among: Mask) -> Estimate:
        everyone = sample.regrouped(np.zeros(len(rows), np.int32), 1).scaled(among)
        return (
            group_metrics()["roc_auc"]
            .estimate(ScoredRows(**vars(everyone), scores=scores, positive=in_first))
            .estimates()[0]
        )

    def strength(values: Numbers, *, is_category: bool) -> Estimate:
        # Which values go with which group is learned on one half and tested on the other, so noise scores 0.5.
        _, codes = np.unique(values if is_category else _binned(values), return_inverse=True)
        weights, base = sample.weight * learning, np.average(in_first, weights=sample.weight)
        shares = (np.bincount(codes, weights * in_first) + weights.mean() * base) / (
            np.bincount(codes, weights) + weights.mean() + 1e-300
        )
        learned = auc(shares[codes], ~learning)
        if is_category:
            return learned
        ranked, everyone = np.nan_to_num(values.astype(np.float64), nan=-np.inf), np.ones(len(rows), bool)
        by_size = max((auc(sign * ranked, everyone) for sign in (1, -1)), key=lambda found: found.value or 0)
        # A group may lie in the middle of a number's range, which its size alone does not show.
        return learned if (learned.low or 0) > (by_size.high or 1) else by_size

    return [strength(values, is_category=bool(kind)) for values, kind in zip(inputs[rows].T, is_category, strict=True)]


def _binned(values: Numbers) -> Numbers:
    known = values[~np.isnan(values)]
    edges = np.unique(np.quantile(known, np.linspace(0, 1, _BINS + 1))) if len(known) else np.zeros(1)
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values) + np.searchsorted(edges, values, "right"))
