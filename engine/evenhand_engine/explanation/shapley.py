"""Shapley values for the difference between two groups' mean outputs."""

from dataclasses import replace
from typing import cast

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Mask, Rows, divide
from evenhand_engine.data.names import listed
from evenhand_engine.models.abilities import GivesShapleyValues
from evenhand_engine.models.inputs.readers import Batch, chunks
from evenhand_engine.models.model import Model
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.statistics.estimates import Means, as_estimates, estimate_means
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.pairs import reach_of_difference
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.estimate import Estimate

# Sampling runs the model once for each input in which a pair of rows differs. Where pairs differ in more inputs than
# this, fewer of them are drawn, so that the time grows with the inputs and not with their square.
_RUNS_FOR_EACH_PAIR = 30
_FEWEST_PAIRS = 50
_CELLS_AT_ONCE = 2**22


class ModelOutput:
    """The one number that is explained for each row. For boosted trees, it is the raw score."""

    def __init__(self, model: Model, task: Task, context: Context) -> None:
        self.model, self._task, self._batch_size = model, task, model.batch_size(context)
        self._class = 1 if task.positive is None and len(task.classes) == 2 else task.positive
        if task.classes and self._class is None:
            raise InputError(f"explain needs positive_label: the one of {listed(task.classes)} whose score to explain.")
        if not isinstance(model, GivesShapleyValues):
            scale = "probability of" if task.classes else "predicted value"
        else:
            scale = {0: "raw score", 2: "log-odds of"}.get(len(task.classes), "raw score for")
        self.scale = scale if self._class is None else f'{scale} "{task.classes[self._class]}"'

    def __call__(self, inputs: Batch) -> Floats:
        return np.concatenate(
            [self._of_batch(inputs[rows]) for rows in chunks(np.arange(len(inputs)), self._batch_size)]
        )

    def of_class(self, scores: Floats) -> Floats:
        """Pick the explained class's part of raw scores, or of their Shapley values."""
        if scores.shape[1] > 1:
            return scores[:, self._class or 0]
        return -scores[:, 0] if self._class == 0 else scores[:, 0]

    def _of_batch(self, batch: Batch) -> Floats:
        if isinstance(self.model, GivesShapleyValues):
            return self.of_class(self.model.raw_scores(batch))
        if isinstance(self._task, Classification):
            predictions = replace(self._task, score_of=self._class).predictions_from(self.model.outputs(batch))
            return cast(Floats, predictions.scores)
        return self.model.outputs(batch).values[:, 0].astype(np.float64)


def difference(means: Means) -> Estimate:
    """Subtract the second group's mean from the first's, with a 95% interval."""
    low, high = means.interval()
    correlation = 0.0 if means.correlation is None else means.correlation[0, 1]
    value, reach = (
        means.value[:1] - means.value[1:],
        reach_of_difference((means.value - low)[:1], (high - means.value)[1:], correlation),
    )
    return as_estimates(value, (value - reach, value + reach), means.reason)[0]


def split_gap(
    output: ModelOutput, inputs: Batch, sides: GroupedRows, gap: float, most_rows: int, random: np.random.Generator
) -> list[Estimate]:
    """Estimate each input's contribution from a sample. The contributions sum to `gap`, which is of all rows."""
    first, second = (_independent_rows(sides, side, most_rows, random) for side in (0, 1))
    if isinstance(output.model, GivesShapleyValues):
        rows, weights = (np.concatenate(pair) for pair in zip(first, second, strict=True))
        values = output.of_class(output.model.shapley_values(inputs[rows]))
        drawn = GroupedRows(
            sides.group[rows], 2, weights, weights**2, None if sides.cluster is None else sides.cluster[rows]
        )
        parts = [difference(estimate_means(drawn, column, "no weight")) for column in values.T]
    else:
        count = min(len(first[0]), len(second[0]))
        differing = _differ(inputs[first[0][:count]], inputs[second[0][:count]]).sum(axis=1).mean()
        count = min(count, max(_FEWEST_PAIRS, int(most_rows * _RUNS_FOR_EACH_PAIR / max(differing, 1))))
        values = _sampled_values(output, inputs[first[0][:count]], inputs[second[0][:count]], random)
        weights = first[1][:count] * second[1][:count]
        drawn = GroupedRows(np.zeros(count, np.int32), 1, weights, weights**2, None)
        parts = [estimate_means(drawn, column, "no weight").estimates()[0] for column in values.T]
    # The sample's gap differs a little from that of all rows. Each input takes its regression share of the difference.
    total, missing = values.sum(axis=1), gap - sum(part.value or 0 for part in parts)
    shares = (total - total.mean()) @ values if np.ptp(total) > 1e-12 else np.abs(values).sum(axis=0)
    shifts = missing * divide(shares, shares.sum(keepdims=True), 0)
    return [
        part.model_copy(
            update={end: value + shift for end in ("value", "low", "high") if (value := getattr(part, end)) is not None}
        )
        for part, shift in zip(parts, shifts.tolist(), strict=True)
    ]


def _independent_rows(sides: GroupedRows, side: int, most: int, random: np.random.Generator) -> tuple[Rows, Floats]:
    """Draw rows of one group with their weights. A cluster gives one row, which carries the weight of them all."""
    rows = random.permutation(np.flatnonzero((sides.group == side) & (sides.weight > 0)))
    weights = sides.weight[rows]
    if sides.cluster is not None:
        _, leaders, sizes = np.unique(sides.cluster[rows], return_index=True, return_counts=True)
        order = random.permutation(len(leaders))
        rows, weights = rows[leaders][order], (weights[leaders] * sizes)[order]
    return rows[:most], weights[:most]


def _sampled_values(output: ModelOutput, first: Batch, second: Batch, random: np.random.Generator) -> Floats:
    """Turn each row of the second group into its partner from the first, one input at a time in a random order.

    Each input is credited with the change in output that it makes.
    """
    differ, (count, width) = _differ(first, second), first.shape
    turns = np.where(differ, random.random(first.shape), np.inf).argsort(axis=1).argsort(axis=1)
    values = np.zeros(first.shape)
    # Whole paths go to the model together, since a call has a cost for each column however few its rows.
    for pairs in chunks(np.arange(count), max(1, _CELLS_AT_ONCE // (width * (differ.sum(axis=1).max() + 1)))):
        lengths = differ[pairs].sum(axis=1) + 1
        starts, pair = np.cumsum(lengths) - lengths, np.repeat(pairs, lengths)
        step = np.arange(len(pair)) - np.repeat(starts, lengths)
        path = output(np.where(turns[pair] < step[:, None], first[pair], second[pair]))
        rows, columns = np.nonzero(differ[pairs])
        before = starts[rows] + turns[pairs[rows], columns]
        values[pairs[rows], columns] = path[before + 1] - path[before]
    return values


def _differ(first: Batch, second: Batch) -> Mask:
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))
