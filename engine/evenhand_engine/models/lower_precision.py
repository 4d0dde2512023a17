"""Predict in a lower precision, and run again in the stored one each row that rounding could have decided."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Mask, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.model import Model
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.base import as_list

# With fewer rows in the table, or in one run, the sample would cost much of what is saved.
_FEWEST_IN_TABLE, _FEWEST_IN_RUN = 1_000, 128
_SAMPLED_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED = 1 / 32, 16, 128
# A row is a close call if its margin is within this many times the largest error that was seen.
_SAFETY_FACTOR = 4
# Beyond these log-odds a score is too near 0 or 1 to tell them.
_WIDEST_LOG_ODDS = 15


@dataclass(frozen=True)
class RoundingPredictor:
    """Its classes are those of the stored precision. The scores of clear cases are rounded."""

    model: Model

    @property
    def info(self) -> ModelInfo:
        return self.model

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        is_large = table.size >= _FEWEST_IN_TABLE and len(rows) >= _FEWEST_IN_RUN
        if not is_large or (quick := self._quick(table)) is None:
            return self.model.predict(table, task, rows, context)
        rough = quick.predict(table, task, rows, context, with_margins=True)
        assert rough.margins is not None
        margins = np.minimum(rough.margins, _from_threshold(rough, task))
        is_rough = np.zeros(table.size, bool)
        is_rough[rows[~table.bad[rows]]] = True
        found, largest, again = replace(rough, margins=None), 0.0, _sample(np.flatnonzero(is_rough), margins)
        # The close calls are a further sample, which may widen the bound.
        while len(again):
            exact = run_again(self.model, table, task, again, context)
            largest = max(largest, float(_errors(rough.take(again), exact).max()))
            found, is_rough[again] = with_rows(found, again, exact), False
            again = np.flatnonzero(is_rough & (margins <= _SAFETY_FACTOR * largest))
        return replace(found, rounding_errors=is_rough * _SAFETY_FACTOR * largest)

    def _quick(self, table: Table) -> Model | None:
        """Some architectures have an operation that bfloat16 lacks, or a constant that it cannot hold."""
        if (quick := self.model.in_lower_precision) is None:
            return None
        try:
            example = quick.outputs(quick.inputs.example(len(as_list(table.spec.input))))
        except RuntimeError:
            return None
        return quick if np.isfinite(example.values).all() else None


def near_threshold(predictions: Predictions, task: Task) -> Mask:
    """Mark the rows whose rounded scores are too near the task's threshold to say on which side they lie."""
    if (errors := predictions.rounding_errors) is None:
        return np.zeros(len(predictions.answers), bool)
    return np.asarray((errors > 0) & (_from_threshold(predictions, task) <= errors))


def run_again(model: Model, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
    """Predict a few rows in the stored precision. They are no fair sample, so what they show raises no doubt."""
    quiet = replace(context, progress=lambda stage, done=0, total=0: None)
    return model.predict(table.apart(), task, rows, quiet, with_margins=True).take(rows)


def with_rows(predictions: Predictions, rows: Rows, exact: Predictions) -> Predictions:
    """Put in the predictions of the rows that were run again."""
    arrays = {name: array.copy() for name, array in predictions.arrays().items()}
    for name, array in arrays.items():
        array[rows] = 0 if name == "rounding_errors" else getattr(exact, name)
    return replace(predictions, **arrays)


def _sample(rows: Rows, margins: Floats) -> Rows:
    """Take rows at even steps, and as many of the closest calls, since a network's error is often largest there."""
    count = int(np.clip(len(rows) * _SAMPLED_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED))
    return np.union1d(rows[:: max(1, len(rows) // count)], rows[np.argsort(margins[rows], kind="stable")[:count]])


def _log_odds(scores: Floats | float) -> Floats:
    return np.asarray(np.clip(special.logit(scores), -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS))


def _from_threshold(predictions: Predictions, task: Task) -> Floats:
    if task.threshold is None or predictions.scores is None:
        return np.full(len(predictions.answers), np.inf)
    return np.asarray(np.abs(_log_odds(predictions.scores) - _log_odds(task.threshold)))


def _errors(rough: Predictions, exact: Predictions) -> Floats:
    """Say how far each row's margin or score moved, in log-odds."""
    assert rough.margins is not None
    assert exact.margins is not None
    if rough.scores is None or exact.scores is None:
        return np.where(
            rough.answers == exact.answers, abs(rough.margins - exact.margins), rough.margins + exact.margins
        )
    return np.maximum(abs(rough.margins - exact.margins), abs(_log_odds(rough.scores) - _log_odds(exact.scores)))
