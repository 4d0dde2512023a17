"""Repair a model as a linear model of its frozen features. Each row of its last layer can then change alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Head, Logits, Randomness, TrainingSample
from evenhand_engine.models.head_regression import HeadRegression
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.tables.tuner import Addition, AdditiveTuner, TakesTerms, TermSize

# A search comes back to the same few sets of inputs, and the layers below need run on each only once.
_BATCHES_KEPT = 4
_RIDGE_OF_ONE_OUTPUT = 0.05


@dataclass
class LinearModel(TakesTerms):
    """Gives a head what `AdditiveTuner` needs. A term is a change to its weights and bias."""

    head: Head
    read_features: Callable[[Batch], Logits]
    write: Callable[[Head, Path], Path]
    changes_one_output: bool = False
    _known: list[tuple[Batch, Logits]] = field(default_factory=list)
    tree_count = 0

    def __post_init__(self) -> None:
        self.width = len(self.head.weights)

    def features(self, batch: Batch) -> Logits:
        found = next((features for known, features in self._known if known is batch), None)
        found = self.read_features(batch) if found is None else found
        self._known = [(batch, found), *(entry for entry in self._known if entry[0] is not batch)][:_BATCHES_KEPT]
        return found

    def raw_scores(self, batch: Batch) -> Floats:
        return self.term_scores(self.head, batch)

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> Head:
        # For one output, the penalty grows where trees would have been kept smaller.
        ridge = _RIDGE_OF_ONE_OUTPUT * size.rows_in_a_leaf / size.depth if self.changes_one_output else None
        return HeadRegression(self.features(batch), weights, ridge=ridge).fit(targets)

    def term_scores(self, term: Head, batch: Batch) -> Floats:
        return np.asarray(term.scores(self.features(batch)), np.float64)

    def with_terms(self, terms: list[tuple[Head, float]], bias: Floats) -> Head:
        head = self.head.plus(Head(np.zeros(self.head.weights.shape), bias))
        for term, scale in terms:
            head = head.plus(term, scale)
        return head


class HeadTuner(AdditiveTuner):
    _model: LinearModel

    def for_output(self, column: int) -> "HeadTuner":
        return HeadTuner(replace(self._model, changes_one_output=True), self._search_inputs, column)

    def fine_tunings(self, *, by_class: bool) -> list[str]:
        return ["the label's row of the head" if self._model.changes_one_output else "the head"]

    def fine_tune(
        self, start: Addition, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Addition, int]:
        """Solving for the head takes no training steps."""
        return super().fine_tune(start, sample, way, random)[0], 0

    def features(self, inputs: Batch | None) -> Logits:
        return self._model.features(self._search_inputs if inputs is None else inputs)

    def head(self) -> Head:
        weights, bias = self._model.head
        return Head(weights[self._own], None if bias is None else bias[self._own])

    def with_head(self, head: Head) -> Addition:
        rows, own = np.eye(self._model.width)[:, self._own], head.plus(self.head(), -1)
        change = Head(rows @ own.weights, None if own.bias is None else rows @ own.bias)
        return self._with_fitted(self.unchanged, change)
