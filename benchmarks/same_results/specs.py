"""The keywords of each audit and repair, by name. A `baseline` names another spec, and a `model` may be a factory."""

import pandas as pd

from benchmarks.same_results.inputs import FEATURES, GRADES, LABELS, RACES


def target(metric, **options):
    return {"metric": metric} | options


def model_file(uri, architecture, **options):
    return {"model": {"uri": uri, "architecture": architecture} | options}


def live_forest():
    from sklearn.ensemble import RandomForestClassifier

    train = pd.read_parquet("train.parquet")
    return RandomForestClassifier(10, max_depth=5, random_state=0).fit(train[FEATURES], train.y)


RATIO, PARITY, ODDS = "impact_ratio>=0.85", "demographic_parity_difference<=0.1", "equalized_odds_difference<=0.1"
ACCURACY, DROP = "accuracy_gap<=0.05", "group_accuracy_drop<=0.02"
RATES = [RATIO, ODDS, ACCURACY]
ERRORS = ["mean_absolute_error_gap<=1", "mean_error_gap<=1", "mean_prediction_gap<=2"]
PAIRED = ["flip_rate<=0.05", "counterfactual_gap<=0.02"]
BINARY_TARGETS = [
    RATIO, PARITY, ODDS, ACCURACY, "worst_group_accuracy>=0.72", "equal_opportunity_difference<=0.15",
    "false_positive_rate_difference<=0.2", "predictive_parity_difference<=0.1", "balanced_accuracy_gap<=0.08",
    "roc_auc_gap<=0.05", "prediction_ratio>=0.8",
]  # fmt: skip

PEOPLE = {"data": "test.parquet", "label": "y", "group": "sex", "target": RATES}
PREDICTIONS = PEOPLE | {"prediction": "prediction"}
SCORES = PEOPLE | {"score": "score"}
BY_RACE = SCORES | {"group": "race"}
CROSSED = {"group": ["sex", "race"]}
SURVEY = {"weight": "weight", "cluster": "household"}
OVERLAPPING = {"group": "race", "memberships": {"race": [f"is_{race}" for race in RACES]}}
ESTIMATED = {"group": "reported_race", "group_probabilities": {race: f"p_{race}" for race in RACES}}
BISG = {
    "surname": "surname",
    "zcta": "zcta",
    "surname_table": {"uri": "surnames.csv"},
    "zcta_table": {"uri": "zctas.csv"},
}
GRADED = PEOPLE | {"label": "grade", "target": [ACCURACY, "balanced_accuracy_gap<=0.1"]}
HIGH_GRADE = {"positive_label": "high", "target": RATES}
GRADE_PREDICTIONS = GRADED | {"prediction": "predicted_grade"}
AMOUNTS = PEOPLE | {"task": "regression", "label": "amount", "target": ERRORS}
AMOUNT_PREDICTIONS = AMOUNTS | {"prediction": "predicted_amount"}
TAGGED = PEOPLE | {"task": "multilabel", "label": LABELS, "target": [PARITY, ACCURACY]}
TAG_SCORES = TAGGED | {"score": [f"p_{label}" for label in LABELS]}
PAIRS = {"data": "pairs.parquet", "pair_by": "id", "target": PAIRED} | CROSSED
SITUATION = {
    "space": {"uri": "space.json"},
    "training": {"uri": "scenes-train.parquet"},
    "groups": {"man": "n1", "woman": "n2"},
}
SCENES = {"data": "scenes-test.parquet", "task": "situation", "situation": SITUATION, "label": "situation"} | {
    "group": "agent",
    "target": ["prediction_ratio>=0.8", *(f"{name}_accuracy_gap<=0.1" for name in ("verb", "value", "value_all"))],
}

NUMBERS = {"input": FEATURES}
MLP = model_file("mlp.safetensors", "mlp") | NUMBERS
GRADE_MLP = model_file("mlp-grades.safetensors", "mlp", classes=GRADES) | NUMBERS
LABEL_MLP = model_file("mlp-labels.safetensors", "mlp") | NUMBERS
AMOUNT_MLP = model_file("mlp-amount.safetensors", "mlp") | NUMBERS
LIGHTGBM, XGBOOST = model_file("lightgbm.txt", "lightgbm"), model_file("xgboost.json", "xgboost")
GRADE_TREES = model_file("lightgbm-grades.txt", "lightgbm", classes=GRADES)
AMOUNT_TREES = model_file("lightgbm-amount.txt", "lightgbm")
LABEL_TREES = model_file("xgboost-labels.json", "xgboost")
PIPELINE, ONNX = model_file("pipeline.skops", "sklearn"), model_file("linear.onnx", "onnx") | NUMBERS
SHUFFLENET = {"architecture": "torchvision:shufflenet_v2_x0_5", "preprocess": {"size": 16, "mean": 0, "std": 1}}
SITUATION_MODEL = model_file("situations.safetensors", **SHUFFLENET) | {"input": "image"}
IMAGES = model_file("images.safetensors", classes=["man", "woman"], **SHUFFLENET) | {
    "data": "scenes-test.parquet",
    "input": "image",
    "label": "person",
    "group": "place",
    "target": [ACCURACY, "prediction_ratio>=0.8"],
}
ENDPOINT = {"protocol": "mlflow", "model": "/scores/invocations"} | NUMBERS
SHORT_TRAINING = {"runs": 3, "rows_per_group": 200, "curve_points": 2, "training": {"epochs": 3, "learning_rate": 0.03}}
AMPLIFIED = PEOPLE | {"target": "amplification_factor<=2", "amplification": SHORT_TRAINING}

AUDITS = {
    "predictions": PREDICTIONS,
    "no-target": SCORES | {"target": None},
    "no-labels": SCORES | {"label": None, "target": RATIO},
    "passes": SCORES | {"group": "coin", "target": [RATIO, "accuracy_gap<=0.1"]},
    **{f"metric-{each.split('=')[0][:-1].replace('_', '-')}": BY_RACE | {"target": each} for each in BINARY_TARGETS},
    "every-metric-crossed": SCORES | CROSSED | {"target": BINARY_TARGETS},
    "every-metric-weights": SCORES | {"target": BINARY_TARGETS, "weight": "weight"},
    "every-metric-clusters": SCORES | {"target": BINARY_TARGETS, "cluster": "household"},
    "weights-and-clusters": SCORES | CROSSED | SURVEY,
    "scores-and-predictions": PREDICTIONS | {"score": "score"},
    "threshold": SCORES | {"threshold": 0.7},
    "deciles": SCORES | {"score": "decile", "threshold": 6},
    "score-of": SCORES | {"score": "risk", "score_of": 0, "positive_label": 1},
    "score-map": SCORES | {"score": {"0": "risk", "1": "score"}},
    "adverse": SCORES | {"adverse": True, "slices": {}},
    "reference-group": SCORES | CROSSED | {"reference_group": {"sex": "male", "race": "white"}},
    "advisory": SCORES | {"target": "accuracy_gap<=0.2", "advisory": [RATIO]},
    "rule-point": BY_RACE | {"rule": "point"},
    "confidence": BY_RACE | {"confidence": 0.8},
    "two-sided-target": SCORES | {"target": target("impact_ratio", min=0.5, max=0.9)},
    "breakdowns": SCORES | {"group": ["sex", "race", "coin"], "breakdowns": ["sex", ["race", "coin"]]},
    "policy": SCORES | {"policy": "policy.json", "target": ACCURACY},
    "tiny-table": BY_RACE | {"data": "tiny.csv"},
    "tiny-group": SCORES | {"group": "region"},
    "min-group-size": SCORES | {"group": "region", "min_group_size": 50},
    "blank-groups": SCORES | {"group": "partial_race"},
    "bins": SCORES | {"group": "age", "bins": {"age": [30, 50]}},
    "quantile-bins": SCORES | {"group": ["age", "sex"], "bins": {"age": {"quantiles": 3}}},
    "filter": SCORES | {"data": "test.csv", "filter": ["age >= 30", "department != legal"]},
    "join": SCORES | {"score": "later", "join": {"uri": "joined.csv", "on": "id"}},
    "no-header": SCORES | {"data": "bare.txt", "columns": ["y", "score", "sex"], "delimiter": ";", "decimal": ","},
    "label-map": PREDICTIONS | {"label": "outcome", "label_map": {"defaulted": 0, "repaid": 1}},
    "prediction-map": PEOPLE | {"prediction": "decision", "prediction_map": {"deny": 0, "grant": 1}},
    "words-for-labels": SCORES | {"label": "outcome", "positive_label": "repaid"},
    "label-threshold": SCORES | {"label": "rater_share", "label_threshold": 0.5},
    "unknown-values": PEOPLE | {"label": "partial_y", "prediction": "partial_prediction", "unknown": [-1]},
    "bad-rows-skipped": SCORES | {"data": "test.csv", "score": "damaged_score", "on_bad_row": "skip"},
    "doubt-unknown-label": PREDICTIONS | {"label": "partial_y", "positive_label": 1},
    "doubt-accepted": PREDICTIONS | {"label": "partial_y", "positive_label": 1, "accept": ["unknown_label"]},
    "doubt-swapped-classes": PEOPLE | {"prediction": "inverted", "score": "score"},
    "doubt-constant": PEOPLE | {"prediction": "constant"},
    "groups-in-two-cases": SCORES | {"group": "typed_sex"},
    "doubt-labels-are-predictions": PREDICTIONS | {"label": "old_prediction", "prediction": "old_prediction"},
    "refused-bad-row": SCORES | {"data": "test.csv", "score": "damaged_score"},
    "refused-absent-column": SCORES | {"data": "joined.csv"},
    "doubt-default-threshold": SCORES | {"score": "decile"},
    "overlapping": SCORES | OVERLAPPING | {"reference_group": "is_white"},
    "overlapping-lists": SCORES | SURVEY | {"group": ["race", "sex"], "memberships": {"race": "races"}},
    "group-probabilities": SCORES | ESTIMATED,
    "group-probabilities-crossed": SCORES | ESTIMATED | SURVEY | {"group": ["reported_race", "sex"]},
    "group-probabilities-alone": SCORES | ESTIMATED | {"group": "estimated_race"},
    "bisg": SCORES | {"group": "reported_race", "bisg": BISG},
    "control-for": SCORES | {"control_for": "department"},
    "control-for-bins": BY_RACE | SURVEY | {"control_for": ["department", "age"], "bins": {"age": [45]}},
    "old-model": SCORES | CROSSED | {"score": "old_score"},
    "baseline": SCORES | CROSSED | {"baseline": "audit-old-model", "target": [RATIO, DROP]},
    "baseline-survey": SCORES | SURVEY | {"baseline": "audit-old-model", "target": DROP},
    "select-top-ties": SCORES | {"score": "decile", "select_top": 500},
    "select-top-share": BY_RACE | {"select_top": 0.2, "weight": "weight"},
    "select-top-model": PEOPLE | LIGHTGBM | {"select_top": 0.3},
    "slices": SCORES | {"slices": {"columns": ["sex", "race", "age"], "depth": 3}, "bins": {"age": [30, 50]}},
    "slices-by-rate": SCORES | CROSSED | SURVEY | {"slices": {"metric": "false_positive_rate", "top": 4}},
    "local-law-144": SCORES | {"local_law_144": {"sex": "sex", "race": "partial_race"}},
    "local-law-144-small-groups": PREDICTIONS
    | {"local_law_144": {"sex": "sex", "race": "region", "unknown": ["west"], "exclude_under_2_percent": True}},
    "compare": SCORES
    | {
        "compare": [
            {"name": "old", "prediction": "old_prediction"},
            {"name": "strict", "score": "score", "threshold": 0.7},
        ]
    },
    "compare-models": PEOPLE | MLP | SURVEY | {"compare": [{"name": "trees", "model": XGBOOST["model"]}]},
    "pairs": SCORES | PAIRS,
    "pairs-and-rates": SCORES | PAIRS | {"weight": "weight", "target": [*PAIRED, RATIO]},
    "swap-column": PEOPLE | PIPELINE | {"swap": {"column": "sex"}, "target": PAIRED},
    "swap-terms": PEOPLE
    | model_file("words.skops", "sklearn")
    | {"swap": {"column": "text", "terms": ["she", "he"]}, "group": "pronoun", "target": PAIRED},
    "classes": GRADE_PREDICTIONS | CROSSED,
    "classes-positive-label": GRADE_PREDICTIONS | SURVEY | HIGH_GRADE | {"control_for": "department"},
    "classes-score-map": GRADED
    | HIGH_GRADE
    | {"score": {grade: f"p_{grade}" for grade in GRADES}, "advisory": "roc_auc_gap<=0.05"},
    "classes-ratio-of-labels": GRADE_PREDICTIONS | {"target": target("prediction_ratio", min=0.8, shares="labels")},
    "classes-ratio-of-shares": GRADE_PREDICTIONS
    | {"target": target("prediction_ratio", min=0.8, shares={"high": 0.4, "low": 0.4, "middle": 0.2})},
    "classes-ratio-of-groups": GRADE_PREDICTIONS
    | {"target": target("prediction_ratio", min=0.5, class_groups={"high": "top", "low": "rest", "middle": "rest"})},
    "classes-mlp": GRADED | GRADE_MLP,
    "classes-trees": GRADED | GRADE_TREES | HIGH_GRADE | {"explain": {"max_rows": 100}},
    "regression": AMOUNT_PREDICTIONS | CROSSED | {"slices": {}},
    "regression-survey": AMOUNT_PREDICTIONS | SURVEY | {"reference_group": "male"},
    "regression-control-for": AMOUNT_PREDICTIONS | {"control_for": "department"},
    "regression-overlapping": AMOUNT_PREDICTIONS | OVERLAPPING,
    "regression-estimated": AMOUNT_PREDICTIONS | ESTIMATED,
    "regression-compare": AMOUNT_PREDICTIONS | {"compare": [{"name": "old", "prediction": "old_amount"}]},
    "regression-baseline": AMOUNTS | CROSSED | {"prediction": "old_amount", "baseline": "audit-regression"},
    "regression-pairs": AMOUNT_PREDICTIONS | PAIRS | {"target": "counterfactual_gap<=0.5"},
    "regression-trees": AMOUNTS | AMOUNT_TREES | {"explain": {"max_rows": 100}},
    "regression-mlp": AMOUNTS | AMOUNT_MLP,
    "labels": TAG_SCORES | {"thresholds": {"threat": 0.4}, "adverse": True},
    "labels-predictions": TAGGED | SURVEY | {"prediction": [f"said_{label}" for label in LABELS]},
    "labels-lists": TAGGED | {"label": "tags", "prediction": "said_tags"},
    "labels-chosen": TAG_SCORES | {"target": target("impact_ratio", min=0.8, labels=["spam"], control_for="race")},
    "labels-baseline": TAG_SCORES | {"threshold": 0.7, "baseline": "audit-labels", "target": DROP},
    "labels-overlapping": TAG_SCORES | OVERLAPPING,
    "labels-estimated": TAG_SCORES | ESTIMATED,
    "labels-pairs": TAG_SCORES | PAIRS,
    "labels-mlp": TAGGED | LABEL_MLP,
    "labels-trees": TAGGED | LABEL_TREES,
    "situations": SCENES | {"prediction": "predicted"},
    "situations-weights": SCENES | {"prediction": "predicted", "weight": "weight", "group": ["agent", "place"]},
    "situations-model": SCENES | SITUATION_MODEL,
    "mlp": PEOPLE | MLP | {"threshold": 0.6},
    "mlp-checked": PREDICTIONS | MLP,
    "lightgbm": PEOPLE | LIGHTGBM | {"explain": {"max_rows": 200}},
    "xgboost": PEOPLE | XGBOOST | {"group": "race", "explain": {"groups": ["asian", "white"], "max_rows": 100}},
    "catboost": PEOPLE | model_file("catboost.cbm", "catboost"),
    "pipeline": PEOPLE | PIPELINE | {"explain": {"max_rows": 50}},
    "onnx": PEOPLE | ONNX,
    "live-forest": PEOPLE | {"model": live_forest},
    "images": IMAGES,
    "endpoint": PEOPLE | ENDPOINT,
    "endpoint-unanswered": PEOPLE | ENDPOINT | {"model": "/decisions/invocations"},
    "stop-early-fails": PEOPLE | MLP | {"data": "large.parquet", "stop_early": True, "target": RATIO},
    "stop-early-passes": PEOPLE | XGBOOST | {"data": "large.parquet", "stop_early": True, "target": ACCURACY},
    "amplification": AMPLIFIED | NUMBERS | {"model": {"architecture": "builtin:fc3", "width": 8}},
    "amplification-of-heads": AMPLIFIED | MLP | {"amplification": SHORT_TRAINING | {"size_matched_control": True}},
}


def method(name, **options):
    return {"method": {"name": name, "max_steps": 200} | options}


SPLIT = {"data": "train.parquet", "evaluation": "test.parquet", "max_accuracy_drop": 0.06}
SCENE_SPLIT = SPLIT | {"data": "scenes-train.parquet", "evaluation": "scenes-test.parquet"}
REPAIR = PEOPLE | SPLIT | {"target": RATIO}
ERROR_REPAIR = REPAIR | MLP | {"target": "equal_opportunity_difference<=0.04"}
EXTRA_ROWS = {"uri": "extra.parquet", "label": "y"} | NUMBERS
BALANCE = {"target": "prediction_ratio>=0.8"}

REPAIRS = {
    "samplation-mlp": REPAIR | MLP | method("samplation"),
    "samplation-trees": REPAIR
    | LIGHTGBM
    | method("samplation", aim="pass")
    | {"target": [RATIO, "group_accuracy_drop<=0.08"]},
    "samplation-of-one-size": REPAIR | MLP | method("samplation", sample_size=100, sweep=[50, 200]),
    "samplation-images": IMAGES | SCENE_SPLIT | BALANCE | method("samplation", max_steps=12),
    "samplation-swap": REPAIR | PIPELINE | {"swap": {"column": "sex"}, "target": "flip_rate<=0.1"},
    "correction-trees": REPAIR | XGBOOST | SURVEY | method("correction") | {"control_for": "department"},
    "correction-onnx": REPAIR | ONNX | method("correction") | {"costs": {"false_positive": 1, "false_negative": 2}},
    "correction-classes": GRADED | SPLIT | GRADE_TREES | HIGH_GRADE | method("correction") | {"target": PARITY},
    "oversample": ERROR_REPAIR | method("oversample"),
    "extra-data": ERROR_REPAIR | method("extra_data", dataset=EXTRA_ROWS),
    "gradient-penalty": ERROR_REPAIR | method("gradient_penalty"),
    "reweight": ERROR_REPAIR | method("reweight"),
    "last-layer": REPAIR | MLP | method("last_layer") | {"max_drop": {"roc_auc": 0.05}, "evaluation": None},
    "bias-shift": GRADED | SPLIT | GRADE_MLP | BALANCE | method("bias_shift"),
    "threshold": REPAIR | {"score": "score"} | method("threshold"),
    "threshold-per-group": REPAIR
    | {"score": "score", "max_selection_rate_change": 0.02}
    | method("threshold", per_group=True),
    "auto": REPAIR | PIPELINE | method("auto") | {"advisory": ACCURACY},
    "not-needed": REPAIR | MLP | {"group": "coin"},
    "labels-mlp": TAGGED | SPLIT | LABEL_MLP | {"target": PARITY} | method("samplation"),
    "labels-threshold": TAG_SCORES | SPLIT | {"target": PARITY} | method("threshold", per_group=True),
    "regression-trees": AMOUNTS
    | SPLIT
    | AMOUNT_TREES
    | {"target": ERRORS[2], "max_accuracy_drop": 0.3}
    | method("correction"),
    "regression-mlp": AMOUNTS
    | SPLIT
    | AMOUNT_MLP
    | {"target": ERRORS[2], "max_accuracy_drop": 0.3}
    | method("samplation"),
    "situations": SCENES | SCENE_SPLIT | SITUATION_MODEL | BALANCE | method("samplation", max_steps=12),
}

SPECS = {f"audit-{name}": spec for name, spec in AUDITS.items()}
SPECS |= {f"repair-{name}": spec for name, spec in REPAIRS.items()}
