"""The request for a study."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Label, Name, Spec, as_list
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.amplification import AmplificationSpec, too_many_runs
from evenhand_schemas.specs.dataset import Bins, DatasetSpec
from evenhand_schemas.specs.job import JobSpec

ClassPair = Annotated[list[Label], Field(min_length=2, max_length=2)]
StitchedTask = Annotated[list[ClassPair], Field(min_length=2, max_length=2)]

_MOST_TASKS = 200


class GroupBoost(Spec):
    """More of one group in the joint models' training."""

    group: Label
    """Its name. For an intersection, the values joined by " × "."""

    factor: float = Field(default=2, gt=1, le=100)
    """How many times as much as each other group."""


class Sweep(Spec):
    """Settings to compare. Each value changes one thing from the study's own `model` and `training`."""

    architecture: list[Name | ModelSpec] = Field(default_factory=list, max_length=30)
    """Names to train from scratch, or whole model specs. One with a `uri` is a linear head on its frozen features."""

    width: list[Annotated[int, Field(ge=1, le=4096)]] = Field(default_factory=list, max_length=30)
    """Widths of a `builtin:` network."""

    weight_decay: list[Annotated[float, Field(ge=0, le=10)]] = Field(default_factory=list, max_length=30)
    """Strengths of the L2 penalty."""

    steps: list[Annotated[int, Field(ge=1, le=10_000_000)]] = Field(default_factory=list, max_length=30)
    """Lengths of training."""

    gradient_penalty: list[Annotated[float, Field(ge=0, le=10_000)]] = Field(default_factory=list, max_length=30)
    """Values of C."""

    oversample: list[GroupBoost] = Field(default_factory=list, max_length=30)
    """Draw a group's rows more often."""

    extra_data: list[GroupBoost] = Field(default_factory=list, max_length=30)
    """Add rows of a group from those that equalising the groups, or `rows_per_group`, left over."""


class Stitching(Spec):
    """Binary tasks made of two pairs of classes. Each pair is a group, and its first class has the label 0."""

    tasks: (
        Annotated[int, Field(ge=1, le=_MOST_TASKS)]
        | Literal["extremes"]
        | Annotated[list[StitchedTask], Field(min_length=1, max_length=_MOST_TASKS)]
    ) = Field(default=30, examples=[[[["Trouser", "Sneaker"], ["T-shirt", "Shirt"]]]])
    """How many to draw at random; `extremes` for the easiest pair with the hardest; or the tasks themselves."""


class StudySpec(AmplificationSpec, JobSpec):
    """Compare designs by how much they amplify differences in difficulty."""

    model: ModelSpec = Field(examples=[{"architecture": "builtin:lenet", "preprocess": {"size": 32}}])
    """The design that the sweep varies."""

    dataset: DatasetSpec
    """The labelled rows to train and test on."""

    group_attribute: Name | Annotated[list[Name], Field(min_length=1, max_length=6)] | None = None
    """The column of groups, or several for their intersection. With no such column, use `stitched`."""

    bins: dict[Name, Bins] = Field(default_factory=dict, max_length=50)
    """Turns a numeric attribute into groups, by cut points or quantiles."""

    stitched: Stitching | None = None
    """Make groups out of pairs of classes."""

    class_pairs: bool = False
    """Measure how hard each pair of classes is for each setting, and how far the settings agree."""

    sweep: Sweep = Field(default_factory=Sweep)
    """The settings to compare. Without any, the study has one."""

    @property
    def attributes(self) -> list[str]:
        return as_list(self.group_attribute)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.dataset.select_top is not None:
            raise ValueError("select_top is for audits; a study cannot take it")
        if self.attributes and self.stitched is not None:
            raise ValueError("give either group_attribute or stitched, not both")
        if not self.attributes and self.stitched is None and not self.class_pairs:
            raise ValueError("a study needs group_attribute, stitched or class_pairs")
        if not self.attributes and (self.sweep.oversample or self.sweep.extra_data):
            raise ValueError("oversample and extra_data name a group, so they need group_attribute")
        if self.dataset.multilabel_fields or (self.model and self.model.thresholds is not None):
            raise ValueError("a study trains models that pick one class a row, so it takes one column of labels")
        if self.dataset.input is None or not (self.dataset.label or self.dataset.label_from_folder):
            raise ValueError("a study trains models, so it needs dataset.input and dataset.label")
        return self

    @model_validator(mode="after")
    def _sweep_fits_the_model(self) -> Self:
        self.check_model(self.model)
        sweep, architecture = self.sweep, self.model.architecture
        if sweep.width and (not architecture.startswith("builtin:") or self.mode_for(self.model) == "head"):
            raise ValueError("width can be swept only for a builtin: network that is trained from scratch")
        if architecture == "builtin:svm" and (
            sweep.width or sweep.weight_decay or sweep.steps or sweep.gradient_penalty
        ):
            raise ValueError("builtin:svm has no width, weight decay, steps or gradient penalty to sweep")
        return self

    @model_validator(mode="after")
    def _sweep_is_within_the_limit(self) -> Self:
        tasks = self.stitched.tasks if self.stitched else int(bool(self.attributes))
        count = tasks if isinstance(tasks, int) else 1 if tasks == "extremes" else len(tasks)
        designs = sum(
            len(set(map(str, values))) for name, values in self.sweep if name not in ("oversample", "extra_data")
        )
        if fault := too_many_runs(max(designs, 1) * self.runs * (3 * count + self.class_pairs), at_least=True):
            raise ValueError(fault)
        return self
