"""A repair's own settings, resolved once beside its plan. No later stage reads the spec."""

from dataclasses import dataclass, replace
from typing import Self

from evenhand_engine.context import Context
from evenhand_engine.outcomes.task import Outcome, Task, judged_columns
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.specs.dataset import DatasetSpec
from evenhand_schemas.specs.remediation import Costs, Method, RemediationSpec


@dataclass(frozen=True, kw_only=True)
class Settings:
    plan: Plan
    """The audit that verifies the repair. Its source is the evaluation table."""

    training: DatasetSpec | None
    """This is None where the training rows are to be carved from the plan's source."""

    method: Method
    assurance: float | None
    max_steps: int
    max_accuracy_drop: float
    max_drop: dict[str, float]
    max_selection_rate_change: float | None
    costs: Costs | None

    @classmethod
    def of(cls, spec: RemediationSpec, context: Context | None = None) -> Self:
        limit = spec.selection_rate_limit
        plan = Plan.of(spec.model_copy(update={"max_selection_rate_change": limit}), context)
        return cls(
            plan=replace(plan, source=spec.measured_dataset),
            training=spec.dataset if spec.evaluation_dataset else None,
            method=spec.method,
            assurance=spec.method.assurance,
            max_steps=spec.method.max_steps,
            max_accuracy_drop=spec.max_accuracy_drop,
            max_drop=spec.max_drop,
            max_selection_rate_change=limit,
            costs=spec.costs,
        )

    @property
    def aims_to_pass(self) -> bool:
        return self.method.aim == "pass"

    def without_aim_to_pass(self) -> Self:
        return replace(self, method=self.method.model_copy(update={"aim": "target_met"}))

    def for_outcome(self, outcome: Outcome, task: Task, sharing: int = 1) -> Self:
        """Keep the outcome's own targets. The outcomes to repair share the steps, and the chance of a wrong pass."""
        targets = [
            target.model_copy(update={"confidence": 1 - (1 - target.confidence) / sharing})
            for target in self.plan.targets
            if outcome.column in judged_columns(target, task)
        ]
        return replace(
            self,
            plan=replace(self.plan, targets=targets),
            assurance=self.assurance and self.assurance ** (1 / sharing),
            max_steps=max(1, self.max_steps // sharing),
        )
