"""What a study found."""

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document
from evenhand_schemas.results.amplification import Difficulty
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.rows import RowCounts


class Setting(Document):
    """One design, and what its runs showed."""

    name: str
    """Such as `builtin:lenet` or `width 16`."""

    swept: str | None = None
    """The field of `sweep` that it comes from. Null for the study's own design."""

    value: JsonValue = None
    """Its value of that field: a number, or a name for an architecture. For a group's boost, the factor."""

    architecture: str
    """What was trained, or read for features."""

    checkpoint_sha256: str | None = None
    """The hash of the checkpoint that it read, if any."""

    difficulty: Difficulty | None = None
    """k and accuracy by group. Null where the study has only `class_pairs`, or training diverged."""

    class_pair_accuracy: list[Estimate] | None = None
    """Accuracy on each of `class_pairs.pairs`, with the other classes' logits masked."""

    reason: str | None = None
    """Why figures that were asked for are missing."""


class ClassPairDistance(Document):
    """Two classes, as the data alone sees them."""

    classes: list[str]
    """Their names."""

    distance: float | None
    """The cosine distance between their mean inputs."""

    pls_score: float | None = None
    """The settings' accuracy ranks for this pair, projected on the one PLS component."""


class RankAgreement(Document):
    """How far two settings agree on which class pairs are hard."""

    settings: list[str]
    """Their names."""

    kendall_tau: float | None
    """1 for the same order. Null where a setting gives every pair the same accuracy."""


class ClassPairs(Document):
    """Whether difficulty belongs to the data or to the model."""

    pairs: list[ClassPairDistance]
    """Every pair of classes."""

    agreement: list[RankAgreement]
    """Every pair of settings."""

    pls_r_squared: float | None
    """How much of the distances' ranks one PLS component of the accuracies' ranks explains."""


class StudyResult(Document):
    """Designs compared by how much they amplify differences in difficulty."""

    format_version: int = 1
    """The version of this document's layout."""

    rows: RowCounts
    """What became of the table's rows."""

    classes: list[str]
    """The table's classes."""

    attributes: list[str]
    """The columns that define the groups. Empty for stitched tasks."""

    models_trained: int
    """How many training runs it took."""

    settings: list[Setting]
    """In the order of the sweep. All share the same splits."""

    class_pairs: ClassPairs | None = None
    """Present where it was asked for, or the stitched tasks needed it."""

    summary: str
    """What the comparison shows, in plain words."""

    warnings: list[str] = Field(default_factory=list)
    """What a reader should know before trusting the figures."""

    provenance: Provenance = Field(default_factory=Provenance)
    """What is needed to repeat this result."""

    @property
    def outcome(self) -> Outcome | None:
        """A study has no target, so it has no outcome."""
        return None
