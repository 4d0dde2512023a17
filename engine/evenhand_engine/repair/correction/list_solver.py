"""The correction of a ranker: a weighted sum of the chances of each group, given the inputs.

A place depends on the other rows of its list, so each term's effect is measured by ranking the search lists again.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from evenhand_engine.data.arrays import Floats, Numbers, combined_codes, divide
from evenhand_engine.models.abilities import Inapplicable, Logits
from evenhand_engine.models.inputs.raw_columns import category_mask
from evenhand_engine.repair.correction.effects import profile_of
from evenhand_engine.repair.correction.learners import ClassLearner, Encoder
from evenhand_engine.repair.correction.solver import PRICES, Solution, whitening
from evenhand_engine.repair.search.problem import RepairProblem

_MOST_GROUPS = 100
# Weights are in standard deviations of the scores within a list. A weight of 1 costs roughly this much NDCG.
_COST, _NUDGE, _LONGEST_STEP = 0.05, 0.2, 0.5


class ListCorrection:
    def __init__(self, problem: RepairProblem) -> None:
        if problem.model.inputs.name != "numbers":
            raise Inapplicable("it is for models that read a table's columns")
        self._problem, (rows, inputs) = problem, problem.training_sample
        groupings = [grouping for each in problem.evaluator.constraints for grouping in each.groupings]
        profiles = combined_codes([profile_of(grouping) for grouping in groupings])
        if (count := int(profiles.max()) + 1) > _MOST_GROUPS:
            raise Inapplicable("there are too many combinations of groups to learn a correction for")
        problem.context.progress("learning the correction")
        encoder = Encoder(inputs, category_mask(problem.model.inputs, inputs.shape[1]))
        learner = ClassLearner(design := encoder.encode(inputs), profiles[rows], count, problem.random("groups").seed)
        chances = self._within_lists(learner.chances(encoder.encode(problem.search_inputs)))
        if chances.std() < 1e-6:
            raise Inapplicable("the model's inputs do not tell the groups of a list apart")
        scores = self._within_lists(problem.original.logits[:, -1:])
        whiten = whitening(chances[:, None, :], np.ones(len(chances))) * (float(scores.std()) or 1)
        self._on_search_rows, self._on_training_sample = chances @ whiten, learner.chances(design) @ whiten

    def training_change(self, weights: Floats) -> Logits:
        """Give what the correction adds to the logits of the training sample."""
        change = self._on_training_sample @ weights
        return np.outer(change - change.mean(), [0, 1])

    def solve(self, after: tuple[Solution, Logits] | None = None) -> Solution:
        """Raise the price of risk until the result is sure enough. `after` is as in `Correction.solve`."""
        base, weights, prices = self._problem.original.logits, np.zeros(self._on_search_rows.shape[1]), PRICES
        if after is not None:
            weights, prices = after[0].weights, PRICES[np.searchsorted(PRICES, after[0].price / 10) :]
            base = after[1] - self._search_change(weights)
        found: list[Solution] = []
        for price in prices:
            weights = self._minimise(base, weights, price)
            found.append(Solution(weights, self._problem.assess(base + self._search_change(weights)), price))
            if found[-1].assessment.is_assured and found[-1].assessment.within_targets:
                break
            if not found[-1].assessment.affordable:
                break
        # The line search finds how much of a correction that is too dear can be afforded.
        return found[-1] if not found[-1].assessment.affordable else max(found, key=lambda each: each.assessment.rank)

    def _minimise(self, base: Logits, start: Floats, price: float) -> Floats:
        problem, constraints = self._problem, self._problem.evaluator.constraints

        def values(weights: Floats) -> Floats:
            measured = problem.measured(base + self._search_change(weights))
            return np.concatenate([np.nan_to_num(each.values(measured)) for each in constraints])

        here = problem.measured(base + self._search_change(start))
        found = [each.measure(here) for each in constraints]
        differences = np.column_stack(
            [values(start + each) - values(start - each) for each in _NUDGE * np.eye(len(start))]
        )
        jacobians = np.split(differences / (2 * _NUDGE), np.cumsum([len(each.values) for each in found])[:-1])

        def loss(weights: Floats) -> tuple[float, Floats]:
            total, gradient = _COST * float(weights @ weights), 2 * _COST * weights
            for constraint, own, jacobian in zip(constraints, found, jacobians, strict=True):
                risk, slopes = constraint.risk(replace(own, values=own.values + jacobian @ (weights - start)))
                total, gradient = total + price * risk, gradient + price * slopes @ jacobian
            # The scale suits the optimiser's tolerances.
            return 100 * total, 100 * gradient

        bounds = [(weight - _LONGEST_STEP, weight + _LONGEST_STEP) for weight in start]
        return np.asarray(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)

    def _search_change(self, weights: Floats) -> Logits:
        return np.asarray(np.outer(self._on_search_rows @ weights, [0, 1]))

    def _within_lists(self, columns: Numbers) -> Floats:
        """What all the search rows of a list share changes no place, so it is taken out."""
        lists = self._problem.evaluator.search.sample.task.clusters
        assert lists is not None
        means = np.column_stack([divide(np.bincount(lists, each), np.bincount(lists), 0) for each in columns.T])
        return np.asarray(columns - means[lists])
