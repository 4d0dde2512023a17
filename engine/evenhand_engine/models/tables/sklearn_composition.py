"""Add terms to a scikit-learn model, using only scikit-learn's own classes.

A linear model has its coefficients moved. Any other is stacked with the added regressors under a fixed linear layer.
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.utils import Bunch

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Inapplicable
from evenhand_engine.models.tables.constraints import Constraints
from evenhand_engine.models.tables.sklearn_constraints import constraints_of, unwrapped
from evenhand_engine.models.tables.tuner import TermSize

# A forest can give a probability of exactly 0, which has no logit.
_LEAST_PROBABILITY = 1e-6


def score_method(estimator: Any) -> str:
    methods = ("predict_proba", "decision_function") if is_classifier(estimator) else ()
    return next((name for name in methods if hasattr(estimator, name)), "predict")


class Composition:
    def __init__(self, estimator: Any) -> None:
        self._whole = estimator
        self._last = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else estimator
        self.is_linear = isinstance(self._last, LogisticRegression | LinearRegression | Ridge)
        self._method = "decision_function" if isinstance(self._last, LogisticRegression) else score_method(self._last)

    @cached_property
    def constraints(self) -> Constraints:
        """The last step's constraints, on the inputs that it and the added terms read."""
        if self.is_linear and getattr(self._last, "positive", False):
            return Constraints(dict.fromkeys(range(self._last.n_features_in_), 1))
        return constraints_of(unwrapped(self._last))

    def prepare(self, rows: Any) -> Any:
        """Run the steps before the last. The added terms read their output, so that the steps still run only once."""
        return self._whole[:-1].transform(rows) if self._last is not self._whole and len(self._whole) > 1 else rows

    def raw_scores(self, rows: Any) -> Floats:
        scores = np.asarray(getattr(self._whole, self._method)(rows), np.float64).reshape(rows.shape[0], -1)
        if self._method != "predict_proba":
            return scores
        scores = scores[:, 1:] if scores.shape[1] == 2 else scores
        return np.asarray(_to_logits(scores.shape[1]).transform(scores))

    def fit_term(self, rows: Any, targets: Floats, weights: Floats, size: TermSize) -> list[Any]:
        prepared = self.prepare(rows)
        regressors = [self._regressor(prepared, size) for _ in targets.T]
        return [
            regressor.fit(prepared, target, **{f"{regressor.steps[-1][0]}__sample_weight": weights})
            for regressor, target in zip(regressors, targets.T, strict=True)
        ]

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        last = self._moved(terms, bias) if self.is_linear else self._stacked(terms, bias)
        if self._last is self._whole:
            return last
        return Pipeline([*copy.deepcopy(self._whole.steps[:-1]), (self._whole.steps[-1][0], last)])

    def _regressor(self, prepared: Any, size: TermSize) -> Any:
        if self.is_linear:
            solver = {"positive": True} if self.constraints else {"solver": "lsqr"}
            return make_pipeline(StandardScaler(with_mean=False), Ridge(2 * size.rows_in_a_leaf / size.depth, **solver))
        shared = {
            "learning_rate": size.learning_rate,
            "min_samples_leaf": size.rows_in_a_leaf,
            "random_state": size.seed,
        }
        if sparse.issparse(prepared):
            if self.constraints:
                raise Inapplicable("trees that read a sparse matrix cannot keep the model's constraints")
            return make_pipeline(GradientBoostingRegressor(n_estimators=size.trees, max_depth=size.depth, **shared))
        text, count = _text_columns(prepared), prepared.shape[1]
        if not self.constraints.monotone.keys().isdisjoint(text):
            raise Inapplicable("added trees cannot keep the order of a monotone category")
        # The encoder puts the text columns first.
        kept = [
            at for at in (*text, *(at for at in range(count) if at not in text)) if at not in self.constraints.ignored
        ]
        sets = ([kept.index(at) for at in each if at in kept] for each in self.constraints.interactions)
        trees = HistGradientBoostingRegressor(
            max_iter=size.trees,
            max_leaf_nodes=2**size.depth,
            early_stopping=False,
            monotonic_cst=[self.constraints.monotone.get(at, 0) for at in kept] if self.constraints.monotone else None,
            interaction_cst=[*sets] or None,
            **shared,
        )
        if not text and len(kept) == count:
            return make_pipeline(trees)
        encoder = TargetEncoder(target_type="continuous", cv=KFold(5, shuffle=True, random_state=size.seed))
        columns = [
            ("text", encoder, [at for at in kept if at in text]),
            ("numbers", "passthrough", [at for at in kept if at not in text]),
        ]
        return make_pipeline(ColumnTransformer(columns), trees)

    def _moved(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        model = copy.deepcopy(self._last)
        slopes = sum(scale * np.array([each[-1].coef_ / each[0].scale_ for each in term]) for term, scale in terms)
        offsets = sum((scale * np.array([each[-1].intercept_ for each in term]) for term, scale in terms), bias)
        model.coef_ = model.coef_ + (np.reshape(slopes, model.coef_.shape) if terms else 0)
        model.intercept_ = model.intercept_ + (offsets if np.ndim(model.intercept_) else offsets[0])
        return model

    def _stacked(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        """Fill in a fitted stack by hand, since its last layer is known and must not be fitted again."""
        width, original = len(bias), copy.deepcopy(self._last)
        added = [regressor for term, _ in terms for regressor in term]
        named = [("original", original), *((f"term_{number}", regressor) for number, regressor in enumerate(added))]
        layer = LogisticRegression() if is_classifier(original) else LinearRegression()
        layer.coef_ = np.hstack([scale * np.eye(width) for scale in (1, *(scale for _, scale in terms))])
        layer.intercept_, layer.n_features_in_, final = bias, width + len(added), layer
        if self._method == "predict_proba":
            logits = ColumnTransformer([("logits", _to_logits(width), list(range(width)))], remainder="passthrough")
            final = make_pipeline(logits.fit(np.repeat([[0.0], [1.0]], layer.n_features_in_, axis=1)), layer)
        if is_classifier(original):
            stack = StackingClassifier(named, final, cv="prefit")
            stack._label_encoder = LabelEncoder()
            stack.classes_ = stack._label_encoder.classes_ = original.classes_
            layer.classes_ = np.arange(len(original.classes_))
        else:
            stack, layer.coef_, layer.intercept_ = StackingRegressor(named, final, cv="prefit"), layer.coef_[0], bias[0]
        stack.estimators_, stack.named_estimators_ = [part for _, part in named], Bunch(**dict(named))
        stack.stack_method_, stack.final_estimator_ = [self._method, *["predict"] * len(added)], final
        if hasattr(original, "feature_names_in_"):
            stack.feature_names_in_ = original.feature_names_in_
        return stack


def _text_columns(prepared: Any) -> list[int]:
    if hasattr(prepared, "dtypes"):
        return [at for at, dtype in enumerate(prepared.dtypes) if dtype.kind not in "biuf"]
    return [
        at
        for at, column in enumerate(prepared.T)
        if column.dtype == object and any(isinstance(cell, str) for cell in column)
    ]


def _to_logits(width: int) -> Any:
    squeeze = MinMaxScaler((_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    steps = make_pipeline(squeeze, FunctionTransformer(special.logit if width == 1 else np.log))
    return steps.fit(np.repeat([[0.0], [1.0]], width, axis=1))
