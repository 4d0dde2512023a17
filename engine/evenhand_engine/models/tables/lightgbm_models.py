"""The `lightgbm` loader. A repair appends trees to the model's own text."""

import copy
import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.cells import Column
from evenhand_engine.data.names import listed
from evenhand_engine.models.abilities import Settings, TrainingSettings
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.constraints import Constraints, monotone_in
from evenhand_engine.models.tables.lightgbm_categories import CategoryLists
from evenhand_engine.models.tables.lightgbm_training import recorded_settings, trained_like
from evenhand_engine.models.tables.table_model import LOST_OFFSET, TableModel, TrainingRows, class_names, same_file_name
from evenhand_engine.models.tables.tuner import TermSize, Write
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_TASKS: dict[str, str | None] = {
    **dict.fromkeys(("binary", "cross_entropy", "multiclass", "multiclassova"), "classification"),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), "ranking"),
    "custom": None,
}
_START_FROM_THE_MEAN = ("binary", "cross_entropy", "regression", "poisson", "gamma", "tweedie")
_WRAPPERS_NAMES = {
    "num_iterations": "n_estimators",
    "min_data_in_leaf": "min_child_samples",
    "lambda_l2": "reg_lambda",
    "feature_fraction": "colsample_bytree",
    "seed": "random_state",
}
_CONSTANT_TREE = "num_leaves=1\nnum_cat=0\nleaf_value={!r}\nis_linear=0\nshrinkage=1\n\n\n"


@dataclass(frozen=True, kw_only=True)
class LightgbmModel(TableModel):
    booster: Any
    header: dict[str, str]
    category_features: list[int]
    wrapper: Any = None
    """The LGBMClassifier or LGBMRegressor that held the booster, if it came in one."""

    @property
    def why_not_tunable(self) -> str | None:
        is_forest = "average_output" in self.header
        return "it averages its trees, so one more would change what all the others add" if is_forest else None

    @cached_property
    def constraints(self) -> Constraints:
        return constraints_in(self.booster)

    def outputs(self, batch: Batch) -> Outputs:
        values = self.booster.predict(np.ascontiguousarray(batch)).reshape(len(batch), -1)
        return Outputs(values, "probabilities" if self.task == "classification" else "logits")

    def raw_scores(self, batch: Batch) -> Floats:
        return np.asarray(self._steepness * self.booster.predict(batch, raw_score=True).reshape(len(batch), -1))

    def raw_scores_over(self, offsets: Floats, batch: Batch) -> Floats:
        return self.raw_scores(np.ascontiguousarray(batch)) + self._steepness * offsets

    def outputs_from(self, raw_scores: Floats) -> Outputs:
        objective = self.header.get("objective", "")
        if objective.startswith(("poisson", "gamma", "tweedie")):
            return Outputs(np.exp(raw_scores))
        if objective == "cross_entropy_lambda":
            return Outputs(np.logaddexp(0, raw_scores))
        return Outputs(raw_scores * np.abs(raw_scores) if objective.endswith(" sqrt") else raw_scores)

    def input_importance(self) -> Floats:
        return np.asarray(self.booster.feature_importance("gain"), np.float64)

    def shapley_values(self, batch: Batch) -> Floats:
        values = self.booster.predict(batch, pred_contrib=True).reshape(len(batch), self.width, -1)
        return np.asarray(self._steepness * values[..., :-1])

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> list[Any]:
        lightgbm = require("lightgbm", "lightgbm")
        settings: dict[str, Any] = {
            "learning_rate": size.learning_rate,
            "num_leaves": 2**size.depth,
            "min_data_in_leaf": size.rows_in_a_leaf,
            "min_data_per_group": size.rows_in_a_leaf,
            "seed": size.seed % 2**31,
        } | {
            "cat_smooth": size.rows_in_a_leaf // 4,
            "cat_l2": 1,
            "min_data_in_bin": 1,
            "max_cat_threshold": 128,
            "deterministic": True,
            "force_row_wise": True,
            "verbose": -1,
        }
        if self.constraints.monotone:
            settings["monotone_constraints"] = self.constraints.directions(batch.shape[1])
        if self.constraints.interactions:
            settings["interaction_constraints"] = self.constraints.interactions
        rows = partial(lightgbm.Dataset, batch, weight=weights, categorical_feature=self.category_features)
        return [lightgbm.train(settings, rows(np.ascontiguousarray(target)), size.trees) for target in targets.T]

    def term_scores(self, term: list[Any], batch: Batch) -> Floats:
        return np.column_stack([booster.predict(batch) for booster in term])

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        head, trees, tail = _split(self.booster.model_to_string())
        for term, scale in terms:
            # The trees take turns by class, so a class that stopped early is filled up with empty ones.
            turns = itertools.zip_longest(
                *(_split(booster.model_to_string())[1] for booster in term), fillvalue=_CONSTANT_TREE.format(0.0)
            )
            trees += [_scaled(tree, scale / self._steepness) for turn in turns for tree in turn]
        trees += [_CONSTANT_TREE.format(value) for value in (bias / self._steepness).tolist() if bias.any()]
        blocks = [f"Tree={number}\n{tree}" for number, tree in enumerate(trees)]
        head = re.sub(r"tree_sizes=.*", f"tree_sizes={' '.join(str(len(block)) for block in blocks)}", head)
        booster = require("lightgbm", "lightgbm").Booster(model_str=head + "".join(blocks) + tail)
        if self.wrapper is None:
            return booster
        wrapper = copy.deepcopy(self.wrapper)
        wrapper._Booster, wrapper._best_iteration = booster, 0
        return wrapper

    def _recorded_settings(self) -> TrainingSettings:
        trees = self.booster.best_iteration if self.booster.best_iteration > 0 else self.tree_count
        settings = recorded_settings(self.booster) | {"num_iterations": trees}
        if self.wrapper is None and self.task == "classification":
            return TrainingSettings(settings, "LightGBM's file does not record class_weight, so none was used.")
        by_class = getattr(self.wrapper, "class_weight", None)
        if isinstance(by_class, dict):
            by_class = [float(by_class.get(name, 1)) for name in self.wrapper.classes_]
        return TrainingSettings(settings | ({"class_weight": by_class} if by_class else {}), "")

    def _trained(self, rows: TrainingRows, dropped: list[int], own: Settings, changes: Settings) -> Self:
        # A new seed sets the seeds of bagging and the like.
        settings = {name: own[name] for name in own if "seed" not in changes or not name.endswith("_seed")} | changes
        inputs, labels, weights = rows
        if by_class := settings.pop("class_weight", None):
            by_row = compute_sample_weight(by_class if by_class == "balanced" else dict(enumerate(by_class)), labels)
            weights = by_row if weights is None else by_row * weights
        booster = trained_like(self.booster, self.category_features, (inputs, labels, weights), dropped, settings)
        wrapper = copy.deepcopy(self.wrapper)
        if wrapper is not None:
            wrapper.set_params(**{_WRAPPERS_NAMES.get(name, name): value for name, value in changes.items()})
        return replace(
            self, booster=booster, header=_header(booster), tree_count=booster.current_iteration(), wrapper=wrapper
        )

    @property
    def _steepness(self) -> float:
        """The factor that turns a raw score into a logit."""
        return float(self.header.get("objective", "").partition("sigmoid:")[2] or 1)


def load_lightgbm(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    lightgbm, text = require("lightgbm", "lightgbm"), files.path.read_text("utf-8", "replace")
    # The library reads past the end of a file that was cut short.
    if "\nend of trees" not in text:
        raise InputError(f"{files.name} is cut short: it ends before its last tree.")
    try:
        booster = lightgbm.Booster(model_str=text)
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise InputError(f"LightGBM cannot load {files.name}: {str(error)[:400]}") from error
    model = lightgbm_model(booster, spec, columns, same_file_name(files, lightgbm.Booster.save_model))
    bare = [each.name for each in model.inputs.features if each.is_code and not each.is_category]
    # The library's own save always ends in this line, even where there are no categories to list.
    if bare and "pandas_categorical:" not in text:
        model.guesses.append(
            f"The model was saved without the categories of {listed(bare)}. Their numbers were taken as the codes. "
            "List each column's values in model.categories, in the order of their codes."
        )
    return model


def lightgbm_model(model: Any, spec: ModelSpec, columns: list[str], write: Write) -> LightgbmModel:
    """`model` is a booster, or one of LightGBM's scikit-learn estimators."""
    booster = getattr(model, "booster_", model)
    header, lists = _header(booster), category_lists(booster)
    features = [Feature(name) for name in booster.feature_name()]
    inputs = RawColumns.of(features, spec, columns, settle=lists.settle)
    lists.given = {at for at, feature in enumerate(features) if feature.is_category}
    lists.assign(features, lists.usual_places())
    objective = header.get("objective", "custom").partition(" ")[0]
    return LightgbmModel(
        inputs=inputs,
        guesses=[LOST_OFFSET] if objective in _START_FROM_THE_MEAN and _began_from_an_offset(booster) else [],
        classes=class_names(getattr(model, "classes_", [])),
        task=_TASKS.get(objective, "regression"),
        width=booster.num_model_per_iteration(),
        write=write,
        tree_count=booster.current_iteration(),
        booster=booster,
        header=header,
        category_features=lists.categorical,
        wrapper=None if model is booster else model,
    )


def category_lists(booster: Any) -> CategoryLists:
    ranges = _header(booster)["feature_infos"].split()
    stated = re.search(r"\[categorical_feature: ([\d,]+)\]", booster.model_to_string(num_iteration=1))
    by_range = [at for at, info in enumerate(ranges) if info[0] != "[" and info != "none"]
    lists = [np.array(each, object).tolist() for each in booster.pandas_categorical or []]
    return CategoryLists(lists, ranges, sorted(map(int, stated[1].split(","))) if stated else by_range)


def categories_in(model: Any, column: Callable[[str], Column | None]) -> list[Feature]:
    """Give the categorical inputs of an estimator in a pipeline."""
    features = [Feature(name) for name in model.booster_.feature_name()]
    category_lists(model.booster_).settle(features, lambda at: column(features[at].name))
    return [each for each in features if each.is_category]


def constraints_in(model: Any) -> Constraints:
    booster = getattr(model, "booster_", model)
    sets = re.search(r"^\[interaction_constraints: (.*)\]$", booster.model_to_string(num_iteration=1), re.MULTILINE)
    directions = _header(booster).get("monotone_constraints", "").split()
    interactions = json.loads(f"[{sets[1] if sets else ''}]")
    # LightGBM never splits on an input that is in none of the sets.
    unlisted = set(range(booster.num_feature())).difference(*interactions) if interactions else ()
    return Constraints(monotone_in([*map(int, directions)]), interactions, sorted(unlisted))


def _began_from_an_offset(booster: Any) -> bool:
    """Unless it has an offset, LightGBM adds the labels' mean to its first tree, and marks that tree as not shrunk.

    It also adds no mean that is 0, as that of balanced classes is. Without bagging, the tree's root is then 0 too.
    """
    _, trees, tail = _split(booster.model_to_string(num_iteration=1))
    settings = dict(re.findall(r"^\[(\w+): (.*)\]$", tail, re.MULTILINE))
    first = dict(re.findall(r"^(shrinkage|internal_value)=(\S+)", "".join(trees[:1]), re.MULTILINE))
    usual = {
        "boosting": "gbdt",
        "boost_from_average": "1",
        "bagging_freq": "0",
        "scale_pos_weight": "1",
        "use_quantized_grad": "0",
    }
    is_usual = all(settings.get(name) == value for name, value in usual.items())
    return is_usual and float(first.get("shrinkage", 1)) != 1 and abs(float(first.get("internal_value", 0))) > 1e-4


def _header(booster: Any) -> dict[str, str]:
    lines = _split(booster.model_to_string(num_iteration=1))[0].splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def _split(text: str) -> tuple[str, list[str], str]:
    """Split a model's text into its header, its trees and what follows them."""
    body, end, tail = text.partition("end of trees")
    head, *trees = re.split(r"^Tree=\d+\n", body, flags=re.MULTILINE)
    return head, trees, end + tail


def _scaled(tree: str, scale: float) -> str:
    def multiply(line: re.Match[str]) -> str:
        return f"{line[1]}={' '.join(repr(scale * float(value)) for value in line[2].split())}"

    return re.sub(r"^(leaf_value|internal_value)=(.*)$", multiply, tree, flags=re.MULTILINE)
