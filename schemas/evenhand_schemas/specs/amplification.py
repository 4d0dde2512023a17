"""How to train the models that tell difficulty from amplification."""

from typing import Literal, Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Spec
from evenhand_schemas.model_spec import ModelSpec

Mode = Literal["full", "head"]

MAX_TRAINING_RUNS = 5_000


def too_many_runs(count: int, *, at_least: bool = False) -> str | None:
    if count <= MAX_TRAINING_RUNS:
        return None
    return (
        f"this would train {'at least ' * at_least}{count:,} models, and the limit is {MAX_TRAINING_RUNS:,} "
        "training runs a job. Ask for fewer runs, groups, tasks or settings"
    )


class Training(Spec):
    """How each model is trained."""

    epochs: int = Field(default=10, ge=1, le=10_000)
    """Passes over a model's training rows, so a joint model takes more steps than an isolated one."""

    steps: int | None = Field(default=None, ge=1, le=10_000_000)
    """Train every model for this many steps instead."""

    batch_size: int = Field(default=128, ge=4, le=65_536)
    """The most rows in one step."""

    optimizer: Literal["adam", "sgd"] = "adam"
    """Adam gets there in few steps. The paper uses SGD."""

    learning_rate: float | None = Field(default=None, gt=0, le=10)
    """Default: 0.01 for SGD; for Adam 0.001 or, for a linear head, 0.03 over the root of its number of features."""

    schedule: Literal["linear", "constant"] = "linear"
    """Whether the learning rate falls to 0 over the training. The paper's is constant."""

    momentum: float = Field(default=0.9, ge=0, lt=1)
    """For SGD."""

    weight_decay: float = Field(default=0.0001, ge=0, le=10)
    """The L2 penalty on the weights."""

    gradient_penalty: float | None = Field(default=None, ge=0, le=10_000)
    """Penalise the input gradient's distance from this norm: C in the paper's equation 3."""

    penalty_weight: float = Field(default=10, gt=0, le=10_000)
    """λ in that equation."""


class AmplificationSpec(Spec):
    """Train models on each group alone and on all together, and compare their gaps."""

    runs: int = Field(default=10, ge=1)
    """How many splits. Each trains one model for each group and one joint model, from one initialisation."""

    mode: Mode | None = None
    """`full` trains the architecture from scratch; `head`, a linear layer on the checkpoint's frozen features.

    The default is `head` where there is a `model.uri`.
    """

    training: Training = Field(default_factory=Training)
    """How each model is trained."""

    match_labels: bool = True
    """Give every group the same mix of labels, as well as the same size."""

    rows_per_group: int | None = Field(default=None, ge=10)
    """The most training rows of each group. The default is as many as the smallest group allows."""

    test_rows_per_group: int = Field(default=2_000, ge=10, le=100_000)
    """The most test rows of each group in one run. A run tests on a fifth of the table, and trains on the rest."""

    size_matched_control: bool = False
    """Also train a joint model on no more rows in all than an isolated one sees."""

    curve_points: int = Field(default=6, ge=1, le=50)
    """How many times during training to record accuracy. They lie closer together early on."""

    def mode_for(self, model: ModelSpec) -> Mode:
        return self.mode or ("full" if model.uri is None else "head")

    def check_model(self, model: ModelSpec) -> None:
        if self.mode_for(model) == "head" and model.uri is None:
            raise ValueError('the mode "head" needs model.uri: the checkpoint whose features the heads read')
        if model.reads_raw_columns and model.architecture != "live":
            name = "an ONNX" if model.architecture == "onnx" else f"a {model.architecture}"
            raise ValueError(f"{name} model can be audited, but not trained or read for features")

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if fault := too_many_runs(self.runs * (3 + self.size_matched_control), at_least=True):
            raise ValueError(fault)
        return self
