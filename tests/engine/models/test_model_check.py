"""A saved model is tried against its file, its labels and the caller's own outputs."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from scipy import special
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evenhand
from evenhand_report.outline import summarise
from evenhand_schemas.errors import InputError

RATIO = {"metric": "impact_ratio", "min": 0.8}
ROWS = 4000


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    in_b = random.random(ROWS) < 0.5
    marked, income = random.random(ROWS) < np.where(in_b, 0.6, 0.05), random.normal(size=ROWS).round(3)
    columns = {
        "group": np.where(in_b, "B", "A"),
        "income": income,
        "label": 1 * (income - 2.5 * marked + 0.5 * random.normal(size=ROWS) > -0.3),
        "marked": marked,
        "housing": np.where(marked, "rent", random.choice(["own", "mortgage"], ROWS)),
        "debt": random.gamma(2, size=ROWS).round(3),
        "bureau": -4.0 * marked,
    }
    return pd.DataFrame(columns)


@pytest.fixture
def audit(run_audit, tmp_path):
    def run(model, rows, dataset=None, options=None, **spec):
        rows.to_parquet(tmp_path / "rows.parquet")
        saved = save(model, tmp_path) | (options or {})
        return run_audit(
            tmp_path / "rows.parquet",
            {"label": "label"} | (dataset or {}),
            model=saved,
            **{"fairness_target": RATIO} | spec,
        )

    return run


def save(model, folder):
    library = type(model).__module__.partition(".")[0]
    path = folder / {"xgboost": "m.ubj", "lightgbm": "m.txt", "catboost": "m.cbm", "sklearn": "m.skops"}[library]
    skops.io.dump(model, path) if library == "sklearn" else model.save_model(str(path))
    return {"uri": str(path), "architecture": library}


def codes(result):
    return [doubt.code for doubt in result.doubts]


def ratio(rows, selected):
    rates = pd.Series(np.asarray(selected, float)).groupby(rows.group.to_numpy()).mean()
    return pytest.approx(rates.min() / rates.max())


def with_sentinel(people, missing):
    rows = people.assign(debt=people.debt.mask(people.marked, missing))
    # The lowest debts are the safest, so a stand-in that is read as a debt lands on the wrong side.
    rows["label"] = rows.label | (rows.debt.between(0.001, 0.5) if missing <= 0 else rows.debt.between(4, 50))
    inputs = rows[["income", "debt"]]
    return xgboost.XGBClassifier(missing=missing, n_estimators=20, max_depth=3).fit(inputs, rows.label), rows, inputs


@pytest.mark.parametrize(("missing", "label"), [(-999, "label"), (-999, None), (-1, None), (9999, None), (0, "label")])
def test_a_number_that_stood_for_a_missing_value(audit, people, missing, label):
    model, rows, inputs = with_sentinel(people, missing)
    result = audit(model, rows, {"label": label})
    assert ("open_reading" in codes(result), result.model_check) == (True, "unchecked")
    mended = audit(model, rows, {"label": label}, {"missing": missing})
    assert (codes(mended), mended.targets[0].value) == ([], ratio(rows, model.predict(inputs)))
    assert mended.model_check == ("consistent" if label else "unchecked")


@pytest.mark.parametrize("label", ["label", None])
def test_a_real_99999_raises_no_doubt(audit, people, label):
    rows = people.assign(debt=people.debt.mask((people.index % 50 == 0) & (people.label == 1), 99999))
    model = xgboost.XGBClassifier(n_estimators=20).fit(rows[["income", "debt", "marked"]], rows.label)
    assert codes(audit(model, rows, {"label": label})) == []


def on_top_of_a_score(library, rows, objective):
    inputs, offset = rows[["income"]], rows.bureau.to_numpy()
    link = special.expit if objective == "binary" else np.exp
    if library == "xgboost":
        matrix = xgboost.DMatrix(inputs, rows.label, base_margin=offset)
        model = xgboost.train(
            {"objective": "binary:logistic" if objective == "binary" else "count:poisson", "max_depth": 3}, matrix, 20
        )
        return model, model.predict(matrix)
    if library == "lightgbm":
        model = lightgbm.train(
            {"objective": objective, "verbose": -1}, lightgbm.Dataset(inputs, rows.label, init_score=offset), 30
        )
        return model, link(model.predict(inputs, raw_score=True) + offset)
    settings = {
        "loss_function": "Logloss" if objective == "binary" else "Poisson",
        "iterations": 30,
        "learning_rate": 0.2,
    }
    pool = catboost.Pool(inputs, rows.label, baseline=offset)
    model = catboost.CatBoost(settings | {"verbose": 0, "allow_writing_files": False}).fit(pool)
    return model, link(model.predict(pool, prediction_type="RawFormulaVal"))


@pytest.mark.parametrize("objective", ["binary", "poisson"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_a_lost_offset_is_found_and_named(audit, people, library, objective):
    model, own = on_top_of_a_score(library, people, objective)
    spec = (
        {}
        if objective == "binary"
        else {"task": "regression", "fairness_target": {"metric": "mean_prediction_gap", "max": 0.1}}
    )
    doubt = audit(model, people, **spec).doubts[-1]
    assert (doubt.code, 'model.offset to "bureau"' in doubt.remedy) == ("model_misfit", True)
    assert codes(audit(model, people.drop(columns="bureau"), **spec))[-1] == "model_misfit"
    mended = audit(model, people.assign(own=own), {"score": "own"}, {"offset": "bureau"}, **spec)
    assert (codes(mended), mended.model_check, mended.prediction_check.different) == ([], "confirmed", 0)


def test_a_model_with_an_offset_can_be_explained_and_repaired(audit, run_repair, people, tmp_path):
    rows = people.assign(zone=people.marked * 1.0)
    model = lightgbm.train(
        {"objective": "binary", "verbose": -1},
        lightgbm.Dataset(rows[["income", "zone"]], rows.label, init_score=rows.bureau),
        30,
    )
    assert audit(model, rows, options={"offset": "bureau"}, explain={}).explanation.features[0].name == "bureau"
    spec = {"dataset": {"uri": str(tmp_path / "rows.parquet"), "label": "label"}, "group_attribute": "group"}
    spec |= {"fairness_target": RATIO | {"min": 0.65}, "max_accuracy_drop": 0.2, "accept": ["no_evaluation_dataset"]}
    result, path = run_repair(model=save(model, tmp_path) | {"offset": "bureau"}, **spec)
    margins = lightgbm.Booster(model_file=path).predict(rows[["income", "zone"]], raw_score=True) + rows.bureau
    assert ratio(rows, margins > 0).expected > 0.6 > result.before.targets[0].value
    lost, _ = run_repair(model=save(on_top_of_a_score("lightgbm", rows, "binary")[0], tmp_path), **spec)
    assert (lost.target_met, codes(lost)[-1]) == (False, "model_misfit")


def reading_housing(kind, rows):
    inputs = rows[["income", "housing"]]
    if kind == "catboost":
        return catboost.CatBoostClassifier(30, cat_features=["housing"], verbose=0, allow_writing_files=False).fit(
            inputs, rows.label
        )
    steps = [SimpleImputer(strategy="most_frequent")] * (kind == "imputer") + [OneHotEncoder(handle_unknown="ignore")]
    columns = make_column_transformer((make_pipeline(*steps), ["housing"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression()).fit(inputs, rows.label)


@pytest.mark.parametrize("respelt", [{"rent": "Rent"}, {"rent": "R", "own": "O", "mortgage": "M"}])
@pytest.mark.parametrize("kind", ["catboost", "encoder", "imputer"])
def test_categories_in_another_spelling(audit, people, kind, respelt):
    model = reading_housing(kind, people)
    assert codes(audit(model, people, {"label": None})) == []
    found = codes(audit(model, people.replace({"housing": respelt}), {"label": None}))
    assert found in (["unseen_categories"], ["dead_input"])


@pytest.mark.parametrize("change", [lambda debt: debt * 1000 + 100, lambda debt: debt * np.nan])
def test_an_input_that_changes_nothing_as_it_is_fed(audit, people, change):
    rows = people.assign(debt=people.debt + 5 * people.marked)
    model = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(rows[["income", "debt"]], rows.label), 20
    )
    assert codes(audit(model, rows.assign(debt=change(rows.debt)), {"label": None})) == ["dead_input"]


@pytest.mark.parametrize("given", ["prediction", "score", "rounded score", "percentage"])
def test_a_few_hundred_own_outputs_confirm_a_model_or_refute_it(audit, people, given):
    model, rows, inputs = with_sentinel(people, -999)
    scores = model.predict_proba(inputs)[:, 1].astype(float)
    own = {
        "prediction": model.predict(inputs),
        "score": scores,
        "rounded score": scores.round(2),
        "percentage": 100 * scores,
    }
    rows["own"] = pd.Series(own[given]).where(rows.index < 300)
    dataset = {"prediction" if given == "prediction" else "score": "own"}
    right, wrong = audit(model, rows, dataset, {"missing": -999}), audit(model, rows, dataset)
    assert (right.model_check, right.prediction_check.compared, right.rows.predicted, codes(right)) == (
        "confirmed",
        300,
        ROWS,
        [],
    )
    assert any(text.startswith("Model check: confirmed.") for text in summarise(right).details)
    assert (wrong.model_check, codes(wrong)[0]) == ("unchecked", "model_disagrees")


def test_class_weights_need_a_confirmation_from_enough_rows_of_each_group(audit, people):
    inputs = people[["income", "debt"]]
    model = xgboost.XGBClassifier(scale_pos_weight=20, n_estimators=20, max_depth=2).fit(inputs, people.label)
    scores = pd.Series(model.predict_proba(inputs)[:, 1])
    for known, doubts in (
        (people.index < 5, ["model_misfit"]),
        (people.group == "A", ["model_misfit"]),
        (people.index < 200, []),
    ):
        assert codes(audit(model, people.assign(own=scores.where(known)), {"score": "own"})) == doubts


def test_a_live_model_is_confirmed_unless_its_offset_is_lost(people):
    options = {"label": "label", "group": "group", "target": "impact_ratio>=0.8"}
    assert evenhand.audit(people, model=reading_housing("encoder", people), **options).model_check == "confirmed"
    assert codes(evenhand.audit(people, model=on_top_of_a_score("xgboost", people, "binary")[0], **options)) == [
        "model_misfit"
    ]


def test_an_attribute_that_is_an_input_is_named_and_can_be_prohibited(audit, people):
    model = reading_housing("encoder", people)
    result = audit(model, people, options={"prohibited_inputs": ["group"]}, group_attribute=["group", "housing"])
    assert result.attributes_read == ["housing"]
    assert any("reads housing as an input" in text for text in summarise(result).details)
    with pytest.raises(InputError, match="reads Housing, which prohibited_inputs forbids"):
        audit(model, people, options={"prohibited_inputs": ["Housing"]})


@pytest.mark.parametrize("slip", ["blanks were filled", "shares were percentages"])
def test_a_reading_that_the_labels_favour(audit, people, slip):
    if slip == "blanks were filled":
        rows = people.assign(debt=people.debt.mask(people.marked))
        trained_on = rows.fillna(-999)
    else:
        rows = people.assign(debt=(people.debt.clip(0, 6) + 60 * people.marked) / 100)
        trained_on = rows.assign(debt=100 * rows.debt)
    model = xgboost.XGBClassifier(n_estimators=20, max_depth=3).fit(trained_on[["income", "debt"]], rows.label)
    assert "open_reading" in codes(audit(model, rows))
    assert codes(audit(model, trained_on)) == []


def test_own_outputs_that_avoid_the_doubtful_rows_confirm_nothing_about_them(audit, people):
    model, rows, inputs = with_sentinel(people, -999)
    rows["own"] = pd.Series(model.predict_proba(inputs)[:, 1]).mask(rows.marked)
    result = audit(model, rows, {"score": "own"})
    assert (codes(result), result.model_check) == (["open_reading"], "unchecked")
