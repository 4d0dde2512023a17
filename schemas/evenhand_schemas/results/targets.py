"""The figure and the verdict of one target."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.measures import measure_name, resolve
from evenhand_schemas.metrics import MetricInfo
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.findings import (
    StandardisedGroup,
    Strata,
)

Verdict = Literal["pass", "fail", "inconclusive"]

FEW_ROWS = 30
"""A group with fewer rows than this is named only where no larger ones would do."""


class RowsNeeded(Document):
    """More data that would decide a target, if the rates stay as they are."""

    group: list[str]
    """The group's values. Empty for rows of any group."""

    rows: int
    """Roughly how many more rows."""


class DecidingPair(Estimate):
    """The two groups whose comparison decides a verdict, with their gap or ratio and its bounds."""

    group_metric: str
    """The group metric that they are compared on."""

    highest: list[str]
    """The values of the group in which that metric is higher."""

    lowest: list[str]
    """The values of the group in which it is lower. For a target on one group, it is the same as `highest`."""

    rows: int | None = None
    """How many rows the smaller of the groups has. A reference group does not count."""

    @property
    def is_tiny(self) -> bool:
        return self.rows is not None and self.rows < FEW_ROWS


class GroupAgainstReference(Estimate):
    """One group's value minus, or over, the reference group's, with a two-sided 95% interval."""

    values: list[str]
    """The group's value of each attribute."""

    group_metric: str
    """The group metric that is compared."""


class TargetResult(Estimate):
    """One target on one breakdown. `low` and `high` are each a one-sided bound at its confidence."""

    metric: str
    """The target's metric."""

    of: str | None = None
    """For `gap`, `ratio` and `worst`: the group metric that the target names."""

    against: Literal["reference"] | None = None
    """Present where each group was compared with the reference group alone."""

    reference_group: list[str] | None = None
    """With `against`: that group's values. It is one of `highest` and `lowest`, and the other group sets `value`."""

    attributes: list[str]
    """The breakdown that it was judged on."""

    label: str | None = None
    """For the task `multilabel`: the label that it was judged for."""

    min: float | None = None
    """The lowest value allowed."""

    max: float | None = None
    """The highest value allowed."""

    verdict: Verdict
    """`pass` when the whole interval meets the target, `fail` when none of it does."""

    confidence: float = 0.95
    """The confidence of each end. The end that could fail the job also allows for the job's other targets."""

    rule: Literal["interval", "point"] = "interval"
    """Whether the interval or the bare estimate was judged."""

    advisory: bool = False
    """Whether the target is only shown, and left out of the job's verdict."""

    from_policy: bool | None = None
    """True if the policy set this target, and false if the spec added it. It is null where no policy is recorded."""

    control_for: list[str] = Field(default_factory=list)
    """The columns whose strata the rates were standardised over. `value`, `low` and `high` are then adjusted."""

    unadjusted: float | None = None
    """With `control_for`: the plain figure. A named metric's interval is among the breakdown's `disparities`."""

    strata: Strata | None = None
    """With `control_for`: the adjusted rates, and the rates within each stratum."""

    group_metric: str | None = None
    """The group metric that sets the value: for equalized odds, the rate with the larger gap."""

    highest: list[str] | None = None
    """The values of the group where that metric is highest. For `prediction_ratio`, the most predicted class."""

    lowest: list[str] | None = None
    """The same, where it is lowest."""

    deciding_pair: DecidingPair | None = None
    """The pair whose bound decides the verdict. A tiny group can be the highest or lowest and still decide nothing."""

    partial_value: float | None = None
    """Where `value` is null because some group has no such rate: the figure over the groups that have one."""

    rows_needed: list[RowsNeeded] = Field(default_factory=list)
    """For an inconclusive verdict: the data that would decide it."""

    advice: str | None = None
    """The same in a sentence."""

    against_reference: list[GroupAgainstReference] = Field(default_factory=list)
    """With `against`: the figure of every other judged group."""

    standardized_means: list[StandardisedGroup] = Field(default_factory=list)
    """For `standardized_mean_difference`: how many standard deviations each group's mean is above that of all rows."""

    @property
    def estimate_misses(self) -> bool:
        """Whether the bare estimate lies beyond a bound."""
        is_low = self.value is not None and self.min is not None and self.value < self.min
        return is_low or (self.value is not None and self.max is not None and self.value > self.max)

    @property
    def rests_on_a_tiny_group(self) -> bool:
        return self.deciding_pair is not None and self.deciding_pair.is_tiny

    @property
    def measure(self) -> str:
        """The name of what was measured, such as `ratio(precision, reference)`."""
        return measure_name(self.metric, self.of, self.against)

    @property
    def info(self) -> MetricInfo:
        info = resolve(self.measure, self.min, self.max)
        return replace(info, group_metrics=(self.group_metric,)) if info.standardized and self.group_metric else info
