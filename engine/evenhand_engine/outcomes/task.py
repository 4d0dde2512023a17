"""The interface of a task, such as classification or regression."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask, RowArrays, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_schemas.results.audit import PredictionCheck
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.dataset import DatasetSpec

PredictionsT = TypeVar("PredictionsT", bound=Predictions)


@dataclass(frozen=True, kw_only=True)
class Task(RowArrays, ABC, Generic[PredictionsT]):
    """A task holds the rows' labels. It knows how to read predictions, and how to compare them with those labels."""

    has_labels: bool
    """Whether the spec names labels at all. Single rows may still lack one."""

    classes: tuple[str, ...] = ()
    positive: int | None = None
    """The index of the class that counts as selected, where that is known."""

    @classmethod
    @abstractmethod
    def read(cls, spec: MeasurementSpec, table: Table, model_classes: Sequence[str] | None) -> Self:
        """Read the labels. `model_classes` is None where no model names the classes."""

    @property
    @abstractmethod
    def labelled(self) -> Mask:
        """Mark the rows that have a label."""

    @abstractmethod
    def read_predictions(self, table: Table) -> PredictionsT:
        """Read the predictions that the table holds, and leave out the rows that lack one."""

    @abstractmethod
    def predictions_from(self, outputs: Outputs) -> PredictionsT:
        """Turn a model's outputs into predictions."""

    def with_threshold(self, predictions: PredictionsT) -> PredictionsT:
        """Apply the spec's threshold to a model's predictions, where the task has one."""
        return predictions

    @abstractmethod
    def check_predictions(self, table: Table, predictions: PredictionsT, rows: Rows) -> PredictionCheck:
        """Count the given rows on which a model's predictions differ from those in the table."""

    @abstractmethod
    def statistics(self, rows: GroupedRows, predictions: PredictionsT) -> list[GroupedRows]:
        """Reduce labels and predictions to the statistics that the task's metrics read."""

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def balanced_classes(self) -> tuple[str, ...]:
        """The classes that `prediction_ratio` is taken over."""
        return self.classes

    def describe_selection(self, source: DatasetSpec, *, has_model: bool) -> str | None:
        """Say in a sentence who counts as selected, where the task selects anyone."""
        return None


def read_scores(table: Table, column: str) -> Floats:
    """Read a column of predicted numbers, and leave out the rows that have none."""
    scores = table.numbers(column, blanks=True, prefer_joined=True, unknown=table.spec.unknown)
    table.leave_out_unpredicted(np.isnan(scores), column)
    return scores
