"""What an audit found."""

from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, computed_field, model_validator

from evenhand_schemas.base import Document
from evenhand_schemas.features.comparison import ModelComparison
from evenhand_schemas.features.endpoints import EndpointUsage, UnansweredGroup
from evenhand_schemas.features.explanation import Explanation
from evenhand_schemas.features.free_text import FreeText
from evenhand_schemas.features.pairs import PairedSets
from evenhand_schemas.features.situations import RoleBalance
from evenhand_schemas.measures import measure_name, resolve
from evenhand_schemas.metrics import MetricInfo
from evenhand_schemas.results.amplification import Amplification
from evenhand_schemas.results.deciding import deciding_place
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.estimate import Estimate as Estimate
from evenhand_schemas.results.findings import (
    BaselineComparison,
    EstimatedGroups,
    FoundOperatingPoint,
    LocalLaw144Tables,
    StandardisedGroup,
    Strata,
    ThresholdCurve,
    TopSelection,
    WorstSlices,
)
from evenhand_schemas.results.upgrades import with_falls_in_selection_marked
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_schemas.tasks import TASKS

Verdict = Literal["pass", "fail", "inconclusive"]
# What a job comes to: a verdict, or `missed` for a repair that did not meet its target.
Outcome = Literal[Verdict, "missed"]


FEW_ROWS = 30
"""A group with fewer rows than this is named only where no larger ones would do."""

ModelCheck = Literal["confirmed", "consistent", "unchecked"]


class RowCounts(Document):
    """What became of the table's rows."""

    read: int
    """Rows in the table, empty lines aside. With `dataset.count`, every count here is of people."""

    predicted: int | None = None
    """Rows that were predicted and measured. Results of release 0.1.0 do not say."""

    not_needed: int = 0
    """Rows left out because `stop_early` had decided the verdict without them."""

    missing_group: int = 0
    """Measured rows with a blank group. They count in `overall` and in no group."""

    missing_label: int = 0
    """Measured rows with a blank label. They count in selection rates alone."""

    missing_prediction: int = 0
    """Rows left out because their prediction is unknown, or because the model gave no answer."""

    without_terms: int = 0
    """Rows left out because their text holds none of the terms of `dataset.swap`."""

    filtered_out: int = 0
    """Rows that `dataset.filter` left out."""

    unmatched: int = 0
    """Rows left out because the joined table lacks their key."""

    unmatched_in_join: int = 0
    """Rows of the joined table whose key is not in the main one."""

    skipped: int = 0
    """Bad rows left out under `on_bad_row: skip`."""


class UnjudgedRows(Document):
    """Rows that some figure leaves out for one reason, and whether a pass survives them."""

    rows: int
    """How many rows."""

    reason: str = Field(examples=['have a blank "sex"'])
    """What they have in common, as the end of a sentence about them."""

    differ_in: str | None = None
    """A respect in which they plainly differ from the other rows, if there is one."""

    finding: Literal["like_the_others", "cannot_change_a_pass", "in_doubt"]
    """`cannot_change_a_pass` says that no target would fare worse, even if they were filled in the least fair way."""


ROW_OUTPUTS = "row-outputs.parquet"


class Provenance(Document):
    """What is needed to repeat a result."""

    checkpoint_sha256: str | None = None
    """The hash of the checkpoint file, or of a model folder's files."""

    adapter_sha256: str | None = None
    """The hash of the adapter's files, where the spec names one."""

    judge_sha256: str | None = None
    """The hash of the judge's files, where a local model judged free text."""

    judge_adapter_sha256: str | None = None
    """The hash of that judge's adapter."""

    data_sha256: dict[str, str] = Field(default_factory=dict)
    """The hash of each table read, by URI. `URI#images` covers the image files that the table names, in row order."""

    spec: dict[str, JsonValue] = Field(default_factory=dict)
    """The spec with its defaults filled in, the model's own classes and preprocessing among them.

    Sent again, it gives the same result. So it holds nothing that Evenhand had to guess.
    """

    preprocess: dict[str, JsonValue] | None = None
    """The preprocessing that was applied, guesses included."""

    image_processor: dict[str, JsonValue] | None = None
    """The settings of a transformers model's own image processor, where it did the preprocessing."""

    seed: int = 0
    """The seed of every random choice."""

    device: str = "cpu"
    """What the model ran on."""

    lower_precision: str | None = None
    """The precision that the clear cases ran in, where that is below single precision. Their scores are rounded."""

    versions: dict[str, str] = Field(default_factory=dict)
    """The versions of Evenhand, Python and the libraries used."""

    def model_hashes(self, model: dict[str, Any]) -> dict[str, str]:
        """Give the hash of each file that a spec's `model` names, by its URI."""
        judge = model.get("judge") or {}
        parts = [
            (model, self.checkpoint_sha256),
            (model.get("adapter"), self.adapter_sha256),
            (judge, self.judge_sha256),
            (judge.get("adapter"), self.judge_adapter_sha256),
        ]
        return {part["uri"]: sha256 for part, sha256 in parts if part and sha256}


class PredictionCheck(Document):
    """Evenhand's predictions against the caller's own."""

    compared: int
    """Rows with a prediction of the caller's."""

    different: int
    """Rows where the two disagree."""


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


class Deciding(Document):
    """What decides an audit's verdict. The headline, the order of labels, the explanation and the advice follow it."""

    target: int
    """The deciding target's place in `targets`, from 0."""

    label: str | None
    """For the task `multilabel`: that target's label."""

    attributes: list[str]
    """The breakdown that it was judged on."""

    pair: DecidingPair | None
    """The two groups that decide it, where it compares groups."""


class LabelResult(Document):
    """The figures of one label of a multi-label audit. They are those of a binary audit of that label."""

    name: str
    """The name of the label's column, or the name that a column of lists gives it."""

    verdict: Verdict | None
    """The verdict on this label's targets. It is null where it has none."""

    threshold: float | None = None
    """The score from which the label is predicted, where the spec gives one."""

    missing_label: int = 0
    """Measured rows in which this label is blank."""

    is_constant: bool = False
    """Whether it is predicted for no row, or for every row."""

    overall: Population
    """The metrics of all rows together."""

    breakdowns: list[Breakdown]
    """The same breakdowns as the audit's."""

    baseline: BaselineComparison | None = None
    """Present where the spec named an earlier audit."""


class AuditResult(Document):
    """The disparities between groups, and the verdict on them."""

    format_version: int = 1
    """The version of this document's layout."""

    verdict: Verdict | None
    """`fail` if any target fails, else `inconclusive` if any is, else `pass`. Advisory targets do not count.

    It is null where no other target is given.
    """

    rows: RowCounts
    """What became of the table's rows."""

    policy: PolicyVersion | None = None
    """The policy that the targets came from."""

    unjudged_rows: list[UnjudgedRows] = Field(default_factory=list)
    """The rows that were meant to be audited, but that some figure leaves out."""

    filter: list[str] = Field(default_factory=list)
    """The conditions of `dataset.filter`. The verdict holds only for the rows that meet them."""

    classes: list[str] = Field(default_factory=list)
    """The classes, in the model's order. Empty for regression."""

    positive_label: str | None = None
    """The class that counts as selected."""

    adverse: bool = False
    """Whether `positive_label` is the outcome that people do not want, so that a higher rate of it is worse."""

    selection: str | None = None
    """A sentence that says who is selected and, where scores decide it, from what score."""

    top_selection: TopSelection | None = None
    """Present where the spec has `select_top`."""

    operating_point: FoundOperatingPoint | None = None
    """Present where the spec has `operating_point`. It gives the threshold."""

    estimated_groups: EstimatedGroups | None = None
    """Present where the spec has `group_probabilities` or `bisg`."""

    overall: Population
    """The metrics of all rows together. For the task `multilabel`, this and `breakdowns` pool all the labels."""

    breakdowns: list[Breakdown]
    """One for each attribute, then each intersection that a target chose, then that of all attributes."""

    targets: list[TargetResult]
    """Each target on each breakdown that it is judged on. For the task `multilabel`, they come label by label."""

    labels: list[LabelResult] = Field(default_factory=list)
    """For the task `multilabel`: each label's own figures."""

    role_balance: RoleBalance | None = None
    """For the task `situation`, with `situation.groups`: how often each group is predicted, for each verb."""

    pairs: PairedSets | None = None
    """Present where the dataset has `pair_by` or `swap`."""

    unanswered: list[UnansweredGroup] = Field(default_factory=list)
    """Where the model left any row unanswered: how often it did so in each group."""

    free_text: FreeText | None = None
    """Present where the model has a judge."""

    files: list[str] = Field(default_factory=list)
    """The files that the audit saved: `row-outputs.parquet`, where the spec has `row_outputs`."""

    usage: EndpointUsage | None = None
    """For an endpoint: the requests and tokens of the whole job."""

    threshold_curve: ThresholdCurve | None = None
    """Present where an audit has targets, scores, two classes and a positive label."""

    amplification: Amplification | None = None
    """Present where the spec asked for it."""

    baseline: BaselineComparison | None = None
    """Present where the spec named an earlier audit."""

    explanation: Explanation | None = None
    """Present where the spec asked to explain the gap."""

    comparison: ModelComparison | None = None
    """Present where the spec named other models to compare."""

    slices: WorstSlices | None = None
    """Present where the spec asked for a search."""

    local_law_144: LocalLaw144Tables | None = None
    """Present where the spec asked for the tables."""

    prediction_check: PredictionCheck | None = None
    """Present where the spec gave a model, and `dataset.prediction` or `dataset.score` beside it."""

    model_check: ModelCheck | None = None
    """How far the model that ran is known to be the caller's. It is null where no model ran.

    It is `confirmed` by the caller's own outputs, or by being a live object. It is `consistent` where it agrees with
    the labels and with its own file. Otherwise it is `unchecked`.
    """

    attributes_read: list[str] = Field(default_factory=list)
    """The columns that define the groups, and that the model also reads as inputs."""

    doubts: list[Doubt] = Field(default_factory=list)
    """Signs that the figures may not mean what the caller thinks. While one stands, no target passes."""

    accepted_doubts: list[Doubt] = Field(default_factory=list)
    """The doubts that the spec's `accept` lifted."""

    warnings: list[str] = Field(default_factory=list)
    """What a reader should know before trusting the figures."""

    provenance: Provenance = Field(default_factory=Provenance)
    """What is needed to repeat this result."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def deciding(self) -> Deciding | None:
        """The target and the pair of groups that decide the verdict. It is null where there is no verdict."""
        if (at := deciding_place(self.targets)) is None:
            return None
        target = self.targets[at]
        return Deciding(target=at, label=target.label, attributes=target.attributes, pair=target.deciding_pair)

    @property
    def deciding_target(self) -> TargetResult | None:
        at = deciding_place(self.targets)
        return None if at is None else self.targets[at]

    @property
    def outcome(self) -> Outcome | None:
        """An audit's outcome is its verdict."""
        return self.verdict

    @property
    def accuracy_metric(self) -> str:
        """The overall metric that a repair's `max_accuracy_drop` limits."""
        return next((task.accuracy for task in TASKS.values() if task.accuracy in self.overall.metrics), "accuracy")

    @property
    def is_ranking(self) -> bool:
        return self.accuracy_metric == TASKS["ranking"].accuracy

    @property
    def is_regression(self) -> bool:
        return self.accuracy_metric == "root_mean_squared_error"

    def of_label(self, name: str) -> Self:
        """Give one label of a multi-label audit as a binary audit. It keeps all of the warnings and doubts."""
        label = next((label for label in self.labels if label.name == name), None)
        if label is None:
            raise KeyError(f'This audit has no label "{name}".')
        own = {field: getattr(label, field) for field in ("verdict", "overall", "breakdowns", "baseline")}
        targets = [target for target in self.targets if target.label == name]
        rows = self.rows.model_copy(update={"missing_label": label.missing_label})
        of_all_labels: dict[str, object] = {"labels": [], "comparison": None, "slices": None}
        return self.model_copy(update=own | {"targets": targets, "rows": rows} | of_all_labels)

    @model_validator(mode="after")
    def _upgrade(self) -> Self:
        if self.baseline and "adverse" not in self.model_fields_set:
            self.baseline = with_falls_in_selection_marked(self.baseline)
        return self
