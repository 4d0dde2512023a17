"""One seeded table that every feature can read, and the spec that uses any choice of features on it."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import safetensors.torch
import torch

from tests.invariants.free_text import judged_model

ROWS = 480
INPUTS = ["merit", "luck"]
LABELS = ["hired", "promoted"]
SPACE = {
    "verbs": {verb: {"order": ["agent"], "roles": {"agent": {}}} for verb in ("cooking", "driving")},
    "nouns": {"n1": {"gloss": ["man"]}, "n2": {"gloss": ["woman"]}},
}

TASKS = ("multiclass", "regression", "multilabel", "situation", "transcription", "ranking")
SOURCES = ("scores", "raw_scores", "model", "judge")
FEATURES = (
    *TASKS,
    *SOURCES,
    *("threshold", "select_top", "label_map", "adverse", "weights", "clusters", "filter", "join", "blanks"),
    *("intersection", "bins", "min_group_size", "memberships", "estimated", "reference_group", "pair_by"),
    *("control_for", "point_rule", "prediction_ratio", "baseline", "stop_early"),
    *("against", "standardized", "calibration", "operating_point", "two_people", "group_map"),
    *("slices", "local_law_144", "compare", "explain", "row_outputs"),
)
# Options that mean nothing for a task, as a threshold means nothing for a quantity.
_MEANINGLESS = {
    "multiclass": {"raw_scores", "threshold", "select_top", "operating_point", "label_map"},
    "regression": {"raw_scores", "threshold", "label_map", "prediction_ratio", "calibration"},
    "multilabel": {"raw_scores", "label_map"},
    "situation": {
        "scores",
        "raw_scores",
        "model",
        "threshold",
        "select_top",
        "label_map",
        "adverse",
        "explain",
        "operating_point",
        "standardized",
        "calibration",
    },
}
_MEANINGLESS["transcription"] = _MEANINGLESS["situation"] | {"prediction_ratio"}
_MEANINGLESS["ranking"] = _MEANINGLESS["regression"] - {"raw_scores"} | {"adverse", "standardized"}
_REFERENCES = {"sex": "man", "race": "north", "age": "< 40"}
_ALTERNATIVES = (
    TASKS,
    SOURCES,
    ("threshold", "select_top", "operating_point"),
    ("memberships", "estimated"),
    ("group_map", "estimated"),
    ("scores", "raw_scores", "explain"),
    ("raw_scores", "calibration"),
    ("clusters", "two_people"),
    # The compared model is a column of predictions.
    ("compare", "calibration"),
)


def pairs():
    for pair in map(set, combinations(FEATURES, 2)):
        is_meaningless = any(task in pair and pair & options for task, options in _MEANINGLESS.items())
        if not is_meaningless and not any(pair <= set(each) for each in _ALTERNATIVES):
            yield tuple(sorted(pair))


def _situations(verbs, nouns):
    return [
        json.dumps({"verb": ("cooking", "driving")[verb], "frames": [{"agent": f"n{1 + noun}"}]})
        for verb, noun in zip(verbs.tolist(), nouns.tolist(), strict=True)
    ]


def _sentences(amounts):
    return [" ".join(["the", "price", "is", *["very"] * int(abs(2 + amount)), "low"]) for amount in amounts]


def people(seed, features=()):
    """The model favours men, by enough that a target on selection fails."""
    random, row = np.random.default_rng(seed), np.arange(ROWS)
    is_man, merit, luck = row % 2 == 0, *random.normal(size=(2, ROWS))
    merit = (merit + 1.2 * is_man - 0.6).astype(np.float32)
    noisy, other = merit + random.normal(0, 0.8, ROWS), merit + luck
    table = pd.DataFrame(
        {
            "id": row,
            "sex": np.where(is_man, "man", "woman"),
            "race": random.choice(["north", "south", "west"], ROWS, p=[0.6, 0.37, 0.03]),
            "age": random.integers(18, 70, ROWS),
            "office": random.choice(["city", "town"], ROWS),
            "everywhere": "here",
            "weight": random.integers(1, 4, ROWS),
            "family": row // 4,
            "other_family": row * 7 % 120,
            "couple": row // 2,
            "split": random.choice(["test", "train"], ROWS, p=[0.9, 0.1]),
            "man": is_man.astype(int),
            "woman": (~is_man | (row % 14 == 0)).astype(int),
            "p_man": np.where(is_man, 0.9, 0.1),
            "p_woman": np.where(is_man, 0.1, 0.9),
            "merit": merit,
            "luck": luck.astype(np.float32),
            "amount": noisy,
            "grade": np.digitize(noisy, [-0.5, 0.5]),
            "given_grade": np.digitize(merit, [-0.5, 0.5]),
            "other_grade": np.digitize(other, [-0.5, 0.5]),
            "situation": _situations(1 * (noisy > 0), 1 * ~is_man),
            "given_situation": _situations(1 * (merit > 0), 1 * (~is_man & (luck > -0.3))),
            "other_situation": _situations(1 * (other > 0), 1 * ~is_man),
            "other_amount": other,
            "speech": _sentences(noisy),
            "given_speech": _sentences(merit + 2 * ~is_man),
            "other_speech": _sentences(other),
        }
    )
    for name, truth, score in (("hired", noisy, merit), ("promoted", other, luck)):
        table[name], table[f"given_{name}"] = 1 * (truth > 0), 1 * (score > 0)
        table[f"other_{name}"] = 1 * (score + random.normal(0, 1, ROWS) > 0)
        # Two decimals make ties at a quota.
        table[f"score_{name}"] = np.round(1 / (1 + np.exp(-score.astype(float))), 2)
    if "ranking" in features:
        table["query"] = row // 8
        table["given_relevance"] = table.groupby("query").merit.rank(ascending=False)
        table["relevance"] = table.grade
        # A filter keeps whole lists.
        table["split"] = table.groupby("query").split.transform("first")
    for grade in range(3):
        table[f"score_{grade}"] = np.exp(-((merit - grade + 1.0) ** 2))
    if "label_map" in features:
        for name in ("hired", "given_hired", "other_hired"):
            table[name] = np.where(table[name], "approved", "declined")
    if "estimated" in features:
        table["sex"] = table.sex.where(random.random(ROWS) < 0.5)
    if "blanks" in features:
        for name in ("sex", "office", "amount", "grade", "situation", "speech", *LABELS):
            table[name] = table[name].where(random.random(ROWS) > 0.02)
        table = table.assign(relevance=table.grade) if "ranking" in features else table
    return table


def write_fixed_files(folder):
    (folder / "space.json").write_text(json.dumps(SPACE))
    heads = {
        "binary": [[0, 0], [1, 0]],
        "multiclass": [[-2, 0], [0, 0], [2, 0]],
        "regression": [[1, 0]],
        "ranking": [[1, 0]],
        "multilabel": [[1, 0], [0, 1]],
    }
    for task, weights in heads.items():
        bias = torch.tensor([0.0, 1, 0] if task == "multiclass" else [0.0] * len(weights))
        tensors = {"0.weight": torch.tensor(weights, dtype=torch.float32), "0.bias": bias}
        safetensors.torch.save_file(tensors, folder / f"{task}.safetensors")


def task_of(features):
    return next((task for task in TASKS if task in features), "binary")


def answers(features, prefix=""):
    """Name the column of labels or, with a prefix, a column of predictions."""
    task = task_of(features)
    if task == "multilabel":
        return [f"{prefix}{name}" for name in LABELS]
    columns = {"multiclass": "grade", "regression": "amount", "situation": "situation", "transcription": "speech"}
    columns["ranking"] = "relevance"
    return (prefix + columns.get(task, "hired")).replace("given_amount", "merit")


def _source(features, folder):
    task, threshold = task_of(features), {"threshold": 0.3} if "threshold" in features else {}
    if "judge" in features:
        return {"model": judged_model(3 if task == "multiclass" else 2, **threshold)}, {}
    if features & {"model", "explain"}:
        model = {"uri": str(folder / f"{task}.safetensors"), "architecture": "mlp"}
        return {"model": model | threshold}, {"input": INPUTS}
    if "raw_scores" in features:
        return {}, {"score": "merit"} | threshold
    if task == "ranking":
        return {}, {"score": "score_hired"} if "scores" in features else {"rank": "given_relevance"}
    if not features & {"scores", "threshold", "select_top", "operating_point", "calibration"} or task == "situation":
        return {}, {"prediction": answers(features, "given_")}
    score = {"multiclass": {str(grade): f"score_{grade}" for grade in range(3)}, "regression": "merit"}
    return {}, {"score": score.get(task) or answers(features, "score_")} | threshold


def _targets(features):
    first, second = {
        "regression": ("mean_prediction_gap", "mean_absolute_error_gap"),
        "situation": ("value_accuracy_gap", "verb_accuracy_gap"),
        "ranking": ("gap", "worst"),
        "transcription": ("word_error_rate_gap", "character_error_rate_gap"),
    }.get(task_of(features), ("demographic_parity_difference", "equalized_odds_difference"))
    targets = [{"metric": first, "max": 0.05}, {"metric": second, "max": 0.5}]
    if "ranking" in features:
        targets[0]["of"] = "selection_rate" if "select_top" in features else "exposure"
        targets[1] = {"metric": "worst", "of": "ndcg", "min": 0.5}
    if "standardized" in features:
        targets[0] = {"metric": "standardized_mean_difference", "max": 0.1}
    if "calibration" in features:
        targets[1] = {"metric": "worst", "of": "observed_to_expected", "min": 0.5, "max": 2}
    if "against" in features:
        targets[0] |= {"against": "reference", "min": -targets[0]["max"]}
    if "control_for" in features:
        targets[0]["control_for"] = "office"
    if "point_rule" in features:
        targets[1]["rule"] = "point"
    further = {
        "prediction_ratio": {"metric": "prediction_ratio", "min": 0.2},
        "pair_by": {"metric": "counterfactual_gap", "max": 0.5},
        "baseline": None
        if features & {"regression", "situation", "transcription", "ranking"}
        else {"metric": "group_accuracy_drop", "max": 0.3},
    }
    return targets + [target | {"advisory": True} for name, target in further.items() if name in features and target]


def spec_of(features, folder, table):
    features, task = set(features), task_of(features)
    spec, dataset = _source(features, folder)
    for name, fields in {
        "select_top": {"select_top": 0.3},
        "ranking": {"list": "query"},
        "label_map": {"label_map": {"approved": 1, "declined": 0}},
        "weights": {"weight": "weight"},
        "clusters": {"cluster": "family"},
        "two_people": {"cluster": ["family", "other_family"]},
        "operating_point": {"operating_point": {"false_positive_rate": 0.2}},
        "filter": {"filter": "split == test"},
        "pair_by": {"pair_by": "couple"},
        "join": {"join": {"uri": str(table.with_suffix(".keys.parquet")), "on": "id"}},
    }.items():
        dataset |= fields if name in features else {}
    attributes = [
        "sex",
        *["race"] * bool(features & {"intersection", "min_group_size"}),
        *["age"] * ("bins" in features),
    ]
    other = {"name": "other", "prediction": answers(features, "other_")}
    for name, fields in {
        "multiclass": {"positive_label": 2},
        "regression": {"task": task},
        "multilabel": {"task": task},
        "transcription": {"task": task},
        "ranking": {"task": task},
        "situation": {
            "task": task,
            "situation": {"space": {"uri": str(folder / "space.json")}, "groups": {"men": "n1", "women": "n2"}},
        },
        "adverse": {"adverse": True},
        "group_map": {"group_map": {"sex": {"women": ["woman"]}}},
        "bins": {"bins": {"age": [40]}},
        "min_group_size": {"min_group_size": 25},
        "memberships": {"memberships": {"sex": ["man", "woman"]}},
        "estimated": {"group_probabilities": {"man": "p_man", "woman": "p_woman"}},
        "reference_group": {"reference_group": {"sex": "man"}},
        "against": {"reference_group": {name: _REFERENCES[name] for name in attributes}},
        "baseline": {"baseline": "earlier"},
        "stop_early": {"stop_early": True},
        "row_outputs": {"row_outputs": True},
        "slices": {"slices": {"columns": ["race", "office"]}},
        "local_law_144": {"local_law_144": {"sex": "office", "race": "race"}},
        "compare": {"compare": [other]},
        "explain": {"explain": {"max_rows": 100}},
    }.items():
        spec |= fields if name in features else {}
    dataset |= {"uri": str(table), "label": answers(features), "id": "id"}
    return spec | {"dataset": dataset, "group_attribute": attributes, "fairness_target": _targets(features)}
