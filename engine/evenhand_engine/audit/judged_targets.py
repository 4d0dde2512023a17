"""The targets of a finished audit, for the checks that ask whether its verdict would survive some change."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from evenhand_engine.audit.outcomes import gates_by_outcome
from evenhand_engine.figures.kinds import figure_of
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target, meets
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.sample import Sample
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult


@dataclass(frozen=True)
class JudgedTarget:
    """One target that counts, on one outcome and one breakdown. It can be judged again on other rows or predictions."""

    gate: Gate
    outcome: Outcome
    whole: MeasuredOutcome
    result: TargetResult

    @classmethod
    def all_of(cls, plan: Plan, whole: MeasuredOutcome, result: AuditResult) -> list[Self]:
        gates = gates_by_outcome(plan, whole.sample.task)
        places = [(gate, outcome) for outcome, own in gates for gate in own for _ in gate.target.judged_on]
        found = (cls(*place, whole, target) for place, target in zip(places, result.targets, strict=True))
        return [each for each in found if not each.result.advisory and each.result.value is not None]

    @property
    def target(self) -> Target:
        return self.gate.target

    @property
    def grouping(self) -> Grouping:
        return self.whole.by(self.result.attributes).grouping

    @cached_property
    def measured(self) -> MeasuredOutcome:
        return self.whole.of(self.outcome)

    @property
    def has_failed(self) -> bool:
        return self.result.verdict == "fail"

    def again(self, sample: Sample, predictions: Predictions, grouping: Grouping | None = None) -> TargetResult:
        """The sample and the predictions are those of this outcome alone."""
        other = MeasuredOutcome(sample, predictions, [grouping or self.grouping], self.measured.earlier)
        figure = figure_of(self.target, other.breakdowns[0], other)
        return self.result if figure is None else self.gate.judge(figure, self.result.attributes)

    def with_bounds(self, least: float | None, most: float | None) -> Self:
        target = self.target.model_copy(update={"min": least, "max": most})
        return replace(self, gate=replace(self.gate, target=target))

    def is_worse(self, other: TargetResult) -> bool:
        """An estimate that stops meeting the target is worse too, since a repair's `target_met` rests on that."""

        def rank(result: TargetResult) -> tuple[bool, bool, bool]:
            return result.verdict == "pass", meets(self.target, result.value), result.verdict != "fail"

        return rank(other) < rank(self.result)
