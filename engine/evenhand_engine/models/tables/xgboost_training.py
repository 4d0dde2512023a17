"""Train an XGBoost model anew. A live booster knows its settings. Its file keeps few, so the trees must show them."""

import json
import math
from contextlib import suppress
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Settings, TrainingSettings
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.tables.constraints import Constraints

_ALIASES = ("eta", "lambda", "alpha", "min_split_loss")
_CONSTRAINTS = ("monotone_constraints", "interaction_constraints")
_TREES_READ = 200
_PENALTIES = np.array([1, 0, *(digits * 10.0**power for power in range(-3, 2) for digits in range(10, 100))])
_INFERRED = (
    "XGBoost's file does not record its training settings. The depth, the learning rate, the L2 penalty, the least "
    "weight and gain of a split, and any constraints were inferred from its trees. The others, such as subsampling, "
    "were taken to be the defaults."
)


def settings_of(booster: Any, trees: list[dict[str, Any]], constraints: Constraints) -> TrainingSettings:
    saved = require("xgboost", "xgboost").Booster(model_file=booster.save_raw("ubj"))
    settings = _configured(booster)
    is_lost = settings == _configured(saved)
    if is_lost:
        settings |= _shown_by(trees, int(settings["num_parallel_tree"]))
    if constraints.monotone:
        settings["monotone_constraints"] = constraints.directions(booster.num_features())
    if constraints.interactions:
        settings["interaction_constraints"] = constraints.interactions
    return TrainingSettings(settings | {"n_estimators": booster.num_boosted_rounds()}, _INFERRED if is_lost else "")


def trained_like(
    old: Any, missing: float, rows: tuple[Batch, Numbers, Floats | None], dropped: list[int], settings: Settings
) -> Any:
    """Train on the kept inputs alone, and then number them as the old model does."""
    xgboost, (inputs, labels, weights), settings = require("xgboost", "xgboost"), rows, dict(settings)
    kept, count = [at for at in range(inputs.shape[1]) if at not in dropped], str(inputs.shape[1])
    if directions := settings.get("monotone_constraints"):
        settings["monotone_constraints"] = tuple(directions[at] for at in kept)
    if sets := settings.get("interaction_constraints"):
        sets = ([kept.index(at) for at in each if at in kept] for each in sets)
        settings["interaction_constraints"] = json.dumps([each for each in sets if each] or [[0]])
    kinds = ["c" if old.feature_types and old.feature_types[at] == "c" else "q" for at in kept]
    table = xgboost.DMatrix(
        inputs[:, kept], labels, weight=weights, missing=missing, feature_types=kinds, enable_categorical=True
    )
    rounds = settings.pop("n_estimators")
    document = json.loads(xgboost.train(settings | {"verbosity": 0}, table, rounds).save_raw("json"))
    learner, original = document["learner"], json.loads(old.save_raw("json"))["learner"]
    for tree in _forest(learner)["trees"]:
        tree["split_indices"] = [kept[at] if at < len(kept) else at for at in tree["split_indices"]]
        tree["tree_param"]["num_feature"] = count
    learner["learner_model_param"]["num_feature"] = count
    if "cats" in _forest(original):
        _forest(learner)["cats"] = _forest(original)["cats"]
    new = xgboost.Booster(model_file=bytearray(json.dumps(document).encode()))
    new.feature_names, new.feature_types = old.feature_names, old.feature_types
    new.set_attr(**old.attributes() | {"best_iteration": None, "best_score": None})
    return new


def _forest(learner: dict[str, Any]) -> Any:
    outer = learner["gradient_booster"]
    return outer.get("gbtree", outer)["model"]


def _configured(booster: Any) -> Settings:
    learner = json.loads(booster.save_config())["learner"]
    outer, objective, sizes = learner["gradient_booster"], learner["objective"], learner["learner_model_param"]
    inner = outer.get("gbtree", outer)
    texts = {
        "booster": outer["name"],
        "objective": objective["name"],
        **{name: value for part in objective.values() if isinstance(part, dict) for name, value in part.items()},
        **outer.get("dart_train_param", {}),
        **inner["tree_train_param"],
        "tree_method": inner["gbtree_train_param"]["tree_method"],
        "num_parallel_tree": inner["gbtree_model_param"]["num_parallel_tree"],
        "seed": learner["generic_param"]["seed"],
    }
    if sizes.get("boost_from_average") == "0":
        texts["base_score"] = sizes["base_score"]
    return {name: _parsed(text) for name, text in texts.items() if name not in (*_ALIASES, *_CONSTRAINTS)}


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        value = json.loads(text)
        return float(f"{value:.7g}") if isinstance(value, float) else text if isinstance(value, list) else value
    return text


def _shown_by(trees: list[dict[str, Any]], parallel_trees: int) -> Settings:
    depth, gains, covers, twigs = 1, [], [], []
    for tree in trees[:: 1 + len(trees) // _TREES_READ]:
        left, right, cover, value = (
            tree[key] for key in ("left_children", "right_children", "sum_hessian", "split_conditions")
        )
        nodes = [(0, 1)]
        for node, level in nodes:
            if (first := left[node]) >= 0:
                second, depth = right[node], max(depth, level)
                nodes += [(first, level + 1), (second, level + 1)]
                gains.append(tree["loss_changes"][node])
                covers += [cover[first], cover[second]]
                if left[first] < 0 and left[second] < 0 and (weight := tree["base_weights"][node]):
                    twigs.append((weight, value[first], value[second], cover[first], cover[second]))
    shown = {"max_depth": depth, "min_child_weight": _floor_of(covers, 1), "gamma": _floor_of(gains, 0)}
    return shown | (_rate_and_penalty(np.array(twigs[:1000]), parallel_trees) if twigs else {})


def _floor_of(values: list[float], default: float) -> float:
    """A limit shows where many values crowd just above the least."""
    least = min(values, default=default)
    is_limit = least < default or sum(value <= 1.1 * least for value in values) >= 5
    return max(0, math.floor(10 * least + 1e-4) / 10) if is_limit else default


def _rate_and_penalty(twigs: Floats, parallel_trees: int) -> Settings:
    """A node's weight is its gradient over its cover plus the penalty. A leaf holds that times the learning rate.

    The gradients of two leaves sum to their parent's, so only the true penalty gives every such pair the same rate.
    """
    (weight, first, second, first_cover, second_cover), penalty = twigs.T, _PENALTIES[:, None]
    gradient = weight * (first_cover + second_cover + penalty)
    rates = parallel_trees * (first * (first_cover + penalty) + second * (second_cover + penalty)) / gradient
    rate = np.median(rates, axis=1)
    spread = np.median(np.abs(rates - rate[:, None]), axis=1) / np.abs(rate)
    best = int(spread.argmin()) if spread.min() < min(1e-3, spread[0] / 2) else 0
    if not (rate[best] > 0 and spread[best] < 0.2):
        return {}
    return {"learning_rate": float(f"{rate[best]:.3g}"), "reg_lambda": round(float(_PENALTIES[best]), 3)}
