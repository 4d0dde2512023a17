"""What an audit found."""

from typing import Literal, Self

from pydantic import Field, computed_field, model_validator

from evenhand_schemas.base import Document
from evenhand_schemas.features.comparison import ModelComparison
from evenhand_schemas.features.endpoints import EndpointUsage, UnansweredGroup
from evenhand_schemas.features.explanation import Explanation
from evenhand_schemas.features.free_text import FreeText
from evenhand_schemas.features.pairs import PairedSets
from evenhand_schemas.features.situations import RoleBalance
from evenhand_schemas.results.amplification import Amplification
from evenhand_schemas.results.deciding import Deciding, deciding_place
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.findings import (
    BaselineComparison,
    EstimatedGroups,
    FoundOperatingPoint,
    LocalLaw144Tables,
    ThresholdCurve,
    TopSelection,
    WorstSlices,
)
from evenhand_schemas.results.groups import Breakdown, Population
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.rows import RowCounts, UnjudgedRows
from evenhand_schemas.results.targets import TargetResult, Verdict
from evenhand_schemas.results.upgrades import with_falls_in_selection_marked
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_schemas.tasks import TASKS

# What a job comes to: a verdict, or `missed` for a repair that did not meet its target.
Outcome = Literal[Verdict, "missed"]


ModelCheck = Literal["confirmed", "consistent", "unchecked"]


class PredictionCheck(Document):
    """Evenhand's predictions against the caller's own."""

    compared: int
    """Rows with a prediction of the caller's."""

    different: int
    """Rows where the two disagree."""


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
