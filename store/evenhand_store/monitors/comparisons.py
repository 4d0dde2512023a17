"""Reads from a batch's audit the counts and comparisons that a monitor tests."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from evenhand_schemas.metrics import METRICS, metric_words
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult, Breakdown, Group, TargetResult
from evenhand_schemas.results.findings import StandardisedGroup
from evenhand_store.monitors.e_process import Comparison, Count

# This allows one rate over 50 groups.
MOST_COMPARISONS = 2_500
_MANY_ROWS = 20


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

    @property
    def group(self) -> "GroupRate":
        """The group itself, whatever the rate."""
        return GroupRate(self.attributes, self.values, "")

    @property
    def title(self) -> str:
        return f'By {" × ".join(self.attributes)}, "{" × ".join(self.values)}"'

    @property
    def words(self) -> str:
        return metric_words(self.rate) + ("" if self.label is None else f' of "{self.label}"')


@dataclass
class BatchRates:
    counts: dict[str, Count] = field(default_factory=dict)
    targets: dict[Comparison, TargetResult] = field(default_factory=dict)
    """The target that each comparison comes from."""

    group_sizes: dict[str, int] = field(default_factory=dict)
    """Every rate that the batch should have, with the number of rows in its group."""

    gaps: dict[str, str] = field(default_factory=dict)
    """Sentences on what could not be compared, each with its target's metric."""


def respell_groups(result: AuditResult, known: Iterable[str]) -> None:
    """Gives each group the spelling that the monitor first met, so that `Female` and `FEMALE` are one group."""
    spellings = {
        (attribute, name_key(value)): value
        for group in map(GroupRate.named, known)
        for attribute, value in zip(group.attributes, group.values, strict=True)
    }

    def respell(attributes: list[str], groups: Sequence[Group | StandardisedGroup]) -> None:
        for group in groups:
            pairs = zip(attributes, group.values, strict=True)
            group.values = [spellings.get((attribute, name_key(value)), value) for attribute, value in pairs]

    for breakdown in (*result.breakdowns, *(each for label in result.labels for each in label.breakdowns)):
        respell(breakdown.attributes, breakdown.groups)
    for target in result.targets:
        respell(target.attributes, target.strata.standardised if target.strata else [])


def group_sizes(result: AuditResult) -> dict[str, int]:
    return {GroupRate(by.attributes, group.values, "").name: group.n for by in result.breakdowns for group in by.groups}


def read_rates(result: AuditResult, targets: list[TargetResult]) -> BatchRates:
    rates = BatchRates()
    for target in targets:
        judged = [group for group in _breakdown_of(result, target).groups if group.judged]
        by = " × ".join(target.attributes) + ("" if target.label is None else f', for the label "{target.label}"')
        for rate in METRICS[target.metric].group_metrics:
            # These are the very figures that the audit judged the target on.
            counts = _counts(target, target.strata.standardised if target.strata else judged, rate)
            if len(rates.targets) + len(judged) * (len(judged) - 1) > MOST_COMPARISONS:
                gap = f"By {by}, {len(judged):,} groups pass the limit of {MOST_COMPARISONS:,} comparisons."
                rates.gaps[gap] = target.metric
                continue
            rates.group_sizes |= {_name(target, group, rate): group.n for group in judged}
            if len(counts) < 2:
                rates.gaps[f"By {by}, fewer than two groups have a {metric_words(rate)}."] = target.metric
            elif all(map(_is_one_cluster, judged)):
                rates.gaps[f"By {by}, each group counts as one row. Check cluster, id and weight."] = target.metric
            else:
                rates.targets |= dict.fromkeys(_comparisons(target, list(counts)), target)
            rates.counts |= counts
    return rates


def _is_one_cluster(group: Group) -> bool:
    """Such batches could go on for years, and never be evidence enough for an alarm."""
    return group.n >= _MANY_ROWS and max(group.denominators.values(), default=0) < 2


def _breakdown_of(result: AuditResult, target: TargetResult) -> Breakdown:
    outcome = next((label for label in result.labels if label.name == target.label), result)
    return next(each for each in outcome.breakdowns if each.attributes == target.attributes)


def _name(target: TargetResult, group: Group | StandardisedGroup, rate: str) -> str:
    return GroupRate(target.attributes, group.values, rate, target.label, target.control_for).name


def _counts(target: TargetResult, groups: Sequence[Group | StandardisedGroup], rate: str) -> dict[str, Count]:
    counts = {}
    for group in groups:
        rows, error = group.denominators.get(rate), group.standard_errors.get(rate)
        # One row shows nothing of how a quantity varies.
        if rows and (value := group.metrics[rate].value) is not None and (error is None or rows >= 2):
            name = _name(target, group, rate)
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
