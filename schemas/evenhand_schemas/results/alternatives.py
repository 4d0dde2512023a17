"""The models that a search for a less discriminatory alternative trained."""

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document
from evenhand_schemas.results.estimate import Estimate


class Alternative(Document):
    """One model, measured on all the evaluation rows at the audited model's selection rate."""

    name: str = Field(examples=["without zip_code"])
    """What sets it apart, in a few words."""

    dropped: list[str] = Field(default_factory=list)
    """The inputs that it was trained without."""

    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The training settings that differ from the audited model's, under the library's own names."""

    threshold: float | None = None
    """The score at which it was cut to select as many rows as the audited model, where it has two classes."""

    selection_rate: float | None = None
    accuracy: float | None = None
    """Overall accuracy or, in regression, the root mean squared error."""

    roc_auc: float | None = None
    targets: list[Estimate] = Field(default_factory=list)
    """The figure of each target that counts, in the order of `after.targets`."""

    meets_targets: bool = False
    """Whether its estimates meet every target."""

    exceeded_limits: list[str] = Field(default_factory=list, examples=[["accuracy"]])
    """The overall metrics that its saved file would move further than the spec allows."""

    chosen: bool = False
    """Whether it is the model returned."""

    failure: str | None = None
    """Why it could not be trained."""


class Alternatives(Document):
    """Every model that the method `alternatives` tried."""

    settings: dict[str, JsonValue]
    """The audited model's training settings, which every alternative starts from."""

    assumed: str
    """What the model's file does not record, and what was taken in its place."""

    models: list[Alternative]
    """The audited model, and then each alternative."""
