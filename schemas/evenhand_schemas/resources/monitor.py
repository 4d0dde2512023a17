"""A monitor as callers see it, with its batches and its alarms."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document
from evenhand_schemas.measures import measure_name
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.policy import PolicyVersion

MonitorState = Literal["alarm", "unjudged", "quiet", "acknowledged", "waiting", "ok"]
BatchStatus = Literal["pending", "judged", "awaiting_labels", "repeated", "failed", "in_doubt", "incomplete"]
UNJUDGED: tuple[BatchStatus, ...] = ("failed", "in_doubt", "incomplete")


class Batch(Document):
    """One batch of predictions, or the labels that followed it."""

    number: int
    """Batches count from 1, in the order that they were sent. Labels have the number of their batch."""

    is_labels: bool = False
    """Whether these are the labels of a batch that was sent earlier."""

    audit_id: str
    """The id of its audit."""

    uri: str
    """Its file."""

    status: BatchStatus
    """`failed`, `in_doubt` and `incomplete` mean that it could not be judged in full."""

    detail: str = ""
    """Why it could not be judged, or which batch it repeats."""

    rows: int | None = None
    """How many rows its audit measured."""

    targets: list[TargetResult] = Field(default_factory=list)
    """What its audit found for each target."""

    created_at: datetime
    """When it was sent."""

    @property
    def title(self) -> str:
        return f"{'The labels of batch' if self.is_labels else 'Batch'} {self.number}"


class Breach(Document):
    """Two groups that are surely further apart than a target allows, or one group that is surely beyond it."""

    metric: str
    """The target's metric."""

    of: str | None = None
    """For `gap`, `ratio` and `worst`: the group metric that the target names."""

    against: Literal["reference"] | None = None
    """Present where one of the two groups is the reference group."""

    bound: float
    """The target's bound."""

    side: Literal["min", "max"] | None = None
    """Which of the target's bounds that is. An earlier release's alarm does not say."""

    attributes: list[str]
    """The breakdown that the groups belong to."""

    group_metric: str
    """The rate or mean that they are compared on."""

    label: str | None = None
    """For the task `multilabel`: the label that they are compared on."""

    control_for: list[str] = Field(default_factory=list)
    """The columns whose strata the rates were standardised over."""

    highest: list[str] | None
    """The values of the group in which that rate is higher. It is null for a target on one group."""

    lowest: list[str]
    """The values of the group in which it is lower, or of the one group."""

    highest_rate: float | None
    """The first group's rate since the change began."""

    lowest_rate: float
    """The second group's rate since the change began."""

    began_at_batch: int
    """The batch in which the change most likely began."""

    began_at: datetime
    """When that batch was sent."""

    @property
    def measure(self) -> str:
        return measure_name(self.metric, self.of, self.against)


class Alarm(Document):
    """Evidence that a target is missed. A webhook carries one."""

    id: str
    """Names the alarm. It is also its webhook's id."""

    kind: Literal["alarm"] = "alarm"
    """Tells an alarm's webhook from a job's."""

    monitor_id: str
    """The monitor that raised it."""

    monitor_name: str
    """That monitor's name."""

    batch: int
    """The number of the batch that raised it."""

    audit_id: str
    """The id of that batch's audit."""

    breaches: list[Breach]
    """Up to ten comparisons that miss a target, the surest first."""

    raised_at: datetime
    """When it was raised."""

    acknowledged_at: datetime | None = None
    """When it was acknowledged."""

    acknowledged_by: str | None = None
    """The id of the API key that acknowledged it."""

    note: str = ""
    """The note that came with the acknowledgement."""


class AcknowledgementRecord(Document):
    """What someone acknowledged, and their note."""

    alarm_id: str | None = None
    """The alarm that they named. Someone else may have closed it first."""

    batches: list[int] = Field(default_factory=list)
    """The numbers of the unjudged batches that it closed."""

    note: str = ""
    """What was found, or what was done about it."""

    acknowledged_at: datetime
    """When it was sent."""

    acknowledged_by: str | None = None
    """The id of the API key that sent it."""


class StateNotice(Document):
    """A monitor has entered a state in which it cannot tell whether its targets are met. A webhook carries one."""

    id: str
    """The webhook's id."""

    kind: Literal["monitor_state"] = "monitor_state"
    """Tells this webhook from an alarm's and from a job's."""

    monitor_id: str
    """The monitor whose state has changed."""

    monitor_name: str
    """That monitor's name."""

    state: MonitorState
    """The new state. It is never `ok` or `alarm`."""

    reason: str
    """What the state means, in a sentence."""

    noticed_at: datetime
    """When the change was noticed. Webhooks can arrive out of order."""


class Monitor(Document):
    """Watches a model after its release."""

    id: str
    """Names the monitor in its routes."""

    name: str
    """The spec's name."""

    state: MonitorState
    """Only `ok` says that all is well. The others say that a target is missed, or that the monitor cannot tell."""

    reason: str
    """What the state means, in a sentence."""

    batches: int
    """How many batches have been audited. One that was sent twice counts once."""

    pending: int = 0
    """How many batches or files of labels are still to be counted."""

    alarm: Alarm | None = None
    """The alarm that has not been acknowledged."""

    earlier_alarms: list[Alarm] = Field(default_factory=list)
    """The last 20 alarms that were acknowledged, newest first."""

    acknowledgements: list[AcknowledgementRecord] = Field(default_factory=list)
    """The last 20 acknowledgements, of alarms or of batches, newest first."""

    unjudged: list[Batch] = Field(default_factory=list)
    """Up to 20 batches that could not be judged or whose labels are overdue, and that nobody has acknowledged."""

    policy: PolicyVersion | None = None
    """The version of the policy that the monitor was made with."""

    spec: dict[str, JsonValue]
    """The request, with its policy written into it."""

    created_at: datetime
    """When it was made."""

    last_judged_at: datetime | None = None
    """When the newest batch that could be judged was sent."""
