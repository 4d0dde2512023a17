"""What a repair may cost. The search and the verification read the same limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evenhand_engine.outcomes.task import Task
from evenhand_engine.repair.settings import Settings
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.remediation import MEAN_SCORE_ALLOWANCE
from evenhand_schemas.specs.targets import FairnessTarget
from evenhand_schemas.tasks import TASKS

# A model that finds less than this share of the rows that it used to find, in any class, no longer does its job.
LEAST_RECALL_KEPT = 0.6


@dataclass(frozen=True)
class Limit:
    """The most that one overall metric may move in one direction."""

    metric: str
    direction: int
    """This is 1 where a rise is limited, and -1 where a fall is."""

    amount: float
    remedy: str
    """What a caller can do to allow more."""

    is_relative: bool = False
    """Whether the amount is a share of the metric's value before the repair."""

    most_margin: float = 1 / 3
    """The share of the amount that a search leaves unused, at most, to allow for noise."""

    def allowed(self, before: float) -> float:
        return self.amount * (before if self.is_relative else 1)

    def room(self, before: float, after: float) -> float:
        """Say how much of the allowance is left. Below 0 it is exceeded."""
        return round(self.allowed(before) - self.direction * (after - before), 12)


def accuracy_metric(settings: Settings) -> GroupMetric[Any]:
    return group_metrics()[TASKS[settings.plan.task].accuracy]


def accuracy_limit(settings: Settings) -> Limit:
    """An error has a unit of its own, so its limit is a share of itself."""
    metric = accuracy_metric(settings)
    return Limit(
        metric.name,
        -metric.better,
        settings.max_accuracy_drop,
        "raise max_accuracy_drop",
        is_relative=metric.better < 0,
    )


def further_limits(settings: Settings) -> list[Limit]:
    """List the limits that the spec sets, other than that on accuracy."""
    limits = [
        Limit(name, 1 if group_metrics()[name].better < 0 else -1, drop, "raise max_drop")
        for name, drop in settings.max_drop.items()
    ]
    if (change := settings.max_selection_rate_change) is not None:
        # Scores whose mean has moved are no longer calibrated. A decision rule leaves them as they are.
        held = {"selection_rate": change} | (
            {} if settings.method.info.gives_a_rule else {"mean_score": MEAN_SCORE_ALLOWANCE * change}
        )
        remedy = "raise max_selection_rate_change"
        limits += [
            Limit(name, side, amount, remedy, most_margin=0.8) for name, amount in held.items() for side in (1, -1)
        ]
    return limits


def recall_limits(settings: Settings, task: Task) -> list[Limit]:
    """Keep the search away from the models that would raise the doubt `model_degraded`."""
    if not task.classes or "model_degraded" in settings.plan.accept:
        return []
    by_class = len(task.classes) == 2 and task.positive is not None and not asks_for_balance(settings.plan.targets)
    names = ("true_positive_rate", "true_negative_rate") if by_class else ("balanced_accuracy",)
    return [
        Limit(name, -1, 1 - LEAST_RECALL_KEPT, "accept model_degraded", is_relative=True, most_margin=0.1)
        for name in names
    ]


def all_limits(settings: Settings, task: Task) -> list[Limit]:
    return [accuracy_limit(settings), *further_limits(settings), *recall_limits(settings, task)]


def asks_for_balance(targets: Sequence[FairnessTarget | TargetResult]) -> bool:
    """Balancing the classes must cost the commonest one some recall, so only their mean recall is then watched."""
    return any(target.info.figure == "class_balance" for target in targets)


def check_limits(settings: Settings, before: AuditResult) -> None:
    """A limit on something that cannot be measured would hold for any model, so it is refused."""
    known = [
        name for name, found in before.overall.metrics.items() if name in group_metrics() and found.value is not None
    ]
    if unknown := [name for name in settings.max_drop if name not in known]:
        raise InputError(f'max_drop names "{unknown[0]}". The overall metrics here are {", ".join(known)}.')
    if settings.max_selection_rate_change is not None and "selection_rate" not in known:
        raise InputError("max_selection_rate_change needs positive_label: the outcome that counts as selected.")
    if settings.costs is not None and (len(before.classes) != 2 or before.positive_label is None):
        raise InputError("costs needs two classes, and positive_label to say which of them is the positive one.")
