"""The `catboost` loader. A repair sums the model with further ones, by the library's own `sum_models`."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Inapplicable, Settings, TrainingSettings
from evenhand_engine.models.extras import require
from evenhand_engine.models.formats import RESAVE
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.catboost_categories import features_of
from evenhand_engine.models.tables.constraints import Constraints
from evenhand_engine.models.tables.other_settings import variations_of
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

_CLASSIFIERS = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "Focal")
_RANKERS = ("YetiRank", "PairLogit", "Query", "GroupQuantile", "LambdaMart", "StochasticRank", "StochasticFilter")
_MULTILABEL = ("MultiLogloss", "MultiCrossEntropy")
_SEVERAL_TARGETS = ("MultiRMSE", "MultiQuantile", "RMSEWithUncertainty")
# These are given for training, but left out of `get_all_params`. What else it leaves out names files and machines.
_UNLISTED = ("scale_pos_weight", "feature_weights", "first_feature_use_penalties", "per_float_feature_quantization")
_NOT_OF_THE_MODEL = ("od_", "use_best_model", "eval_", "custom_metric", "task_type", "devices", "gpu_", "pinned_")
_THRESHOLD = "binclass_probability_threshold"


@dataclass(frozen=True, kw_only=True)
class CatboostModel(TableModel):
    model: Any
    loss: str

    @property
    def why_not_tunable(self) -> str | None:
        is_symmetric = self.model.get_all_params().get("grow_policy", "SymmetricTree") == "SymmetricTree"
        return None if is_symmetric else "CatBoost can add trees only to a model of symmetric ones"

    @cached_property
    def constraints(self) -> Constraints:
        return constraints_in(self.model)

    def outputs(self, batch: Batch) -> Outputs:
        return self.outputs_from(self.raw_scores(batch))

    def raw_scores_over(self, offsets: Floats, batch: Batch) -> Floats:
        return self.raw_scores(batch) + offsets

    def input_importance(self) -> Floats | None:
        # A model that was exported without the weights of its leaves cannot say.
        with suppress(require("catboost", "catboost").CatBoostError):
            return np.asarray(self.model.get_feature_importance(type="PredictionValuesChange", thread_count=1))
        return None

    def outputs_from(self, raw_scores: Floats) -> Outputs:
        scores = raw_scores
        if self.loss in ("Poisson", "Tweedie"):
            return Outputs(np.exp(scores))
        cut = own_threshold(self.model)
        own = (special.expit(scores if self.task == "multilabel" else scores[:, 0]) > cut).astype(np.int32)
        return Outputs(scores, "logits", None if cut == 0.5 else own)

    def raw_scores(self, batch: Batch) -> Floats:
        return self.term_scores(self.model, batch)

    def shapley_values(self, batch: Batch) -> Floats:
        values = self.model.get_feature_importance(self._pool(batch), type="ShapValues")
        return np.asarray(values.reshape(len(batch), self.width, -1)[..., :-1])

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> Any:
        settings = {
            "loss_function": "RMSE" if self.width == 1 else "MultiRMSE",
            "iterations": size.trees,
            "depth": size.depth,
            "learning_rate": size.learning_rate,
            "random_seed": size.seed,
            "thread_count": pa.cpu_count(),
        } | {
            "one_hot_max_size": 255,
            "max_ctr_complexity": 1,
            "allow_const_label": True,
            "allow_writing_files": False,
            "verbose": 0,
        }
        if self.constraints.monotone:
            # By default, monotone training shrinks all of its earlier trees at each step.
            settings |= {"monotone_constraints": self.constraints.monotone, "model_shrink_rate": 0}
        if self.constraints.ignored:
            settings["ignored_features"] = self.constraints.ignored
        rows = self._pool(batch, label=targets[:, 0] if self.width == 1 else targets, weight=weights)
        return (
            require("catboost", "catboost")
            .CatBoost(settings | {"nan_mode": self.model.get_all_params().get("nan_mode", "Min")})
            .fit(rows)
        )

    def term_scores(self, term: Any, batch: Batch) -> Floats:
        # A ranker's own method takes no prediction_type.
        predict = require("catboost", "catboost").CatBoost.predict
        scores = predict(term, self._pool(batch), prediction_type="RawFormulaVal", thread_count=pa.cpu_count())
        return np.asarray(scores).reshape(len(batch), -1)

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        catboost = require("catboost", "catboost")
        total = self.model.copy()
        if terms:
            for term, _ in terms if self.width > 1 else []:
                term.get_metadata()["class_params"] = self.model.get_metadata()["class_params"]
            # Any other policy would blend the original's counters of categories with those of the added trees.
            summed = catboost.sum_models(
                [self.model, *(term for term, _ in terms)], [1, *(scale for _, scale in terms)], "KeepAllTables"
            )
            metadata = summed.get_metadata()
            for key in list(metadata.keys()):
                del metadata[key]
            for key, value in self.model.get_metadata().items():
                metadata[key] = value
            total = type(self.model)().load_model(blob=summed._serialize_model())
        scale, old_bias = total.get_scale_and_bias()
        total.set_scale_and_bias(scale, (old_bias + bias).tolist())
        return total

    def other_settings(self) -> list[Settings]:
        """CatBoost would choose another learning rate for other settings, so each variation names the model's own."""
        own, used = self.training_settings().values, self.model.get_all_params()
        varied = {name: own.get(name, used[name]) for name in ("depth", "iterations", "l2_leaf_reg", "random_seed")}
        rate = {"learning_rate": own.get("learning_rate", used["learning_rate"])}
        return [each | rate for each in variations_of(varied | {"rsm": own.get("rsm")})]

    def _recorded_settings(self) -> TrainingSettings:
        given = json.loads(self.model.get_metadata().get("params", "{}")).get("flat_params")
        if given is None or self.loss.startswith("PythonUserDefined"):
            raise Inapplicable("its objective is the team's own code, or its file does not record its settings")
        used = self.model.get_all_params()
        settings = {
            name: value
            for name, value in given.items()
            if (name in used or name in _UNLISTED) and not name.startswith(_NOT_OF_THE_MODEL)
        }
        if self.tree_count < used["iterations"]:
            settings |= {"iterations": self.tree_count, "learning_rate": used["learning_rate"]}
        return TrainingSettings(settings, "")

    def _trained(self, rows: TrainingRows, dropped: list[int], own: Settings, changes: Settings) -> Self:
        (inputs, labels, weights), classes = rows, np.asarray(self.model.classes_)
        settings = own | changes | {"allow_writing_files": False, "verbose": 0, "thread_count": pa.cpu_count()}
        if ignored := sorted({*self.constraints.ignored, *dropped}):
            settings["ignored_features"] = ignored
        pool = self._pool(inputs, label=classes[labels] if len(classes) else labels, weight=weights)
        new = require("catboost", "catboost").CatBoost(settings).fit(pool)
        if class_names(new.classes_) != class_names(classes):
            raise Inapplicable("CatBoost put the classes in another order")
        if _THRESHOLD in self.model.get_metadata():
            new.get_metadata()[_THRESHOLD] = self.model.get_metadata()[_THRESHOLD]
        return replace(
            self, model=type(self.model)().load_model(blob=new._serialize_model()), tree_count=new.tree_count_
        )

    def _pool(self, batch: Batch, **columns: Any) -> Any:
        frame = self.inputs.with_codes(self.inputs.frame(batch, as_categories=True), batch)
        categorical = self.model.get_cat_feature_indices()
        coded = {frame.columns[at]: int for at in categorical if self.inputs.features[at].takes_codes}
        return require("catboost", "catboost").Pool(frame.astype(coded), cat_features=categorical, **columns)


def load_catboost(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    catboost = require("catboost", "catboost")
    with files.path.open("rb") as file:
        kind = "cbm" if file.read(4) == b"CBM1" else "json"
    try:
        model = catboost.CatBoost().load_model(str(files.path), format=kind)
    except catboost.CatBoostError as error:
        raise InputError(
            f"{files.name} is damaged, or not a CatBoost model. Save it with {RESAVE['catboost']}"
        ) from error
    if kind == "json" and model.get_cat_feature_indices():
        raise InputError(f"CatBoost's JSON loses a model's categories. Save it with {RESAVE['catboost']}")
    return catboost_model(
        model, spec, columns, same_file_name(files, lambda new, path: new.save_model(str(path), format=kind))
    )


def catboost_model(model: Any, spec: ModelSpec, columns: list[str], write: Write) -> Model:
    loss = str(model.get_all_params().get("loss_function", "")).partition(":")[0]
    if loss in _SEVERAL_TARGETS or model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise InputError("CatBoost models of several quantities, or with text or embedding inputs, are not supported.")
    refuse_hazards(loss == "Cox")
    classes = class_names(model.classes_)
    task = "classification" if classes or loss in _CLASSIFIERS else "regression"
    task = "ranking" if loss.startswith(_RANKERS) else task
    return CatboostModel(
        inputs=RawColumns.of(features_of(model), spec, columns),
        classes=classes,
        task="multilabel" if loss in _MULTILABEL else task,
        width=len(classes) if loss.startswith(("MultiClass", *_MULTILABEL)) else 1,
        write=write,
        tree_count=model.tree_count_,
        own_cut=0 if spec.threshold is not None or spec.thresholds else float(special.logit(own_threshold(model))),
        model=model,
        loss=loss,
    )


def own_threshold(model: Any) -> float:
    return float(model.get_metadata().get(_THRESHOLD, 0.5))


def categories_in(model: Any, column: object) -> list[Feature]:
    """Give the categorical inputs of an estimator in a pipeline."""
    return [each for each in features_of(model) if each.is_category]


def constraints_in(model: Any) -> Constraints:
    """The file counts only the numeric inputs when it names a monotone one."""
    settings, categorical = model.get_all_params(), model.get_cat_feature_indices()
    numeric = [at for at in range(len(model.feature_names_)) if at not in categorical]
    monotone = {numeric[int(at)]: sign for at, sign in (settings.get("monotone_constraints") or {}).items() if sign}
    return Constraints(monotone, ignored=[int(at) for at in settings.get("ignored_features") or []])
