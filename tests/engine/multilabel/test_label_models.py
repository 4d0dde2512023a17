import catboost
import numpy as np
import pandas as pd
import pytest
import skl2onnx
import skops.io
import torch
import xgboost
from safetensors.torch import save_file
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

import evenhand
from evenhand.errors import EvenhandError
from tests.engine.tiny_text_model import WORDS, tiny_text_model

NAMES, INPUTS = ["hat", "scarf", "smile"], ["x0", "x1", "x2", "x3"]
PREDICTED = [f"own_{name}" for name in NAMES]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4)).astype(np.float32)
Y = (X[:, :3] + RANDOM.normal(size=(300, 3)) > 0).astype(int)
FRAME = pd.DataFrame(X, columns=INPUTS).assign(
    group=RANDOM.choice(["a", "b"], 300), **dict(zip(NAMES, Y.T, strict=True))
)


def audit(model, expected=Y, frame=FRAME, **fields):
    """Return how many rows differ from the library's own predictions."""
    frame = frame.assign(**dict(zip(PREDICTED, np.asarray(expected).astype(int).T, strict=True)))
    fields = {"task": "multilabel", "label": NAMES, "prediction": PREDICTED, "input": INPUTS} | fields
    result = evenhand.audit(frame, model=model, group="group", **fields)
    assert result.prediction_check.compared == len(frame)
    return result.prediction_check.different


ESTIMATORS = {
    "each label": lambda: make_pipeline(StandardScaler(), MultiOutputClassifier(LogisticRegression())),
    "one against the rest": lambda: OneVsRestClassifier(LogisticRegression()),
    "forest with ties": lambda: RandomForestClassifier(4, random_state=0),
    "network": lambda: MLPClassifier([8], solver="lbfgs", tol=0.05, random_state=0),
    "chain": lambda: ClassifierChain(LogisticRegression(), order=[2, 0, 1]),
    "ridge": RidgeClassifier,
    "no scores": lambda: MultiOutputClassifier(LinearSVC()),
    "own threshold": lambda: MultiOutputClassifier(FixedThresholdClassifier(LogisticRegression(), threshold=0.8)),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn(name, tmp_path):
    model = ESTIMATORS[name]().fit(X, Y)
    assert audit(model, model.predict(X)) == 0
    if name == "each label":
        skops.io.dump(model, tmp_path / "model.skops")
        assert audit(tmp_path / "model.skops", model.predict(X)) == 0


@pytest.mark.parametrize("name", ["each label", "one against the rest", "network"])
def test_onnx_from_scikit_learn(name, tmp_path):
    model = ESTIMATORS[name]().fit(X, Y)
    (tmp_path / "model.onnx").write_bytes(skl2onnx.to_onnx(model, X[:1], options={"zipmap": False}).SerializeToString())
    chances = model.predict_proba(X)
    chances = np.array(chances)[..., 1].T if isinstance(chances, list) else chances
    assert audit(tmp_path / "model.onnx", model.predict(X)) == 0
    assert audit(tmp_path / "model.onnx", chances >= 0.7, threshold=0.7) == 0


@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_boosted_trees_with_a_threshold_for_each_label(library, tmp_path):
    model, path = xgboost.XGBClassifier(n_estimators=5), tmp_path / "model.json"
    if library == "catboost":
        model = catboost.CatBoostClassifier(20, loss_function="MultiLogloss", verbose=0, allow_writing_files=False)
        path = tmp_path / "model.cbm"
    model.fit(FRAME[INPUTS], Y).save_model(str(path))
    chances = model.predict_proba(FRAME[INPUTS])
    assert audit(model, model.predict(FRAME[INPUTS])) == 0
    assert audit(path, chances >= [0.5, 0.6, 0.5], thresholds={"scarf": 0.6}) == 0
    with pytest.raises(EvenhandError, match="is a model for multilabel"):
        evenhand.audit(FRAME, model=path, label="hat", group="group")


def test_networks_and_functions(tmp_path):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
    chances = network(torch.from_numpy(X)).sigmoid().detach().numpy()
    cuts = np.quantile(chances, 0.5, axis=0).tolist()
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    for model in (
        network,
        nn.Sequential(network, nn.Sigmoid()),
        {"uri": tmp_path / "model.safetensors", "architecture": "mlp"},
        lambda rows: network(torch.tensor(rows.to_numpy(np.float32))).sigmoid(),
    ):
        assert audit(model, chances >= cuts, thresholds=cuts) == 0


def test_cached_scores_take_new_thresholds(run_audit, tmp_path):
    model = xgboost.XGBClassifier(n_estimators=5).fit(FRAME[INPUTS], Y)
    model.save_model(tmp_path / "model.json")
    FRAME.to_parquet(tmp_path / "table.parquet")
    (tmp_path / "cache").mkdir()
    for given, cuts in (({"hat": 0.7}, [0.7, 0.5, 0.5]), ({"hat": 0.3}, [0.3, 0.5, 0.5]), (None, 0.5)):
        spec = {"uri": str(tmp_path / "model.json"), "architecture": "xgboost", "thresholds": given}
        context = {"cache": tmp_path / "cache"}
        result = run_audit(tmp_path / "table.parquet", {"label": NAMES}, context, model=spec, task="multilabel")
        rates = [label.overall.metrics["selection_rate"].value for label in result.labels]
        assert rates == pytest.approx((model.predict_proba(FRAME[INPUTS]) >= cuts).mean(axis=0))


def test_a_cached_threshold_does_not_stay_on_its_output_when_the_labels_are_reordered(run_audit, tmp_path):
    model = xgboost.XGBClassifier(n_estimators=5).fit(FRAME[INPUTS], Y)
    model.save_model(tmp_path / "model.json")
    FRAME.to_parquet(tmp_path / "table.parquet")
    spec = {"uri": str(tmp_path / "model.json"), "architecture": "xgboost", "thresholds": {"smile": 0.9}}
    for names in (NAMES[::-1], NAMES):
        result = run_audit(
            tmp_path / "table.parquet", {"label": names}, {"cache": tmp_path}, model=spec, task="multilabel"
        )
    rates = [label.overall.metrics["selection_rate"].value for label in result.labels]
    assert rates == pytest.approx((model.predict_proba(FRAME[INPUTS]) >= [0.5, 0.5, 0.9]).mean(axis=0))


@pytest.mark.slow
def test_transformers_names_the_labels_of_a_column_of_lists(tmp_path):
    network, tokenizer = tiny_text_model(initializer_range=1.0, problem_type="multi_label_classification")
    texts = [" ".join(RANDOM.choice(WORDS, 4)) for _ in range(40)]
    with torch.no_grad():
        tokens = tokenizer(texts, return_tensors="pt")
        network.classifier.bias -= network(**tokens).logits.mean(0)
        expected = (network(**tokens).logits > 0).numpy()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    tags = [np.array(["no", "yes"])[row].tolist() for row in expected]
    frame = pd.DataFrame({"text": texts, "tags": tags, "group": ["a", "b"] * 20, "yes": 1, "no": 0})
    fields = {"model": {"uri": tmp_path, "architecture": "transformers"}, "input": "text", "task": "multilabel"}
    result = evenhand.audit(frame, label="tags", group="group", **fields)
    assert {label.name: label.overall.metrics["accuracy"].value for label in result.labels} == {"no": 1, "yes": 1}
    with pytest.raises(EvenhandError, match="own order is no, yes"):
        evenhand.audit(frame, label=["yes", "no"], group="group", **fields)


def test_a_model_of_another_shape_is_refused(tmp_path):
    classifier = LogisticRegression().fit(X, Y.sum(axis=1) % 3)
    (tmp_path / "model.onnx").write_bytes(skl2onnx.to_onnx(classifier, X[:1]).SerializeToString())
    for model, message in (
        (classifier, "is a model for classification"),
        (nn.Sequential(nn.Linear(4, 3), nn.Softmax(1)), "is a model for classification"),
        (tmp_path / "model.onnx", "picks one class a row"),
        (nn.Linear(4, 5), "The model has 5 outputs, but dataset.label names 3"),
        (RandomForestClassifier(2).fit(X, Y + Y[::-1]), "must be 0 or 1"),
        (lambda rows: rows.to_numpy()[:, :3], "must return a probability"),
    ):
        with pytest.raises(EvenhandError, match=message):
            audit(model)


def doubts_of(model, **fields):
    result = evenhand.audit(FRAME, model=model, task="multilabel", label=NAMES, input=INPUTS, group="group", **fields)
    return {doubt.code for doubt in result.doubts}


class Ending(nn.Module):
    """Each label's logit is one input, and `finish` turns the logits into probabilities."""

    def __init__(self, finish):
        super().__init__()
        self.finish = finish

    def forward(self, inputs):
        return self.finish(inputs[:, :3])


def exported(finish, path):
    shapes = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(Ending(finish), (torch.zeros(2, 4),), path, dynamo=False, **shapes)
    return path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_sigmoid_of_an_onnx_graph_is_never_applied_twice(tmp_path):
    expected = torch.from_numpy(X[:, :3]).sigmoid().numpy() >= 0.7
    for finish in (
        lambda logits: torch.cat([logits[:, [at]].sigmoid() for at in range(3)], 1),
        lambda logits: logits.sigmoid().clamp(1e-6, 1 - 1e-6),
    ):
        assert audit(exported(finish, tmp_path / "model.onnx"), expected, threshold=0.7) == 0
    written_out = exported(lambda logits: 1 / (1 + (-logits).exp()), tmp_path / "model.onnx")
    assert "model_guessed" in doubts_of(written_out, threshold=0.7)
    assert audit(written_out, expected, threshold=0.7, output_kind="probabilities") == 0
    assert not doubts_of(exported(lambda logits: 2 * logits, tmp_path / "model.onnx"), threshold=0.7)


def test_a_module_whose_logits_only_looked_like_probabilities_is_refused():
    # Only the frame's own first row gives logits beyond 0 to 1.
    module = Ending(lambda logits: torch.where(logits == torch.from_numpy(X[0, :3]), -2, logits.sigmoid()))
    with pytest.raises(EvenhandError, match='Set output_kind="logits"'):
        audit(module)


def test_the_columns_that_a_function_names_are_matched_by_name():
    def function(names):
        return lambda rows: (rows[INPUTS[:3]] > 0).set_axis(names, axis=1).iloc[:, ::-1]

    assert audit(function([name.upper() for name in NAMES]), X[:, :3] > 0) == 0
    with pytest.raises(EvenhandError, match="returns the columns p_smile, p_scarf, p_hat, but the order is hat"):
        audit(function([f"p_{name}" for name in NAMES]))


def test_scores_that_cannot_be_what_the_spec_says_are_doubts():
    without_scores = MultiOutputClassifier(LinearSVC()).fit(X, Y)
    assert doubts_of(without_scores) == set()
    assert doubts_of(without_scores, thresholds={"hat": 0.9}) == {"threshold_unused"}
    assert doubts_of(lambda rows: torch.tensor(rows.to_numpy()[:, :3]).softmax(1)) == {"labels_exclusive"}


def test_saved_trees_with_a_vector_in_each_leaf_are_audited_but_not_tuned(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=3, multi_strategy="multi_output_tree").fit(FRAME[INPUTS], Y)
    model.save_model(path := tmp_path / "model.ubj")
    assert audit(path, model.predict(FRAME[INPUTS])) == 0
    with pytest.raises(EvenhandError, match='Use the method "threshold"'):
        evenhand.remediate(
            FRAME, model=path, task="multilabel", label=NAMES, group="group", target="impact_ratio>=0.99"
        )
