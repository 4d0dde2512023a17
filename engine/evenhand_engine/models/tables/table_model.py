"""What the models of tables share: boosters, and scikit-learn's estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.names import as_text
from evenhand_engine.models.abilities import Tuner
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.tuner import AdditiveTuner, TakesTerms, Write
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.remediation import Method

_ROWS_AT_ONCE = 2**18
LOST_OFFSET = (
    "The model's file shows that it was trained on top of another score, which was taken as 0. "
    "Name that score's column in model.offset."
)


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
