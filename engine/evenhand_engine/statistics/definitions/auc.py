"""How well scores rank the rows: the ROC curve and the area under it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask, Rows, blocks, count_rows, in_order
from evenhand_engine.statistics.estimates import Proportions, bounded_means, unmeasured
from evenhand_engine.statistics.group_metric import NO_LABELS, GroupMetric
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ScoredRows
from evenhand_engine.statistics.variance import bessel_correction
from evenhand_schemas.results.groups import Group, RocCurve

_THRESHOLDS_A_SIDE = 50
# A mask for each group takes far less memory than sorting the rows by group, but a pass for each.
_MOST_GROUPS_MASKED = 8


@dataclass(frozen=True, kw_only=True)
class _Areas(Proportions):
    curves: list[RocCurve | None]

    def add_curves(self, groups: list[Group]) -> None:
        for group, curve in zip(groups, self.curves, strict=True):
            group.roc_curve = curve


@dataclass(frozen=True)
class _Side:
    """One group's positive rows, or its negative ones, by rising score."""

    scores: Floats
    rows: Rows | None = None
    """This is None for independent rows of equal weight, because scores alone sort much faster."""

    shares: Floats | None = None
    """Each row's share of the `weight`, where rows have weights."""

    weight: float | None = None

    @classmethod
    def of(cls, scored: ScoredRows, rows: Rows | Mask) -> "_Side":
        scores = scored.scores
        if scored.is_plain:
            scores = scores[rows]
            scores.sort()
            return cls(scores)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        order, scores = in_order(scores, rows.astype(np.intp, copy=False))
        if scored.squared_weight is None:
            return cls(scores, order)
        weights = scored.weight[order]
        return cls(scores, order, weights / weights.sum(), float(weights.sum()))

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.shares))

    def share_below(self, thresholds: Floats) -> Floats:
        return self._share_of_first(np.searchsorted(self.scores, thresholds))

    def outranked_by(self, scores: Floats) -> Floats:
        """DeLong's placements: the share of this side that each of these rising scores beats, a tie counting half."""
        if len(scores) <= len(self.scores):
            return (self.share_below(scores) + self._share_of_first(np.searchsorted(self.scores, scores, "right"))) / 2
        # It is quicker to look up the shorter side in the longer.
        places = np.concatenate([np.searchsorted(scores, self.scores, side) for side in ("left", "right")])
        steps = np.bincount(places, None if self.shares is None else np.tile(self.shares, 2), len(scores) + 1).cumsum()
        return np.asarray(steps[:-1] / steps[-1])

    def placed_among(self, other: "_Side") -> tuple[float, float]:
        """For plain rows: the mean of this side's placements, and that mean's variance, taken a block at a time."""
        parts = (other.outranked_by(self.scores[at]) for at in blocks(len(self.scores)))
        sizes, means, variances = np.array([(len(part), part.mean(), part.var()) for part in parts]).T
        shares = sizes / sizes.sum()
        mean = shares @ means
        return float(mean), float(shares @ (variances + (means - mean) ** 2) / sizes.sum())

    def _share_of_first(self, counts: Rows) -> Floats:
        if self.shares is None:
            return counts / len(self.scores)
        so_far = np.concatenate([[0], np.cumsum(self.shares)])
        return np.asarray(so_far[counts] / so_far[-1])


def _roc_auc(scored: ScoredRows) -> Proportions:
    scores, positive = scored.scores, scored.positive
    if not scored.weight.any():
        return unmeasured(scored.group_count, NO_LABELS)
    auc, (variance, size) = np.full(scored.group_count, np.nan), np.zeros((2, scored.group_count))
    influence = np.zeros(0 if scored.is_plain else len(scores))
    curves: list[RocCurve | None] = [None] * scored.group_count
    for group, rows in enumerate(_negatives_and_positives(scored, positive)):
        size[group] = min(count_rows(side, None) for side in rows)
        if not size[group]:
            continue
        negatives, positives = (_Side.of(scored, side) for side in rows)
        curves[group] = _curve(negatives, positives)
        if scored.is_plain:
            (area, first), (_, second) = positives.placed_among(negatives), negatives.placed_among(positives)
            auc[group], variance[group] = min(area, 1), first + second
            continue
        beats, beaten = negatives.outranked_by(positives.scores), 1 - positives.outranked_by(negatives.scores)
        auc[group] = min(positives.mean(beats), 1)
        for side, placements in ((positives, beats), (negatives, beaten)):
            influence[side.rows] = (placements - auc[group]) / (side.weight or len(side.scores))
    correlation = None
    if not scored.is_plain:
        size = np.minimum(scored.scaled(positive).effective_clusters(), scored.scaled(~positive).effective_clusters())
        variance, correlation = scored.variance(influence)
    variance = np.where(auc * (1 - auc) > 0, variance * bessel_correction(size), 0)
    return _Areas(**vars(bounded_means(auc, variance, size, "needs rows of both labels", correlation)), curves=curves)


def _negatives_and_positives(scored: GroupedRows, positive: Mask) -> Iterable[tuple[Rows | Mask, Rows | Mask]]:
    # NumPy sorts narrow keys by radix, in linear time. Keys 0 and 1 are the rows of no group or no weight.
    keys = np.empty(len(positive), np.min_scalar_type(2 * scored.group_count + 1))
    for at in blocks(len(keys)):
        keys[at] = (scored.group[at] + 1) * (scored.weight[at] > 0) * 2 + positive[at]
    if scored.group_count <= _MOST_GROUPS_MASKED:
        return ((keys == 2 * group + 2, keys == 2 * group + 3) for group in range(scored.group_count))
    ends = np.cumsum(np.bincount(keys, minlength=2 * scored.group_count + 2))
    sides = np.split(np.argsort(keys, kind="stable"), ends[:-1])
    return list(zip(sides[2::2], sides[3::2], strict=True))


def _curve(negatives: _Side, positives: _Side) -> RocCurve:
    """Exact points of the curve, at evenly spread scores of each side."""
    sides = (negatives, positives)
    spread = [side.scores[np.linspace(0, len(side.scores) - 1, _THRESHOLDS_A_SIDE).astype(int)] for side in sides]
    thresholds = np.unique(np.concatenate([*spread, [np.inf]]))[::-1]
    false_rate, true_rate = (np.round(1 - side.share_below(thresholds), 5).tolist() for side in sides)
    return RocCurve(false_positive_rate=false_rate, true_positive_rate=true_rate)


DEFINITIONS = [GroupMetric("roc_auc", ScoredRows, _roc_auc)]
