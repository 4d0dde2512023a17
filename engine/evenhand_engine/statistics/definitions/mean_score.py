from evenhand_engine.statistics.estimates import estimate_means
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, GroupMetric
from evenhand_engine.statistics.sums import ScoredRows

DEFINITIONS = [
    GroupMetric("mean_score", ScoredRows, lambda rows: estimate_means(rows, rows.scores, NO_LABELLED_ROWS), better=0)
]
