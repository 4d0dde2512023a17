"""The requests that make a monitor, and send it batches and labels."""

from typing import Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Name, Share, Spec, Uri
from evenhand_schemas.specs.allowances import USUAL_LABELLED_SHARE
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.dataset import DatasetSpec
from evenhand_schemas.specs.targets import FairnessTarget

_MOST_TAGS = 19


class BatchColumns(DatasetSpec):
    """What the columns of every batch mean."""

    uri: None = None  # type: ignore[assignment]
    """Leave it out, since each batch brings its own."""


class MonitorSpec(AuditSpec):
    """Watch batches of production predictions, and raise an alarm once a target is surely missed."""

    name: Name = Field(examples=["loan approvals"])
    """What to call the monitor in lists and alarms."""

    dataset: BatchColumns
    """What the columns of every batch mean."""

    webhook_url: Uri | None = None
    """Gets a signed POST on entering any state but `ok`. Its host must be one that the operator allows."""

    quiet_after_days: float = Field(default=8, gt=0, le=3_650)
    """The monitor stops being `ok` when it has judged no new batch for this long."""

    labels_due_days: float | None = Field(default=None, gt=0, le=3_650)
    """Set this where each batch's labels follow later, by `dataset.id`. They are overdue after this long."""

    min_labelled_share: Share = USUAL_LABELLED_SHARE
    """A batch awaits its labels until one table labels this share of its rows, or of its selected rows."""

    @property
    def confidence(self) -> float:
        """The confidence of an alarm. A target that the spec adds must not slow the alarms of its policy."""
        own = self.targets[: self.policy_targets] if self.policy else []
        return max(target.confidence for target in [each for each in own if not each.advisory] or self.watched)

    @property
    def watched(self) -> list[FairnessTarget]:
        return [target for target in self.targets if not target.advisory]

    @property
    def features(self) -> set[str]:
        return {*super().features, "a monitor", *["labels_pending"] * (self.labels_due_days is not None)}

    @model_validator(mode="after")
    def _can_be_watched(self) -> Self:
        if not self.watched:
            raise ValueError("a monitor needs a fairness_target that is not advisory")
        for target in self.watched:
            if not target.info.group_metrics:
                raise ValueError(
                    f"{target.metric} cannot raise an alarm; make it advisory, or use a gap, a ratio or the worst of a "
                    "group metric"
                )
            if getattr(target, side := "min" if target.info.higher_is_fairer else "max") is None:
                raise ValueError(f"{target.measure} needs a {side}, or it could never raise an alarm")
        if self.labels_pending:
            raise ValueError("for a monitor whose labels follow later, set labels_due_days")
        if len(self.tag_list) > _MOST_TAGS:
            raise ValueError(f"a monitor takes up to {_MOST_TAGS} tags, since it adds one to each batch")
        return self

    @model_validator(mode="after")
    def _labels_can_be_found(self) -> Self:
        dataset = self.dataset
        if self.labels_due_days is not None and (not dataset.id or not dataset.label or dataset.join):
            raise ValueError("labels that follow later need dataset.id and dataset.label, and no dataset.join")
        with_labels = [target.measure for target in self.watched if not target.info.compares_predictions_alone]
        if with_labels and not (dataset.label or dataset.label_from_folder):
            raise ValueError(f"{with_labels[0]} needs dataset.label")
        return self


class BatchSpec(Spec):
    """Audit one batch, and count it in the monitor. A file with the same bytes as an earlier one counts once."""

    uri: Uri = Field(examples=["s3://predictions/week-01.parquet"])
    """The batch's table."""


class LabelsSpec(Spec):
    """Send the labels of an earlier batch, and judge the targets that need them. More tables may follow."""

    uri: Uri = Field(examples=["s3://outcomes/week-01.parquet"])
    """A table with the columns that `dataset.id` and `dataset.label` name."""

    batch: int = Field(ge=1, lt=2**31)
    """The batch's number. Batches count from 1, in the order that they were sent."""


class Acknowledgement(Spec):
    """Close the alarm that is named, and the batches that could not be judged.

    With an alarm, the evidence starts afresh. Without one, the monitor stops expecting the groups that have gone.
    """

    alarm: Name | None = None
    """The `id` of the alarm to close. While any other alarm is open, the answer is 409 and nothing is closed."""

    batches: list[Name] | None = Field(default=None, max_length=100)
    """The `audit_id` of each unjudged batch to close. Default: all of them."""

    note: str = Field(default="", max_length=2_000, pattern=r"^[^\x00]*$")
    """What was found, or what was done about it."""
