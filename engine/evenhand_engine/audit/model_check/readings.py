"""Numbers that may have stood for a missing value in training, which a saved model does not record."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.model_check.fit import CONFIRM, PLAINLY, improvement, some_rows
from evenhand_engine.data.arrays import Mask, Rows
from evenhand_engine.models.inputs.raw_columns import category_mask
from evenhand_engine.models.inputs.readers import Batch, chunks
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_schemas.errors import InputError

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
# The highest age, or count of hours, is often a real 99.
_LOW, _HIGH = [-9.0, *(-each for each in _NINES)], _NINES[1:]
_ROWS_TRIED = 1_000
# With no target to judge by, a reading matters where it changes this share of the answers.
_MANY_ANSWERS = 0.01


class Reading(NamedTuple):
    missing: float
    predictions: Predictions
    """The measured rows' predictions, where that number is taken as missing."""

    fits_better: bool


def open_readings(audit: TableAudit, model: Model, inputs: Batch) -> Iterator[Reading]:
    """Yield the readings that the labels do not rule out. `inputs` are those of the measured rows."""
    is_number = ~category_mask(model.inputs, inputs.shape[1])
    random = np.random.default_rng(audit.plan.seed)
    for missing, needs_proof in _candidates(inputs, is_number, model).items():

        def predict(rows: Rows, missing: float = missing) -> Predictions:
            batches = (inputs[each] for each in chunks(rows, model.batch_size(audit.context)))
            outputs = (model.outputs(np.where((each == missing) & is_number, np.nan, each)) for each in batches)
            return Predictions.merged([audit.sample.task.predictions_from(each) for each in outputs])

        def holding(rows: Rows | slice, missing: float = missing) -> Rows:
            places: Rows = np.arange(len(inputs))[rows]
            return places.compress(((inputs[rows] == missing) & is_number).any(axis=1))

        # A number that needs proof is usually common, so a sample holds enough of it.
        searched = some_rows(audit, 2 * _ROWS_TRIED) if needs_proof else slice(None)
        tried = random.permutation(holding(searched))[:_ROWS_TRIED]
        if not len(tried) or (needs_proof and not audit.sample.task.labelled[tried].any()):
            continue
        # A model that takes no blanks was trained on none.
        with suppress(InputError):
            first = predict(tried)
            gain = improvement(audit.sample.task.take(tried), audit.before_quota.take(tried), first)
            if gain > (PLAINLY if needs_proof else -PLAINLY):
                place, rest = np.arange(audit.sample.size), np.setdiff1d(holding(slice(None)), tried)
                place[np.append(tried, rest)] = audit.sample.size + np.arange(len(tried) + len(rest))
                parts = [audit.before_quota, first, *([predict(rest)] if len(rest) else [])]
                yield Reading(missing, Predictions.merged(parts).take(place), gain > PLAINLY)


def _candidates(inputs: Batch, is_number: Mask, model: Model) -> dict[float, bool]:
    """Find the usual stand-ins at the ends of the columns. Those that are often real values need the labels' proof."""
    lowest, highest = (each.reduce(inputs, axis=0)[is_number] for each in (np.fmin, np.fmax))
    found = dict.fromkeys([*np.intersect1d(lowest, _LOW).tolist(), *np.intersect1d(highest, _HIGH).tolist()], False)
    for column in inputs[:, np.flatnonzero(is_number)[lowest == -1]].T:
        is_apart = not ((column > -1) & (column < 0)).any() and len(np.unique(column[:_ROWS_TRIED])) > 3
        found[-1.0] = found.get(-1.0, True) and not is_apart
    # XGBoost takes the zeros of a sparse matrix as missing, and any number can be its `missing`.
    if model.libraries == ("xgboost",):
        found |= dict.fromkeys([0.0] * bool((inputs[:_ROWS_TRIED, is_number] == 0).any()), True)
        found |= dict.fromkeys([99.0] * bool((highest == 99).any()), True)
    return found


def review_reading(reading: Reading, audit: TableAudit, targets: list[JudgedTarget]) -> None:
    other = replace(audit, before_quota=reading.predictions).predictions
    changed = ~audit.sample.task.agree(other.answers, audit.predictions.answers)
    effect = (
        f"{changed.sum():,} predictions change" if changed.mean() > _MANY_ANSWERS * (not reading.fits_better) else ""
    )
    effect *= reading.fits_better or not targets
    for judged in targets:
        now, then = judged.result, judged.again(judged.measured.sample, judged.outcome.predictions_in(other))
        is_outside = then.value is not None and not (now.low or -np.inf) <= then.value <= (
            np.inf if now.high is None else now.high
        )
        if then.value is not None and (then.verdict != now.verdict or is_outside):
            effect = f"the {judged.target.info.title} is {then.value:.3f}, and not {now.value:.3f}"
    if effect:
        audit.notes.doubt(
            "open_reading",
            f"The inputs hold {reading.missing:.0f}, which was taken as a number. If it means that a value is missing, "
            f"{effect}." + " The labels fit that reading better." * reading.fits_better,
            f"If it does, set model.missing to {reading.missing:.0f}. {CONFIRM}",
        )
