"""The metrics of all rows, of each group, and of the groups of one breakdown."""

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.results.estimate import Estimate


class Confusion(Document):
    """Counts of labelled rows, unweighted."""

    true_negatives: int
    false_positives: int
    false_negatives: int
    true_positives: int


class RocCurve(Document):
    """At most 101 points of the curve, from (0, 0) to (1, 1)."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]


class CalibrationBin(Document):
    """The labelled rows whose scores fall in one tenth of 0 to 1 or, where an outcome is rare, of all scores."""

    n: int
    """How many rows."""

    mean_score: float
    """Their mean score."""

    observed: Estimate
    """The share of them that have the scored class."""


class Population(Document):
    """The metrics of a set of rows."""

    n: int
    """How many rows."""

    metrics: dict[str, Estimate]
    """Each metric by name, with a two-sided 95% interval."""

    denominators: dict[str, float] = Field(default_factory=dict)
    """How many rows each rate or mean is taken over. With weights or clusters, it is a cautious effective number."""

    standard_errors: dict[str, float] = Field(default_factory=dict)
    """The standard error of each mean of quantities."""

    biases: dict[str, float] = Field(default_factory=dict)
    """The most by which an estimate is too high on average, for a metric that noise can only raise."""

    confusion: Confusion | None = None
    """Present given labels and a positive label."""

    per_class: dict[str, dict[str, Estimate]] = Field(default_factory=dict)
    """Each class's rates against the rest, where there are more than two classes or no positive label."""

    roc_curve: RocCurve | None = None
    """Present given scores and rows of both kinds."""

    calibration_curve: list[CalibrationBin] | None = None
    """Present given labels, and scores between 0 and 1."""


class Group(Population):
    values: list[str]
    """The group's value of each attribute, as the table has it."""

    judged: bool = True
    """False where `min_group_size` leaves the group out of the disparities and the verdict."""

    known: int | None = None
    """For an estimated group: how many rows are known to be in it. `n` is then its estimated size."""

    ratios: dict[str, Estimate] = Field(default_factory=dict)
    """The group's rates over the reference group's."""


class Breakdown(Document):
    """The groups of one attribute, or of an intersection."""

    attributes: list[str]
    """The columns that define the groups."""

    groups: list[Group]
    """Every group that has rows."""

    disparities: dict[str, Estimate]
    """Each gap and ratio across the groups. Each end of an interval is a 97.5% bound."""

    overlapping_rows: int | None = None
    """Where groups may overlap: how many rows are in more than one of them."""

    reference_group: list[str] | None = None
    """The group that `ratios` divide by."""
