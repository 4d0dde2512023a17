"""The terms of a correction. Each is a function of the inputs alone, so the repaired model needs no group."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Numbers, Rows
from evenhand_engine.models.abilities import HasLinearHead, Inapplicable, Logits
from evenhand_engine.models.inputs.raw_columns import category_mask
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.repair.correction.effects import Cells
from evenhand_engine.repair.correction.learners import ClassLearner, Design, Encoder, learn_quantity, with_class
from evenhand_engine.repair.search.problem import RepairProblem

_MOST_NUMBERS = 200_000_000


class Directions:
    """There is one term for each value that a constraint compares: a row's expected effect on it, given its inputs."""

    def __init__(self, problem: RepairProblem, cells: Cells, effects: list[Floats]) -> None:
        """`effects` holds values × cells × classes, for each constraint."""
        self._problem, self._cells, rows = problem, cells, problem.training_sample[0]
        self._effects = self._by_outcome_and_profile(np.concatenate(effects))
        classes, terms = self._effects.shape[2:]
        if (len(rows) + len(problem.rows.search)) * classes * (terms + cells.profile_count) > _MOST_NUMBERS:
            raise Inapplicable("there are too many groups and classes to learn a correction for")
        features = self._features(problem.training_sample[1])
        self._encoder = Encoder(features, category_mask(problem.model.inputs, features.shape[1]))
        design, seed = self._encoder.encode(features), problem.random("correction").seed
        problem.context.progress("learning the correction")
        known = with_class(design, cells.outcomes_of(rows, problem.training_logits), cells.outcome_count)
        self._groups = ClassLearner(known, cells.profiles[rows], cells.profile_count, seed)
        self._relearn = None
        if problem.evaluator.wants_better_predictions:
            self._relearn = self._label_learner(design, rows, seed)
        self.on_training_sample = self._terms(design, problem.training_logits)
        self.on_search_rows = self.of(None, problem.original.logits)

    def of(self, inputs: Batch | None, logits: Logits) -> Numbers:
        """Give rows × classes × terms, from the original's logits. The first class's logit stays, so it is left out."""
        return self._terms(self._encoder.encode(self._features(inputs)), logits)

    def _terms(self, design: Design, logits: Logits) -> Numbers:
        size, count = len(logits), self._cells.outcome_count
        # Near the decision boundary, where it matters, the outcomes are about equally likely.
        chances = (
            np.stack(
                [self._groups.chances(with_class(design, np.full(size, outcome), count)) for outcome in range(count)], 1
            )
            / count
        )
        classes = self._effects.shape[2]
        terms = [np.tensordot(chances, self._effects, 2), np.broadcast_to(np.eye(classes), (size, classes, classes))]
        by_group = chances.sum(axis=1) @ self._memberships
        if classes == 1:
            terms.append(by_group[:, None, :])
        if self._relearn is not None:
            # Where the model serves a group badly, what a fresh learner finds may serve it better.
            terms.append(
                self._relearn(design, logits)[:, :, None] * np.column_stack([np.ones(size), by_group])[:, None, :]
            )
        return np.concatenate(terms, axis=2, dtype=np.float32)

    def _features(self, inputs: Batch | None) -> Batch:
        problem = self._problem
        if problem.model.inputs.name == "numbers":
            return problem.search_inputs if inputs is None else inputs
        return problem.tuner_that(HasLinearHead).features(inputs)

    def _by_outcome_and_profile(self, effects: Floats) -> Numbers:
        """Arrange the effects as outcomes × profiles × classes × terms, each term scaled to a largest value of 1."""
        (outcomes, profiles), cells = self._cells.keys, self._cells
        changes = (effects[:, :, 1:] - effects[:, :, :1])[:, outcomes != BLANK]
        changes = changes[changes.any(axis=(1, 2))]
        table = np.zeros((cells.outcome_count, cells.profile_count, changes.shape[2], len(changes)), np.float32)
        scaled = changes / np.abs(changes).max(axis=(1, 2), keepdims=True, initial=0)
        table[outcomes[outcomes != BLANK], profiles[outcomes != BLANK]] = scaled.transpose(1, 2, 0)
        return table

    @cached_property
    def _memberships(self) -> Numbers:
        """Give profiles × groups, with a 1 where that profile is in that group."""
        first = np.unique(self._cells.profiles, return_index=True)[1]
        compared = {
            id(each.groupings[0]): each.groupings[0] for each in self._problem.evaluator.constraints if each.groupings
        }
        tables = [np.zeros((len(first), 0), np.float32)]
        for grouping in compared.values():
            table = np.zeros((len(first), grouping.count), np.float32)
            table[grouping.take(first).members()] = 1
            tables.append(table[:, grouping.judged])
        return np.hstack(tables)

    def _label_learner(self, design: Design, rows: Rows, seed: int) -> Callable[[Design, Logits], Numbers]:
        """Make a function that gives the change from the original's logits to those of a fresh learner."""
        labels, predictions = self._problem.rows.labels[rows], self._problem.predict(self._problem.training_logits)
        if not self._problem.rows.task.classes:
            residual = learn_quantity(design, labels - predictions.answers, seed)
            return lambda design, logits: residual(design)[:, None]
        learner = ClassLearner(design, labels, self._cells.outcome_count, seed)

        def change(design: Design, logits: Logits) -> Numbers:
            differences = np.log(learner.chances(design) + 1e-4) - logits
            return np.asarray(differences[:, 1:] - differences[:, :1])

        return change
