"""Find the threshold at which all rows together have some rate, for `operating_point`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import TAIL
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.results.findings import FoundOperatingPoint
from evenhand_schemas.specs.dataset import OperatingPoint

# A product such as 0.07 * 100 is off by less than this share.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Ranked:
    """Some rows' distinct scores from the highest down, and the share of their weight that reaches each."""

    scores: Floats
    shares: Floats

    @classmethod
    def of(cls, scores: Floats, among: Mask, weights: Floats | None) -> Self:
        if weights is None:
            ranked = np.sort(scores[among])[::-1]
            so_far = np.arange(1.0, len(ranked) + 1)
        else:
            rows = np.flatnonzero(among & (weights > 0))
            rows = rows[np.argsort(-scores[rows])]
            ranked, so_far = scores[rows], np.cumsum(weights[rows])
        so_far /= so_far[-1:].copy()
        is_last = np.append(ranked[1:] < ranked[:-1], True)[: len(ranked)]
        return cls(ranked, so_far) if is_last.all() else cls(ranked[is_last], so_far[is_last])

    def at_most(self, share: float) -> int:
        """Find the last place with no more than this share. It is -1 where even the first has more."""
        return int(np.searchsorted(self.shares, share * (1 + _ROUNDING), "right")) - 1

    def at_least(self, share: float) -> int:
        return int(np.searchsorted(self.shares, share * (1 - _ROUNDING)))


def score_sign(task: Task) -> int:
    """Scores times this are highest for the rows that are selected first."""
    return 1 if task.scored_class == task.positive else -1


def cut_at(point: OperatingPoint, sample: Sample, predictions: Predictions) -> tuple[Predictions, FoundOperatingPoint]:
    task, (name, wanted) = sample.task, point.wanted
    if predictions.scores is None:
        raise InputError("operating_point needs scores, and this model gives only classes.")
    sign, is_positive = score_sign(task), task.labels == task.positive
    merit = predictions.scores if sign > 0 else -predictions.scores
    among = {"false_positive_rate": task.labelled & ~is_positive, "true_positive_rate": is_positive}
    ranked = _Ranked.of(merit, among.get(name, np.ones(sample.size, bool)), sample.weights)
    if not len(ranked.scores):
        raise InputError(f"operating_point fixes the {metric_words(name)}, but no row has the label that it needs.")
    place = ranked.at_least(wanted) if name == "true_positive_rate" else ranked.at_most(wanted)
    if place < 0:
        raise InputError(
            f"No threshold gives a {metric_words(name)} as low as {wanted:g}: the best score alone gives "
            f"{ranked.shares[0]:.3g}. Give more rows, or scores with fewer ties."
        )
    threshold = ranked.scores[place]
    answers = ((merit >= threshold) == task.positive).astype(np.int32)

    # Woodruff's interval: the thresholds at which the rate would be at the two ends of its own interval.
    (counts,) = task.sums(sample.grouped(np.zeros(sample.size, np.int32), 1), Predictions(answers))
    low, high = (float(end[0]) for end in group_metrics()[name].estimate(counts).bounds(TAIL))
    first, last = ranked.at_most(low), ranked.at_least(high)
    strictest = ranked.scores[first] if first >= 0 else np.nextafter(merit.max(), np.inf)
    loosest = ranked.scores[last] if high < 1 else merit.min()
    least, most = sorted((sign * strictest, sign * loosest))
    found = FoundOperatingPoint(
        metric=name,
        wanted=wanted,
        achieved=ranked.shares[place],
        threshold=sign * threshold,
        threshold_low=least,
        threshold_high=most,
    )
    near = (merit >= loosest) & (merit < strictest)
    return Predictions(answers, predictions.scores, near_threshold=near, fixed_rate=name), found
