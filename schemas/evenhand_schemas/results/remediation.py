"""What a repair did, and how it held on unseen rows."""

from typing import Self

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.measures import find_measure
from evenhand_schemas.results.alternatives import Alternatives
from evenhand_schemas.results.audit import AuditResult, Outcome
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.targets import RowsNeeded
from evenhand_schemas.specs.policy import PolicyVersion

# In a multi-label repair, each entry of these fields of the result names its label.
LISTED_BY_LABEL = ("changes", "search", "candidates", "frontier", "decision_changes", "sweep")


class RepairedModel(Document):
    """The file to download."""

    uri: str
    """Where it is stored."""

    file_name: str
    """Its name, with the suffix of the format that it came in."""

    sha256: str
    """The hash of its bytes."""

    size_bytes: int
    """Its length."""


class TargetValue(Document):
    metric: str
    """The target's metric, with any `of` and `against`: `impact_ratio`, or `ratio(precision, reference)`."""

    attributes: list[str]
    """The breakdown that it was taken over."""

    value: float | None
    """Its estimate on the search rows."""

    noise: float | None = None
    """The standard error of the difference between that estimate and the one on the verification rows."""


class SearchStep(Document):
    """One candidate, measured on the search rows."""

    method: str
    """What made it. `original` is the model as it came."""

    setting: str = ""
    """Which variant of the method."""

    round: int = 0
    """Each round starts from the best of the one before."""

    alpha: float | None = None
    """How far along the line from the round's start (0) to the tuned weights (1)."""

    samples: int = 0
    """The generated samples that it was tuned on."""

    accuracy: float
    """Overall accuracy. For regression, it is the share of the labels' variance that the predictions explain."""

    weighted_accuracy: float | None = None
    """Accuracy with each error weighted by its cost, where the costs are unequal. The search then maximises this."""

    accuracy_noise: float | None = None
    """The standard error of the change from the original in accuracy, or in weighted accuracy where there is one."""

    worst_group_accuracy: float | None = None
    """The lowest accuracy of any group."""

    targets: list[TargetValue]
    """Each target on each breakdown."""

    meets_targets: bool
    """Whether its estimates meet every target within the accuracy allowed."""

    chance_to_hold: float
    """Roughly how likely it is to reach the aim on the evaluation rows, judged from the search rows alone."""

    chosen: bool = False
    """Whether it is the model returned."""

    label: str | None = None
    """For the task `multilabel`: the label that this is about."""


class Change(Document):
    """A metric before and after, on the verification rows."""

    metric: str
    """Overall accuracy, or a disparity."""

    attributes: list[str]
    """The breakdown. Empty for overall accuracy."""

    before: float | None
    after: float | None

    worse: bool
    """Whether it moved the wrong way by more than a point."""

    label: str | None = None
    """For the task `multilabel`: the label that this is about."""

    @property
    def compares_groups(self) -> bool:
        """A measure such as `prediction_ratio` is listed under each breakdown, but is of all rows together."""
        info = find_measure(self.metric)
        return bool(self.attributes) and not (info and info.is_overall)


class DecisionChanges(Document):
    """How many of one group's verification rows the repair decides differently."""

    attributes: list[str]
    values: list[str]
    """The group's value of each attribute."""

    n: int
    """The group's verification rows."""

    changed: int
    """The rows whose prediction changed."""

    to_positive: int | None = None
    """The rows that are now predicted as `positive_label`, and were not before."""

    from_positive: int | None = None
    """The rows that were predicted as `positive_label`, and no longer are."""

    mean_change: float | None = None
    """For regression: how far the predictions moved, on average. For a ranking, it is the change in mean place."""

    label: str | None = None
    """For the task `multilabel`: the label that this is about."""


class Condition(Document):
    """One of the samplation paper's six conditions for use."""

    condition: str
    """What must be true."""

    holds: bool | None
    """Null where neither the data nor the spec says."""

    detail: str
    """The evidence."""


class GroupThreshold(Document):
    values: list[str]
    """The group's value of each attribute."""

    threshold: float


class DecisionRule(Document):
    """Predict `positive_label` where the score is at or above the threshold."""

    format_version: int = 1
    """The version of this document's layout."""

    positive_label: str
    """The class that the score is for."""

    threshold: float
    """For every row that is in none of `groups`."""

    attributes: list[str] = Field(default_factory=list)
    """The columns that define `groups`."""

    groups: list[GroupThreshold] = Field(default_factory=list)
    """Empty unless the spec asked for a threshold a group."""


class LabelRules(Document):
    """Decision rules for a multi-label model. A label that has none keeps its present decisions."""

    format_version: int = 1
    """The version of this document's layout."""

    labels: dict[str, DecisionRule]
    """The rule of each label that the repair changed."""


class LabelRepair(Document):
    """What a multi-label repair did for one label. Each field is as in a repair of that label alone."""

    name: str
    target_met: bool
    reason: str | None = None
    rows_needed: list[RowsNeeded] = Field(default_factory=list)
    method: str | None
    samples_used: int
    over_corrected: bool = False
    levelled_down: bool = False
    objective: str | None = None
    conditions: list[Condition] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)


class RowUse(Document):
    """What each row was used for. No row is both trained on and measured."""

    training: int
    """Labelled rows that the repair could train on."""

    search: int
    """Evaluation rows that were set aside to choose the path of models."""

    verification: int
    """Rows that `before` and `after` describe."""

    certifying: int | None = None
    """Those of them that certified the model. It is null in a result from before repairs were certified."""

    training_in_search: int = 0
    """Those of the `training` rows that chose the path instead, and that the repair therefore did not train on."""

    also_in_training: int = 0
    """Evaluation rows left out because the training data holds them too."""


class RemediationResult(Document):
    """A repair, measured before and after on rows that no training saw."""

    format_version: int = 1
    """The version of this document's layout."""

    target_met: bool
    """Whether `after`'s estimates meet every target within the accuracy allowed. `after.verdict` says how surely."""

    reason: str | None = None
    """Why the target was not met, why `after` does not pass, or why the model came back unchanged."""

    rows_needed: list[RowsNeeded] = Field(default_factory=list)
    """Where the groups are too small: the further evaluation rows with which a fair model would be likely to pass."""

    policy: PolicyVersion | None = None
    """The policy that the targets came from."""

    method: str | None
    """What made the returned model. Null where it came back unchanged."""

    samples_used: int
    """The generated samples that the returned model was tuned on."""

    training_steps: int
    """Steps of the budget that the whole search spent."""

    rows: RowUse
    """What each row was used for."""

    before: AuditResult
    """The original model on the verification rows."""

    after: AuditResult
    """The saved file, reloaded, on the same rows."""

    changes: list[Change]
    """Overall accuracy and every disparity, before and after."""

    over_corrected: bool = False
    """Whether a disparity now clearly runs the other way."""

    levelled_down: bool = False
    """Whether a gap narrowed mostly because the best-served group got worse."""

    search: list[SearchStep]
    """Every candidate that was run on the search rows, in order."""

    candidates: list[SearchStep]
    """The original and the best of each method: the trade-off between accuracy and the targets."""

    objective: str | None = None
    """What the search maximised, in a sentence."""

    frontier: list[SearchStep] = Field(default_factory=list)
    """Points on the way from the original, through the chosen model and beyond it, on the search rows."""

    decision_changes: list[DecisionChanges] = Field(default_factory=list)
    """Who is affected, for each group of each breakdown."""

    sweep: list[SearchStep] = Field(default_factory=list)
    """The paper's method at each τ of `method.sweep`."""

    alternatives: Alternatives | None = None
    """For the method `alternatives`: every model that was trained."""

    conditions: list[Condition] = Field(default_factory=list)
    """Present where samplation was asked for or chosen."""

    rule: DecisionRule | None = None
    """For `threshold`: the rule, which is also the file to download."""

    label_rules: LabelRules | None = None
    """The same, for the task `multilabel`."""

    labels: list[LabelRepair] = Field(default_factory=list)
    """For the task `multilabel`: the labels that a repair was sought for. The others were left as they were.

    Where no label needed a repair, this holds the first label that was judged, with no `method`.
    """

    model: RepairedModel
    """The file to download."""

    files: list[str] = Field(default_factory=list, examples=[["samples.parquet", "row-weights.parquet"]])
    """The files for retraining elsewhere. Each is at `/remediations/{id}/files/{name}`."""

    doubts: list[Doubt] = Field(default_factory=list)
    """Signs that the figures may not mean what the caller thinks. While one stands, `target_met` is false."""

    accepted_doubts: list[Doubt] = Field(default_factory=list)
    """The doubts that the spec's `accept` lifted."""

    warnings: list[str] = Field(default_factory=list)
    """What a reader should know before shipping the model."""

    provenance: Provenance
    """What is needed to repeat the repair."""

    @property
    def outcome(self) -> Outcome | None:
        """`missed` where the target was not met, whatever `after.verdict` says. Otherwise it is that verdict."""
        return self.after.verdict if self.target_met else "missed"

    @property
    def is_a_rule(self) -> bool:
        """Whether the file to download is a decision rule, and not a model."""
        return self.rule is not None or self.label_rules is not None

    def of_label(self, name: str) -> Self:
        """Give one of `labels` as the repair of a binary model."""
        label = next((label for label in self.labels if label.name == name), None)
        if label is None:
            raise KeyError(f'No repair was sought for the label "{name}".')
        own = {field: value for field, value in label if field != "name"}
        own |= {field: [each for each in getattr(self, field) if each.label == name] for field in LISTED_BY_LABEL}
        own |= {"before": self.before.of_label(name), "after": self.after.of_label(name)}
        rule = self.label_rules.labels.get(name) if self.label_rules else None
        return self.model_copy(update=own | {"rule": rule, "label_rules": None, "labels": []})
