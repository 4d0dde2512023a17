"""What the models of tables share: boosters, and scikit-learn's estimators."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.data.names import as_text
from evenhand_engine.models.abilities import Inapplicable, Settings, TrainingSettings, Tuner
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.other_settings import variations_of
from evenhand_engine.models.tables.tuner import AdditiveTuner, TakesTerms, Write
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.remediation import Method

_ROWS_AT_ONCE = 2**18
LOST_OFFSET = (
    "The model's file shows that it was trained on top of another score, which was taken as 0. "
    "Name that score's column in model.offset."
)
_NO_WEIGHTS = "Weights that were given to the training rows are not recorded, and were not repeated."

TrainingRows = tuple[Batch, Numbers, Floats | None]
"""Inputs, labels and weights."""


@dataclass(frozen=True, kw_only=True)
class TableModel(Model, TakesTerms):
    inputs: RawColumns
    width: int
    """How many raw scores it gives for a row. A binary classifier gives one."""

    write: Write
    tree_count: int = TakesTerms.tree_count
    own_cut: float = TakesTerms.own_cut
    offset_guess: str | None = None
    """What must be assumed to add an offset, where the library has more than one way."""

    @property
    def why_not_tunable(self) -> str | None:
        return None

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> Tuner[Any]:
        return AdditiveTuner(self, search_inputs)

    def training_settings(self) -> TrainingSettings:
        if self.inputs.offset is not None or LOST_OFFSET in self.guesses:
            raise Inapplicable("it was trained on top of another score")
        if self.task == "multilabel":
            raise Inapplicable("it predicts several labels")
        values, assumed = self._recorded_settings()
        return TrainingSettings(values, f"{assumed} {_NO_WEIGHTS}".strip())

    def other_settings(self) -> list[Settings]:
        return variations_of(self.training_settings().values)

    def trained_anew(
        self, inputs: Batch, labels: Numbers, weights: Floats | None, dropped: list[int], settings: Settings
    ) -> Self:
        own = self.training_settings().values
        if set(range(inputs.shape[1])) <= set(dropped):
            raise Inapplicable("no input would be left")
        if self.classes and len(np.unique(labels)) < len(self.classes):
            raise Inapplicable("the training rows lack one of its classes")
        try:
            new = self._trained((inputs, labels, weights), sorted(set(dropped)), own, settings)
        except (Inapplicable, MemoryError):
            raise
        except Exception as error:  # Each library has exceptions of its own.
            raise Inapplicable(f"its library could not train it again: {str(error)[:300]}") from error
        return replace(new, sha256=None, source=None)

    def _recorded_settings(self) -> TrainingSettings:
        raise Inapplicable("there is no way to train a model of its kind")

    def _trained(self, rows: TrainingRows, dropped: list[int], own: Settings, changes: Settings) -> Self:
        raise NotImplementedError

    def count_outputs(self, columns: int) -> int:
        return self.width

    def batch_size(self, context: Context) -> int:
        return max(1, int(min(_ROWS_AT_ONCE, 2**24 // len(self.inputs.features)) * context.batch_scale))


def class_names(classes: Any) -> tuple[str, ...]:
    """A label column with a blank in it is stored as floats, but its class 1.0 is the class 1."""
    values = np.asarray(classes).tolist()
    return tuple(as_text(int(each) if isinstance(each, float) and each.is_integer() else each) for each in values)


def refuse_hazards(is_hazard: bool) -> None:
    if is_hazard:
        raise InputError(
            "This is a Cox model. It gives a relative hazard, which is no estimate of its label. Add its outputs to "
            "the table, and audit them as dataset.score, with the threshold or the select_top that you act on."
        )


def same_file_name(files: ModelFiles, save: Callable[[Any, Path], object]) -> Write:
    """Save under the suffix that the model came with."""

    def write(model: Any, folder: Path) -> Path:
        path = folder / f"model{Path(files.name).suffix}"
        save(model, path)
        return path

    return write
