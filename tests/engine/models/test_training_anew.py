"""A model that is trained anew is checked against a plain loop in its own library."""

import zipfile
from types import SimpleNamespace

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evenhand_engine.audit.run import open_sample
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.abilities import Inapplicable, TrainsAnew
from evenhand_engine.models.live import LiveModel, read_repaired
from evenhand_engine.models.loading import load_model
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.specs.audit import AuditSpec

INPUTS = ["debt", "job", "income", "region", "age"]
KINDS = {".zip": "mlflow", ".txt": "lightgbm", ".skops": "sklearn", ".cbm": "catboost"}
KINDS |= {".json": "xgboost", ".ubj": "xgboost"}
SIGNS = {"income": 1, "age": -1}


def applicants(rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.normal(size=rows).round(2) for name in ("debt", "income", "age")})
    table["job"], table["region"] = (pd.Categorical(random.choice([*each], rows)) for each in ("abcde", "xyz"))
    merit = table.income - table.debt + (table.job == "b") + (table.region == "y") + np.sin(3 * table.age)
    merit += random.normal(0, 0.5, rows)
    return table.assign(two=1 * (merit > 0.8), three=np.digitize(merit, [0, 1]), amount=merit)


TABLE = applicants()


def signs(columns):
    return [SIGNS.get(name, 0) for name in columns]


def encoded(columns, learner):
    text = [name for name in ("job", "region") if name in columns]
    steps = make_column_transformer((OneHotEncoder(sparse_output=False), text), remainder=StandardScaler())
    return make_pipeline(steps, learner)


LIGHT = {"n_estimators": 12, "verbose": -1, "random_state": 3, "n_jobs": 1, "min_data_per_group": 10}
XG = {"n_estimators": 20, "enable_categorical": True, "max_depth": 4, "learning_rate": 0.17, "n_jobs": 1}
CAT = {"iterations": 8, "verbose": 0, "allow_writing_files": False, "thread_count": 1, "one_hot_max_size": 5}
# Each case has a label, a way to be handed over, and the team's training code for a given list of columns.
CASES = {
    "lightgbm": ("two", "m.txt", lambda columns: lightgbm.LGBMClassifier(
        **LIGHT, monotone_constraints=signs(columns), subsample=0.7, subsample_freq=1, scale_pos_weight=2)),
    "lightgbm of classes": ("three", "m.skops", lambda _: lightgbm.LGBMClassifier(**LIGHT, class_weight={0: 3})),
    "lightgbm of amounts": ("amount", "m.txt", lambda _: lightgbm.LGBMRegressor(**LIGHT, objective="huber")),
    "xgboost": ("two", "m.json", lambda _: xgboost.XGBClassifier(
        **XG, reg_lambda=4, min_child_weight=3, scale_pos_weight=2)),
    "xgboost of classes": ("three", "m.ubj", lambda _: xgboost.XGBClassifier(**XG)),
    "xgboost of amounts": ("amount", "m.skops", lambda columns: xgboost.XGBRegressor(
        **XG, subsample=0.7, random_state=5, reg_alpha=1, monotone_constraints=tuple(signs(columns)))),
    "catboost": ("two", "m.cbm", lambda _: catboost.CatBoostClassifier(
        **CAT, class_weights=[1, 2], monotone_constraints=SIGNS)),
    "catboost of classes": ("three", "m.cbm", lambda _: catboost.CatBoostClassifier(**CAT)),
    "catboost of amounts": ("amount", "m.cbm", lambda _: catboost.CatBoostRegressor(**CAT, loss_function="MAE")),
    "linear": ("three", "m.skops", lambda columns: encoded(columns, LogisticRegression(class_weight="balanced"))),
    "forest": ("amount", "m.skops", lambda columns: encoded(columns, RandomForestRegressor(5, random_state=2))),
    "bare trees": ("two", "m.skops", lambda columns: HistGradientBoostingClassifier(
        max_iter=5, monotonic_cst=signs(columns), random_state=1)),
    "constrained pipeline": ("two", "m.skops", lambda columns: encoded(columns, RandomForestClassifier(
        5, random_state=1, monotonic_cst=[0] * (3 + 5 * ("job" in columns) + ("debt" in columns)) + [1, -1]))),
    "booster in a pipeline": ("two", "m.skops", lambda columns: encoded(columns, lightgbm.LGBMClassifier(
        **LIGHT, monotone_constraints=[0] * (3 + 5 * ("job" in columns) + ("debt" in columns)) + [1, -1]))),
    "calibrated": ("two", "m.skops", lambda columns: CalibratedClassifierCV(
        encoded(columns, LogisticRegression()), cv=2)),
    "own threshold": ("two", "m.skops", lambda columns: FixedThresholdClassifier(
        encoded(columns, LogisticRegression()), threshold=0.2)),
}  # fmt: skip


def table_for(name):
    # With no encoder in front of them, these trees read codes.
    return (
        TABLE.assign(job=TABLE.job.cat.codes, region=TABLE.region.cat.codes) if name == "bare trees" else TABLE.copy()
    )


def fitted(estimator, table, label, **options):
    if "catboost" in type(estimator).__module__:
        options["cat_features"] = [name for name in ("job", "region") if name in table]
    return estimator.fit(table, TABLE[label], **options)


def scores(estimator, table):
    return estimator.predict_proba(table) if hasattr(estimator, "predict_proba") else estimator.predict(table)


def save(estimator, path):
    if path.suffix == ".skops":
        skops.io.dump(estimator, path)
    else:
        getattr(estimator, "booster_", estimator).save_model(path)
    return path


def scores_of_file(path, like, table):
    if path.suffix == ".txt":
        found = lightgbm.Booster(model_file=path).predict(table)
        return np.column_stack([1 - found, found]) if is_classifier(like) else found
    if path.suffix == ".skops":
        return scores(skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path)), table)
    model = type(like)(**({"enable_categorical": True} if path.suffix != ".cbm" else {}))
    model.load_model(path)
    return scores(model, table)


@pytest.fixture
def loaded(tmp_path):
    def load(path, table, label, **options):
        table.to_parquet(tmp_path / "table.parquet")
        live = path if isinstance(path, LiveModel) else None
        source = {"architecture": "live"} if live else {"uri": str(path), "architecture": KINDS[path.suffix]}
        spec = AuditSpec(
            task="regression" if label == "amount" else "classification",
            model=source | options,
            dataset={"uri": str(tmp_path / "table.parquet"), "label": label, "input": INPUTS},
            group_attribute="region",
        )
        plan, context = Plan.of(spec), Context(LocalFiles(), tmp_path, tmp_path, tmp_path.joinpath, live_model=live)
        model = load_model(spec.model, INPUTS, context, task=spec.task)
        rows = open_sample(plan, model, context)[0]
        batch = next(model.inputs.reader(rows, context).batches(rows.good_rows, rows.size))[1]
        return SimpleNamespace(model=model, batch=batch, labels=TABLE[label].to_numpy())

    return load


@pytest.mark.parametrize("name", CASES)
def test_the_saved_model_equals_a_plain_loop_and_ignores_the_dropped_inputs(name, loaded, tmp_path):
    (label, file, make), table, kept = CASES[name], table_for(name), INPUTS[2:]
    original = fitted(make(INPUTS), table[INPUTS], label)
    old = loaded(save(original, tmp_path / file), table, label)
    assert isinstance(old.model, TrainsAnew)
    variations = old.model.other_settings()
    assert 4 <= len(variations) <= 6
    weights = None if name in ("calibrated", "own threshold") else 1.0 + (table.age > 0).to_numpy()
    for changes in ({}, *variations[:: 1 if name in ("lightgbm", "xgboost", "catboost") else 6]):
        new = old.model.trained_anew(old.batch, old.labels, weights, [0, 1], changes)
        path = new.write(new.with_terms([], np.zeros(new.width)), tmp_path)
        plain = make(kept).set_params(**changes)
        prefix = f"{plain.steps[-1][0]}__" if hasattr(plain, "steps") else ""
        fitted(plain, table[kept], label, **({} if weights is None else {f"{prefix}sample_weight": weights}))
        found = scores_of_file(path, original, table[INPUTS])
        assert found == pytest.approx(scores(plain, table[kept]), abs=1e-5), changes
    shuffled = table.assign(debt=50 * table.debt, job=table.job[::-1].array)
    assert (scores_of_file(path, original, shuffled[INPUTS]) == found).all()
    again = loaded(path, table, label)
    assert again.model.outputs(again.batch).values == pytest.approx(new.outputs(old.batch).values, abs=1e-6)
    if new.why_not_tunable is None:
        moved = loaded(new.write(new.with_terms([], np.full(new.width, 0.3)), tmp_path), table, label)
        change = moved.model.raw_scores(moved.batch) - new.raw_scores(old.batch)
        assert np.median(change) == pytest.approx(0.3, abs=1e-3)


def test_xgboosts_settings_are_read_from_its_trees_and_said_to_be(loaded, tmp_path):
    path = save(fitted(CASES["xgboost"][2](INPUTS), TABLE[INPUTS], "two"), tmp_path / "m.json")
    values, assumed = loaded(path, TABLE, "two").model.training_settings()
    expected = {"max_depth": 4, "learning_rate": 0.17, "reg_lambda": 4, "min_child_weight": 3, "n_estimators": 20}
    assert {name: values[name] for name in expected} == expected
    assert "inferred from its trees" in assumed


def test_a_search_is_not_repeated_and_an_own_threshold_is_kept(loaded, tmp_path):
    search = GridSearchCV(encoded(INPUTS, LogisticRegression()), {"logisticregression__C": [1e-5, 0.5]}, cv=2)
    old = loaded(save(fitted(search, TABLE[INPUTS], "two"), tmp_path / "m.skops"), TABLE, "two")
    new = old.model.trained_anew(old.batch, old.labels, None, [], {})
    plain = fitted(clone(search.best_estimator_), TABLE[INPUTS], "two")
    assert new.outputs(old.batch).values == pytest.approx(scores(plain, TABLE[INPUTS]))
    trees = fitted(catboost.CatBoostClassifier(**CAT), TABLE[INPUTS], "two")
    trees.set_probability_threshold(0.2)
    old = loaded(save(trees, tmp_path / "m.cbm"), TABLE, "two")
    new = old.model.trained_anew(old.batch, old.labels, None, [0], {})
    path = new.write(new.with_terms([], np.zeros(1)), tmp_path)
    assert catboost.CatBoostClassifier().load_model(path).get_probability_threshold() == 0.2


@pytest.mark.parametrize("name", ["lightgbm of classes", "xgboost of amounts", "catboost", "linear"])
def test_a_live_object_comes_back_as_its_own_class(name, loaded, tmp_path):
    label, _, make = CASES[name]
    original = fitted(make(INPUTS), TABLE[INPUTS], label)
    old = loaded(LiveModel(original), TABLE, label)
    new = old.model.trained_anew(old.batch, old.labels, None, [0, 1], {})
    returned = read_repaired(new.write(new.with_terms([], np.zeros(new.width)), tmp_path))
    assert type(returned) is type(original)
    plain = fitted(make(INPUTS[2:]), TABLE[INPUTS[2:]], label)
    assert scores(returned, TABLE[INPUTS]) == pytest.approx(scores(plain, TABLE[INPUTS[2:]]), abs=1e-5)


def test_an_mlflow_folder_comes_back_as_one(loaded, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as folder:
        folder.write(save(fitted(xgboost.XGBClassifier(**XG), TABLE[INPUTS], "two"), tmp_path / "m.ubj"), "m.ubj")
        folder.writestr("MLmodel", "flavors: {xgboost: {data: m.ubj}}")
    old = loaded(tmp_path / "m.zip", TABLE, "two")
    new = old.model.trained_anew(old.batch, old.labels, None, [0, 1], {})
    again = loaded(new.write(new.with_terms([], np.zeros(1)), tmp_path), TABLE, "two")
    plain = fitted(xgboost.XGBClassifier(**XG), TABLE[INPUTS[2:]], "two")
    assert again.model.outputs(again.batch).values[:, 0] == pytest.approx(scores(plain, TABLE[INPUTS[2:]])[:, 1])


def test_what_cannot_be_trained_anew_says_why(loaded, tmp_path):
    def squared(predicted, rows):
        return predicted - rows.get_label(), np.ones(len(predicted))

    rows = lightgbm.Dataset(TABLE[INPUTS], TABLE.amount)
    custom = save(lightgbm.train({"objective": squared, "verbose": -1}, rows, 2), tmp_path / "m.txt")
    with pytest.raises(Inapplicable, match="team's own code"):
        loaded(custom, TABLE, "amount").model.other_settings()
    plain = save(fitted(lightgbm.LGBMClassifier(**LIGHT), TABLE[INPUTS], "two"), tmp_path / "m.txt")
    with pytest.raises(Inapplicable, match="on top of another score"):
        loaded(plain, TABLE, "two", offset="amount").model.other_settings()
    forest = fitted(encoded(INPUTS, RandomForestClassifier(2)), TABLE[INPUTS], "two")
    old = loaded(save(forest, tmp_path / "m.skops"), TABLE, "two")
    with pytest.raises(Inapplicable, match="no input would be left"):
        old.model.trained_anew(old.batch, old.labels, None, [*range(5)], {})
    with pytest.raises(Inapplicable, match="lack one of its classes"):
        old.model.trained_anew(old.batch, 0 * old.labels, None, [], {})
    repaired = old.model.write(old.model.with_terms([], np.ones(1)), tmp_path)
    with pytest.raises(Inapplicable, match="earlier repair"):
        loaded(repaired, TABLE, "two").model.other_settings()
