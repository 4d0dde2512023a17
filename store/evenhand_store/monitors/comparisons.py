"""Reads from a batch's audit the counts and comparisons that a monitor tests."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.results.audit import AuditResult, Group, TargetResult
from evenhand_schemas.results.findings import StandardisedGroup
from evenhand_store.monitors.e_process import Comparison, Count

# This allows one rate over 50 groups.
MOST_COMPARISONS = 2_500


class GroupRate(NamedTuple):
    attributes: list[str]
    values: list[str]
    rate: str
    label: str | None = None
    control_for: Sequence[str] = ()

    @property
    def name(self) -> str:
        """Stored monitors know a plain rate by its first three parts."""
        return json.dumps(self if self.label is not None or self.control_for else self[:3], ensure_ascii=False)

    @classmethod
    def named(cls, name: str) -> "GroupRate":
        return cls(*json.loads(name))


@dataclass
class BatchRates:
    counts: dict[str, Count] = field(default_factory=dict)
    targets: dict[Comparison, TargetResult] = field(default_factory=dict)
    """The target that each comparison comes from."""

    gaps: list[str] = field(default_factory=list)
    """Sentences on what could not be compared."""


def read_rates(result: AuditResult, targets: list[TargetResult]) -> BatchRates:
    rates = BatchRates()
    for target in targets:
        groups = _compared_groups(result, target)
        by = " × ".join(target.attributes) + ("" if target.label is None else f', for the label "{target.label}"')
        for rate in METRICS[target.metric].group_metrics:
            counts = _counts(target, groups, rate)
            if len(rates.targets) + len(counts) * (len(counts) - 1) > MOST_COMPARISONS:
                rates.gaps.append(
                    f"By {by}, {len(counts):,} groups pass the limit of {MOST_COMPARISONS:,} comparisons."
                )
            elif len(counts) < 2:
                rates.gaps.append(f"By {by}, fewer than two groups have a {metric_words(rate)}.")
            else:
                rates.counts |= counts
                rates.targets |= dict.fromkeys(_comparisons(target, list(counts)), target)
    return rates


def _compared_groups(result: AuditResult, target: TargetResult) -> Sequence[Group | StandardisedGroup]:
    """Finds the very figures that the audit judged the target on."""
    if target.strata is not None:
        return target.strata.standardised
    outcome = next((label for label in result.labels if label.name == target.label), result)
    breakdown = next(each for each in outcome.breakdowns if each.attributes == target.attributes)
    return [group for group in breakdown.groups if group.judged]


def _counts(target: TargetResult, groups: Sequence[Group | StandardisedGroup], rate: str) -> dict[str, Count]:
    counts = {}
    for group in groups:
        rows, error = group.denominators.get(rate), group.standard_errors.get(rate)
        # One row shows nothing of how a quantity varies.
        if rows and (value := group.metrics[rate].value) is not None and (error is None or rows >= 2):
            name = GroupRate(target.attributes, group.values, rate, target.label, target.control_for).name
            counts[name] = Count(value * rows, rows, None if error is None else (error * rows) ** 2)
    return counts


def _comparisons(target: TargetResult, names: list[str]) -> list[Comparison]:
    match METRICS[target.metric].comparison:
        case "gap" if target.max is not None and (target.max < 1 or METRICS[target.metric].limits is None):
            return [Comparison(high, low, 1, target.max) for high, low in permutations(names, 2)]
        case "ratio" if target.min:
            return [Comparison(high, low, target.min, 0) for high, low in permutations(names, 2)]
        case "lowest" if target.min:
            return [Comparison(None, name, 0, -target.min) for name in names]
    return []
