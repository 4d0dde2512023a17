"""The parts of an audit's result that a spec asks for by name."""

from typing import Literal

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.results.estimate import Estimate


class GroupChange(Document):
    """One metric of one group, then and now."""

    attributes: list[str]
    """The breakdown."""

    values: list[str]
    """The group."""

    metric: str
    """The group metric."""

    before: float
    """Its value in the earlier audit."""

    after: float
    """Its value in this one."""

    change: Estimate
    """After minus before. The 95% intervals hold for all changes at once."""

    worse: bool
    """Whether the whole interval lies on the worse side of 0. `adverse` says which side that is for selection."""


class BaselineComparison(Document):
    """This audit against an earlier one."""

    audit_id: str
    """The earlier audit."""

    worse: list[GroupChange]
    """The changes that are significantly for the worse."""

    changes: list[GroupChange]
    """Every change that could be measured."""


class Slice(Document):
    """The rows that share a value in each of a few columns."""

    attributes: list[str]
    """The columns."""

    values: list[str]
    """Their values."""

    n: int
    """How many rows."""

    estimate: Estimate
    """The metric on those rows. The 95% intervals hold for all slices searched at once."""

    significant: bool
    """Whether the slice is worse than the table as a whole, allowing for the search."""


class WorstSlices(Document):
    """The slices that are most surely bad, worst first."""

    metric: str
    """What they were ranked by."""

    searched: int
    """How many slices were compared."""

    overall: Estimate
    """The metric on all rows."""

    worst: list[Slice]
    """Only slices whose estimate is worse than the overall one."""


class ImpactCategory(Document):
    """One line of an impact-ratio table."""

    values: list[str]
    """The category."""

    applicants: int
    """Its rows."""

    selected: int
    """Those selected or, in a scoring table, scored above the median."""

    rate: float
    """The selection rate or the scoring rate."""

    impact_ratio: float | None
    """The rate over the highest category's. Null where the category is excluded, or every rate is 0."""

    excluded: bool
    """Whether it was left out of the impact ratios for holding under 2% of the rows."""


class ImpactTable(Document):
    """Impact ratios by sex, by race and ethnicity, or by both."""

    kind: Literal["selection", "scoring"]
    """Whether it counts selections, or scores above the median."""

    selected_class: str | None = None
    """Where a tool sorts people into more than two classes: the class whose selections it counts."""

    attributes: list[str]
    """The columns that define the categories."""

    categories: list[ImpactCategory]
    """Every category that has rows."""

    unknown: int
    """Rows left out because their category is unknown."""


class LocalLaw144Tables(Document):
    """The calculations of 6 RCNY § 5-301."""

    median_score: float | None
    """The median over all rows, where there are scores."""

    tables: list[ImpactTable]
    """Three for selection, or for each of more than two classes, and three for scoring where there are scores."""

    notice: str
    """What these tables are not."""


class StratumGroup(Document):
    """One group within one stratum."""

    values: list[str]
    """The group."""

    n: int
    """How many rows."""

    metrics: dict[str, Estimate]
    """The group metrics that the target compares, each with a two-sided 95% interval."""


class Stratum(Document):
    """The rows that share a value of each control."""

    values: list[str]
    """The value of each control. A blank cell is the value `(blank)`."""

    n: int
    """How many rows of judged groups it holds."""

    compared: bool
    """False where some judged group lacks a rate here, so that the stratum is left out of that standardised rate."""

    groups: list[StratumGroup]
    """The groups that have rows here."""


class StandardisedGroup(Document):
    """One group's metrics as they would be if it had the pooled mix of the strata."""

    values: list[str]
    """The group."""

    metrics: dict[str, Estimate]
    """The group metrics that the target compares, each with a two-sided 95% interval."""

    denominators: dict[str, float] = Field(default_factory=dict)
    """A cautious effective number of rows behind each of them."""

    standard_errors: dict[str, float] = Field(default_factory=dict)
    """The standard error of each mean of quantities."""


class Strata(Document):
    """What lies behind a target with `control_for`."""

    count: int
    """How many strata have rows."""

    rows_compared: int
    """Rows in the strata that every judged group is in."""

    rows_not_compared: int
    """Rows in the strata that lack a judged group."""

    standardised: list[StandardisedGroup]
    """The adjusted figures of each judged group, which the target compares."""

    tables: list[Stratum]
    """One for each stratum. Where there are too many to list, these are the largest."""


class TopSelection(Document):
    """Where `select_top` cut the scores."""

    selected: float
    """How many rows were selected. A tied row counts as a fraction."""

    cut_off: float
    """The score of the last row that was selected."""

    tied_rows: int = 0
    """How many rows have that score and share the last places. It is 0 where every such row was selected."""

    tied_share: float | None = None
    """The fraction of each tied row that counts as selected."""


class ErrorCurve(Document):
    """One group's two error rates, at each of the operating point's `curve_thresholds`."""

    attributes: list[str]
    """The one attribute that the group belongs to."""

    values: list[str]
    """The group."""

    false_positive_rate: list[float]
    """Its false-match rate at each threshold."""

    false_negative_rate: list[float]
    """Its false non-match rate at each threshold."""


class FoundOperatingPoint(Document):
    """Where `operating_point` cut the scores."""

    metric: str
    """The rate that was fixed."""

    wanted: float
    """The value that the spec asked for."""

    achieved: float
    """The value that all rows together have at the threshold."""

    threshold: float
    """A row is selected from this score up or, where the score is for the other class, from this score down."""

    threshold_low: float
    """The lower end of a 95% interval for the threshold that gives the same rate on new rows."""

    threshold_high: float
    """The upper end of that interval."""

    curve_thresholds: list[float] = Field(default_factory=list)
    """Thresholds from the most lenient to the strictest, spread evenly over the logarithms of the two error rates."""

    curves: list[ErrorCurve] = Field(default_factory=list)
    """The error trade-off of each group that has rows of both labels."""


class TargetCurve(Document):
    """One target's value on one breakdown, at each threshold."""

    target: int
    """The position in the result's `targets` of the entry that this curve belongs to."""

    values: list[float | None]
    """Null where the figure cannot be computed."""


class ThresholdCurve(Document):
    """What the audit would find at other thresholds. Each list has one entry for each threshold."""

    score_of: str
    """The class that the scores are for. A row is predicted as it from the threshold up."""

    thresholds: list[float]
    """At most 50 scores in rising order. They are spread evenly over the rows, and include `threshold`."""

    threshold: float | None = None
    """The threshold that the audit used. Null where a column of predictions, or a model's own rule, decided."""

    selection_rate: list[float | None]
    """The share of all rows that would be selected."""

    accuracy: list[float | None]
    """The accuracy on all rows. Its entries are null where there are no labels."""

    targets: list[TargetCurve]
    """A curve for each target whose value depends on the threshold."""


class EstimatedGroups(Document):
    """How the groups of an attribute were estimated from probabilities."""

    attribute: str
    """The attribute."""

    source: Literal["group_probabilities", "bisg"]
    """Where the probabilities came from."""

    method: Literal["prediction_powered", "weighted"]
    """Rates are weighted by the probabilities. `prediction_powered` ones are then corrected on the known rows."""

    known_rows: int
    """Rows whose true group is known."""

    unknown_surnames: int | None = None
    """For `bisg`: rows whose surname is blank or not in the Census table."""

    unknown_zctas: int | None = None
    """For `bisg`: rows whose ZCTA is blank, not in the Census table, or has no people."""
