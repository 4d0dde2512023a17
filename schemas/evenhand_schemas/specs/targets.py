"""What counts as fair enough."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from evenhand_schemas.base import MOST_LABELS, Name, Spec, as_list
from evenhand_schemas.metrics import METRICS, MetricInfo

if TYPE_CHECKING:
    TargetMetric = str
    RepairableMetric = str
else:
    # They are built from the table, so that a new metric needs no second edit.
    TargetMetric = Literal[*METRICS]
    RepairableMetric = Literal[*(name for name, metric in METRICS.items() if metric.repairable)]


class FairnessTarget(Spec):
    """A bound on one metric. Bounds are inclusive and exact."""

    metric: TargetMetric
    """What to measure."""

    min: float | None = None
    """The lowest value allowed."""

    max: float | None = Field(default=None, examples=[0.03])
    """The highest value allowed."""

    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """The confidence of each end of the interval."""

    rule: Literal["interval", "point"] = "interval"
    """Judge the whole interval, or the bare estimate as the four-fifths rule does."""

    breakdowns: list[Name | Annotated[list[Name], Field(min_length=1, max_length=6)]] | None = Field(
        default=None, min_length=1, max_length=63, examples=[["race", ["race", "sex"]]]
    )
    """The attributes to judge it on, where a list is an intersection. Default: each attribute, and all together."""

    labels: list[Name] | None = Field(default=None, min_length=1, max_length=MOST_LABELS)
    """For the task `multilabel`: the labels to judge it for. Default: every label."""

    advisory: bool = False
    """Judge and show this target, but leave it out of the job's verdict."""

    control_for: Name | Annotated[list[Name], Field(max_length=6)] | None = Field(
        default=None, examples=[["department"]]
    )
    """Judge rates that are standardised to the pooled mix of these columns' strata. Numeric columns take `bins`."""

    shares: Literal["equal", "labels"] | dict[Name, PositiveFloat] = "equal"
    """For `prediction_ratio`: the wanted share of each class."""

    class_groups: dict[Name, Name] | None = None
    """For `prediction_ratio`: maps each class to a group, and takes the ratio over those groups."""

    @property
    def info(self) -> MetricInfo:
        return METRICS[self.metric]

    @property
    def controls(self) -> list[str]:
        return list(dict.fromkeys(as_list(self.control_for)))

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a target needs min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could meet this target")
        return self

    @model_validator(mode="after")
    def _bounds_are_in_range(self) -> Self:
        """`max: 5`, meant as five points, would pass every model."""
        if (limits := self.info.limits) is None:
            return self
        floor, ceiling = limits
        for bound in (self.min, self.max):
            if bound is not None and not floor <= bound <= ceiling:
                raise ValueError(
                    f"{self.metric} lies between {floor} and {ceiling}, and {bound:g} does not; write 5% as 0.05"
                )
        return self

    @model_validator(mode="after")
    def _options_fit_the_metric(self) -> Self:
        if self.info.figure != "class_balance" and (self.shares != "equal" or self.class_groups is not None):
            raise ValueError("shares and class_groups belong to prediction_ratio alone")
        if self.controls and not self.info.group_metrics:
            raise ValueError(f"{self.metric} compares no rates between groups, so it cannot take control_for")
        if self.breakdowns and self.info.figure == "training_runs":
            raise ValueError(f"{self.metric} is judged on all attributes together, so it takes no breakdowns")
        return self


def usual_breakdowns(attributes: list[str]) -> list[list[str]]:
    """List what a target is judged on unless it chooses: each attribute, and all of them together."""
    return [[name] for name in attributes] + [attributes] * (len(attributes) != 1)
