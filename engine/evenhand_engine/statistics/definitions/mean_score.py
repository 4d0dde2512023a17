"""The mean of the scores, which needs no labels."""

from evenhand_engine.statistics.estimates import GroupEstimates, bounded_means, estimate_means
from evenhand_engine.statistics.group_metric import GroupMetric
from evenhand_engine.statistics.sums import AllScores


def _mean_score(rows: AllScores) -> GroupEstimates:
    mean = estimate_means(rows, rows.scores, "no weight")
    if rows.scores.min(initial=0) < 0 or rows.scores.max(initial=0) > 1:
        return mean
    # The chances of a rare outcome are too skewed for Student's interval.
    return bounded_means(mean.value.clip(0, 1), mean.error**2, mean.freedom + 1, mean.reason, mean.correlation)


DEFINITIONS = [
    GroupMetric(
        "mean_score", AllScores, _mean_score, better=0, needs_labels=False, terms=lambda rows: (rows, rows.scores)
    )
]
