"""Several models on the same rows: what to compare, and what came out."""

from typing import Literal, Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Document, Name, Spec
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.dataset import ColumnOfEachLabel

AUDITED = "audited model"
MOST_RATE_CHANGE = 0.02
"""A change in the overall selection rate beyond this is a change of policy, and not of the model."""


class Candidate(Spec):
    """Another model. Give its file, or the column that holds its predictions or scores."""

    name: Name = Field(examples=["challenger"])
    """What to call it."""

    model: ModelSpec | None = None
    """Its checkpoint. It reads the audit's `dataset.input`."""

    prediction: Name | ColumnOfEachLabel | None = None
    """The column of its predictions or, for the task `multilabel`, their columns."""

    score: Name | ColumnOfEachLabel | None = None
    """The column of its scores, which are for the same class as the audit's own."""

    threshold: float | None = None
    """With `score`, a row is positive from here up. The default is `dataset.threshold`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(source is not None for source in (self.model, self.prediction, self.score)) != 1:
            raise ValueError("a candidate needs exactly one of model, prediction and score")
        if self.model is not None and (self.model.calls_an_endpoint or self.model.architecture == "live"):
            raise ValueError("an endpoint or a live model cannot be a candidate; put its answers in a column")
        if self.threshold is not None and self.score is None:
            raise ValueError("threshold goes with score; for a model, give model.threshold")
        return self


class MatchedFigures(Document):
    """A candidate's figures once its scores are cut where it selects as many rows as the audited model."""

    threshold: float | dict[str, float]
    """The cut on its score, or on each label's. Rows that tie at a single cut count as partly selected."""

    accuracy: Estimate
    """Its overall accuracy. The interval takes the threshold as given."""

    disparity: Estimate
    """The target's metric, where it does worst. The interval takes the threshold as given."""

    accuracy_change: Estimate
    """Its accuracy minus the audited model's. The paired 95% interval allows for the choice of threshold."""

    disparity_change: Estimate
    """Its disparity minus the audited model's. The paired 95% interval allows for the choice of threshold."""


class ComparedModel(Document):
    """One model's figures on the rows that every model predicted. All but `matched` are at its own threshold."""

    name: str
    """The candidate's name, or "audited model"."""

    accuracy: Estimate
    """Its overall accuracy or, in regression, its root mean squared error."""

    disparity: Estimate
    """The target's metric, on the breakdown and the label where this model does worst."""

    verdict: Literal["pass", "fail", "inconclusive"] | None
    """The verdict that all of the spec's targets give it."""

    accuracy_change: Estimate | None = None
    """Its accuracy minus the audited model's, with a paired 95% interval."""

    disparity_change: Estimate | None = None
    """Its disparity minus the audited model's, with a paired 95% interval."""

    selection_rate: Estimate | None = None
    """The share of the rows that it selects, where there is a positive label."""

    roc_auc: Estimate | None = None
    """The area under its ROC curve, where it has one score for each row."""

    roc_auc_change: Estimate | None = None
    """Its ROC AUC minus the audited model's, with a paired 95% interval."""

    matched: MatchedFigures | None = None
    """Its figures at the audited model's selection rate, where it has scores to cut."""

    rate_differs: bool = False
    """Whether it cannot be brought near the audited model's selection rate. It then neither beats nor is beaten."""

    beaten_by: list[str] = Field(default_factory=list)
    """The models that are at least as accurate and as fair at the audited model's selection rate, and better in one."""

    surely_beaten_by: list[str] = Field(default_factory=list)
    """Those that are better on both beyond chance. All such claims together are wrong at most 5% of the time."""

    doubts: list[Doubt] = Field(default_factory=list)
    """The doubts that stand on this model. A model in doubt beats no other."""

    checkpoint_sha256: str | None = None
    """The hash of its checkpoint."""


class ModelComparison(Document):
    """The audited model and the candidates."""

    metric: str
    """The target's metric."""

    rows: int
    """How many rows every model predicted."""

    models: list[ComparedModel]
    """The audited model, and then the candidates in the spec's order."""
