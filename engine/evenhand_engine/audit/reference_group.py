"""Each group's rates as ratios to a reference group's."""

import numpy as np

from evenhand_engine.data.arrays import divide
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import group_by, group_name
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates, finite
from evenhand_engine.statistics.pairs import lowest_ratio
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import Breakdown
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.tasks import ROW_SCORES

_COMPARED = (
    "accuracy",
    "selection_rate",
    "true_positive_rate",
    "false_positive_rate",
    "false_negative_rate",
    "precision",
    "mean_absolute_error",
    "root_mean_squared_error",
    *ROW_SCORES,
)


def add_reference_ratios(
    breakdown: Breakdown, measured: MeasuredGroups, reference: dict[str, str], notes: Notes
) -> None:
    grouping = measured.grouping
    if not all(attribute in reference for attribute in grouping.attributes):
        return
    values = [reference[attribute] for attribute in grouping.attributes]
    if values not in grouping.values:
        notes.warn(f"The reference group {group_name(values)} has no rows, so {grouping.title} has no ratios.")
        return
    breakdown.reference_group = values
    for name in (name for name in _COMPARED if name in measured.metric_names):
        ratios = _ratios(measured.estimates(name), grouping.values.index(values))
        for group, ratio in zip(breakdown.groups, ratios, strict=True):
            group.ratios[name] = ratio


def _ratios(estimates: GroupEstimates, reference: int) -> list[Estimate]:
    value, base = estimates.value, estimates.value[[reference]]
    if not base[0] > 0:
        reason = "the reference group's is 0" if base[0] == 0 else f"the reference group has none: {estimates.reason}"
        return [Estimate(value=None, reason=reason) for _ in value]
    low, high = estimates.bounds(TAIL)
    matrix = estimates.pair_correlation(TAIL)
    correlation = 0.0 if matrix is None else matrix[reference]
    with np.errstate(invalid="ignore"):
        lows = lowest_ratio(value, low, base, high[[reference]], correlation)
        highs = divide(np.ones(1), lowest_ratio(base, low[[reference]], value, high, correlation), np.inf)
    lows[reference] = highs[reference] = 1
    return [
        Estimate(value=None, reason=estimates.reason)
        if np.isnan(ratio)
        else Estimate(value=ratio, low=finite(min(least, ratio)), high=finite(max(most, ratio)))
        for ratio, least, most in zip((value / base).tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]


def reference_values(plan: Plan, sample: Sample) -> dict[str, str]:
    """The reference group's value of each attribute that has one, as the table spells it."""
    wanted = plan.reference_group
    if wanted is None:
        return {}
    if not isinstance(wanted, dict):
        if len(plan.attributes) > 1:
            raise InputError(
                f"reference_group must map attributes to values, since there are {listed(plan.attributes)}."
            )
        wanted = {plan.attributes[0]: wanted}
    found = {}
    for name, value in wanted.items():
        position = find_name(name, plan.attributes)
        if position is None:
            raise InputError(f'reference_group names "{name}", but the attributes are {listed(plan.attributes)}.')
        attribute = plan.attributes[position]
        names = [values[0] for values in group_by(sample, [attribute]).values]
        index = find_name(value, names)
        if index is None:
            raise InputError(f'reference_group "{value}" is no group of "{attribute}". Its groups are {listed(names)}.')
        found[attribute] = names[index]
    return found
