"""The task of predicting one quantity for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import Floats, Mask
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import ComparedValues, Task, read_scores
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ValueRows
from evenhand_schemas.errors import InputError

# The variance of a squared error holds fourth powers, which must stay finite.
_LARGEST_QUANTITY = 1e50


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    labels: Floats
    """A row with no label holds NaN."""

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        column = table.spec.label_column
        labels = (
            table.numbers(column, blanks=True, unknown=table.spec.unknown) if column else np.full(table.size, np.nan)
        )
        return cls(labels=labels, has_labels=column is not None)

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.labels)

    def read_predictions(self, table: Table) -> Predictions:
        column = table.spec.prediction_column or table.spec.score_columns[0]
        return Predictions(read_scores(table, column))

    def predictions_from(self, outputs: Outputs) -> Predictions:
        return Predictions(outputs.values[:, 0].astype(np.float64))

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        if any((np.abs(values) > _LARGEST_QUANTITY).any() for values in (self.labels, predictions.answers)):
            raise InputError(
                f"A label or a prediction is beyond ±{_LARGEST_QUANTITY:g}, which is too large to measure."
            )
        return [ValueRows(**vars(rows), labels=self.labels, predictions=predictions.answers)]

    def residuals(self, predictions: Predictions) -> Floats:
        """Two standard deviations of the labels count as 1, as they do for labels that are half 0 and half 1."""
        spread = float(np.nanstd(self.labels)) if self.labelled.any() else 0
        return np.asarray((predictions.answers - self.labels) / (2 * spread or 1))

    def extreme_answers(self, predictions: Predictions) -> list[float]:
        """A quantity has no limits, so those that were seen stand in for them."""
        seen = np.append(predictions.answers, self.labels)
        return [float(np.nanmin(seen)), float(np.nanmax(seen))]

    def compared_values(self, predictions: Predictions) -> ComparedValues:
        return ComparedValues(predictions.answers, "prediction", are_shares=False)


TASK = Regression
