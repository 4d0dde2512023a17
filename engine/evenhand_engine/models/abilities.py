"""What a model can do beyond predicting. A repair method asks for one of these protocols, and never for a type."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from evenhand_engine.data.arrays import Floats, Numbers, Rows
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.outcomes.predictions import Outputs

UpdateT = TypeVar("UpdateT")

Logits = NDArray[np.floating[Any]]
"""One row for each input, and one column for each class.

Where a model has too many logits to keep, its tuner gives each row's answer, as text, in their place.
"""


def are_answers(logits: Logits) -> bool:
    return logits.dtype.kind == "U"


class Inapplicable(Exception):
    """A repair method cannot be used on this model or data. The message says why."""


class Diverged(Exception):
    """The loss or a weight stopped being a number."""


class Randomness(NamedTuple):
    """A stream of random numbers, and a seed for libraries that have generators of their own."""

    seed: int
    generator: np.random.Generator


class Tuner(Protocol[UpdateT]):
    """Changes one model. An update, such as new weights or added trees, can be read only by its own tuner."""

    @property
    def unchanged(self) -> UpdateT: ...

    def search_logits(self, update: UpdateT) -> Logits:
        """Run the updated model on the search rows, whose inputs the tuner was given."""

    def logits(self, update: UpdateT, inputs: Batch) -> Logits: ...

    def between(self, start: UpdateT, end: UpdateT, alpha: float) -> UpdateT:
        """Return start + α × (end − start)."""

    def scales_logits(self, update: UpdateT) -> bool:
        """Whether a share of this update changes the logits by exactly that share."""

    def as_saved(self, update: UpdateT) -> UpdateT:
        """Round an update as the saved file would."""

    def save(self, update: UpdateT, folder: Path) -> Path:
        """Write the updated model in the format that it came in."""


@runtime_checkable
class ShiftsBias(Protocol):
    def shift_bias(self, start: Any, shift: Logits) -> Any:
        """Add one number to each class's logit."""


@dataclass(frozen=True)
class TrainingSample:
    """Inputs to train on, with their labels."""

    inputs: Batch
    labels: Numbers
    rows: Rows
    """The training row that each came from."""


@runtime_checkable
class FineTunes(Protocol):
    def fine_tunings(self, *, by_class: bool) -> list[str]:
        """Name the ways to fine-tune that are worth trying.

        `by_class` says that the sample is skewed between classes, and not between the groups within a class.
        """

    def fine_tune(self, start: Any, sample: TrainingSample, way: str | None, random: Randomness) -> tuple[Any, int]:
        """Return the update and the training steps spent. With no `way`, make one plain pass, as the paper does."""

    def most_samples(self, steps: int, *, by_class: bool) -> int:
        """Say how many samples this many training steps can take."""


@runtime_checkable
class TunesOnPairs(Protocol):
    def fine_tune_on_pairs(self, start: Any, pairs: TrainingSample, random: Randomness) -> tuple[Any, int]:
        """Learn the labels, and to give each two neighbouring rows the same logits. Return the update and its steps."""

    def most_paired_samples(self, steps: int) -> int:
        """Say how many samples this many training steps can take."""


@dataclass(frozen=True)
class Distillation:
    """A plan to change the original model's logits by set amounts on some inputs, and likewise on others like them."""

    inputs: Batch
    change: Logits
    row_weights: Floats
    most_steps: int
    random: Randomness
    earlier: Any = None
    """An update that was made for a similar change, which a tuner may start from."""


@runtime_checkable
class Distils(Protocol):
    def distil(self, plan: Distillation) -> tuple[Any, int]:
        """Return the update and the training steps spent."""


class Head(NamedTuple):
    """A last linear layer, or a change to one."""

    weights: Logits
    bias: Logits | None

    def scores(self, features: Logits) -> Logits:
        return np.asarray(features @ self.weights.T + (0 if self.bias is None else self.bias))

    def plus(self, change: "Head", scale: float = 1) -> "Head":
        bias = self.bias if self.bias is None or change.bias is None else self.bias + scale * change.bias
        return Head(self.weights + scale * change.weights, bias)


@runtime_checkable
class HasLinearHead(Protocol):
    def head(self) -> Head: ...

    def features(self, inputs: Batch | None) -> Logits:
        """Return what reaches the last layer from these inputs or, given None, from the search rows."""

    def with_head(self, head: Head) -> Any: ...


@runtime_checkable
class SplitsOutputs(Protocol):
    def for_output(self, column: int) -> Tuner[Any]:
        """Give a tuner of one output, as a model of two classes. The updates of different outputs can be added."""


@dataclass(frozen=True)
class Retraining:
    """A plan to train a whole model further on real rows."""

    name: str
    sample: TrainingSample
    row_weights: Floats
    most_steps: int
    random: Randomness
    draw_weights: Floats | None = None
    """How often to draw each row, where that is not equal."""

    reweight: Callable[[Callable[[Batch], Logits]], Floats] | None = None
    """Gives new row weights from time to time. It is passed a function that runs the model as it is then."""

    gradient_penalty: bool = False


@runtime_checkable
class Retrains(Protocol):
    def retrain(self, plan: Retraining) -> tuple[Any, int]:
        """Return the update and the training steps spent."""


@runtime_checkable
class GivesShapleyValues(Protocol):
    """A model, not a tuner, has this ability. Boosted trees compute their Shapley values exactly."""

    def raw_scores(self, batch: Batch) -> Floats: ...

    def shapley_values(self, batch: Batch) -> Floats:
        """Return rows × raw scores × inputs. Over the inputs, they sum to the raw score less a constant."""


Settings = dict[str, Any]
"""Training settings under the library's own names. JSON can hold each value."""


class TrainingSettings(NamedTuple):
    values: Settings
    assumed: str
    """Says in whole sentences what the model's file does not record, and what was taken in its place."""


@runtime_checkable
class TrainsAnew(Protocol):
    """A model of a table has this ability. Each method raises `Inapplicable` where that one model cannot."""

    def training_settings(self) -> TrainingSettings:
        """Give the settings that it was trained with, as far as they are known."""

    def other_settings(self) -> list[Settings]:
        """Suggest a few changes to those settings, each to be tried alone."""

    def trained_anew(
        self, inputs: Batch, labels: Numbers, weights: Floats | None, dropped: list[int], settings: Settings
    ) -> Self:
        """Train a model of the same kind from scratch, with these changes to the settings.

        It takes the same inputs, and never uses those at the `dropped` positions. A label is an index among the
        model's classes, or a quantity.
        """


@runtime_checkable
class TakesOffsets(Protocol):
    """A booster has this ability. Its margin can start from another score."""

    def raw_scores_over(self, offsets: Floats, batch: Batch) -> Floats:
        """Give the raw scores with a column of offsets added, as the library adds it."""

    def outputs_from(self, raw_scores: Floats) -> Outputs: ...
