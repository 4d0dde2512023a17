"""Lend training rows to the search, so that every evaluation row can certify the repair.

A model does better on the rows that it was trained on. Each such row's logits are moved away from its label, in
proportion to its residual, until the lent rows are predicted as well as held-out ones and no better.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes, Floats
from evenhand_engine.models.inputs.readers import Batch, hold
from evenhand_engine.models.model import Model
from evenhand_engine.repair.rows.splitting import DataSplit, LentRows, Part, has_one_class_a_row
from evenhand_engine.repair.search.evaluator import measures_quality
from evenhand_engine.repair.settings import Settings
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.names import name_key

_FEWEST_ROWS, _MOST_ROWS = 1_000, 100_000
# Two groups can be told apart from this many rows nearly as well as from any more.
_ROWS_TO_LEARN_TWO_GROUPS = 30_000
# This many held-out rows show how far the model is overfitted, and whether the two tables are alike.
_ENOUGH_HELD_OUT = 20_000
# Lent rows say less about new ones than held-out rows do, so there must be more of them.
_TIMES_THE_SET_ASIDE = 1.4
# A model that must be moved further than this has memorised its rows, and the move no longer mends that.
_MOST_OVERFIT = 1.5
_FALSE_ALARMS = 0.002


def lend_training_rows(settings: Settings, model: Model, split: DataSplit, context: Context) -> DataSplit:
    """Return the split unchanged, unless the training rows can stand in for the evaluation rows."""
    size, attributes = len(split.training.rows), split.search.sample.attributes
    has_two_groups = math.prod(len(attributes[name].names) for name in settings.plan.grouping_columns) <= 2
    count = min(max(size // 2, has_two_groups * (size - _ROWS_TO_LEARN_TWO_GROUPS)), _MOST_ROWS)
    if not _may_borrow(settings, model, split) or count < max(
        _FEWEST_ROWS, _TIMES_THE_SET_ASIDE * len(split.search.rows)
    ):
        return split
    evaluation = replace(split.search, rows=split.evaluation_rows)
    positions = np.sort(np.random.default_rng(settings.plan.seed).permutation(len(split.training.rows))[:count])
    positions = positions[~split.training.table.bad[split.training.rows[positions]]]
    held_out = evaluation.labelled()
    parts = (
        split.training.where(positions),
        held_out.where(np.arange(0, len(held_out.rows), len(held_out.rows) // _ENOUGH_HELD_OUT + 1)),
    )
    inputs = [hold(part.inputs, part.rows, context, "comparing the tables")[1] for part in parts]
    labels = [part.sample.task.labels[part.rows] for part in parts]
    logits = [_logits(model, settings, batch, context) for batch in inputs]
    shift = _unseen_shift(logits, labels)
    if shift is None:
        return split
    # Both the inputs and the outcomes in each group must look alike.
    outcomes = [
        _outcome_columns(settings, part, each, parts[1])
        for part, each in zip(parts, (logits[0] + shift, logits[1]), strict=True)
    ]
    if _differ(*inputs) or _differ(*outcomes):
        return split
    return replace(
        split, search=evaluation.where(np.arange(0)), verification=evaluation, lent=LentRows(positions, shift)
    )


def _may_borrow(settings: Settings, model: Model, split: DataSplit) -> bool:
    names = [name for target in settings.plan.targets for name in target.info.group_metrics]
    samples = (split.training.sample, split.search.sample)
    return (
        not settings.method.info.trains_on_real_rows
        and settings.method.sample_size is None
        and has_one_class_a_row(split.search.sample.task)
        and settings.training is not None
        and model.inputs.name == "numbers"
        # Whether a model has learnt more shows only on rows that it has never seen.
        and not any(measures_quality(group_metrics()[name]) for name in names)
        and not any(target.info.figure == "drop" for target in settings.plan.counting_targets)
        and all(each.weights is None and each.clusters is None for each in samples)
        and split.search.sample.task.labelled[split.search.rows].mean() > 0.99
    )


def _logits(model: Model, settings: Settings, inputs: Batch, context: Context) -> Floats:
    tuner = model.tuner(settings.method, inputs, context)
    return tuner.search_logits(tuner.unchanged).astype(np.float64)


def _unseen_shift(logits: list[Floats], labels: list[Codes]) -> Floats | None:
    """Find the move that gives the lent rows, which come first, the Brier score of the held-out ones."""

    def residuals(values: Floats, classes: Codes) -> Floats:
        return np.asarray((classes[:, None] == np.arange(values.shape[1])) - special.softmax(values, axis=1))

    direction, held_out = -residuals(logits[0], labels[0]) / 2, np.mean(residuals(logits[1], labels[1]) ** 2)

    def excess(size: float) -> float:
        return float(np.mean(residuals(logits[0] + size * direction, labels[0]) ** 2) - held_out)

    if not excess(_MOST_OVERFIT) > 0:
        return None
    return direction * (0.0 if excess(0) >= 0 else optimize.brentq(excess, 0, _MOST_OVERFIT, xtol=1e-3))


def _outcome_columns(settings: Settings, part: Part, logits: Floats, held_out: Part) -> Floats:
    """Give a column for each group, and for its labels and its predictions. The groups are the held-out rows'."""
    sample, columns = part.sample.take(part.rows), []
    figures = np.column_stack([np.ones(sample.size), sample.task.labels, logits.argmax(axis=1)])
    for attribute in settings.plan.attributes:
        keys = np.array([*map(name_key, sample.attributes[attribute].names), ""])[sample.attributes[attribute].codes]
        columns += [
            figures * (keys == name_key(name))[:, None] for name in held_out.sample.attributes[attribute].names[:50]
        ]
    return np.hstack(columns)


def _differ(first: Batch, second: Batch) -> bool:
    """Whether the mean of any column differs by more than chance allows."""
    both = np.nan_to_num(np.concatenate([first, second]))
    # A column that is nearly always the same is too skewed for a test of means.
    usable = np.count_nonzero(both != np.median(both[::20], axis=0), axis=0) * len(second) > 20 * len(both)
    difference = both[: len(first)].mean(axis=0, dtype=np.float64) - both[len(first) :].mean(axis=0, dtype=np.float64)
    error = both.std(axis=0, dtype=np.float64) * np.sqrt(1 / len(first) + 1 / len(second))
    return bool((np.abs(difference) > -special.ndtri(_FALSE_ALARMS / 2 / both.shape[1]) * error)[usable].any())
