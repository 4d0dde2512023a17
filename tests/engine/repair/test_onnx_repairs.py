"""A repaired ONNX graph keeps its inputs and outputs, and holds in plain ONNX Runtime on rows that no job read."""

import io
import json
import zipfile

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import special
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from torch import nn
from typer.testing import CliRunner

from evenhand.cli.main import app
from evenhand_engine.models.tables.tuner import AdditiveTuner
from evenhand_schemas.errors import InputError
from tests.engine.onnx_exports import export_by_column, run_graph
from tests.engine.table_models import borrowers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def rows(count, seed):
    frame = borrowers(count, seed).rename(columns={"home district": "district"}).fillna({"job": "none"})
    return frame.assign(
        word=np.where(frame.label, "grant", "deny"),
        level=frame.grade * 2 + 3,
        count=np.exp(frame.quality / 3),
        filled=frame.merit.fillna(0),
        west=(frame.district == "west") * 1.0,
    )


TRAIN, TEST, FRESH = rows(4000, 0), rows(6000, 1), rows(20_000, 2)
RAW, NUMBERS = ["merit", "district", "job", "branch", "noise"], ["filled", "west", "noise"]
PARITY = {"metric": "impact_ratio", "min": 0.8}


@pytest.fixture
def repair(run_repair, tmp_path):
    def run(model, label="label", inputs=None, **spec):
        tables = {}
        for name, frame in (("dataset", TRAIN), ("evaluation_dataset", TEST)):
            frame.to_parquet(tmp_path / f"{name}.parquet")
            tables[name] = {"uri": str(tmp_path / f"{name}.parquet"), "label": label, "input": inputs}
        defaults = {"group_attribute": "group", "fairness_target": PARITY, "max_accuracy_drop": 0.1}
        result, path = run_repair(model=model, **tables, **defaults | spec)
        if path.suffix == ".onnx":
            assert_same_interface(model["uri"], path)
        return result, path

    return run


def assert_same_interface(original, repaired):
    before, after = onnx.load(original).graph, onnx.load(repaired).graph
    assert (before.input, before.output) == (after.input, after.output)
    onnx.checker.check_model(repaired, full_check=True)


def pipeline(estimator, label, folder, **options):
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["district", "job"]),
        (OneHotEncoder(sparse_output=False), ["branch"]),
        (SimpleImputer(), ["merit", "noise"]),
    )
    fitted = make_pipeline(columns, estimator).fit(TRAIN[RAW], TRAIN[label])
    return export_by_column(fitted, TRAIN[RAW], folder / "model.onnx", **options)


def matrix(estimator, label, folder, dtype=np.float32, **options):
    values = TRAIN[NUMBERS].to_numpy(dtype)
    onnx.save(to_onnx(estimator.fit(values, TRAIN[label]), values[:1], options=options or None), folder / "model.onnx")
    return {"uri": str(folder / "model.onnx"), "architecture": "onnx"}


def ratio(selected):
    rates = pd.Series(np.ravel(selected)).groupby(FRESH.group).mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize(
    ("estimator", "method", "options"),
    [
        (LogisticRegression(), "samplation", {}),
        (RandomForestClassifier(15, min_samples_leaf=20, random_state=0), "correction", {"zipmap": False}),
        (GradientBoostingClassifier(n_estimators=30, random_state=0), "auto", {}),
    ],
)
def test_a_pipeline_with_text_and_blanks(repair, tmp_path, estimator, method, options):
    model = pipeline(estimator, "word", tmp_path, **options)
    result, path = repair(model, "word", positive_label="grant", method={"name": method})
    (before, _), (after, chances) = (run_graph(file, FRESH).values() for file in (model["uri"], path))
    chances = pd.DataFrame(chances).to_numpy()
    assert result.target_met
    assert ratio(before == "grant") < 0.72 < 0.8 <= ratio(after == "grant")
    assert (after == FRESH.word).mean() > (before == FRESH.word).mean() - 0.04
    assert chances.sum(1) == pytest.approx(1, abs=1e-5)
    assert ((after == "grant") == (chances[:, 1] > 0.5))[abs(chances[:, 1] - 0.5) > 1e-6].all()


@pytest.mark.parametrize("inputs", [RAW, ["district", "job"], NUMBERS])
def test_the_saved_graph_gives_the_logits_that_the_search_saw(repair, tmp_path, monkeypatch, inputs):
    save, seen = AdditiveTuner.save, {}

    def remember(tuner, update, folder):
        seen.update(rows=tuner._search_inputs, logits=tuner.search_logits(update), model=tuner._model._model)
        return save(tuner, update, folder)

    monkeypatch.setattr(AdditiveTuner, "save", remember)
    if inputs == RAW:
        model = pipeline(LogisticRegression(), "level", tmp_path)
    elif inputs == NUMBERS:
        model = matrix(LogisticRegression(), "level", tmp_path, np.float64, zipmap=False)
    else:
        texts = TRAIN[inputs].to_numpy(str)
        fitted = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(texts, TRAIN.level)
        onnx.save(to_onnx(fitted, texts[:1]), tmp_path / "model.onnx")
        model = {"uri": str(tmp_path / "model.onnx"), "architecture": "onnx"}
    target = {"metric": "demographic_parity_difference", "max": 0.08}
    result, path = repair(
        model,
        "level",
        inputs,
        positive_label=7,
        fairness_target=target,
        method={"name": "correction"},
        max_selection_rate_change=1,
    )
    frame = pd.DataFrame(seen["rows"]) if inputs == NUMBERS else seen["model"].inputs.frame(seen["rows"])
    labels, chances = run_graph(path, frame).values()
    assert result.method == "correction"
    assert pd.DataFrame(chances).to_numpy() == pytest.approx(special.softmax(seen["logits"], axis=1), abs=1e-4)
    assert (labels == 3 + 2 * pd.DataFrame(chances).to_numpy().argmax(1)).all()


def test_a_shift_of_the_bias_moves_a_margin_and_its_label(repair, tmp_path):
    model = matrix(LinearSVC(), "label", tmp_path) | {"output_kind": "logits"}
    target = {"metric": "prediction_ratio", "min": 0.95}
    _, path = repair(model, inputs=NUMBERS, fairness_target=target, method={"name": "bias_shift"})
    (_, before), (labels, after) = (run_graph(file, FRESH[NUMBERS]).values() for file in (model["uri"], path))
    assert labels.mean() == pytest.approx(0.5, abs=0.025)
    assert np.ptp(after - before) < 1e-5
    assert (labels == (after[:, 0] > 0)).all()


class Both(nn.Module):
    def forward(self, logits):
        return logits, logits.softmax(1), logits.argmax(1)


@pytest.mark.parametrize(("width", "ending"), [(2, nn.Identity()), (1, nn.Sigmoid()), (2, Both())])
def test_a_torch_network(repair, tmp_path, width, ending):
    values, layer = torch.tensor(TRAIN[NUMBERS].to_numpy(np.float32)), nn.Linear(3, width)
    fitted = LogisticRegression().fit(values, TRAIN.label)
    sides = torch.tensor([[-0.5], [0.5]] if width == 2 else [[1.0]])
    layer.weight.data = sides * torch.tensor(fitted.coef_).float()
    layer.bias.data = sides[:, 0] * float(fitted.intercept_[0])
    names = ["scores", "chances", "label"][: 3 if isinstance(ending, Both) else 1]
    axes, file = {name: {0: "rows"} for name in ("x", *names)}, tmp_path / "model.onnx"
    options = {"input_names": ["x"], "output_names": names, "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(nn.Sequential(layer, ending), (values[:2],), file, **options)
    result, path = repair({"uri": str(file), "architecture": "onnx", "output": names[:2][-1]}, inputs=NUMBERS)
    found = run_graph(path, FRESH[NUMBERS])
    selected = found["scores"] > 0.5 if width == 1 else found["scores"].argmax(1)
    assert result.target_met
    assert ratio(selected) >= 0.8
    if "label" in found:
        assert (found["label"] == selected).all()
        assert found["chances"] == pytest.approx(special.softmax(found["scores"], axis=1), abs=1e-5)


@pytest.mark.parametrize(
    ("estimator", "label", "bound"),
    [(GradientBoostingRegressor(n_estimators=30), "quality", 0.45), (PoissonRegressor(alpha=0), "count", 0.16)],
)
def test_a_regression(repair, tmp_path, estimator, label, bound):
    model, target = matrix(estimator, label, tmp_path), {"metric": "mean_prediction_gap", "max": bound}
    result, path = repair(model, label, NUMBERS, task="regression", fairness_target=target)
    before, after = (
        np.ptp(pd.Series(run_graph(file, FRESH[NUMBERS])["variable"][:, 0]).groupby(FRESH.group).mean())
        for file in (model["uri"], path)
    )
    assert result.target_met
    assert after <= bound < before


def test_a_graph_in_an_mlflow_folder_comes_back_in_it(repair, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    original = matrix(LogisticRegression(), "label", folder)["uri"]
    (folder / "MLmodel").write_text("flavors: {onnx: {data: model.onnx}}")
    _, path = repair({"uri": str(folder), "architecture": "mlflow"}, inputs=NUMBERS)
    repaired = zipfile.ZipFile(path).extract("model.onnx", tmp_path / "back")
    assert_same_interface(original, repaired)
    assert ratio(run_graph(repaired, FRESH[NUMBERS])["output_label"]) >= 0.8


@pytest.mark.parametrize("method", ["correction", "samplation", "last_layer"])
def test_an_image_network_gets_a_new_head(run_repair, tmp_path, method):
    """The red channel holds the merit, and the green one the district."""

    def pixels(frame):
        colours = np.column_stack([128 + 30 * frame.filled, 60 + 120 * frame.west, 128 + 30 * frame.noise])
        return np.tile(colours.clip(0, 255).astype(np.uint8)[:, None, None], (1, 4, 4, 1))

    def png(image):
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def tensor(frame):
        return (pixels(frame).transpose(0, 3, 1, 2) / np.float32(255) - 0.5) / 0.25

    spec = {}
    for name, frame in (("dataset", TRAIN[:2000]), ("evaluation_dataset", TEST[:3000])):
        frame.assign(image=[*map(png, pixels(frame))]).to_parquet(tmp_path / f"{name}.parquet")
        spec[name] = {"uri": str(tmp_path / f"{name}.parquet"), "input": "image", "label": "label"}
    fitted, head = LogisticRegression().fit(tensor(TRAIN).mean((2, 3)), TRAIN.label), nn.Linear(3, 2)
    head.weight.data = torch.tensor(np.vstack([0 * fitted.coef_, fitted.coef_])).float()
    head.bias.data = torch.tensor([0, fitted.intercept_[0]]).float()
    network, file = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head, nn.Softmax(1)), tmp_path / "model.onnx"
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}, "dynamo": False}
    torch.onnx.export(network, (torch.tensor(tensor(TRAIN[:2])),), file, **options)
    model = {"uri": str(file), "architecture": "onnx", "preprocess": {"mean": 0.5, "std": 0.25}}
    result, path = run_repair(
        model=model,
        group_attribute="group",
        fairness_target=PARITY,
        method={"name": method},
        max_accuracy_drop=0.1,
        **spec,
    )
    assert_same_interface(file, path)
    before, after = (onnxruntime.InferenceSession(each).run(None, {"x": tensor(FRESH)})[0] for each in (file, path))
    assert result.method == method
    assert ratio(before.argmax(1)) < 0.72 < 0.8 <= ratio(after.argmax(1))


def test_a_graph_that_cannot_be_changed_says_why_and_gets_a_rule(repair, tmp_path):
    model = matrix(SVC(kernel="linear"), "label", tmp_path) | {"output_kind": "logits"}
    with pytest.raises(InputError, match=r'support-vector machine does not follow .* Use the method "threshold"'):
        repair(model, inputs=NUMBERS)
    assert repair(model, inputs=NUMBERS, method={"name": "auto"})[1].name == "rule.json"


def test_auto_changes_a_graph_even_where_it_may_use_a_threshold_a_group(repair, tmp_path):
    model = matrix(LogisticRegression(), "label", tmp_path)
    result, path = repair(model, inputs=NUMBERS, method={"name": "auto", "per_group": True})
    assert (result.rule, path.suffix) == (None, ".onnx")
    assert repair(model, inputs=NUMBERS, method={"name": "threshold", "per_group": True})[0].rule.groups


def test_a_json_output_does_not_choose_the_method_and_never_holds_a_graph(repair, tmp_path, monkeypatch):
    repair(matrix(LogisticRegression(), "label", tmp_path), inputs=NUMBERS, method={"name": "threshold"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_URL", raising=False)
    command = "remediate dataset.parquet --model model.onnx --label label --group group --target impact_ratio>=0.6"
    flags = [*command.split(), *(f"--input={name}" for name in NUMBERS), "--no-report", "--output=fixed.json"]
    for method in ([], ["--method=auto"]):
        refused = CliRunner().invoke(app, [*flags, *method])
        assert (refused.exit_code, 'fixed.onnx, or use the method "threshold"' in refused.stderr) == (2, True)
        assert not (tmp_path / "fixed.json").exists()
    assert CliRunner().invoke(app, [*flags, "--method=threshold"]).exit_code != 2
    assert 0 < json.loads((tmp_path / "fixed.json").read_text())["threshold"] < 1


def test_a_value_that_the_encoder_refuses_is_named_as_the_cause(run_audit, tmp_path):
    TEST.assign(job="pilot").to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="one-hot encoder refuses a value"):
        run_audit(tmp_path / "t.parquet", {"label": "label"}, model=pipeline(LogisticRegression(), "label", tmp_path))
