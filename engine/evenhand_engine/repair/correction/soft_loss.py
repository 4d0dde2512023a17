"""A smooth stand-in for the evaluator's ranking: the cost of errors, plus a price times the risk of a miss.

Each row's choice of class is softened, so that every figure has a slope in the logits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Logits
from evenhand_engine.repair.correction.effects import Cells, Figure, logit_spread
from evenhand_engine.repair.search.constraints import GroupValues, chance_to_miss
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.limits import further_limits
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.sums import ClassCounts

Loss = Callable[[Logits], tuple[float, Numbers]]
"""Takes a change to the search rows' logits. It gives the loss, and its slope in each logit."""


@dataclass(frozen=True)
class _Watched:
    """A figure that a target or a limit bounds, with its slopes."""

    figure: Figure
    reads_choices: bool
    """Whether it depends on the predicted classes. Otherwise it depends on the scores."""

    effects: Floats
    """Values × cells × classes."""


class SoftLoss:
    def __init__(self, problem: RepairProblem, cells: Cells) -> None:
        self._problem, self._cells, evaluator, logits = problem, cells, problem.evaluator, problem.original.logits
        # The bias will hold the selection rate in any case, but the best correction for that rate is another one.
        self._limits = [
            each
            for each in further_limits(problem.settings)
            if each in evaluator.limits or each.metric == "selection_rate"
        ]
        self.spread = logit_spread(logits)
        # A model that is sure of nearly every row, as a single tree is, needs more softening to show any slope.
        margins = np.diff(np.sort(problem.from_boundary(logits), axis=1)[:, -2:])
        self._softness = np.float32(max(0.6 * self.spread * len(logits) ** -0.2, np.quantile(margins, 0.01) / 2))
        figures: list[tuple[Figure, GroupMetric[Any]]] = [(each.values, each.metric) for each in evaluator.constraints]
        figures += [(partial(_overall, evaluator, each.metric), group_metrics()[each.metric]) for each in self._limits]
        self._watched = _measure_effects(cells, figures, logits)
        objective = evaluator.objective
        self._rewards = objective.costs[:, None] * (objective.labels[:, None] == np.arange(cells.outcome_count))

    @property
    def effects(self) -> list[Floats]:
        return [each.effects for each in self._watched]

    def around(self, base: Logits, start: Logits, price: float) -> Loss:
        """Make the loss of changes to `base`. Its figures equal the exact ones at the change `start`."""
        problem, cells = self._problem, self._cells
        measured, unseen = (
            problem.measured(base + start, as_they_are=True),
            problem.as_if_unseen(base).astype(np.float32),
        )
        centred = problem.from_boundary(unseen).astype(np.float32)
        exact = [each.figure(measured) for each in self._watched]
        found = [constraint.measure(measured) for constraint in problem.evaluator.constraints]
        first_choices = cells.totals(self._choices(centred + start))
        reads_scores = not all(each.reads_choices for each in self._watched)

        def loss(change: Logits) -> tuple[float, Numbers]:
            choices = self._choices(centred + change)
            moved_choices = cells.totals(choices) - first_choices
            moved_scores = cells.totals(change - start) if reads_scores else moved_choices
            values = [
                value + np.tensordot(each.effects, moved_choices if each.reads_choices else moved_scores, 2)
                for value, each in zip(exact, self._watched, strict=True)
            ]
            risks, slopes = zip(*self._risks(values, found, price), strict=True)
            by_choice, by_score = np.zeros((2, *first_choices.shape))
            for slope, each in zip(slopes, self._watched, strict=True):
                total = by_choice if each.reads_choices else by_score
                total += np.tensordot(slope, each.effects, 1)
            if problem.rows.task.classes:
                cost, by_logit = self._class_cost(choices, cells.by_row(by_choice))
            else:
                cost, by_logit = self._squared_error(unseen + change)
            return cost + sum(risks), by_logit + cells.by_row(by_score) if reads_scores else by_logit

        return loss

    def _choices(self, logits: Logits) -> Numbers:
        if self._problem.rows.top is not None:
            logits = self._problem.from_boundary(logits)
        if logits.shape[1] > 2:
            return special.softmax(logits / self._softness, axis=1)
        # For two classes this is the same, and several times quicker.
        second = special.expit((logits[:, 1] - logits[:, 0]) / self._softness)
        return np.column_stack([1 - second, second])

    def _class_cost(self, choices: Numbers, risk_slopes: Numbers) -> tuple[float, Numbers]:
        """Give the cost, and the slope in each logit of the cost and the risk together."""
        slopes = risk_slopes - self._rewards
        # This is the chain rule through the softmax.
        by_logit = choices * (slopes - np.einsum("ik,ik->i", choices, slopes)[:, None]) / self._softness
        if self._problem.rows.top is not None:
            # The cut-off moves so that as many rows are selected, which undoes any change that all rows share.
            nearness = self._problem.rows.search_weights * choices.prod(axis=1)
            by_logit -= np.outer(nearness / nearness.sum(), by_logit.sum(axis=0))
        return 1 - float(np.einsum("ik,ik->", choices, self._rewards)), by_logit

    def _squared_error(self, logits: Logits) -> tuple[float, Numbers]:
        objective, step = self._problem.evaluator.objective, 1e-3 * self.spread
        low, high = (
            objective.squared_errors(self._problem.predict(logits.astype(float) + side)) for side in (-step, step)
        )
        slopes = objective.costs * (high - low) / (2 * step)
        return float(objective.costs @ (low + high)) / 2, np.outer(slopes, [0, 1])

    def _risks(self, values: list[Floats], measured: list[GroupValues], price: float) -> Iterator[tuple[float, Floats]]:
        """Yield the priced risk of each constraint and then of each limit, with its slope in each value."""
        evaluator = self._problem.evaluator
        for constraint, now, found in zip(evaluator.constraints, values, measured, strict=False):
            risk, slopes = constraint.risk(replace(found, values=now))
            yield price * risk, price * slopes
        # A limit must hold however little the targets are priced.
        price += 1e-3
        for limit, now in zip(self._limits, values[len(measured) :], strict=True):
            before = evaluator.overall(evaluator.original, limit.metric)
            allowed = limit.allowed(before)
            margin = limit.most_margin if limit in evaluator.limits else 0
            slack = (1 - margin) * allowed - limit.direction * (np.nan_to_num(now, nan=before) - before)
            risks, slopes = chance_to_miss(slack, np.array(0.1 * allowed + 1e-4 * evaluator.objective.unit))
            yield price * float(risks[0]), -limit.direction * price * slopes


def _measure_effects(cells: Cells, figures: list[tuple[Figure, GroupMetric[Any]]], logits: Logits) -> list[_Watched]:
    on_choices = [figure for figure, metric in figures if metric.reads is ClassCounts]
    on_scores = [figure for figure, metric in figures if metric.reads is not ClassCounts]
    effects = dict(zip(on_choices, cells.choice_effects(on_choices, logits) if on_choices else [], strict=True))
    effects |= zip(on_scores, cells.score_effects(on_scores, logits) if on_scores else [], strict=True)
    return [_Watched(figure, figure in on_choices, effects[figure]) for figure, _ in figures]


def _overall(evaluator: CandidateEvaluator, metric: str, measured: MeasuredPredictions) -> Floats:
    return np.array([evaluator.overall(measured, metric)])
