"""Repair a table model by adding terms to its raw scores: more trees, or a change to its coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Distillation, Logits, Randomness, TrainingSample
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.tables.constraints import Constraints


class TermSize(NamedTuple):
    """How much a term of trees may learn. A linear term has no size."""

    trees: int
    depth: int
    learning_rate: float
    rows_in_a_leaf: int
    seed: int


Write = Callable[[Any, Path], Path]
"""Saves one of the library's objects into a folder, and returns the file."""


class TakesTerms(ABC):
    """A model whose raw scores a repair can add terms to. Each library stores those in its own way."""

    width: int
    write: Write
    tree_count: int = 100
    """Roughly how many trees it runs for each raw score. Added trees are kept fewer, so that it stays quick."""

    own_cut: float = 0
    """The raw score above which it predicts its second class, where the spec gives no threshold."""

    @cached_property
    def constraints(self) -> Constraints:
        """What every term must keep to."""
        return Constraints()

    @property
    def shifts_in_kind(self) -> bool:
        """Whether it is still the same kind of model once a bias is added."""
        return True

    @abstractmethod
    def raw_scores(self, batch: Batch) -> Floats:
        """Return the scores that terms are added to. For a classifier, they are logits."""

    @abstractmethod
    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> Any:
        """Fit a term to one column of targets for each raw score, by least squares."""

    @abstractmethod
    def term_scores(self, term: Any, batch: Batch) -> Floats:
        """Return what a term adds to each raw score."""

    @abstractmethod
    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        """Make a new object of the library's, which adds each term at its scale, and the bias."""


@dataclass(frozen=True, eq=False)
class _Term:
    fitted: Any
    search_scores: Floats


@dataclass(frozen=True)
class Addition:
    """An update to a table model."""

    scales: dict[_Term, float]
    bias: Floats

    def __add__(self, other: Self) -> Self:
        return replace(self, scales=self.scales | other.scales, bias=self.bias + other.bias)


# Each way to fine-tune, with the depth of its trees.
_WAYS = {"added shallow terms": 2, "added deeper terms": 4}


class AdditiveTuner:
    def __init__(self, model: TakesTerms, search_inputs: Batch, column: int | None = None) -> None:
        """With a `column`, it changes that raw score alone, which is one class's logit against another's."""
        self._column = 0 if model.width == 1 else column
        self._own = slice(None) if self._column is None else slice(self._column, self._column + 1)
        self._model, self._search_inputs = model, search_inputs
        self.unchanged = Addition({}, np.zeros(model.width))

    @cached_property
    def _search_scores(self) -> Floats:
        return self._model.raw_scores(self._search_inputs)

    def for_output(self, column: int) -> "AdditiveTuner":
        return AdditiveTuner(self._model, self._search_inputs, column)

    def search_logits(self, update: Addition) -> Logits:
        return self._logits(self._search_scores, update, lambda term: term.search_scores)

    def logits(self, update: Addition, inputs: Batch) -> Logits:
        return self._logits(
            self._model.raw_scores(inputs), update, lambda term: self._model.term_scores(term.fitted, inputs)
        )

    def between(self, start: Addition, end: Addition, alpha: float) -> Addition:
        scales = {
            term: (1 - alpha) * start.scales.get(term, 0) + alpha * end.scales.get(term, 0)
            for term in start.scales | end.scales
        }
        return Addition(scales, start.bias + alpha * (end.bias - start.bias))

    def scales_logits(self, update: Addition) -> bool:
        return True

    def as_saved(self, update: Addition) -> Addition:
        """A negative scale would turn a monotone term the wrong way round, so such a term is dropped."""
        if min(update.scales.values(), default=0) >= 0 or not self._model.constraints.monotone:
            return update
        return replace(update, scales={term: scale for term, scale in update.scales.items() if scale > 0})

    def save(self, update: Addition, folder: Path) -> Path:
        terms = [(term.fitted, scale) for term, scale in self.as_saved(update).scales.items() if scale]
        return self._model.write(self._model.with_terms(terms, update.bias), folder)

    def shift_bias(self, start: Addition, shift: Logits) -> Addition:
        return replace(start, bias=start.bias + self._per_score(shift[None])[0])

    def fine_tunings(self, *, by_class: bool) -> list[str]:
        return [*_WAYS]

    def most_samples(self, steps: int, *, by_class: bool) -> int:
        return 1_000_000

    def fine_tune(
        self, start: Addition, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Addition, int]:
        """Fit a term to the gradient of the log loss on the sample, as a further round of boosting would."""
        logits = self.logits(start, sample.inputs)
        gradient = np.eye(logits.shape[1])[sample.labels] - special.softmax(logits, axis=1)
        trees = int(np.clip(self._model.tree_count // (4 if start.scales else 2), 5, 50))
        size = TermSize(trees, _WAYS.get(way or "", 2), min(0.5, 4 / trees), max(5, len(logits) // 100), random.seed)
        return self._with_term(start, sample.inputs, gradient, np.ones(len(logits)), size), trees

    def distil(self, plan: Distillation) -> tuple[Addition, int]:
        """The change holds no noise, so a leaf may hold very few rows."""
        trees = int(np.clip(0.6 * self._model.tree_count, 10, 100))
        size = TermSize(trees, 4, min(0.7, 15 / trees), max(2, len(plan.inputs) // 3000), plan.random.seed)
        weights = plan.row_weights / plan.row_weights.mean()
        mean = np.average(plan.change, axis=0, weights=weights)
        shifted = self.shift_bias(self.unchanged, mean)
        if np.allclose(plan.change, mean, atol=1e-6):
            return shifted, 0
        return self._with_term(shifted, plan.inputs, plan.change - mean, weights, size), 0

    def _with_term(self, start: Addition, inputs: Batch, change: Logits, weights: Floats, size: TermSize) -> Addition:
        return self._with_fitted(start, self._model.fit_term(inputs, self._per_score(change), weights, size))

    def _with_fitted(self, start: Addition, fitted: Any) -> Addition:
        term = _Term(fitted, self._model.term_scores(fitted, self._search_inputs))
        return replace(start, scales=start.scales | {term: 1.0})

    def _per_score(self, change: Logits) -> Floats:
        if self._column is not None:
            change = (change[:, 1:] - change[:, :1]) * (np.arange(self._model.width) == self._column)
        return np.asarray(change, np.float64)

    def _logits(self, scores: Floats, update: Addition, term_scores: Callable[[_Term], Floats]) -> Logits:
        terms = (scale * term_scores(term)[:, self._own] for term, scale in update.scales.items())
        scores = sum(terms, scores[:, self._own] + update.bias[self._own] - self._model.own_cut)
        return scores if self._column is None else np.hstack([np.zeros_like(scores), scores])
