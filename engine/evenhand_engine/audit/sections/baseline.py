"""Which groups got worse since an earlier audit."""

import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.data.names import find_name, listed, name_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.statistics.estimates import TAIL, Bounds, GroupEstimates, Means, Proportions, as_estimates
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.pairs import reach_of_difference
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult, Group
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.findings import BaselineComparison, GroupChange

_COMPARED = (
    "accuracy",
    "true_positive_rate",
    "false_positive_rate",
    "precision",
    "roc_auc",
    "selection_rate",
    "mean_absolute_error",
)
_SAME_GROUPS = "Compare with an audit of the same groups, spelled and binned in the same way."
_SAME_FOR_ANY_POSITIVE = ("accuracy", "mean_absolute_error")


@dataclass(frozen=True, kw_only=True)
class Drops(GroupEstimates):
    """Each group's earlier value minus its present one. The two audits count as independent samples."""

    before: GroupEstimates
    after: GroupEstimates

    def bounds(self, alpha: float) -> Bounds:
        before, after = self.before.value, self.after.value
        (before_low, before_high), (after_low, after_high) = self.before.bounds(alpha), self.after.bounds(alpha)
        return (
            self.value - reach_of_difference(before - before_low, after_high - after),
            self.value + reach_of_difference(before_high - before, after - after_low),
        )

    def grown(self, factor: Floats) -> Self:
        return replace(self, after=self.after.grown(factor))


def _keys(names: list[str]) -> list[str]:
    return [name_key(name) for name in names]


class Baseline:
    def __init__(
        self, audit_id: str, earlier: AuditResult, positive_label: str | None, attributes: list[str], *, adverse: bool
    ) -> None:
        self._audit_id, self._earlier = audit_id, earlier
        self._selection_is_better = -1 if adverse else 1
        had = [breakdown.attributes[0] for breakdown in earlier.breakdowns if len(breakdown.attributes) == 1]
        if not set(_keys(had)) & set(_keys(attributes)):
            raise InputError(f'The baseline "{audit_id}" is grouped by {listed(had)}, not by {listed(attributes)}.')
        positive = None if positive_label is None else name_key(positive_label)
        self._same_positive = positive == (None if earlier.positive_label is None else name_key(earlier.positive_label))

    def of_label(self, name: str) -> Self | None:
        """Give the earlier audit of one label, if it had that label."""
        names = [label.name for label in self._earlier.labels]
        if (index := find_name(name, names)) is None:
            return None
        narrowed = copy.copy(self)
        narrowed._earlier = self._earlier.of_label(names[index])
        return narrowed

    def accuracy_drop(self, measured: MeasuredGroups) -> GroupDisparity:
        return GroupDisparity("highest", {"accuracy_drop": self._drops(measured, "accuracy")}, measured.grouping)

    def compare(self, breakdowns: list[MeasuredGroups], label_count: int = 1) -> BaselineComparison:
        found = [
            (measured, name, self._drops(measured, name))
            for measured in breakdowns
            for name in _COMPARED
            if name in measured.metric_names and (self._same_positive or name in _SAME_FOR_ANY_POSITIVE)
        ]
        comparisons = max(1, sum(int((~np.isnan(drops.value)).sum()) for _, _, drops in found))
        changes = []
        for measured, name, drops in found:
            low, high = drops.bounds(TAIL / comparisons / label_count)
            worse = low > 0 if self._better(name) > 0 else high < 0
            estimates = as_estimates(0 - drops.value, (-high, -low), drops.reason)
            changes += [
                GroupChange(
                    attributes=measured.grouping.attributes,
                    values=measured.grouping.values[index],
                    metric=name,
                    before=drops.before.value[index],
                    after=drops.after.value[index],
                    change=estimates[index],
                    worse=bool(worse[index]),
                )
                for index in np.flatnonzero(~np.isnan(drops.value))
            ]
        return BaselineComparison(audit_id=self._audit_id, worse=[c for c in changes if c.worse], changes=changes)

    def notes(self, breakdowns: list[MeasuredGroups], gated: list[list[str]]) -> Notes:
        """Groups that only one audit has are a doubt in the `gated` breakdowns, and a warning in the others."""
        notes = Notes()
        if not self._same_positive:
            notes.warn("The baseline has another positive label, so only accuracy is compared with it.")
        for measured in breakdowns:
            grouping, earlier = measured.grouping, self._earlier_groups(measured)
            now = [tuple(_keys(values)) for values in grouping.values]
            new = np.array([key not in earlier for key in now], dtype=bool) & grouping.judged
            differences = [f"the baseline has no {grouping.named(new)} to compare with"] if new.any() else []
            if gone := sorted(key for key in earlier.keys() - set(now) if earlier[key].judged):
                names = listed([" × ".join(earlier[key].values) for key in gone])
                differences.append(f"the baseline has groups that this table lacks: {names}")
            for detail in (f"By {grouping.title}, {difference}." for difference in differences):
                if grouping.attributes in gated:
                    notes.doubt("baseline_groups_differ", detail, _SAME_GROUPS)
                else:
                    notes.warn(detail)
        return notes

    def _better(self, name: str) -> int:
        """Where the positive outcome is an adverse one, a group is worse off when more of it is selected."""
        return group_metrics()[name].better or self._selection_is_better

    def _earlier_groups(self, measured: MeasuredGroups) -> dict[tuple[str, ...], Group]:
        wanted = _keys(measured.grouping.attributes)
        for breakdown in self._earlier.breakdowns:
            had = _keys(breakdown.attributes)
            if sorted(had) == sorted(wanted):
                order = [had.index(attribute) for attribute in wanted]
                return {tuple(name_key(group.values[at]) for at in order): group for group in breakdown.groups}
        return {}

    def _drops(self, measured: MeasuredGroups, metric: str) -> Drops:
        earlier, after = self._earlier_groups(measured), measured.estimates(metric)
        groups = [earlier.get(tuple(_keys(values))) for values in measured.grouping.values]
        before = _recovered([group.metrics.get(metric) if group else None for group in groups], after)
        return Drops(
            value=before.value - after.value, reason="one of the two audits lacks it", before=before, after=after
        )


def _recovered(estimates: list[Estimate | None], like: GroupEstimates) -> GroupEstimates:
    """Recover the sizes and errors behind a stored result's 95% intervals."""
    ends = [(None, None, None) if e is None else (e.value, e.low, e.high) for e in estimates]
    value, low, high = np.array(ends, dtype=np.float64).reshape(-1, 3).T
    z = -special.ndtri(TAIL)
    if isinstance(like, Proportions):
        end = np.where(value > 0.5, low, high)
        size = divide(z**2 * end * (1 - end), (value - end) ** 2, 0)
        return Proportions(value=value, reason="", safe_size=size, estimated_size=size, freedom=size - 1)
    error = value * np.log(divide(high, value, 1)) / z
    return Means(value=value, reason="", error=error, freedom=np.where(np.isnan(high), 0, 1e9), positive=True)
