"""The categories that a CatBoost model knows. Its file holds only their hashes, which its JSON export shows."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.raw_columns import Feature

# A table of counters is keyed by the category's hash times this number, in 64 bits.
_KEY_FACTOR = 0x4906BA494954CB65**2


def features_of(model: Any) -> list[Feature]:
    features = [Feature(name) for name in model.feature_names_]
    if not model.get_cat_feature_indices():
        return features
    document = _as_json(model)
    counted = defaultdict[int, set[int]](set)
    for name, table in document.get("ctr_data", {}).items():
        first, *others = json.loads(name)["identifier"]
        if not others and first["combination_element"] == "cat_feature_value":
            counted[first["cat_feature_index"]].update(map(int, table["hash_map"][:: table["hash_stride"]]))
    for about in document["features_info"]["categorical_features"]:
        feature, number = features[about["flat_feature_index"]], about["feature_index"]
        # Counters cover every value of the training rows. A one-hot column lists only those that a tree splits on.
        keys = counted[number] | {*map(_key, about.get("values", []))}
        feature.kind, feature.takes_blanks = "open category", False
        feature.recognise, feature.known = partial(_among, keys), set() if counted[number] else None
        feature.split_count = 0 if counted[number] else len(keys)
    return features


def _among(keys: set[int], texts: list[str]) -> set[str]:
    return {text for text, hashed in _hashes(texts) if _key(hashed) in keys} if keys and texts else set()


def _key(hashed: int) -> int:
    signed = (hashed + 2**31) % 2**32 - 2**31
    return _KEY_FACTOR * signed % 2**64


@cache
def _smallest_model() -> Any:
    settings = {"iterations": 1, "depth": 1, "thread_count": 1, "allow_writing_files": False, "verbose": 0}
    return require("catboost", "catboost").CatBoost(settings).fit([["a"], ["b"]], [0, 1], cat_features=[0])


def _hashes(texts: list[str]) -> Iterator[tuple[str, int]]:
    """The library gives out its hashes only beside a model."""
    pool = require("catboost", "catboost").Pool([[text] for text in texts], cat_features=[0], thread_count=1)
    document = _as_json(_smallest_model(), pool)
    return ((each["value"], each["hash"]) for each in document["features_info"]["cat_features_hash"])


def _as_json(model: Any, pool: Any = None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_text("utf-8", "replace"))
