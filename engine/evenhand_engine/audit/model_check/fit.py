"""Scores that lie far from the labels, which suggests a lost offset or inputs on the wrong scale."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.numbers import numbers
from evenhand_engine.models.abilities import TakesOffsets
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.groups import group_name
from evenhand_engine.statistics.estimates import estimate_means
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError

CONFIRM = "To confirm the model, name a few hundred of its own outputs in dataset.score or dataset.prediction."
# How many standard errors make a difference plain.
PLAINLY = 3.5
# A repair moves a group's scores by a tenth or so on purpose, so only a larger distance is far.
FAR = 0.2
# A model cannot fit a group that its inputs do not reveal, so a group may lie further off than all rows do.
_NOTICEABLE, _NOTICEABLE_IN_A_GROUP = 0.03, 0.07
_FAR_IN_ODDS = 4
_FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_TRIED, _MOST_COLUMNS = 30, 20_000, 5_000, 100


class Misfit(NamedTuple):
    """Each distance is the least that the rows allow."""

    distance: float
    """How far the mean score lies from the mean label, where that is furthest."""

    spread: float
    """How much that differs between two groups. Class weights move all groups alike."""

    is_far: bool = False
    description: str = ""
    """It is empty where the distance is too small to mention."""


def misfit_of(audit: TableAudit, predictions: Predictions, rows: Rows) -> Misfit | None:
    """The predictions are those of these places among the measured rows. It is None where nothing can be compared."""
    sample, found = audit.sample.take(rows), []
    for outcome in sample.task.outcomes():
        own = outcome.predictions_in(predictions)
        if (residuals := outcome.task.residuals(own)) is None or not outcome.task.labelled.any():
            continue
        which = f' for "{outcome.name}"' * bool(outcome.name)
        for measured in (audit.whole.everyone, *audit.whole.breakdowns):
            grouping = measured.grouping.take(rows)
            groups = sample.grouped(grouping.codes, grouping.count).scaled(outcome.task.labelled)
            means = estimate_means(groups, np.nan_to_num(residuals), "")
            low, high = np.where(
                means.freedom >= _FEWEST_ROWS, means.bounds(special.ndtr(-PLAINLY)), [[-np.inf], [np.inf]]
            )
            at = int(np.argmax(distances := np.maximum(low, -high)))
            misfit = Misfit(float(distances[at]), float(low.max() - high.min()))
            if misfit.distance > (_NOTICEABLE_IN_A_GROUP if grouping.attributes else _NOTICEABLE):
                outputs = own.answers if own.scores is None else own.scores
                labels = outcome.task.labels if own.scores is None else outcome.task.labels == outcome.task.scored_class
                output, label = (
                    estimate_means(groups, np.nan_to_num(each), "").value[at] for each in (outputs, labels)
                )
                is_share = own.scores is not None and not grouping.attributes
                is_far_in_odds = is_share and abs(special.logit(output) - special.logit(label)) > np.log(_FAR_IN_ODDS)
                where = f"In {group_name(grouping.values[at])}" if grouping.attributes else "Over all rows"
                said = f"{where}, the model's mean output{which} is {output:.3g}, but the labels' mean is {label:.3g}."
                misfit = misfit._replace(is_far=bool(misfit.distance > FAR or is_far_in_odds), description=said)
            found.append(misfit)
    if not found:
        return None
    worst = max(found, key=lambda each: (each.is_far, bool(each.description), each.distance))
    return worst._replace(spread=max(each.spread for each in found))


def some_rows(audit: TableAudit, most: int = _MOST_ROWS) -> Rows:
    size = audit.sample.size
    return (
        np.arange(size) if size <= most else np.sort(np.random.default_rng(audit.plan.seed).choice(size, most, False))
    )


def improvement(task: Task, old: Predictions, new: Predictions) -> float:
    """Say by how many standard errors the new predictions lie nearer to the labels. It is 0 where nothing shows."""
    gains = np.zeros(len(old.answers))
    for outcome in task.outcomes():
        before, after = (outcome.task.residuals(outcome.predictions_in(each)) for each in (old, new))
        if before is not None and after is not None:
            gains += np.nan_to_num(before**2 - after**2)
    return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else 0.0


def lost_offset(audit: TableAudit, model: Model, inputs: Batch) -> str | None:
    """Find another column of the table that mends the misfit when it is added to the margin."""
    rows, booster = some_rows(audit, _MOST_ROWS_TRIED), cast(TakesOffsets, model)
    task, old = audit.sample.task.take(rows), audit.before_quota.take(rows)
    before, best = misfit_of(audit, old, rows), (PLAINLY, cast(str | None, None))
    margins = booster.raw_scores_over(np.zeros((len(rows), 1)), inputs[rows])
    for name, offsets in _other_columns(audit, rows):
        with np.errstate(over="ignore"):
            new = task.predictions_from(booster.outputs_from(margins + offsets[:, None]))
        if np.abs(offsets).max() < 1e30 and (gain := improvement(task, old, new)) > best[0]:
            after = misfit_of(audit, new, rows)
            best = (gain, name) if before and after and after.distance < before.distance / 3 else best
    return best[1]


def _other_columns(audit: TableAudit, rows: Rows) -> Iterator[tuple[str, Floats]]:
    table = audit.predicted.table
    used = set(map(column_key, [*as_list(table.spec.label), *as_list(table.spec.input), *audit.plan.group_columns]))
    names = [name for name in table.stored.header if name and column_key(name) not in used][:_MOST_COLUMNS]
    wider = table.with_columns(names)
    for name in names:
        with suppress(InputError):
            column = wider.column(name)
            values = numbers(replace(column, cells=column.cells.take(audit.rows[rows])))[0]
            if np.isfinite(values).all():
                yield name, values
