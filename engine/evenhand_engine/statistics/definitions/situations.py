"""imSitu's measures of a predicted situation."""

from collections.abc import Callable

from evenhand_engine.data.arrays import Numbers
from evenhand_engine.statistics.estimates import estimate_rates
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, GroupMetric
from evenhand_engine.statistics.sums import SituationScores


def _mean(name: str, score: Callable[[SituationScores], Numbers]) -> GroupMetric[SituationScores]:
    # An image counts as one trial, so the interval holds even if its roles are always right or wrong together.
    return GroupMetric(name, SituationScores, lambda rows: estimate_rates(rows, score(rows), NO_LABELLED_ROWS))


DEFINITIONS = [
    _mean("verb_accuracy", lambda rows: rows.verb),
    _mean("value_accuracy", lambda rows: rows.value),
    _mean("value_all_accuracy", lambda rows: rows.value == 1),
]
