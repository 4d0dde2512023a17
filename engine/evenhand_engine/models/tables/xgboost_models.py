"""The `xgboost` loader. A repair appends trees to the model's own JSON."""

import copy
import itertools
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.data.names import listed
from evenhand_engine.models.abilities import Inapplicable, Settings, TrainingSettings
from evenhand_engine.models.extras import require
from evenhand_engine.models.formats import RESAVE
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.constraints import Constraints
from evenhand_engine.models.tables.table_model import TableModel, TrainingRows, refuse_hazards, same_file_name
from evenhand_engine.models.tables.tuner import TermSize, Write
from evenhand_engine.models.tables.xgboost_constraints import constraints_of, stated_constraints
from evenhand_engine.models.tables.xgboost_training import settings_of, trained_like
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_PROBABILITIES = ("binary:logistic", "reg:logistic", "multi:softprob")
_LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:aft")
# XGBClassifier cuts whatever its booster gives at 0.5, even where that is a logit.
_CLASSIFIERS_CUT = 0.5
_DART_OFFSET = (
    "The offset was added once, as Booster.predict adds it. For a dart booster, inplace_predict and the estimators add "
    "it again for each tree."
)


@dataclass(frozen=True, kw_only=True)
class XgboostModel(TableModel):
    booster: Any
    objective: str
    has_plain_trees: bool
    stated: dict[str, str]
    """The constraints that the booster states, as XGBoost writes them."""

    missing: float = np.nan
    wrapper: Any = None
    """The XGBClassifier or XGBRegressor that held the booster, if it came in one."""

    @property
    def why_not_tunable(self) -> str | None:
        return None if self.has_plain_trees else "it is linear, or its leaves hold several values"

    @cached_property
    def constraints(self) -> Constraints:
        return constraints_of(self.stated, _trees(self.booster), self.booster.num_features())

    def outputs(self, batch: Batch) -> Outputs:
        if self.objective in _PROBABILITIES:
            return Outputs(self._predict(batch, raw=False), "probabilities")
        if self.task == "regression":
            return Outputs(self._predict(batch, raw=False))
        return self.outputs_from(self._predict(batch, raw=True))

    def raw_scores(self, batch: Batch) -> Floats:
        return self._predict(batch, raw=True).astype(np.float64)

    def raw_scores_over(self, offsets: Floats, batch: Batch) -> Floats:
        """A base margin takes the place of the model's own intercept."""
        rows = self._matrix(batch, base_margin=np.ascontiguousarray(offsets[:, 0]))
        return np.asarray(self.booster.predict(rows, output_margin=True, validate_features=False)[:, None], np.float64)

    def outputs_from(self, raw_scores: Floats) -> Outputs:
        if self.objective in _PROBABILITIES:
            return Outputs(special.expit(raw_scores), "probabilities")
        if self.own_cut:
            scores = raw_scores if self.task == "multilabel" else raw_scores[:, 0]
            return Outputs(raw_scores, "logits", (scores > self.own_cut).astype(np.int32))
        return Outputs(np.exp(raw_scores) if self.objective in _LOGARITHMIC else raw_scores)

    def input_importance(self) -> Floats | None:
        names = self.booster.feature_names or [f"f{at}" for at in range(self.booster.num_features())]
        gains = self.booster.get_score(importance_type="total_gain") if self.has_plain_trees else {}
        return np.array([gains.get(name, 0.0) for name in names])

    def shapley_values(self, batch: Batch) -> Floats:
        values = self.booster.predict(self._matrix(batch), pred_contribs=True, validate_features=False)
        return np.asarray(values.reshape(len(batch), self.width, -1)[..., :-1], np.float64)

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> list[Any]:
        settings = {
            "learning_rate": size.learning_rate,
            "max_depth": size.depth,
            "min_child_weight": size.rows_in_a_leaf * weights.mean(),
            "seed": size.seed,
            "base_score": 0,
        }
        if self.constraints.monotone:
            settings["monotone_constraints"] = tuple(self.constraints.directions(batch.shape[1]))
        if self.constraints.interactions:
            settings["interaction_constraints"] = json.dumps(self.constraints.interactions)
        if self.constraints.ignored:
            batch = np.where(np.isin(range(batch.shape[1]), self.constraints.ignored), np.nan, batch)
        train = require("xgboost", "xgboost").train
        # A score that is not to change, such as that of another label, gets no trees.
        return [
            train(settings, self._matrix(batch, label=target, weight=weights), size.trees) if target.any() else None
            for target in targets.T
        ]

    def term_scores(self, term: list[Any], batch: Batch) -> Floats:
        scores = np.zeros((len(batch), self.width))
        for index, booster in enumerate(term):
            if booster is not None:
                scores[:, index] = booster.inplace_predict(batch, missing=self.missing)
        return scores

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        document = json.loads(self.booster.save_raw("json"))
        outer = document["learner"]["gradient_booster"]
        forest = outer.get("gbtree", outer)["model"]
        rounds: list[dict[int, Any]] = []
        for term, scale in terms:
            by_score = {index: _trees(booster) for index, booster in enumerate(term) if booster is not None}
            for trees in zip(*by_score.values(), strict=True):
                rounds.append({index: _scaled(tree, scale) for index, tree in zip(by_score, trees, strict=True)})
        if bias.any():
            rounds.append(
                {index: _constant_tree(value, forest["trees"][0]) for index, value in enumerate(bias.tolist())}
            )
        for trees in rounds:
            forest["trees"] += [
                tree | {"id": len(forest["trees"]) + place} for place, tree in enumerate(trees.values())
            ]
            forest["tree_info"] += trees.keys()
            forest["iteration_indptr"].append(len(forest["trees"]))
            outer.get("weight_drop", []).extend([1.0] * len(trees))
        forest["gbtree_model_param"]["num_trees"] = str(len(forest["trees"]))
        booster = require("xgboost", "xgboost").Booster(model_file=bytearray(json.dumps(document).encode()))
        booster.set_attr(best_iteration=None, best_score=None, **self.stated)
        if self.wrapper is None:
            return booster
        wrapper = copy.deepcopy(self.wrapper)
        wrapper._Booster = booster
        return wrapper

    def _recorded_settings(self) -> TrainingSettings:
        if reason := self.why_not_tunable:
            raise Inapplicable(reason)
        if callable(getattr(self.wrapper, "objective", None)):
            raise Inapplicable("its objective is the team's own code")
        if self.objective.startswith(("rank:", "survival:")):
            raise Inapplicable(f"its objective, {self.objective}, needs more than a label for each row")
        return settings_of(self.booster, _trees(self.booster), self.constraints)

    def _trained(self, rows: TrainingRows, dropped: list[int], own: Settings, changes: Settings) -> Self:
        booster = trained_like(self.booster, self.missing, rows, dropped, own | changes)
        wrapper = copy.deepcopy(self.wrapper)
        if wrapper is not None:
            wrapper.set_params(**changes)
        return replace(self, booster=booster, tree_count=booster.num_boosted_rounds(), wrapper=wrapper)

    def _predict(self, batch: Batch, *, raw: bool) -> Numbers:
        if self.has_plain_trees:
            kind = "margin" if raw else "value"
            values = self.booster.inplace_predict(
                batch, predict_type=kind, missing=self.missing, validate_features=False
            )
        else:
            values = self.booster.predict(self._matrix(batch), output_margin=raw, validate_features=False)
        return np.asarray(values).reshape(len(batch), -1)

    def _matrix(self, batch: Batch, **columns: Floats) -> Any:
        kinds = [kind if kind == "c" else "q" for kind in self.booster.feature_types or "q" * batch.shape[1]]
        matrix = require("xgboost", "xgboost").DMatrix
        return matrix(batch, feature_types=kinds, enable_categorical=True, missing=self.missing, **columns)


def load_xgboost(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    xgboost, content = require("xgboost", "xgboost"), bytearray(files.path.read_bytes())
    try:
        booster = xgboost.Booster(model_file=content)
    except (xgboost.core.XGBoostError, UnicodeError) as error:
        raise InputError(
            f"{files.name} is damaged, or in XGBoost's old binary format. Save it with {RESAVE['xgboost']}"
        ) from error
    kind = "ubj" if content.startswith(b"{L") else "json"
    return xgboost_model(
        booster, spec, columns, same_file_name(files, lambda new, path: path.write_bytes(new.save_raw(kind)))
    )


def xgboost_model(model: Any, spec: ModelSpec, columns: list[str], write: Write) -> Model:
    """`model` is a booster, or one of XGBoost's scikit-learn estimators."""
    wrapper = model if hasattr(model, "get_booster") else None
    booster, guesses = (wrapper.get_booster() if wrapper else model).copy(), []
    booster.set_param({"device": "cpu"})
    inputs, stated = _inputs(booster, spec, columns), stated_constraints(booster)
    features, is_estimator = inputs.features, bool(wrapper or booster.attr("scikit_learn"))
    if bare := [
        feature.name
        for feature, kind in zip(features, booster.feature_types or [], strict=False)
        if kind == "c" and not feature.is_category
    ]:
        guesses.append(
            f"The model was saved without the categories of {listed(bare)}. Their numbers were taken as the codes. "
            "List each column's values in model.categories, in the order of their codes."
        )
    if (rounds := int(booster.attr("best_iteration") or 1e9) + 1) < booster.num_boosted_rounds():
        # The estimators stop at the best round, and a bare booster uses every round.
        if is_estimator:
            attributes, booster = booster.attributes(), _first_rounds(booster, rounds)
            booster.set_attr(**attributes)
        else:
            guesses.append(
                f"Training found round {rounds} best, but all the rounds were used, as Booster.predict does."
            )
    learner = json.loads(booster.save_config())["learner"]
    sizes, objective = learner["learner_model_param"], learner["objective"]["name"]
    refuse_hazards(objective == "survival:cox")
    cuts_logits = objective == "binary:logitraw" and spec.threshold is None and not spec.thresholds
    if cuts_logits and not is_estimator:
        guesses.append(
            "The model gives logits, which were cut at 0. XGBClassifier would cut them at 0.5. Set model.threshold to "
            "0.5 for the first, or to 0.62246 for the second."
        )
    task = "classification" if objective.startswith(("binary:", "multi:")) else "regression"
    task = "ranking" if objective.startswith("rank:") else task
    if (targets := int(sizes["num_target"])) > 1:
        if objective not in ("binary:logistic", "binary:logitraw", "reg:logistic"):
            raise InputError(f"This XGBoost model has {targets} targets, and {objective} gives them no probabilities.")
        task = "multilabel"
    return XgboostModel(
        inputs=inputs,
        task=None if objective == "reg:logistic" and targets == 1 else task,
        guesses=guesses,
        width=max(targets, int(sizes["num_class"])),
        write=write,
        tree_count=booster.num_boosted_rounds(),
        own_cut=_CLASSIFIERS_CUT if cuts_logits and is_estimator else 0,
        offset_guess=_DART_OFFSET if learner["gradient_booster"]["name"] == "dart" else None,
        booster=booster,
        stated=stated,
        objective=objective,
        has_plain_trees=learner["gradient_booster"]["name"] != "gblinear" and not _has_vector_leaves(booster),
        # XGBoost takes a category's code as missing too, where it equals this number.
        missing=spec.missing if spec.missing is not None else wrapper.missing if wrapper else np.nan,
        wrapper=wrapper,
    )


def categories_in(model: Any, column: object) -> list[Feature]:
    """Give the categorical inputs of an estimator in a pipeline."""
    features, _ = _features(model.get_booster())
    return [each for each in features if each.is_category]


def constraints_in(model: Any) -> Constraints:
    """`model` is one of XGBoost's scikit-learn estimators, which keep their settings wherever they are saved."""
    booster = model.get_booster()
    return constraints_of(stated_constraints(booster), [], booster.num_features())


def _features(booster: Any) -> tuple[list[Feature], list[tuple[Feature, int]]]:
    """Give the features, and those of them whose categories are garbled, each with its count of categories."""
    names = booster.feature_names or map(str, range(booster.num_features()))
    stored = [values for _, values in booster.get_categories(export_to_arrow=True).to_arrow() or []]
    features, garbled = [], []
    for name, values in itertools.zip_longest(names, stored):
        features.append(Feature(name))
        if values and pa.types.is_string(values.type) and not b"".join(values.view(pa.binary()).to_pylist()).isascii():
            # XGBoost counts letters where it should count bytes, so it stores such categories cut in the wrong places.
            garbled.append((features[-1], len(values)))
        elif values:
            features[-1].kind, features[-1].categories = "category", values.to_pylist()
    return features, garbled


def _inputs(booster: Any, spec: ModelSpec, columns: list[str]) -> RawColumns:
    features, garbled = _features(booster)
    inputs = RawColumns.of(features, spec, columns)
    for feature, count in garbled:
        if len(feature.categories) != count:
            raise InputError(
                f'XGBoost does not store the categories of "{feature.name}" faithfully, because some have letters '
                f"beyond ASCII. List all {count} in model.categories, in the order that they had in training."
            )
    return inputs


def _trees(booster: Any) -> list[dict[str, Any]]:
    outer = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    return list(outer.get("gbtree", outer)["model"]["trees"])


def _has_vector_leaves(booster: Any) -> bool:
    """A saved model does not keep its `multi_strategy`, so only its trees show it."""
    first_round = _trees(booster[:1]) if booster.num_boosted_rounds() else []
    return any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in first_round)


def _scaled(tree: dict[str, Any], scale: float) -> dict[str, Any]:
    """A leaf keeps its value where a split keeps its threshold."""
    pairs = zip(tree["split_conditions"], tree["left_children"], strict=True)
    return tree | {
        "split_conditions": [scale * value if child < 0 else value for value, child in pairs],
        "base_weights": [scale * value for value in tree["base_weights"]],
    }


def _constant_tree(value: float, example: dict[str, Any]) -> dict[str, Any]:
    root = {
        name: column[:1] * (not name.startswith("categories"))
        for name, column in example.items()
        if isinstance(column, list)
    }
    leaf = {
        "split_conditions": [value],
        "base_weights": [value],
        "left_children": [-1],
        "right_children": [-1],
        "split_type": [0],
    }
    return root | leaf | {"tree_param": example["tree_param"] | {"num_nodes": "1", "num_deleted": "0"}}


def _first_rounds(booster: Any, rounds: int) -> Any:
    """A slice of a booster loses the names of its categories, which a saved repair needs."""
    whole, part = (json.loads(each.save_raw("json")) for each in (booster, booster[:rounds]))
    source, target = (
        (outer := each["learner"]["gradient_booster"]).get("gbtree", outer)["model"] for each in (whole, part)
    )
    target |= {"cats": source["cats"]} if "cats" in source else {}
    return type(booster)(model_file=bytearray(json.dumps(part).encode()))
