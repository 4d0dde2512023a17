"""One outcome's sums over all rows and by every breakdown. Each figure is a function of these."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from evenhand_engine.data.names import find_name
from evenhand_engine.data.table import JOINED
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.results.audit import AuditResult


@dataclass(frozen=True)
class MeasuredOutcome:
    sample: Sample
    predictions: Predictions
    groupings: list[Grouping]
    earlier: AuditResult | None = None
    """What the baseline found for the same outcome."""

    @cached_property
    def everyone(self) -> MeasuredGroups:
        return MeasuredGroups(group_by(self.sample, []), self.sample, self.predictions)

    @cached_property
    def breakdowns(self) -> list[MeasuredGroups]:
        return [MeasuredGroups(grouping, self.sample, self.predictions) for grouping in self.groupings]

    def by(self, attributes: list[str]) -> MeasuredGroups:
        return next(each for each in self.breakdowns if each.grouping.attributes == attributes)

    @cached_property
    def balanced_counts(self) -> ClassCounts | None:
        """The counts that `prediction_ratio` is taken over."""
        rows = self.sample.grouped(self.everyone.grouping.codes, 1)
        return self.sample.task.balanced_counts(rows, self.predictions, self.everyone.sums)

    def of(self, outcome: Outcome) -> Self:
        """Narrow the whole task to one of its outcomes."""
        if outcome.name is None:
            return self
        return replace(
            self,
            sample=replace(self.sample, task=outcome.task),
            predictions=outcome.predictions_in(self.predictions),
            earlier=self.earlier and earlier_label(self.earlier, outcome.name),
        )


def earlier_label(earlier: AuditResult, name: str) -> AuditResult | None:
    place = find_name(name, [label.name.removeprefix(JOINED) for label in earlier.labels])
    return None if place is None else earlier.of_label(earlier.labels[place].name)
