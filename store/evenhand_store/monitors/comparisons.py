"""Reads from a batch's audit the counts and comparisons that a monitor tests."""

import json
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.results.audit import AuditResult, Breakdown, TargetResult
from evenhand_store.monitors.e_process import Comparison, Count

# This allows one rate over 50 groups.
MOST_COMPARISONS = 2_500


class GroupRate(NamedTuple):
    attributes: list[str]
    values: list[str]
    rate: str

    @property
    def name(self) -> str:
        return json.dumps(self, ensure_ascii=False)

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
        breakdown = next(each for each in result.breakdowns if each.attributes == target.attributes)
        by = " × ".join(target.attributes)
        for rate in METRICS[target.metric].group_metrics:
            counts = _counts(breakdown, rate)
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


def _counts(breakdown: Breakdown, rate: str) -> dict[str, Count]:
    return {
        GroupRate(breakdown.attributes, group.values, rate).name: Count(value * rows, rows)
        for group in breakdown.groups
        if group.judged and (rows := group.denominators.get(rate)) and (value := group.metrics[rate].value) is not None
    }


def _comparisons(target: TargetResult, names: list[str]) -> list[Comparison]:
    match METRICS[target.metric].comparison:
        case "gap" if target.max is not None and target.max < 1:
            return [Comparison(high, low, 1, target.max) for high, low in permutations(names, 2)]
        case "ratio" if target.min:
            return [Comparison(high, low, target.min, 0) for high, low in permutations(names, 2)]
        case "lowest" if target.min:
            return [Comparison(None, name, 0, -target.min) for name in names]
    return []
