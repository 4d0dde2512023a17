"""Says when the same score stands for different chances in two groups."""

import math
from typing import NamedTuple

from evenhand_report.denominators import FEW_ROWS
from evenhand_report.figures import figure
from evenhand_report.names import group_in_prose
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.groups import Breakdown

# One group's observed-to-expected ratio must be this many times another's, and their 95% intervals must be well apart.
_LARGE, _SURE = 1.25, 1.1


class _Ratio(NamedTuple):
    name: str
    value: float
    low: float
    high: float


def _ratios(breakdown: Breakdown) -> list[_Ratio]:
    return [
        _Ratio(group_in_prose(breakdown.attributes, group.values), found.value, found.low, found.high)
        for group in breakdown.groups
        if group.judged and group.n >= FEW_ROWS and (found := group.metrics.get("observed_to_expected"))
        if found.value is not None and found.low is not None and found.high is not None
    ]


def calibration_sentences(result: AuditResult) -> list[str]:
    """Gives a sentence on the first breakdown with such a pair, unless a target has already failed on it."""
    if any(each.of == "observed_to_expected" and each.verdict == "fail" for each in result.targets):
        return []
    for ratios in filter(None, map(_ratios, result.breakdowns)):
        above, below = max(ratios, key=lambda each: each.low), min(ratios, key=lambda each: each.high)
        if above.low > _SURE * below.high and above.value > _LARGE * below.value:
            is_too_low = math.sqrt(above.value * below.value) >= 1
            first, second = (above, below) if is_too_low else (below, above)
            return [
                f"The scores are too {'low' if is_too_low else 'high'} for {first.name}, so calibration differs "
                f"between groups: the outcome occurs {figure(first.value, 'number')} times as often as the scores "
                f"predict, against {figure(second.value, 'number')} for {second.name}"
                f"{', but the figures are in doubt' * bool(result.doubts)}."
            ]
    return []
