"""Choose the weights of a correction's terms, on the search rows.

The soft loss is minimised at rising prices on risk, until the evaluator finds the result sure enough.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from evenhand_engine.data.arrays import Floats, Numbers, divide
from evenhand_engine.models.abilities import Logits
from evenhand_engine.repair.correction.directions import Directions
from evenhand_engine.repair.correction.effects import Cells
from evenhand_engine.repair.correction.soft_loss import SoftLoss
from evenhand_engine.repair.search.evaluator import Assessment
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_engine.statistics.sums import ClassCounts

PRICES = np.geomspace(1e-5, 3, 12)
_REFINEMENTS = 3
# This small penalty on the size of a correction keeps the scores' ranking where the decisions do not care.
_RIDGE = 0.002
# A team that chose its own cut-off wants to stay near it, and around a rare class the costs hardly prefer any.
_RIDGE_AT_OWN_CUT_OFF = 0.03


class Solution(NamedTuple):
    weights: Floats
    assessment: Assessment
    price: float


class Correction:
    def __init__(self, problem: RepairProblem) -> None:
        self._problem, self.cells = problem, Cells(problem)
        self._loss = SoftLoss(problem, self.cells)
        self.directions = Directions(problem, self.cells, self._loss.effects)
        nearness = self.nearness(problem.original.logits)
        self._whiten = whitening(self.directions.on_search_rows, nearness) * self._loss.spread
        self._terms = (self.directions.on_search_rows @ self._whiten).reshape(-1, self._whiten.shape[1])

    def change(self, terms: Numbers, weights: Floats) -> Logits:
        """Give what the correction adds to the logits of the rows that have these terms."""
        return _with_first_class(terms @ (self._whiten @ weights).astype(np.float32))

    def nearness(self, logits: Logits) -> Floats:
        """Weigh rows by how much a change to their logits matters. Decisions change only near the boundary."""
        if any(each.metric.reads is not ClassCounts for each in self._problem.evaluator.constraints):
            return np.ones(len(logits))
        scale = 2 / min(self._loss.spread, 2)
        surest = special.softmax(scale * self._problem.from_boundary(logits).astype(np.float64), axis=1).max(axis=1)
        return np.asarray(np.nan_to_num(surest * (1 - surest)) + 0.01)

    def solve(self, after: tuple[Solution, Logits] | None = None) -> Solution:
        """`after` gives an earlier solution, and the logits of the model that took it up. Its faults are made good."""
        base, last, prices = self._problem.original.logits, None, PRICES
        if after is not None:
            last, prices = after[0], PRICES[np.searchsorted(PRICES, after[0].price / 10) :]
            base = after[1] - self._search_change(last.weights)
        found: list[Solution] = []
        for price in prices:
            last = self._minimise(base, last, price)
            found.append(last)
            if last.assessment.is_assured and last.assessment.within_targets:
                short = found[-2].price if len(found) > 1 else price / 10
                for _ in range(_REFINEMENTS):
                    found.append(middle := self._minimise(base, last, np.sqrt(short * last.price)))
                    short, last = (short, middle) if middle.assessment.is_assured else (middle.price, last)
                break
        chosen = max(found, key=lambda each: each.assessment.rank)
        # Short of the targets, the line search finds how much of a correction that is too dear can be afforded.
        too_dear = next((each for each in found if not each.assessment.affordable and each.price > chosen.price), None)
        return chosen if chosen.assessment.meets_targets else too_dear or chosen

    def _minimise(self, base: Logits, start: Solution | None, price: float) -> Solution:
        weights = np.zeros(self._whiten.shape[1]) if start is None else start.weights
        loss_of_change = self._loss.around(base, self._search_change(weights), price)

        ridge = _RIDGE_AT_OWN_CUT_OFF if self._problem.evaluator.keeps_cut_off else _RIDGE

        def loss(weights: Floats) -> tuple[float, Floats]:
            value, by_logit = loss_of_change(self._search_change(weights))
            gradient = by_logit[:, 1:].astype(np.float32).ravel() @ self._terms
            # The scale suits the optimiser's tolerances.
            return 100 * (value + ridge * float(weights @ weights)), 100 * (gradient + 2 * ridge * weights)

        # The soft loss is true only near its starting point.
        bounds = [(weight - 0.5, weight + 0.5) for weight in weights]
        options: Any = {"maxfun": 25, "ftol": 1e-5, "gtol": 1e-3}
        weights = optimize.minimize(loss, weights, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        return Solution(weights, self._problem.assess(base + self._search_change(weights)), price)

    def _search_change(self, weights: Floats) -> Logits:
        return _with_first_class((self._terms @ weights.astype(np.float32)).reshape(len(self.cells.of_row), -1))


def _with_first_class(change: Numbers) -> Logits:
    return np.hstack([np.zeros_like(change[:, :1]), change])


def whitening(terms: Numbers, nearness: Floats) -> Numbers:
    """Find uncorrelated mixtures of the terms, each of size 1, and drop those that only repeat the others."""
    weighted = (terms * np.sqrt(nearness / nearness.sum())[:, None, None]).reshape(-1, terms.shape[2])
    scale = divide(np.ones(1), np.linalg.norm(weighted, axis=0), 0)
    sizes, mixtures = np.linalg.eigh((weighted * scale).T @ (weighted * scale))
    kept = sizes > 1e-4 * sizes[-1]
    return np.asarray(scale[:, None] * mixtures[:, kept] / np.sqrt(sizes[kept]), np.float32)
