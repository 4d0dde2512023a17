"""What table models share. A repair adds terms to a model's raw scores, and each library stores them in its own way."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.names import as_text
from evenhand_engine.models.abilities import Tuner
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.tuner import AdditiveTuner, TermSize
from evenhand_schemas.specs.remediation import Method

_ROWS_AT_ONCE = 2**18

Write = Callable[[Any, Path], Path]
"""Saves one of the library's objects into a folder, and returns the file."""


@dataclass(frozen=True, kw_only=True)
class TableModel(Model):
    inputs: RawColumns
    width: int
    """How many raw scores it gives for a row. A binary classifier gives one."""

    write: Write

    @abstractmethod
    def raw_scores(self, batch: Batch) -> Floats:
        """Return the scores that terms are added to. For a classifier, they are logits."""

    @abstractmethod
    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> Any:
        """Fit a term to one column of targets for each raw score, by least squares."""

    @abstractmethod
    def term_scores(self, term: Any, batch: Batch) -> Floats:
        """Return what a term adds to each raw score."""

    @abstractmethod
    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        """Make a new object of the library's, which adds each term at its scale, and the bias."""

    @property
    def tree_count(self) -> int:
        """Roughly how many trees it runs for each raw score. Added trees are kept fewer, so that it stays quick."""
        return 100

    @property
    def can_be_tuned(self) -> bool:
        return True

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


def same_file_name(files: ModelFiles, save: Callable[[Any, Path], object]) -> Write:
    """Save under the suffix that the model came with."""

    def write(model: Any, folder: Path) -> Path:
        path = folder / f"model{Path(files.name).suffix}"
        save(model, path)
        return path

    return write
