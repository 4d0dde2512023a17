"""How a change to the predictions in each cell of rows moves a figure. It is measured through the audit's metrics."""

from collections.abc import Callable

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Numbers, Rows, combined_codes, divide
from evenhand_engine.models.abilities import Inapplicable, Logits
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.correction.learners import indicators
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions, MeasuredRows
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_engine.sample.groups import Grouping

# Each effect is measured by moving this share of a cell's rows, or its scores by this share of their spread.
_NUDGE = 0.01
_MOST_MEASUREMENTS = 4_000

Figure = Callable[[MeasuredPredictions], Floats]


class Cells:
    """The search rows, sorted into cells whose rows have the same groups and the same outcome.

    The outcome is a row's label or, for a quantity, whether its label is above the original's prediction.
    """

    def __init__(self, problem: RepairProblem) -> None:
        self._problem, rows = problem, problem.rows
        groupings = [grouping for each in problem.evaluator.constraints for grouping in each.groupings]
        self.profiles = combined_codes([profile_of(grouping) for grouping in (rows.everyone, *groupings)])
        """For each of the repair's rows, a number for its combination of groups."""

        self.outcome_count = len(rows.task.classes) or 2
        self._outcomes = self.outcomes_of(rows.search, problem.original.logits)
        self.of_row = combined_codes([self.profiles[rows.search], self._outcomes])
        self._first = np.unique(self.of_row, return_index=True)[1]
        self.count, self.profile_count = len(self._first), int(self.profiles.max()) + 1
        if self.count * self.outcome_count > _MOST_MEASUREMENTS:
            raise Inapplicable("there are too many combinations of groups and classes to learn a correction for")
        self._members = (indicators(self.of_row, self.count).T * rows.search_weights).tocsr()

    @property
    def keys(self) -> tuple[Numbers, Numbers]:
        """Give each cell's outcome, which may be `BLANK`, and its profile."""
        return self._outcomes[self._first], self.profiles[self._problem.rows.search[self._first]]

    def outcomes_of(self, rows: Rows, logits: Logits) -> Numbers:
        labels, predictions = self._problem.rows.labels[rows], self._problem.predict(logits)
        if self._problem.rows.task.classes:
            return labels
        return np.where(np.isnan(labels), BLANK, labels > predictions.answers)

    def totals(self, by_row: Numbers) -> Floats:
        """Sum the search rows' figures, by their weights, for each cell."""
        return np.asarray(self._members @ by_row)

    def by_row(self, by_cell: Floats) -> Numbers:
        """Give each search row its cell's figures, times its own weight."""
        return np.asarray(self._members.T @ by_cell)

    def choice_effects(self, figures: list[Figure], logits: Logits) -> list[Floats]:
        """Give values × cells × classes: what one more unit of weight, predicted as that class, adds to each value."""
        rows, classes = self._problem.rows, self.outcome_count
        predicted = self._problem.measured(logits).predictions.answers
        weights = self.totals(np.eye(classes)[predicted]).ravel()
        nudges = _NUDGE * weights.reshape(-1, classes).sum(axis=1).repeat(classes) + 1e-9
        # One weighted row stands for all the rows of a cell that are predicted as one class.
        stand_ins = rows.search[self._first].repeat(classes)
        predictions = Predictions(np.tile(np.arange(classes, dtype=np.int32), self.count))

        def values(weights: Floats) -> list[Floats]:
            measured = MeasuredPredictions(MeasuredRows(rows, stand_ins, weights, clustered=False), predictions)
            return [figure(measured) for figure in figures]

        moved = [values(weights + nudges * (np.arange(len(weights)) == at)) for at in range(len(weights))]
        return self._slopes(values(weights), moved, nudges)

    def score_effects(self, figures: list[Figure], logits: Logits) -> list[Floats]:
        """Give values × cells × classes: what raising that logit by 1, on one unit of weight, adds to each value."""

        def values(logits: Logits) -> list[Floats]:
            measured = self._problem.measured(logits, as_they_are=True)
            return [figure(measured) for figure in figures]

        nudge, classes = 10 * _NUDGE * logit_spread(logits), np.eye(logits.shape[1])
        moved = [
            values(logits + nudge * np.outer(self.of_row == cell, one)) for cell in range(self.count) for one in classes
        ]
        return self._slopes(values(logits), moved, nudge * self.totals(np.ones(len(logits))).repeat(len(classes)))

    def _slopes(self, before: list[Floats], moved: list[list[Floats]], nudges: Floats) -> list[Floats]:
        return [
            np.nan_to_num(divide(np.transpose(after) - start[:, None], nudges, 0)).reshape(len(start), self.count, -1)
            for start, after in zip(before, zip(*moved, strict=True), strict=True)
        ]


def logit_spread(logits: Logits) -> float:
    """Measure how far apart the rows' logits lie, in a way that a few very sure rows cannot stretch."""
    low, high = np.quantile(logits[:, 1:] - logits[:, :1], [0.16, 0.84], axis=0)
    return float(np.mean(high - low)) / 2 or float(logits.std()) or 1.0


def profile_of(grouping: Grouping) -> Numbers:
    if grouping.overlap is None:
        return grouping.codes
    # Rows in the same groups, and only those, get the same sum of random numbers.
    return np.asarray(grouping.overlap @ np.random.default_rng(0).random(grouping.count))
