"""What counts as fair enough."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from evenhand_schemas.base import MOST_LABELS, Label, Name, Spec, as_list, folded
from evenhand_schemas.group_metrics import GROUP_METRICS
from evenhand_schemas.measures import TAKES_OF, TARGET_METRICS, find_measure, measure_name, resolve
from evenhand_schemas.metrics import MetricInfo

if TYPE_CHECKING:
    TargetMetric = str
    GroupMetricName = str
else:
    # They are built from the table, so that a new metric needs no second edit.
    TargetMetric = Literal[*TARGET_METRICS]
    GroupMetricName = Literal[*GROUP_METRICS]


class FairnessTarget(Spec):
    """A bound on one metric. Bounds are inclusive and exact."""

    metric: TargetMetric
    """What to measure."""

    of: GroupMetricName | None = None
    """For `gap`, `ratio` and `worst`: the group metric to compare."""

    against: Literal["reference"] | None = None
    """Compare each group with `reference_group` alone. `min` bounds the lowest of those, and `max` the highest."""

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
    def measure(self) -> str:
        """The name of what it measures, such as `ratio(precision, reference)`."""
        return measure_name(self.metric, self.of, self.against)

    @property
    def info(self) -> MetricInfo:
        return resolve(self.measure, self.min, self.max)

    @property
    def sides(self) -> list[Self]:
        """A target on both the lowest and the highest group is met where two one-sided targets are."""
        if not self.info.follows_bounds or self.min is None or self.max is None:
            return [self]
        return [self.model_copy(update={"max": None}), self.model_copy(update={"min": None})]

    @property
    def controls(self) -> list[str]:
        return list(dict.fromkeys(as_list(self.control_for)))

    @model_validator(mode="after")
    def _names_a_measure(self) -> Self:
        if self.metric in TAKES_OF and self.of is None:
            raise ValueError(f'{self.metric} needs "of": the group metric to compare, such as false_positive_rate')
        if self.metric not in TAKES_OF and self.of is not None:
            raise ValueError(f'{self.metric} takes no "of"; only gap, ratio and worst do')
        if find_measure(self.measure) is None:
            raise ValueError(f'{self.metric} compares no two groups, so it takes no "against"; use gap or ratio')
        if self.metric == "ratio" and self.of is not None and GROUP_METRICS[self.of].ideal == 0:
            raise ValueError(f"{self.of} lies on both sides of 0, so a ratio of it means nothing; use gap or worst")
        return self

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
                span = f"is never below {floor}" if math.isinf(ceiling) else f"lies between {floor} and {ceiling}"
                remedy = "write 5% as 0.05"
                if self.info.comparison == "ratio" and self.info.group_metrics and bound == self.max and bound > 1:
                    remedy = (
                        f'it is the lowest over the highest, so give min {1 / bound:.3g}, or "against": "reference"'
                    )
                raise ValueError(f"{self.measure} {span}, and {bound:g} does not fit; {remedy}")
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


def lacking_a_reference(attributes: list[str], reference: Label | dict[str, Label] | None) -> list[str]:
    """List the attributes for which `reference_group` names no group."""
    if isinstance(reference, dict):
        return [name for name in attributes if name.casefold() not in folded(list(reference))]
    return attributes if reference is None else []


def usual_breakdowns(attributes: list[str]) -> list[list[str]]:
    """List what a target is judged on unless it chooses: each attribute, and all of them together."""
    return [[name] for name in attributes] + [attributes] * (len(attributes) != 1)
