"""scikit-learn's classifiers that give a yes or a no for each of several labels."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.tables.sklearn_composition import Composition
from evenhand_engine.models.tables.sklearn_models import SklearnModel
from evenhand_engine.models.tables.tuner import TermSize
from evenhand_engine.outcomes.predictions import Outputs


@dataclass(frozen=True, kw_only=True)
class SklearnMultilabelModel(SklearnModel):
    """It can be repaired where each label has an estimator of its own. A term holds regressors for each label."""

    @property
    def why_not_tunable(self) -> str | None:
        last = _last_step(self.estimator)
        if isinstance(last, OneVsRestClassifier):
            # It reads all its estimators by one method, so a repair must leave each in its own class.
            is_linear = all(isinstance(each, LogisticRegression) for each in last.estimators_)
            return None if is_linear else "its estimators are not all logistic regressions"
        return super().why_not_tunable if isinstance(last, MultiOutputClassifier) else "its labels share one estimator"

    def _as_outputs(self, values: Any, method: str, own: Any) -> Outputs:
        if isinstance(values, list):
            # A label that training never saw has a column for no, and none for yes.
            pairs = zip(values, self.estimator.classes_, strict=True)
            values = np.column_stack([each[:, classes.astype(int) == 1].sum(axis=1) for each, classes in pairs])
        kind: Any = "logits" if method == "decision_function" else "probabilities"
        return Outputs(_dense(values).astype(np.float64), kind, None if own is None else _dense(own).astype(np.int32))

    def raw_scores(self, batch: Batch) -> Floats:
        prepared = self._prepared(batch)
        return np.hstack([label.raw_scores(prepared) for label in self._labels])

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> list[Any]:
        prepared = self._prepared(batch)
        return [
            label.fit_term(prepared, target[:, None], weights, size) if target.any() else None
            for label, target in zip(self._labels, targets.T, strict=True)
        ]

    def term_scores(self, term: list[Any], batch: Batch) -> Floats:
        scores, prepared = np.zeros((len(batch), self.width)), self._prepared(batch)
        for index, (label, regressors) in enumerate(zip(self._labels, term, strict=True)):
            if regressors is not None:
                scores[:, index] = regressors[0].predict(label.prepare(prepared))
        return scores

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        repaired = copy.deepcopy(self.estimator)
        for index, label in enumerate(self._labels):
            own = [(term[index], scale) for term, scale in terms if term[index] is not None]
            if own or bias[index]:
                _last_step(repaired).estimators_[index] = label.with_terms(own, bias[[index]])
        return repaired

    @cached_property
    def _labels(self) -> list[Composition]:
        return [Composition(each) for each in _last_step(self.estimator).estimators_]

    def _prepared(self, batch: Batch) -> Any:
        return self._composition.prepare(self._rows(batch))


def _last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def _dense(values: Any) -> Numbers:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)
