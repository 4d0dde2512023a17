"""What a predictor says about each row. There is one type for each shape of answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask, Numbers, RowArrays
from evenhand_engine.data.situations import Situation


@dataclass(frozen=True)
class ClassPredictions(RowArrays):
    """One class for each row."""

    classes: Codes
    """Each row's index among the task's classes."""


@dataclass(frozen=True)
class ScoredPredictions(ClassPredictions):
    """One class for each row, with a score for the task's scored class."""

    scores: Floats
    """A model's scores are probabilities. A table's may be on any scale."""


@dataclass(frozen=True)
class TiedPredictions(ScoredPredictions):
    """Predictions of two classes, in which some rows tie for the last places that can be selected."""

    tied: Mask
    """Marks those rows. Their class is the selected one."""

    share: float
    """The fraction of each tied row that is selected."""


@dataclass(frozen=True)
class ValuePredictions(RowArrays):
    """One quantity for each row."""

    values: Floats


@dataclass(frozen=True)
class LabelPredictions(RowArrays):
    """A yes or a no for each row and each label."""

    applies: Mask
    """One row for each of the table's rows, and one column for each label."""

    def of_label(self, index: int) -> ClassPredictions:
        return ClassPredictions(self.applies[:, index].astype(np.int32))


@dataclass(frozen=True)
class ScoredLabelPredictions(LabelPredictions):
    """The same, with a score for each row and each label."""

    scores: Floats

    def of_label(self, index: int) -> ScoredPredictions:
        return ScoredPredictions(super().of_label(index).classes, self.scores[:, index].copy())


@dataclass(frozen=True)
class SituationPredictions(RowArrays):
    """One verb for each row, with a noun for each of its roles."""

    texts: Numbers
    """Each row's situation as JSON, which needs no vocabulary to be read and no pickle to be stored."""

    @cached_property
    def situations(self) -> list[Situation]:
        return [Situation.parse(text) for text in self.texts.tolist()]


Predictions = ClassPredictions | ValuePredictions | LabelPredictions | SituationPredictions

# The types that a model can give, by the names that they are stored under.
PREDICTION_TYPES: dict[str, type[Predictions]] = {
    kind.__name__: kind
    for kind in (
        ClassPredictions,
        ScoredLabelPredictions,
        ScoredPredictions,
        SituationPredictions,
        ValuePredictions,
        LabelPredictions,
    )
}


@dataclass(frozen=True)
class Outputs:
    """What a model computes for a batch of rows, before a task gives it a meaning."""

    values: Numbers
    """One row for each input, and one column for each of the model's outputs."""

    kind: Literal["logits", "probabilities", "classes"] = "logits"
    """With `classes`, the model gives no scores, and the values only mark its choice."""

    own_classes: Codes | None = None
    """The class that the model itself chose for each row, where that need not be its most probable one.

    A multi-label model gives a column of 0 and 1 for each label.
    """

    situations: Numbers | None = None
    """A model of situations gives each row's most probable one, as JSON."""

    unanswered: Mask | None = None
    """Marks the rows that the model refused, or gave no class for. Their other entries mean nothing."""

    unreadable: str | None = None
    """An example of what it said for one of those."""

    unlikely: Mask | None = None
    """Marks the rows for which a language model would hardly give any of the answers that it was scored on."""

    look_like_probabilities: bool = False
    """Whether the values were only assumed to be logits, and all lie from 0 to 1."""
