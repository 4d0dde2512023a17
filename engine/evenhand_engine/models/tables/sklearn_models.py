"""The `sklearn` loader, for estimators and pipelines that were saved with skops."""

import itertools
import pkgutil
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.utils.validation import check_array, check_is_fitted

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes, Floats, Numbers
from evenhand_engine.data.names import as_text, listed
from evenhand_engine.models.abilities import Inapplicable, Settings, TrainingSettings
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.constraints import Constraints
from evenhand_engine.models.tables.other_settings import variations_of
from evenhand_engine.models.tables.sklearn_boosters import booster_categories, cuts_for_itself, gives_hazards
from evenhand_engine.models.tables.sklearn_composition import Composition, score_method
from evenhand_engine.models.tables.sklearn_constraints import BOOSTER_LIBRARIES, constraints_of, library_of
from evenhand_engine.models.tables.sklearn_training import layers, plain_settings, trained_like, unfitted
from evenhand_engine.models.tables.table_model import (
    TableModel,
    TrainingRows,
    class_names,
    refuse_hazards,
    same_file_name,
)
from evenhand_engine.models.tables.tuner import TermSize, Write
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.names import name_key

# skops trusts scikit-learn's estimators. These are the parts that ordinary estimators hold besides.
_TRUSTED = {
    *("numpy.dtype", "numpy.number", "builtins.object", "collections.OrderedDict", "functools.partial"),
    *(f"sklearn.{name}" for name in (
        "calibration._CalibratedClassifier", "calibration._SigmoidCalibration", "calibration._TemperatureScaling",
        "compose._column_transformer.make_column_selector", "compose._column_transformer._RemainderColsList",
        "ensemble._hist_gradient_boosting.predictor.TreePredictor", "tree._tree.Tree",
        "feature_selection._univariate_selection.f_classif", "feature_selection._univariate_selection.f_regression",
        "feature_selection._univariate_selection.chi2", "feature_selection._mutual_info.mutual_info_classif",
        "metrics._classification.accuracy_score", "metrics._classification.balanced_accuracy_score",
        "metrics._classification.f1_score", "metrics._classification.log_loss", "metrics._ranking.roc_auc_score",
        "metrics._ranking.average_precision_score", "metrics._dist_metrics.EuclideanDistance64",
        "metrics._scorer._CurveScorer", "metrics._scorer._PassthroughScorer", "metrics._scorer._Scorer",
        "model_selection._split.KFold", "model_selection._split.StratifiedKFold",
        "neighbors._ball_tree.BallTree", "neighbors._kd_tree.KDTree",
        "neural_network._stochastic_optimizers.AdamOptimizer", "neural_network._stochastic_optimizers.SGDOptimizer",
        "utils._bunch.Bunch", "utils._metadata_requests.MetadataRequest",
        "utils._metadata_requests.MethodMetadataRequest", "utils.validation.check_array",
    )),
    *("lightgbm.basic.Booster", "lightgbm.sklearn.LGBMClassifier", "lightgbm.sklearn.LGBMRegressor"),
    *("lightgbm.sklearn.LGBMRanker", "xgboost.sklearn.XGBRanker"),
    *("xgboost.core.Booster", "xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor"),
}  # fmt: skip
# Their `predict` need not give the most probable class.
_OWN_THRESHOLD = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_OWN_CHOICE = ("SVC", "NuSVC", "DummyClassifier")


@dataclass(frozen=True, kw_only=True)
class SklearnModel(TableModel):
    estimator: Any
    has_own_threshold: bool
    chooses_for_itself: bool
    dtypes: Mapping[str, Any]
    """The pandas types that some columns had in training, where a table cannot hold them."""

    @property
    def why_not_tunable(self) -> str | None:
        if self.task != "regression" and score_method(self.estimator) == "predict":
            return "it gives no scores"
        if not self.constraints and any(map(constraints_of, _parts(self.estimator))):
            return "added trees could not keep the constraints of an estimator deep within it"
        return "it holds a threshold of its own" if self.has_own_threshold else None

    @cached_property
    def constraints(self) -> Constraints:
        return self._composition.constraints

    def outputs(self, batch: Batch) -> Outputs:
        rows, method = self._rows(batch), score_method(self.estimator)
        try:
            values = getattr(self.estimator, method)(rows)
            own = self.estimator.predict(rows) if self.chooses_for_itself and method != "predict" else None
        except MemoryError:
            raise
        except Exception as error:  # Each booster within a pipeline has exceptions of its own.
            raise InputError(f"The model cannot predict these rows: {str(error)[:400]}") from error
        return self._as_outputs(values, method, own)

    def _as_outputs(self, values: Any, method: str, own: Any) -> Outputs:
        """`values` come from the estimator's `method`, and `own` from its `predict` where that may disagree."""
        values = np.asarray(values)
        if self.task == "regression":
            return Outputs(values.reshape(len(values), -1))
        if method == "predict":
            return Outputs(np.eye(len(self.classes))[self._codes(values)], "probabilities")
        kind: Any = "probabilities" if method == "predict_proba" else "logits"
        return Outputs(values.reshape(len(values), -1), kind, None if own is None else self._codes(own))

    def raw_scores(self, batch: Batch) -> Floats:
        return self._composition.raw_scores(self._rows(batch))

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> list[Any]:
        return self._composition.fit_term(self._rows(batch), targets, weights, size)

    def term_scores(self, term: list[Any], batch: Batch) -> Floats:
        prepared = self._composition.prepare(self._rows(batch))
        return np.column_stack([regressor.predict(prepared) for regressor in term])

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        return self._composition.with_terms(terms, bias) if terms or bias.any() else self.estimator

    @property
    def shifts_in_kind(self) -> bool:
        return self.why_not_tunable is None and self._composition.is_linear

    def other_settings(self) -> list[Settings]:
        self.training_settings()
        prefix, learner = [*layers(self.estimator)][-1]
        return variations_of(plain_settings(learner), prefix)

    def _recorded_settings(self) -> TrainingSettings:
        parts = list(_parts(self.estimator))
        if any(type(part).__name__ == "FrozenEstimator" or vars(part).get("cv") == "prefit" for part in parts):
            raise Inapplicable("it holds a model that was fitted beforehand, as the stack from an earlier repair does")
        assumed = "A part with no random_state was given 0."
        if any(hasattr(part, "best_estimator_") for part in parts):
            assumed += " The search over settings was not repeated: its best settings were used."
        try:
            return TrainingSettings(plain_settings(unfitted(self.estimator)), assumed)
        except (RuntimeError, TypeError, AttributeError) as error:
            raise Inapplicable(f"scikit-learn cannot copy its settings: {str(error)[:300]}") from error

    def _trained(self, rows: TrainingRows, dropped: list[int], own: Settings, changes: Settings) -> Self:
        inputs, labels, weights = rows
        labels = self.estimator.classes_[labels] if self.task == "classification" else labels
        new = trained_like(self.estimator, (self._rows(inputs), labels, weights), dropped, changes)
        return replace(self, estimator=new)

    @cached_property
    def _composition(self) -> Composition:
        return Composition(self.estimator)

    def _rows(self, batch: Batch) -> Any:
        frame = self.inputs.frame(batch)
        frame = frame.astype({name: dtype for name, dtype in self.dtypes.items() if name in frame})
        frame = self.inputs.with_codes(frame, batch)
        return frame.to_numpy() if _input_names(self.estimator) is None else frame

    def _codes(self, predicted: Numbers) -> Codes:
        order = np.argsort(self.estimator.classes_)
        return np.asarray(order[np.searchsorted(self.estimator.classes_, predicted, sorter=order)], np.int32)


def load_sklearn(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    skops = require("skops.io", "sklearn")
    try:
        with zipfile.ZipFile(files.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > context.limits.model_bytes:
                raise InputError(
                    f"{files.name} unpacks to more than the limit of {context.limits.model_bytes:,} bytes."
                )
        if unknown := sorted(set(needed := skops.get_untrusted_types(file=files.path)) - _TRUSTED):
            raise InputError(
                f"{files.name} holds code that is not on the list of trusted types: {listed(unknown)}. "
                "Use scikit-learn's own classes, export the model to ONNX, or pass the live object to evenhand.audit."
            )
        estimator = skops.load(files.path, trusted=needed)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A file from another version of scikit-learn can raise nearly anything.
        raise InputError(
            f"{files.name} is damaged, or from another version of scikit-learn: {str(error)[:300]}"
        ) from error
    return estimator_model(estimator, spec, columns, same_file_name(files, skops.dump))


def estimator_model(
    estimator: Any, spec: ModelSpec, columns: list[str], write: Write, dtypes: Mapping[str, Any] | None = None
) -> Model:
    """Make a model of any estimator or booster. A booster's own library runs it, whatever it is wrapped in."""
    if library := library_of(estimator):
        build = pkgutil.resolve_name(f"evenhand_engine.models.tables.{library}_models:{library}_model")
        return cast(Model, build(estimator, spec, columns, write))
    if not isinstance(estimator, BaseEstimator) or not (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(f"The model is a {type(estimator).__name__}, which is neither a classifier nor a regressor.")
    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise InputError("The model has not been fitted.") from error
    parts = list(_parts(estimator))
    count = getattr(estimator, "n_features_in_", len(columns))
    names = _input_names(estimator) or (columns if len(columns) == count else [*map(str, range(count))])
    text = {name for part in parts for name in _text_columns(part)}
    encoded = _encoded_columns(parts)
    seen = _categories_seen(parts, text, encoded)
    refuse_hazards(any(map(gives_hazards, parts)))
    kind, task, classes = SklearnModel, "regression", tuple[str, ...]()
    if labels := _count_labels(estimator):
        kind, task = pkgutil.resolve_name(f"{__package__}.sklearn_multilabel:SklearnMultilabelModel"), "multilabel"
    elif is_classifier(estimator):
        task, classes = "classification", class_names(estimator.classes_)
    known = ("sklearn", *BOOSTER_LIBRARIES)
    features = [
        Feature(str(name), "open category" if name in text else "any", is_code=name in encoded, known=seen.get(name))
        for name in names
    ]
    has_own_threshold = any(type(part).__name__ in _OWN_THRESHOLD or cuts_for_itself(part) for part in parts)
    # An encoder that was fitted on objects, such as truth values with blanks, fails on an array of floats.
    dtypes = {name: object for name, values in encoded.items() if values.dtype == object and name not in text} | {
        **(dtypes or {})
    }
    return kind(
        inputs=RawColumns.of(features, spec, columns, settle=booster_categories(parts, dtypes, skip={*text, *encoded})),
        classes=classes,
        task=task,
        width=labels or (len(classes) if len(classes) > 2 else 1),
        write=write,
        estimator=estimator,
        has_own_threshold=has_own_threshold,
        chooses_for_itself=has_own_threshold
        or any(
            type(part).__name__ in _OWN_CHOICE or not type(part).__module__.startswith(known)
            for part in parts
            if hasattr(part, "classes_")
        ),
        dtypes=dtypes,
    )


def _input_names(estimator: Any) -> list[str] | None:
    """CatBoost keeps the names under an attribute of its own, which a pipeline does not pass on."""
    first = estimator[0] if hasattr(estimator, "steps") else estimator
    names = getattr(estimator, "feature_names_in_", getattr(first, "feature_names_", None))
    return None if names is None else [*names]


def _count_labels(estimator: Any) -> int:
    """Count a multi-label classifier's labels. Any other estimator has none."""
    if not is_classifier(estimator):
        return 0
    if isinstance(estimator.classes_, list) and np.ndim(estimator.classes_[0]):
        for classes in estimator.classes_:
            if not set(map(name_key, classes.tolist())) <= {"0", "1"}:
                found = listed([*map(as_text, classes.tolist())])
                raise InputError(f"Each output of a multi-label model must be 0 or 1, and one has the classes {found}.")
        return len(estimator.classes_)
    last = estimator
    while (inner := last[-1] if hasattr(last, "steps") else getattr(last, "best_estimator_", None)) is not None:
        last = inner
    kinds = (getattr(part, "y_type_", "") for part in vars(last).values())
    return len(estimator.classes_) if "multilabel-indicator" in kinds else 0


def _parts(value: Any, depth: int = 0) -> Iterator[Any]:
    """Yield an estimator and those within it."""
    if (isinstance(value, BaseEstimator) or library_of(value) == "catboost") and depth < 30:
        yield value
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for item in value[:100]:
            yield from _parts(item, depth + 1)


def _encoded_columns(parts: list[Any]) -> dict[str, NDArray[Any]]:
    """Give the values that the encoders were fitted on, by column. Behind an imputer, the imputer knows the names."""
    behind = {
        id(second): first.get_feature_names_out()
        for part in parts
        for (_, first), (_, second) in itertools.pairwise(vars(part).get("steps", []))
        if isinstance(first, SimpleImputer) and hasattr(first, "feature_names_in_")
    }
    found: dict[str, NDArray[Any]] = {}
    for encoder in (part for part in parts if "categories_" in vars(part)):
        names = vars(encoder).get("feature_names_in_", behind.get(id(encoder), []))
        for name, values in zip(names, encoder.categories_, strict=False):
            found[name] = np.concatenate([found[name], values]) if name in found else values
    return found


def _categories_seen(parts: list[Any], text: set[str], encoded: dict[str, NDArray[Any]]) -> dict[str, list[Any]]:
    """Give the values that each column may hold. That is unknown where a function may change them on their way."""
    functions = (part.func for part in parts if type(part).__name__ == "FunctionTransformer")
    if any(getattr(function, "func", function) not in (None, check_array) for function in functions):
        return {}
    if not all(type(part).__module__.startswith(("sklearn", *BOOSTER_LIBRARIES)) for part in parts):
        return {}
    encoders = [vars(part) for part in parts if "categories_" in vars(part)]
    every_text = [
        value for each in encoders for values in each["categories_"] for value in values if isinstance(value, str)
    ]
    # An imputer replaces its own mark for a missing value before any encoder sees it.
    marks = [part.missing_values for part in parts if isinstance(part, SimpleImputer)]
    marks = [mark for mark in marks if isinstance(mark, str | int | float) and mark == mark]
    seen = dict.fromkeys(text if every_text else (), every_text) | {
        name: values.tolist() for name, values in encoded.items()
    }
    return {
        name: [*values, *(mark for mark in marks if isinstance(mark, str) == (name in text))]
        for name, values in seen.items()
    }


def _text_columns(part: Any) -> list[str]:
    """Name the columns that a fitted encoder or imputer knows as text. In a CSV file they may look like numbers."""
    seen = vars(part).get("categories_", vars(part).get("statistics_", []))
    names = vars(part).get("feature_names_in_", [])
    return [name for name, values in zip(names, seen, strict=False) if isinstance(np.ravel(values)[0], str)]
