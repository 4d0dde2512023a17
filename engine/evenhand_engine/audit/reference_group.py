"""Each group's rates as ratios to a reference group's."""

import numpy as np

from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.sample.groups import group_name
from evenhand_engine.statistics.contrasts import Contrasts
from evenhand_engine.statistics.estimates import finite
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Breakdown
from evenhand_schemas.tasks import ERROR_RATES, OF_RANKINGS, ROW_SCORES

_COMPARED = (
    "accuracy",
    "selection_rate",
    "true_positive_rate",
    "false_positive_rate",
    "false_negative_rate",
    "precision",
    "mean_score",
    "observed_to_expected",
    "mean_absolute_error",
    "root_mean_squared_error",
    *ROW_SCORES,
    *ERROR_RATES,
    *OF_RANKINGS,
)


def add_reference_ratios(breakdown: Breakdown, measured: MeasuredGroups, notes: Notes) -> None:
    grouping = measured.grouping
    if grouping.reference is None:
        return
    if (reference := grouping.reference_index) is None:
        name = group_name(grouping.reference)
        notes.warn(f"The reference group {name} has no rows, so {grouping.title} has no ratios.")
        return
    breakdown.reference_group = grouping.reference
    for name in (name for name in _COMPARED if name in measured.metric_names):
        ratios = _ratios(Contrasts.of("ratio", measured.estimates(name), reference))
        for group, ratio in zip(breakdown.groups, ratios, strict=True):
            group.ratios[name] = ratio


def _ratios(ratios: Contrasts) -> list[Estimate]:
    lows, highs = ratios.interval()
    lows[ratios.reference] = highs[ratios.reference] = 1
    return [
        Estimate(value=ratio, low=finite(min(least, ratio)), high=finite(max(most, ratio)))
        if np.isfinite(ratio)
        else Estimate(value=None, reason=ratios.reason)
        for ratio, least, most in zip(ratios.value.tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]
