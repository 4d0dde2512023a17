"""Reads from a batch's audit the counts and comparisons that a monitor tests."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal, NamedTuple

from evenhand_schemas.measures import STANDARDIZED_MEAN
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import StandardisedGroup
from evenhand_schemas.results.groups import Breakdown, Group
from evenhand_schemas.results.targets import TargetResult
from evenhand_store.monitors.e_process import Comparison, Count

# This allows one rate over 50 groups.
MOST_COMPARISONS = 2_500
_MANY_ROWS = 20
_TINY = 1e-9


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
    """Sentences on what could not be compared, each with its target's measure."""


def respell_groups(result: AuditResult, known: Iterable[str]) -> None:
    """Gives each group the spelling that the monitor first met, so that `Female` and `FEMALE` are one group."""
    spellings = {
        (attribute, name_key(value)): value
        for group in map(GroupRate.named, known)
        for attribute, value in zip(group.attributes, group.values, strict=True)
    }

    def spelled(attributes: list[str], values: list[str]) -> list[str]:
        pairs = zip(attributes, values, strict=True)
        return [spellings.get((attribute, name_key(value)), value) for attribute, value in pairs]

    def respell(attributes: list[str], groups: Sequence[Group | StandardisedGroup]) -> None:
        for group in groups:
            group.values = spelled(attributes, group.values)

    for breakdown in (*result.breakdowns, *(each for label in result.labels for each in label.breakdowns)):
        respell(breakdown.attributes, breakdown.groups)
    for target in result.targets:
        respell(target.attributes, [*target.standardized_means, *(target.strata.standardised if target.strata else [])])
        target.reference_group = target.reference_group and spelled(target.attributes, target.reference_group)


def group_sizes(result: AuditResult) -> dict[str, int]:
    return {GroupRate(by.attributes, group.values, "").name: group.n for by in result.breakdowns for group in by.groups}


def read_rates(result: AuditResult, targets: list[TargetResult]) -> BatchRates:
    rates = BatchRates()
    for target in targets:
        judged = [group for group in _breakdown_of(result, target).groups if group.judged]
        by = " × ".join(target.attributes) + ("" if target.label is None else f', for the label "{target.label}"')
        # These are the very figures that the audit judged the target on.
        figures = target.standardized_means or (target.strata.standardised if target.strata else judged)
        for rate in [STANDARDIZED_MEAN] if target.info.standardized else target.info.group_metrics:
            counts = _counts(target, figures, rate)
            reference = _name(target, target.reference_group, rate) if target.reference_group else None
            if len(rates.targets) + len(judged) * (2 if target.against else len(judged) - 1) > MOST_COMPARISONS:
                gap = f"By {by}, {len(judged):,} groups pass the limit of {MOST_COMPARISONS:,} comparisons."
                rates.gaps[gap] = target.measure
                continue
            rates.group_sizes |= {_name(target, group.values, rate): group.n for group in judged}
            if len(counts) < 2:
                rates.gaps[f"By {by}, fewer than two groups have a {metric_words(rate)}."] = target.measure
            elif reference and reference not in counts:
                rates.gaps[f"By {by}, the reference group has no {metric_words(rate)}."] = target.measure
            elif target.info.is_ratio and any(count.hits < 0 for count in counts.values()):
                rates.gaps[f"By {by}, a {metric_words(rate)} is below 0, so its ratio means nothing."] = target.measure
            elif all(map(_is_one_cluster, judged)):
                rates.gaps[f"By {by}, each group counts as one row. Check cluster, id and weight."] = target.measure
            else:
                rates.targets |= dict.fromkeys(_comparisons(target, list(counts), reference), target)
            rates.counts |= counts
    return rates


def _is_one_cluster(group: Group) -> bool:
    """Such batches could go on for years, and never be evidence enough for an alarm."""
    return group.n >= _MANY_ROWS and max(group.denominators.values(), default=0) < 2


def _breakdown_of(result: AuditResult, target: TargetResult) -> Breakdown:
    outcome = next((label for label in result.labels if label.name == target.label), result)
    return next(each for each in outcome.breakdowns if each.attributes == target.attributes)


def _name(target: TargetResult, values: list[str], rate: str) -> str:
    return GroupRate(target.attributes, values, rate, target.label, target.control_for).name


def _counts(target: TargetResult, groups: Sequence[Group | StandardisedGroup], rate: str) -> dict[str, Count]:
    counts = {}
    for group in groups:
        rows, error = group.denominators.get(rate), group.standard_errors.get(rate)
        # One row shows nothing of how a quantity varies.
        if rows and (value := group.metrics[rate].value) is not None and (error is None or rows >= 2):
            name = _name(target, group.values, rate)
            bias = group.biases.get(rate, 0) if isinstance(group, Group) else 0
            counts[name] = Count(value * rows, rows, None if error is None else (error * rows) ** 2, bias)
    return counts


def _comparisons(target: TargetResult, names: list[str], reference: str | None) -> list[Comparison]:
    info, (least, most) = target.info, _watched_bounds(target)
    if info.comparison in ("gap", "ratio"):
        pairs = list(permutations(names, 2))
        gaps = [] if most is None else [Comparison(*pair, 1, most) for pair in pairs]
        return gaps + ([] if least is None else [Comparison(*pair, least, 0) for pair in pairs])
    found = []
    for name in (name for name in names if name != reference):
        if least is not None:
            terms = (least, 0) if info.is_ratio else (1 if reference else 0, -least)
            found.append(Comparison(reference, name, *terms))
        if most is not None:
            found.append(Comparison(name, reference, *((1 / max(most, _TINY), 0) if info.is_ratio else (1, most))))
    return found


def _watched_bounds(target: TargetResult) -> tuple[float | None, float | None]:
    """Gives the bounds that an unfair model could miss."""
    info = target.info
    floor, ceiling = info.limits or (-math.inf, math.inf)
    has_min = target.min is not None and target.min > floor and (info.follows_bounds or info.higher_is_fairer)
    has_max = target.max is not None and target.max < ceiling and not info.higher_is_fairer
    return target.min if has_min else None, target.max if has_max else None


def side_of(comparison: Comparison, target: TargetResult) -> Literal["min", "max"]:
    """Says which of a target's bounds a comparison tests."""
    if not target.info.follows_bounds:
        return "min" if target.info.higher_is_fairer else "max"
    is_below = comparison.low is not None and GroupRate.named(comparison.low).values != target.reference_group
    return "min" if is_below else "max"
