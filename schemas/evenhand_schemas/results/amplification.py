"""Whether a gap comes from the groups' own difficulty, or from training on them together."""

from typing import Literal

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.amplification import Mode


class Disparities(Document):
    """An accuracy gap, measured both ways."""

    estimated: Estimate
    """d̃: the gap between models that were each trained on one group alone."""

    observed: Estimate
    """d: the gap within a model trained on all groups."""

    excess: Estimate
    """d − d̃."""


class PairDifficulty(Disparities):
    """The first group's accuracy minus the second's. The 95% intervals hold for all pairs at once."""

    groups: list[str]
    """The two groups: in name order or, for a stitched task, in the task's."""


class GroupDifficulty(Disparities):
    """A group's accuracy minus the mean of the others'. The 95% intervals hold for all groups at once."""

    group: str
    """Its name."""

    task: int | None = None
    """For stitched tasks: the index of its task in `pairs`."""

    isolated_accuracy: Estimate
    """The test accuracy of the models trained on it alone."""

    joint_accuracy: Estimate
    """Its test accuracy in the models trained on all groups."""

    effect: Literal["amplified", "attenuated", "unclear"]
    """Whether joint training moved it further from the others or nearer, where `excess` differs from 0."""


class LeastSquares(Document):
    """The paper's k: the slope of d on d̃, through the origin. Noise in d̃ biases it."""

    value: float | None
    """The slope."""

    standard_error: float | None = None
    """As least squares gives it, taking the points to be independent. Null with only one."""

    r_squared: float | None = None
    """Uncentred, since the line has no intercept."""

    controlled: bool = False
    """Whether the four separabilities of the paper's appendix E were regressors too."""


class Factor(Document):
    """The amplification factor, and the pairs that it is fitted to."""

    k: Estimate
    """d over d̃, corrected for noise in d̃. Above 1, joint training widens gaps. Null where no d̃ differs from 0."""

    k_ols: LeastSquares
    """The same as the paper computes it."""

    pairs: list[PairDifficulty]
    """Every pair of groups, or one for each stitched task."""


class CurvePoint(Document):
    """The mean over runs at one moment of training. Each list follows the order of `groups`."""

    step: int
    """The joint models' step."""

    isolated_step: int
    """The isolated models' step, the same share of the way through their training."""

    k: Estimate
    """The factor, had training stopped here."""

    joint_train: list[float]
    """The joint models' accuracy on a sample of each group's training rows."""

    joint_test: list[float]
    """Their accuracy on its test rows."""

    isolated_train: list[float]
    """The isolated models' accuracy on that sample."""

    isolated_test: list[float]
    """Their accuracy on the test rows."""


class Difficulty(Factor):
    """What the runs of one design showed."""

    mode: Mode
    """Whether whole networks were trained, or linear heads on frozen features."""

    runs: int
    """How many splits."""

    train_rows_per_group: int
    """The rows that an isolated model was trained on, at the least."""

    test_rows_per_group: int
    """Each group's test rows in one run, at the least."""

    accuracy: Estimate
    """The joint models' test accuracy, over all groups."""

    groups: list[GroupDifficulty]
    """Each group against the others, since one k can hide opposite effects."""

    curve: list[CurvePoint]
    """Accuracy and k during training. The last point is the end."""

    size_matched: Factor | None = None
    """The same, with joint models trained on no more rows than the isolated ones."""


class Advice(Document):
    """One thing to do, and the figures that it follows from."""

    action: Literal["collect_data", "oversample", "change_design", "balance_data", "more_evidence", "none"]
    """What kind of thing."""

    group: str | None = None
    """The group that it concerns."""

    text: str
    """The same in plain words."""


class Amplification(Difficulty):
    """Why the gap is there, and what to do about it."""

    attributes: list[str]
    """The columns that define the groups."""

    advice: list[Advice] = Field(default_factory=list)
    """Most pressing first."""

    remediation: dict[str, JsonValue] | None = None
    """A body for `POST /remediations`, where there is a checkpoint and a repair that could help."""
