"""How teams train, save and run a model with each library. Each function returns what that team would hand over."""

import importlib
from dataclasses import dataclass, field
from typing import Any

import catboost
import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import skops.io
import xgboost
from scipy import special
from skl2onnx import convert_sklearn
from skl2onnx.common import data_types
from sklearn import ensemble, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.differential.people import CATEGORICAL, INPUTS, NUMBERS

TREES = 12


@dataclass
class Handover:
    model: Any
    """A file, a folder or a live object."""

    answers: np.ndarray
    """The classes or quantities that the team's own code gives."""

    scores: np.ndarray | None = None
    unsaved: dict = field(default_factory=dict)
    """The fields of a spec that say what the file does not hold. A team may forget them."""

    needed: dict = field(default_factory=dict)
    """The fields that it always gives."""


def from_outputs(model, outputs, people, **fields):
    if people.task == "regression":
        return Handover(model, outputs, **fields)
    if outputs.ndim == 2:
        return Handover(model, outputs.argmax(1), **fields)
    return Handover(model, 1 * (outputs > 0.5), outputs, **fields)


def from_estimator(model, estimator, rows, people, **fields):
    has_scores = people.task == "binary" and hasattr(estimator, "predict_proba")
    scores = estimator.predict_proba(rows)[:, 1] if has_scores else None
    return Handover(model, np.ravel(estimator.predict(rows)), scores, **fields)


def as_categories(choose, people, ways):
    """Give the training and test inputs, and the categories of each column that the team coded itself."""
    train, test, coded = people.train[INPUTS].copy(), people.test[INPUTS].copy(), {}
    for name in CATEGORICAL:
        way, values = choose.one(f"type of {name}", ways), pd.Index(train[name].dropna().unique().tolist())
        values = values.sort_values() if choose.chance(f"{name} is sorted", 0.5) else values
        for rows in (train, test):
            column = pd.Categorical(rows[name], values, ordered=way == "ordered")
            rows[name] = np.where(column.codes < 0, np.nan, column.codes) if way == "codes" else column
        if way == "codes":
            coded[name] = [each if isinstance(each, int | float) else str(each) for each in values.tolist()]
    return train, test, coded


def saved(choose, estimator, folder, flavour, files):
    """Hand over an estimator in one of its library's own `files`, or in one of the ways that all libraries share."""
    way = choose.one("saved as", [*files, *files, "live", "mlflow", *["skops"] * (flavour != "catboost")])
    path = folder / f"model.{way}"
    if way == "live":
        return estimator
    if way == "mlflow":
        trusted = {}
        if flavour in ("sklearn", "lightgbm"):
            trusted["skops_trusted_types"] = skops.io.get_untrusted_types(data=skops.io.dumps(estimator))
        importlib.import_module(f"mlflow.{flavour}").save_model(estimator, path, pip_requirements=[], **trusted)
    elif way == "skops":
        skops.io.dump(estimator, path)
    else:
        files[way](path)
    return path


def in_a_pipeline(choose, booster, train, test, people, folder, **fields):
    scaling = make_column_transformer((preprocessing.StandardScaler(), ["income"]), remainder="passthrough")
    steps = [scaling.set_output(transform="pandas")] * choose.chance("scaled", 0.5)
    pipeline = make_pipeline(*steps, booster).fit(train, people.train.label)
    return from_estimator(saved(choose, pipeline, folder, "sklearn", {}), pipeline, test, people, **fields)


def with_lightgbm(choose, people, folder, has_offset):
    train, test, coded = as_categories(choose, people, ["category", "category", "ordered", "codes"])
    objectives = {
        "binary": ["binary", "binary", "cross_entropy"],
        "three classes": ["multiclass", "multiclassova"],
        "regression": ["regression", "poisson", "tweedie", "quantile", "huber"],
    }
    objective = choose.one("objective", objectives[people.task])
    settings = {"objective": objective, "verbose": -1, "num_leaves": 8, "learning_rate": 0.3, "min_data_per_group": 10}
    extras = [{}, {}, {"zero_as_missing": True}, {"boosting": "dart"}, {"linear_tree": True}, {"use_missing": False}]
    settings |= choose.one("settings", extras) | {"num_threads": 1}
    unsaved = {"categories": coded} if coded else {}
    style = "booster" if has_offset else choose.one("style", ["booster", "estimator", "pipeline"])
    if style != "booster":
        kind = lightgbm.LGBMRegressor if people.task == "regression" else lightgbm.LGBMClassifier
        estimator = kind(n_estimators=TREES, **settings)
        if style == "pipeline":
            return in_a_pipeline(choose, estimator, train, test, people, folder, unsaved=unsaved)
        estimator.fit(train, people.train.label)
        model = saved(choose, estimator, folder, "lightgbm", {"txt": estimator.booster_.save_model})
        return from_estimator(model, estimator, test, people, unsaved=unsaved)
    named = [name for name in CATEGORICAL if name in coded or not train[name].cat.ordered]
    offsets = people.train.bureau if has_offset else None
    rows = lightgbm.Dataset(train, people.train.label, init_score=offsets, categorical_feature=named)
    booster = lightgbm.train(settings | {"num_class": 3 if people.task == "three classes" else 1}, rows, TREES)
    outputs = booster.predict(test)
    if has_offset:
        link = special.expit if people.task == "binary" else np.exp if objective in ("poisson", "tweedie") else np.array
        outputs, unsaved["offset"] = (
            link(booster.predict(test, raw_score=True) + people.test.bureau.to_numpy()),
            "bureau",
        )
    text = booster.model_to_string()
    if choose.chance("without its categories", 0.2):
        text = text.partition("\npandas_categorical")[0]
        unsaved["categories"] = coded | {
            name: train[name].cat.categories.tolist() for name in CATEGORICAL if name not in coded
        }
    (folder / "model.txt").write_text(text, "utf-8")
    return from_outputs(folder / "model.txt", outputs, people, unsaved=unsaved)


def with_xgboost(choose, people, folder, has_offset):
    train, test, coded = as_categories(choose, people, ["category", "category", "ordered", "codes"])
    objectives = {
        "binary": ["binary:logistic", "binary:logistic", "binary:logitraw", "binary:hinge"],
        "three classes": ["multi:softprob", "multi:softmax"],
        "regression": ["reg:squarederror", "count:poisson", "reg:gamma", "reg:absoluteerror", "survival:cox"],
    }
    objective = choose.one("objective", objectives[people.task])
    missing = people.sentinel if choose.chance("sets missing", 0.6) else np.nan
    unsaved = ({"categories": coded} if coded else {}) | ({} if np.isnan(missing) else {"missing": missing})
    kind = xgboost.XGBRegressor if people.task == "regression" else xgboost.XGBClassifier
    settings = {"objective": objective, "max_depth": 3, "missing": missing, "enable_categorical": True, "n_jobs": 1}
    estimator = kind(n_estimators=TREES, booster=choose.one("booster", ["gbtree", "gbtree", "dart"]), **settings)
    if not has_offset and choose.chance("pipeline", 0.25):
        handover = in_a_pipeline(choose, estimator, train, test, people, folder, unsaved=unsaved)
    else:
        fitting, offsets = {"base_margin": people.train.bureau} if has_offset else {}, {}
        if has_offset:
            offsets, unsaved["offset"] = {"base_margin": people.test.bureau}, "bureau"
        elif choose.chance("stops early", 0.2):
            estimator.set_params(early_stopping_rounds=2, learning_rate=1)
            fitting = {"eval_set": [(test, people.test.label)], "verbose": False}
        estimator.fit(train, people.train.label, **fitting)
        files = {
            "json": estimator.save_model,
            "ubj": estimator.save_model,
            "bare.ubj": estimator.get_booster().save_model,
        }
        model = saved(choose, estimator, folder, "xgboost", files)
        scores = estimator.predict_proba(test, **offsets)[:, 1] if people.task == "binary" else None
        handover = Handover(model, estimator.predict(test, **offsets), scores, unsaved)
    # Only this objective gives probabilities to compare.
    handover.scores = handover.scores if objective == "binary:logistic" else None
    return handover


def with_catboost(choose, people, folder, has_offset):
    train, test, unsaved = people.train[INPUTS].copy(), people.test[INPUTS].copy(), {}
    blank = choose.one("blank text", ["none", "", "-999"])
    for name in CATEGORICAL:
        way = choose.one(f"type of {name}", ["as it is", "text", "category"])
        for rows in (train, test):
            # CatBoost refuses floats and dates.
            is_taken = rows[name].dtype.kind in "bi" and way != "text"
            cells = rows[name] if is_taken else rows[name].astype("str").fillna(blank)
            rows[name] = cells.astype("category") if way == "category" else cells
        unsaved |= {"missing_category": blank} if people.test[name].isna().any() else {}
    losses = {
        "binary": ["Logloss", "CrossEntropy"],
        "three classes": ["MultiClass", "MultiClassOneVsAll"],
        "regression": ["RMSE", "Poisson", "MAE", "Tweedie:variance_power=1.5"],
    }
    loss = choose.one("objective", losses[people.task])
    settings = {"loss_function": loss, "depth": 3, "learning_rate": 0.4, "thread_count": 1, "verbose": 0}
    settings |= choose.one(
        "settings", [{}, {"one_hot_max_size": 10}, {"grow_policy": "Depthwise"}, {"nan_mode": "Max"}]
    )
    kind = catboost.CatBoostRegressor if people.task == "regression" else catboost.CatBoostClassifier
    estimator = kind(TREES, cat_features=CATEGORICAL, allow_writing_files=False, **settings)
    estimator.fit(train, people.train.label, baseline=people.train.bureau.to_numpy() if has_offset else None)
    if people.task == "binary" and choose.chance("own threshold", 0.4):
        estimator.set_probability_threshold(0.7)
    if not has_offset and choose.chance("pipeline", 0.2):
        return from_estimator(make_pipeline(estimator), estimator, test, people, unsaved=unsaved)
    model = saved(choose, estimator, folder, "catboost", {"cbm": lambda path: estimator.save_model(str(path))})
    if has_offset:
        test = catboost.Pool(test, cat_features=CATEGORICAL, baseline=people.test.bureau.to_numpy())
        unsaved["offset"] = "bureau"
    return from_estimator(model, estimator, test, people, unsaved=unsaved)


def last_step(choose, task):
    forest, trees = {"n_estimators": 3, "max_depth": 5, "random_state": 0}, {"max_iter": TREES, "max_depth": 3}
    if task == "regression":
        steps = {
            "linear": linear_model.Ridge(),
            "poisson": linear_model.PoissonRegressor(alpha=0.01),
            "forest": ensemble.RandomForestRegressor(**forest),
            "histogram": ensemble.HistGradientBoostingRegressor(learning_rate=0.3, **trees),
        }
    else:
        steps = {
            "linear": linear_model.LogisticRegression(),
            "margins": LinearSVC(),
            "calibrated": CalibratedClassifierCV(LinearSVC(), cv=2),
            "forest": ensemble.RandomForestClassifier(**forest),
            "histogram": ensemble.HistGradientBoostingClassifier(learning_rate=0.3, **trees),
        }
    return steps[choose.one("estimator", steps)]


def with_sklearn(choose, people, folder, has_offset):
    train, test, last = people.train[INPUTS], people.test[INPUTS], last_step(choose, people.task)
    encoders = {
        "one-hot": preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        "strict": preprocessing.OneHotEncoder(drop="first", sparse_output=False),
        "infrequent": preprocessing.OneHotEncoder(
            handle_unknown="infrequent_if_exist", max_categories=3, sparse_output=False
        ),
        "ordinal": preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
        "target": preprocessing.TargetEncoder(),
    }
    unsaved, cells = {}, choose.one("cells", ["as they are", "as they are", "category", "text", "filled"])
    if cells != "as they are":
        types = dict.fromkeys(CATEGORICAL, "category" if cells == "category" else "str")
        train, test = train.astype(types), test.astype(types)
    if cells == "filled":
        train, test = (rows.fillna(dict.fromkeys(CATEGORICAL, "missing")) for rows in (train, test))
        unsaved["missing_category"] = "missing"
    if choose.made["estimator"] == "histogram" and choose.chance("no pipeline", 0.6):
        estimator = last.set_params(categorical_features=CATEGORICAL)
    else:
        steps = [SimpleImputer(strategy="most_frequent")] * choose.chance("imputes", 0.3)
        encoder = make_pipeline(*steps, encoders[choose.one("encoder", encoders)])
        numbers = make_pipeline(SimpleImputer(missing_values=people.sentinel), preprocessing.StandardScaler())
        parts = (
            [(encoder, CATEGORICAL)]
            if choose.chance("one encoder", 0.5)
            else [(encoder, [name]) for name in CATEGORICAL]
        )
        estimator = make_pipeline(make_column_transformer(*parts, (numbers, NUMBERS)), last)
    if people.task == "binary" and choose.chance("own threshold", 0.2):
        estimator = FixedThresholdClassifier(estimator, threshold=0.7)
    estimator.fit(train, people.train.label)
    model = saved(choose, estimator, folder, "sklearn", {"skops": lambda path: skops.io.dump(estimator, path)})
    return from_estimator(model, estimator, test, people, unsaved=unsaved)


def with_onnx(choose, people, folder, has_offset):
    is_matrix, last = choose.chance("one matrix", 0.4), last_step(choose, people.task)
    train, test, unsaved, needed = people.train[INPUTS].copy(), people.test[INPUTS].copy(), {}, {}
    if is_matrix:
        train, test, coded = as_categories(choose, people, ["codes"])
        train, test = (rows.to_numpy(np.float32) for rows in (train, test))
        types, feed = [("X", data_types.FloatTensorType([None, len(INPUTS)]))], {"X": test}
        unsaved, needed = {"categories": coded}, {"input": INPUTS}
        categorical, numbers = ([*map(INPUTS.index, names)] for names in (CATEGORICAL, NUMBERS))
    else:
        kinds = dict.fromkeys(INPUTS, "float32")
        kinds |= {name: "int64" if train[name].dtype.kind in "bi" else "str" for name in CATEGORICAL}
        texts = {name: "none" for name in CATEGORICAL if kinds[name] == "str"}
        train, test = (rows.astype(kinds).fillna(texts) for rows in (train, test))
        tensors = {
            "float32": data_types.FloatTensorType,
            "int64": data_types.Int64TensorType,
            "str": data_types.StringTensorType,
        }
        types = [(name, tensors[kinds[name]]([None, 1])) for name in INPUTS]
        feed = {name.replace(" ", "_"): test[[name]].to_numpy() for name in INPUTS}
        unsaved, categorical, numbers = {"missing_category": "none"}, CATEGORICAL, NUMBERS
    steps = [SimpleImputer(strategy="most_frequent")] * is_matrix
    encoder = make_pipeline(*steps, preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    scaler = make_pipeline(SimpleImputer(), preprocessing.StandardScaler())
    columns = make_column_transformer(*((encoder, [each]) for each in categorical), (scaler, numbers))
    pipeline = make_pipeline(columns, last).fit(train, people.train.label)
    has_scores = people.task != "regression" and choose.made["estimator"] != "margins"
    options = {"zipmap": choose.chance("zipmap", 0.5)} if has_scores else None
    graph = convert_sklearn(pipeline, initial_types=types, options=options)
    answers, *others = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, feed)
    scores = np.array([row[1] for row in others[0]]) if has_scores and people.task == "binary" else None
    if choose.made["estimator"] == "margins":
        unsaved["output_kind"] = "logits"
    path, way = folder / "model.onnx", choose.one("saved as", ["onnx", "onnx", "external weights", "mlflow"])
    if way == "mlflow":
        importlib.import_module("mlflow.onnx").save_model(graph, path := folder / "model", pip_requirements=[])
    else:
        onnx.save(graph, path, save_as_external_data=way != "onnx", location="weights", size_threshold=100)
    return Handover(path, np.ravel(answers), scores, unsaved, needed)


TEAMS = {
    "lightgbm": with_lightgbm,
    "xgboost": with_xgboost,
    "catboost": with_catboost,
    "sklearn": with_sklearn,
    "onnx": with_onnx,
}
