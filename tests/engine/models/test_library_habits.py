"""Each library has habits of its own in reading inputs and choosing a class. Evenhand follows them."""

import catboost
import lightgbm
import mlflow.onnx
import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
import xgboost
from onnx import TensorProto, helper, numpy_helper
from scipy import special
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evenhand

RANDOM = np.random.default_rng(0)
IN_B = RANDOM.random(1500) < 0.5
KIND = np.where(RANDOM.random(1500) < np.where(IN_B, 0.6, 0.05), 0, RANDOM.integers(1, 4, 1500))
INCOME = RANDOM.normal(size=1500).round(2)
LABEL = 1 * (INCOME - 2 * (KIND == 0) + 0.3 * KIND + RANDOM.normal(size=1500) / 2 > 0)


def inputs(*values):
    return pd.DataFrame({"income": INCOME, "kind": [values[min(code, len(values) - 1)] for code in KIND]})


def audit(rows, model, path=None, **options):
    rows = rows.assign(group=np.where(IN_B, "B", "A"), label=LABEL)
    if path is not None:
        getattr(rows, f"to_{path.suffix[1:]}")(path, index=False)
    return evenhand.audit(
        path or rows, model=model, label="label", group="group", target="impact_ratio>=0.8", **options
    )


def codes(result):
    return [doubt.code for doubt in result.doubts]


def assert_selects(result, selected):
    rates = pd.Series(np.asarray(selected, float)).groupby(IN_B).mean()
    assert (result.targets[0].value, codes(result)) == (pytest.approx(rates.min() / rates.max()), [])


def cat_model(rows, folder, **settings):
    model = catboost.CatBoostClassifier(20, cat_features=["kind"], verbose=0, allow_writing_files=False, **settings)
    model.fit(rows, LABEL).save_model(str(folder / "m.cbm"))
    return model, folder / "m.cbm"


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("values", [(True, False), (False, True), (3, 1, 2, 4), (3.0, 1.0, 2.0, 4.0)])
def test_catboost_gets_each_value_in_the_text_that_it_hashed(tmp_path, values, as_text):
    rows = inputs(*values)
    fed = rows.astype({"kind": str if as_text else int if isinstance(values[0], float) else type(values[0])})
    model, file = cat_model(fed, tmp_path)
    for given, path in ((file, tmp_path / "t.parquet"), (file, tmp_path / "t.csv"), (model, None)):
        assert_selects(audit(rows, given, path), model.predict(fed))


@pytest.mark.parametrize("settings", [{}, {"one_hot_max_size": 10}])
def test_catboosts_hashes_show_the_values_that_it_never_saw(tmp_path, settings):
    _, file = cat_model(inputs("rent", "own", "lodge", "family"), tmp_path, **settings)
    assert "unseen_categories" in codes(audit(inputs("R", "O", "L", "family"), file))


def test_catboost_keeps_its_own_threshold_in_a_pipeline(tmp_path):
    model, _ = cat_model(rows := inputs(True, False), tmp_path)
    model.set_probability_threshold(0.8)
    assert_selects(audit(rows, make_pipeline(model)), model.predict_proba(rows)[:, 1] > 0.8)


@pytest.mark.parametrize("library", ["catboost", "sklearn"])
def test_a_model_that_was_trained_on_codes_is_given_codes(tmp_path, library):
    words, coded = ["rent", "own", "lodge", "family"], inputs(0, 1, 2, 3)
    model = cat_model(coded, tmp_path)[0] if library == "catboost" else LogisticRegression().fit(coded, LABEL)
    assert_selects(audit(inputs(*words), model, categories={"kind": words}), model.predict(coded))


@pytest.mark.parametrize("given", ["none", "the other"])
def test_lightgbm_codes_an_ordered_category_of_numbers(tmp_path, given):
    rows = inputs(310, 120, 205, 7).assign(town=np.where(INCOME > 1, "york", "bath"))
    fed = rows.astype({"kind": pd.CategoricalDtype([310, 120, 205, 7], ordered=True), "town": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(fed, LABEL)
    model.booster_.save_model(tmp_path / "m.txt")
    options = {"categories": {"town": ["bath", "york"]}} if given == "the other" else {}
    assert_selects(audit(rows, tmp_path / "m.txt", **options), model.predict(fed))


def test_lightgbm_asks_where_a_list_fits_two_columns_equally(tmp_path):
    rows = inputs(2, 0, 3, 1).assign(rooms=np.arange(1500) % 4)
    fed = rows.astype({"kind": pd.CategoricalDtype([2, 0, 3, 1], ordered=True)})
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(fed, LABEL)
    with pytest.raises(evenhand.EvenhandError, match="does not say which columns"):
        audit(rows, model)
    assert_selects(audit(rows, model, categories={"kind": [2, 0, 3, 1]}), model.predict(fed))


def test_lightgbm_doubts_raw_values_where_it_knew_codes():
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(inputs(0, 1, 2, 3), LABEL)
    assert "unseen_categories" in codes(audit(inputs(310, -5, 205, 7), model))


@pytest.mark.parametrize(
    "booster", [lightgbm.LGBMClassifier(verbose=-1), xgboost.XGBClassifier(enable_categorical=True)]
)
def test_a_saved_pipeline_gives_its_booster_categories(tmp_path, booster):
    rows = inputs("rent", "own", "lodge")
    columns = make_column_transformer(("passthrough", ["kind", "income"])).set_output(transform="pandas")
    model = make_pipeline(columns, booster.set_params(n_estimators=10)).fit(
        fed := rows.astype({"kind": "category"}), LABEL
    )
    skops.io.dump(model, tmp_path / "m.skops")
    assert_selects(audit(rows, tmp_path / "m.skops", tmp_path / "t.csv"), model.predict(fed))


def test_xgboost_cuts_raw_logits_as_its_classifier_does(tmp_path):
    rows = inputs(0, 1)
    model = xgboost.XGBClassifier(n_estimators=10, objective="binary:logitraw").fit(rows, LABEL)
    model.save_model(tmp_path / "m.json")
    model.get_booster().save_model(tmp_path / "bare.json")
    assert_selects(audit(rows, tmp_path / "m.json"), model.predict(rows))
    assert codes(audit(rows, tmp_path / "bare.json")) == ["model_guessed"]
    assert_selects(audit(rows, tmp_path / "bare.json", threshold=0.62246), model.predict(rows))
    assert_selects(audit(rows, tmp_path / "bare.json", threshold=0.5), model.predict(rows, output_margin=True) > 0)


@pytest.mark.parametrize("values", ["abcd", "dabc", "bacd"])
def test_xgboost_takes_the_code_0_as_missing_too(tmp_path, values):
    rows = inputs(*values).astype({"kind": "category"})
    model = xgboost.XGBClassifier(n_estimators=10, missing=0, enable_categorical=True).fit(rows, LABEL)
    model.save_model(tmp_path / "m.json")
    result = audit(rows.assign(own=model.predict_proba(rows)[:, 1]), tmp_path / "m.json", missing=0, score="own")
    assert (result.prediction_check.compared, result.prediction_check.different) == (1500, 0)


def test_an_offset_of_0_is_not_a_missing_value():
    rows, offsets = inputs(0, 1), -1.0 * IN_B
    model = xgboost.XGBClassifier(n_estimators=10, missing=0).fit(rows, LABEL, base_margin=offsets)
    result = audit(rows.assign(bureau=offsets), model, offset="bureau", missing=0)
    assert_selects(result, model.predict(rows, base_margin=offsets))


def test_lightgbms_first_tree_shows_that_it_had_an_offset():
    rows, model = inputs(0, 1), lightgbm.LGBMClassifier(n_estimators=10, verbose=-1)
    model.fit(rows, LABEL, init_score=(offsets := -0.2 * IN_B))
    assert codes(audit(rows, model)) == ["model_guessed"]
    assert_selects(
        audit(rows.assign(bureau=offsets), model, offset="bureau"), model.predict(rows, raw_score=True) + offsets > 0
    )
    for balanced in (
        model.fit(rows, 1 * (np.argsort(np.argsort(INCOME)) >= 750)),
        lightgbm.LGBMClassifier(class_weight="balanced", verbose=-1).fit(rows, LABEL),
    ):
        assert "model_guessed" not in codes(audit(rows, balanced))


def test_a_dart_booster_has_two_ways_to_add_an_offset():
    model = xgboost.XGBClassifier(n_estimators=5, booster="dart").fit(inputs(0, 1), LABEL, base_margin=INCOME)
    assert "model_guessed" in codes(audit(inputs(0, 1).assign(bureau=INCOME), model, offset="bureau"))


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_estimators=2, objective="survival:cox"),
        make_pipeline(xgboost.XGBRegressor(n_estimators=2, objective="survival:cox")),
        catboost.CatBoostRegressor(2, loss_function="Cox", verbose=0, allow_writing_files=False),
    ],
)
def test_a_hazard_is_not_taken_for_a_quantity(model):
    rows = inputs(0, 1)
    with pytest.raises(evenhand.EvenhandError, match="Cox model"):
        evenhand.audit(rows, model=model.fit(rows, np.exp(INCOME)), group="kind", task="regression")


def encoding(rows, *steps):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((encoder, [1]), ("passthrough", [0]))
    return make_pipeline(columns, LogisticRegression()).fit(rows, LABEL)


@pytest.mark.parametrize("values", [(None, "own", "rent"), ("", "own", "rent"), np.array([0.1, 0.7, 2.3], np.float32)])
def test_an_encoder_gets_the_very_values_that_it_knows(tmp_path, values):
    rows = inputs(*values)
    if values[0] is None:
        rows["kind"] = rows.kind.astype(object).where(KIND > 0, None)
    model = encoding(rows, SimpleImputer(strategy="most_frequent"))
    assert_selects(audit(rows, model, tmp_path / "t.csv"), model.predict(rows))


def test_blanks_that_were_filled_in_for_training_are_a_doubt():
    model, rows = encoding(filled := inputs("missing", "own", "rent")), inputs(None, "own", "rent")
    (doubt,) = (each for each in audit(rows, model).doubts if each.code == "unseen_categories")
    assert 'missing_category to "missing"' in doubt.remedy
    assert_selects(audit(rows, model, missing_category="missing"), model.predict(filled))


@pytest.mark.parametrize("kind", ["imputer", "histogram", "onnx"])
def test_numbered_categories_that_the_model_never_saw(tmp_path, kind):
    rows, options = inputs(310.0, 120.0, 205.0), {}
    if kind == "histogram":
        model = HistGradientBoostingClassifier(max_iter=20, categorical_features=["kind"]).fit(rows, LABEL)
    else:
        model = encoding(rows.to_numpy(np.float32) if kind == "onnx" else rows, SimpleImputer())
    selected = model.predict(rows.to_numpy(np.float32) if kind == "onnx" else rows)
    if kind == "onnx":
        onnx.save(to_onnx(model, rows.to_numpy(np.float32)[:1]), model := tmp_path / "m.onnx")
        options = {"input": [*rows]}
    assert_selects(audit(rows, model, **options), selected)
    assert "unseen_categories" in codes(audit(inputs(31.0, 120.0, 205.0), model, **options))


def both_chances(activation):
    """Make a graph that joins 1 − p and p. It keeps enough weights for MLflow to save them apart."""
    weights = {"w": np.tile([[1.5], [-2]], 512), "mean": np.full((512, 1), 1 / 512), "one": [1]}
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "mean"], ["logit"]),
        helper.make_node(activation, ["logit"], ["p"]),
        helper.make_node("Sub", ["one", "p"], ["q"]),
        helper.make_node("Concat", ["q", "p"], ["y"], axis=1),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 2]) for name in "xy")
    stored = [numpy_helper.from_array(np.array(values, np.float32), name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "chances", [x], [y], stored)
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


def test_a_graph_that_joins_both_chances_gets_no_second_softmax(tmp_path):
    rows = inputs(1, 0)
    for activation in ("Sigmoid", "HardSigmoid"):
        onnx.save(both_chances(activation), tmp_path / f"{activation}.onnx")
    result = audit(rows, tmp_path / "Sigmoid.onnx", input=[*rows], threshold=0.7)
    assert_selects(result, special.expit(1.5 * INCOME - 2 * rows.kind) >= 0.7)
    assert "model_guessed" in codes(audit(rows, tmp_path / "HardSigmoid.onnx", input=[*rows]))


def test_an_mlflow_folder_may_keep_a_graphs_weights_apart(tmp_path):
    rows = inputs(1, 0)
    mlflow.onnx.save_model(both_chances("Sigmoid"), folder := tmp_path / "folder", pip_requirements=[])
    (weights,) = folder.glob("*.data")
    assert_selects(
        audit(rows, folder, input=[*rows], threshold=0.6), special.expit(1.5 * INCOME - 2 * rows.kind) >= 0.6
    )
    weights.unlink()
    with pytest.raises(evenhand.EvenhandError, match="not in the model's folder"):
        audit(rows, folder, input=[*rows])
