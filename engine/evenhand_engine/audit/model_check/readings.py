"""Other ways in which the inputs may have been fed in training, which a saved model does not record."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.model_check.fit import CONFIRM, PLAINLY, improvement, misfit_of, some_rows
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
# Blanks are often filled with one of these before training.
_FILLERS = (-999.0, -1.0, 0.0, 999.0)
# Readings that only the labels could support are tried where the model fits them no better than this.
_POOR_FIT = 0.03
_MOST_SHARES = 20


class Reading(NamedTuple):
    supposition: str
    remedy: str
    change: Callable[[Batch], Batch]
    needs_proof: bool
    """Whether it counts only if the labels favour it."""


class OpenReading(NamedTuple):
    reading: Reading
    predictions: Predictions
    """The measured rows' predictions under that reading."""

    fits_better: bool


def open_readings(
    audit: TableAudit, model: Model, inputs: Batch, names: list[str], confirmed: Mask | None
) -> Iterator[OpenReading]:
    """Yield the readings that neither the labels nor the confirmed rows rule out. `inputs` are the measured rows'."""
    random = np.random.default_rng(audit.plan.seed)
    for reading in _readings(audit, model, inputs, names):

        def predict(rows: Rows, reading: Reading = reading) -> Predictions:
            batches = (reading.change(inputs[each]) for each in chunks(rows, model.batch_size(audit.context)))
            return Predictions.merged([audit.sample.task.predictions_from(model.outputs(each)) for each in batches])

        def changed(rows: Rows | Mask | slice, reading: Reading = reading) -> Rows:
            places: Rows = np.arange(len(inputs))[rows]
            old, new = inputs[rows], reading.change(inputs[rows])
            return places.compress(((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=1))

        if confirmed is not None and len(changed(confirmed)):
            continue
        # A reading that needs proof usually changes many rows, so a sample holds enough of them.
        searched = some_rows(audit, 2 * _ROWS_TRIED) if reading.needs_proof else slice(None)
        tried = random.permutation(changed(searched))[:_ROWS_TRIED]
        if not len(tried) or (reading.needs_proof and not audit.sample.task.labelled[tried].any()):
            continue
        # A model that takes no blanks was trained on none.
        with suppress(InputError):
            first = predict(tried)
            gain = improvement(audit.sample.task.take(tried), audit.before_quota.take(tried), first)
            if gain > (PLAINLY if reading.needs_proof else -PLAINLY):
                place, rest = np.arange(audit.sample.size), np.setdiff1d(changed(slice(None)), tried)
                place[np.append(tried, rest)] = audit.sample.size + np.arange(len(tried) + len(rest))
                parts = [audit.before_quota, first, *([predict(rest)] if len(rest) else [])]
                yield OpenReading(reading, Predictions.merged(parts).take(place), gain > PLAINLY)


def _readings(audit: TableAudit, model: Model, inputs: Batch, names: list[str]) -> Iterator[Reading]:
    is_number = ~category_mask(model.inputs, inputs.shape[1])

    def blanked(missing: float, batch: Batch) -> Batch:
        return np.where((batch == missing) & is_number, np.nan, batch)

    def filled(filler: float, batch: Batch) -> Batch:
        return np.where(np.isnan(batch) & is_number, filler, batch)

    def as_percentages(at: int, batch: Batch) -> Batch:
        return np.where(np.arange(batch.shape[1]) == at, 100 * batch, batch)

    for missing, needs_proof in _stand_ins(inputs, is_number, model).items():
        yield Reading(
            f"The inputs hold {missing:.0f}, which was taken as a number. If it means that a value is missing",
            f"If it does, set model.missing to {missing:.0f}.",
            partial(blanked, missing),
            needs_proof,
        )
    rows = some_rows(audit)
    misfit = misfit_of(audit, audit.before_quota.take(rows), rows)
    if misfit is None or max(misfit.distance, misfit.spread) < _POOR_FIT:
        return
    for filler in _FILLERS:
        yield Reading(
            f"The inputs hold blanks. If they were filled with {filler:.0f} in training",
            "If they were, fill them in the same way in the dataset.",
            partial(filled, filler),
            needs_proof=True,
        )
    seen = inputs[rows]
    is_share = is_number & ~((seen < 0) | (seen > 1)).any(axis=0) & ((seen > 0) & (seen < 1)).any(axis=0)
    for at in np.flatnonzero(is_share[: len(names)])[:_MOST_SHARES]:
        yield Reading(
            f'The input "{names[at]}" runs from 0 to 1. If it was a percentage in training',
            "If it was, multiply it by 100 in the dataset.",
            partial(as_percentages, at),
            needs_proof=True,
        )


def _stand_ins(inputs: Batch, is_number: Mask, model: Model) -> dict[float, bool]:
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


def review_reading(found: OpenReading, audit: TableAudit, targets: list[JudgedTarget]) -> None:
    other = replace(audit, before_quota=found.predictions).predictions
    changed = ~audit.sample.task.agree(other.answers, audit.predictions.answers)
    effect = f"{changed.sum():,} predictions change" if changed.mean() > _MANY_ANSWERS * (not found.fits_better) else ""
    effect *= found.fits_better or not targets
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
            f"{found.reading.supposition}, {effect}." + " The labels fit that reading better." * found.fits_better,
            f"{found.reading.remedy} {CONFIRM}",
        )
