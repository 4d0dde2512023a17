"""Predict in a lower precision, and run again in single precision each row that rounding could have decided."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Mask, Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.models.model import Model, PrecisionTooLowError
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError

# With fewer rows in the table, or in one run, the sample would cost much of what is saved.
_FEWEST_IN_TABLE, _FEWEST_IN_RUN = 1_000, 128
_SAMPLED_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED = 1 / 32, 16, 128
# The quick pass pays while no more than this share of the rows run twice. A clock would not give results that repeat.
_MOST_CLOSE_ON_A_CPU, _MOST_CLOSE_ON_A_GPU = 0.25, 0.6
# A row is a close call if its margin is within this many times the largest error that was seen.
_SAFETY_FACTOR = 4
# Beyond these log-odds a score is too near 0 or 1 to tell them.
_WIDEST_LOG_ODDS = 15


@dataclass(frozen=True)
class RoundingPredictor:
    """Its classes are those of single precision. The scores of clear cases are rounded."""

    model: Model

    @property
    def info(self) -> ModelInfo:
        return self.model

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        is_large = table.size >= _FEWEST_IN_TABLE and len(rows) >= _FEWEST_IN_RUN
        for quick in self.model.in_lower_precisions if is_large else []:
            if _can_run(quick, table):
                with suppress(PrecisionTooLowError):
                    return self._predict_with(quick, table, task, rows, context)
        return self.model.predict(table, task, rows, context)

    def _predict_with(self, quick: Model, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        count = int(np.clip(len(rows) * _SAMPLED_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED))
        # Even steps could fall in with the table's own order, and take the same member of each pair.
        sample = np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
        tried = table.apart()
        try:
            exact = self.model.predict(tried, task, sample, _quiet(context), with_margins=True).take(sample)
            largest = float(_errors(run_again(quick, table, task, sample, context), exact).max())
        except InputError:
            # The whole run reports bad rows, in the table's order.
            return self.model.predict(table, task, rows, context)
        most_close = _MOST_CLOSE_ON_A_CPU if self.model.device == "cpu" else _MOST_CLOSE_ON_A_GPU
        if np.mean(_margins(exact, task) <= _SAFETY_FACTOR * largest) > most_close:
            # The sample runs again only if it showed something that the table must learn of.
            rest = rows if tried.bad[sample].any() or tried.notes != Notes() else np.setdiff1d(rows, sample)
            return with_rows(self.model.predict(table, task, rest, context), sample, exact)
        rough = quick.predict(table, task, rows, context, with_margins=True)
        margins, is_rough = _margins(rough, task), np.zeros(table.size, bool)
        is_rough[rows[~table.bad[rows]]] = True
        found, is_rough[sample] = with_rows(replace(rough, margins=None), sample, exact), False
        # A network's error is often largest at the closest calls.
        again = np.sort(np.flatnonzero(is_rough)[np.argsort(margins[is_rough], kind="stable")[:count]])
        # The close calls are a further sample, which may widen the bound.
        while len(again):
            exact = run_again(self.model, table, task, again, context)
            largest = max(largest, float(_errors(rough.take(again), exact).max()))
            found, is_rough[again] = with_rows(found, again, exact), False
            again = np.flatnonzero(is_rough & (margins <= _SAFETY_FACTOR * largest))
        return replace(found, rounding_errors=is_rough * _SAFETY_FACTOR * largest)


def _can_run(quick: Model, table: Table) -> bool:
    """Some architectures have an operation that a half precision lacks, or a constant that it cannot hold."""
    try:
        return bool(np.isfinite(quick.outputs(quick.inputs.example(len(as_list(table.spec.input)))).values).all())
    except RuntimeError:
        return False


def near_threshold(predictions: Predictions, task: Task) -> Mask:
    """Mark the rows whose rounded scores are too near the task's threshold to say on which side they lie."""
    if (errors := predictions.rounding_errors) is None:
        return np.zeros(len(predictions.answers), bool)
    return np.asarray((errors > 0) & (_from_threshold(predictions, task) <= errors))


def run_again(model: Model, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
    """Predict a few rows apart from the rest. They are no fair sample, so what they show raises no doubt."""
    return model.predict(table.apart(), task, rows, _quiet(context), with_margins=True).take(rows)


def _quiet(context: Context) -> Context:
    return replace(context, progress=lambda stage, done=0, total=0: None)


def with_rows(predictions: Predictions, rows: Rows, exact: Predictions) -> Predictions:
    """Put in the predictions of the rows that were run again."""
    arrays = {name: array.copy() for name, array in predictions.arrays().items()}
    for name, array in arrays.items():
        array[rows] = 0 if name == "rounding_errors" else getattr(exact, name)
    return replace(predictions, **arrays)


def _margins(predictions: Predictions, task: Task) -> Floats:
    assert predictions.margins is not None
    return np.asarray(np.minimum(predictions.margins, _from_threshold(predictions, task)))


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
