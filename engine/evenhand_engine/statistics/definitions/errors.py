"""The metrics of predicted quantities."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.statistics.estimates import GroupEstimates, Means, estimate_means, unmeasured
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, NO_LABELS, GroupMetric, Terms
from evenhand_engine.statistics.sums import ValueRows


def _errors(rows: ValueRows, transform: Callable[[Floats], Floats]) -> Terms:
    known = ~np.isnan(rows.labels)
    return rows.scaled(known), transform(np.where(known, rows.predictions - rows.labels, 0))


def _mean_of_errors(rows: ValueRows, transform: Callable[[Floats], Floats], *, positive: bool) -> GroupEstimates:
    if np.isnan(rows.labels).all():
        return unmeasured(rows.group_count, NO_LABELS)
    return estimate_means(*_errors(rows, transform), NO_LABELLED_ROWS, positive=positive)


def _root_mean_squared_error(rows: ValueRows) -> GroupEstimates:
    squared = _mean_of_errors(rows, np.square, positive=True)
    if not isinstance(squared, Means):
        return squared
    root = np.sqrt(squared.value)
    return replace(squared, value=root, error=divide(squared.error, 2 * root, 0))


DEFINITIONS = [
    GroupMetric(
        "mean_prediction",
        ValueRows,
        lambda rows: estimate_means(rows, rows.predictions, "no weight"),
        better=0,
        needs_labels=False,
        terms=lambda rows: (rows, rows.predictions),
    ),
    GroupMetric(
        "mean_error",
        ValueRows,
        partial(_mean_of_errors, transform=np.positive, positive=False),
        better=0,
        terms=partial(_errors, transform=np.positive),
    ),
    GroupMetric(
        "mean_absolute_error",
        ValueRows,
        partial(_mean_of_errors, transform=np.abs, positive=True),
        better=-1,
        terms=partial(_errors, transform=np.abs),
    ),
    GroupMetric(
        "root_mean_squared_error", ValueRows, _root_mean_squared_error, better=-1, moves_with=("mean_absolute_error",)
    ),
]
