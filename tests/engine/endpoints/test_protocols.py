"""What each protocol sends, and how its replies are read."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import special

import evenhand
from evenhand.errors import EvenhandError
from tests.harness.endpoints import Raw, predictions, rows_of

RANDOM = np.random.default_rng(0)
PEOPLE = pd.DataFrame({"x": RANDOM.normal(size=600), "group": RANDOM.choice(["a", "b"], 600)})
PEOPLE["x"] += 0.6 * (PEOPLE.group == "a")
PEOPLE["score"] = special.expit(2 * PEOPLE.x)
PEOPLE["label"] = np.where(RANDOM.random(600) < PEOPLE.score, "yes", "no")
FIELDS = {"label": "label", "group": "group", "positive_label": "yes"}


def serving(serve, shape):
    return serve(lambda request: predictions(request, [shape(special.expit(2 * row[0])) for row in rows_of(request)]))


def audit(server, protocol="mlflow", **model):
    return evenhand.audit(PEOPLE, model=server.model(protocol, classes=["no", "yes"], **model), input="x", **FIELDS)


@pytest.mark.parametrize(
    ("protocol", "shape", "model", "has_scores"),
    [
        ("mlflow", float, {}, True),
        ("kserve_v2", lambda p: [1 - p, p], {}, True),
        ("mlflow", lambda p: {"yes": p, "no": 1 - p}, {}, True),
        ("mlflow", lambda p: {"id": 3, "risk": p}, {"output": "risk"}, True),
        ("kserve_v2", lambda p: [special.logit(p)], {"output_kind": "logits"}, True),
        ("kserve_v2", lambda p: "YES" if p >= 0.5 else "no", {}, False),
        ("mlflow", lambda p: int(p >= 0.5), {}, False),
    ],
)
def test_each_shape_of_reply_gives_the_audit_of_the_same_scores(serve, protocol, shape, model, has_scores):
    found, expected = audit(serving(serve, shape), protocol, **model), evenhand.audit(PEOPLE, score="score", **FIELDS)
    assert [group.confusion for group in found.breakdowns[0].groups] == [
        group.confusion for group in expected.breakdowns[0].groups
    ]
    assert ("roc_auc" in found.overall.metrics) == has_scores
    if has_scores:
        assert found.overall.metrics["roc_auc"].value == pytest.approx(expected.overall.metrics["roc_auc"].value)


@pytest.mark.parametrize(
    ("shape", "model", "message"),
    [
        (special.logit, {}, "neither classes nor probabilities"),
        (lambda p: [p, p, p], {}, "3 values for each row"),
        (lambda p: "maybe", {}, 'predicted "maybe"'),
        (lambda p: {"a": p, "b": p}, {}, "Name the one to audit in model.output"),
        (lambda p: int(p >= 0.5), {"threshold": 0.3}, "gives only classes"),
        (lambda p: float("nan"), {}, "output is not a number"),
    ],
)
def test_a_reply_that_could_be_misread_is_refused(serve, shape, model, message):
    with pytest.raises(EvenhandError, match=message):
        audit(serving(serve, shape), **model)


def test_cells_keep_their_types_and_their_text(serve):
    server = serve(lambda request: predictions(request, [0.3, 0.8]))
    frame = pd.DataFrame({"age": [30, 41], "job": ['a "b" {c}', None], "debt": [0.1, None], "owns": [True, False]})
    for protocol in ("mlflow", "kserve_v2"):
        evenhand.audit(frame, model=server.model(protocol), input=list(frame), group="owns")
    split, tensors = server.requests[0]["dataframe_split"], server.requests[1]["inputs"]
    assert repr(split["data"]) == repr([[30, 'a "b" {c}', 0.1, True], [41, None, None, False]])
    assert [(each["name"], each["datatype"]) for each in tensors] == list(
        zip(split["columns"], ["INT64", "BYTES", "FP64", "BOOL"], strict=True)
    )
    assert rows_of(server.requests[1]) == split["data"]


def test_images_go_as_a_normalised_tensor(serve):
    def png(shade):
        Image.new("RGB", (9, 9), (shade, 0, 0)).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    server = serve(lambda request: predictions(request, [int(row[0] > 0) for row in rows_of(request)]))
    model = server.model("kserve_v2", preprocess={"size": 2, "mean": 0.5, "std": 0.5}, tensors={"name": "pixels"})
    frame = pd.DataFrame({"image": [png(0), png(255)], "label": [0, 1]})
    result = evenhand.audit(frame, model=model, input="image", label="label", group="label")
    [tensor] = server.requests[0]["inputs"]
    assert (tensor["name"], tensor["shape"], tensor["data"][12:17]) == ("pixels", [2, 3, 2, 2], [1, 1, 1, 1, -1])
    assert result.overall.metrics["accuracy"].value == 1


def test_quantities_and_several_labels(serve):
    fields = {"input": "x", "group": "group"}
    amounts = evenhand.audit(PEOPLE, model=serving(serve, float).model("mlflow"), task="regression", **fields)
    assert amounts.overall.metrics["mean_prediction"].value == pytest.approx(PEOPLE.score.mean())
    model = serving(serve, lambda p: [p, p / 4]).model("kserve_v2", classes=["often", "never"])
    labels = evenhand.audit(PEOPLE, model=model, task="multilabel", **fields).labels
    assert [each.overall.metrics["selection_rate"].value for each in labels] == [(PEOPLE.x >= 0).mean(), 0]


def test_lists_of_label_names_are_refused_at_once(serve):
    server = serving(serve, lambda p: ["often"] * int(p >= 0.5))
    model = server.model("mlflow", classes=["often", "never"], requests={"batch_size": len(PEOPLE)})
    with pytest.raises(EvenhandError, match="replies with words"):
        evenhand.audit(PEOPLE, model=model, task="multilabel", input="x", group="group")
    assert len(server.requests) == 1


def test_a_repair_gives_a_decision_rule(serve):
    model = serving(serve, float).model("mlflow", classes=["no", "yes"])
    options = {"target": "impact_ratio>=0.8", "max_accuracy_drop": 0.2, "max_selection_rate_change": 1}
    repair = evenhand.remediate(PEOPLE, model=model, input="x", **options, **FIELDS)
    expected = evenhand.remediate(PEOPLE, score="score", method="threshold", **options, **FIELDS)
    assert repair.method == "threshold"
    assert repair.repaired.threshold == pytest.approx(expected.repaired.threshold)
    assert repair.after.usage.requests == 5


def test_an_endpoint_that_changes_during_the_job_is_in_doubt(serve):
    versions = iter("11222")
    server = serve(lambda request: predictions(request, [0.7, 0.2] * 60) | {"model_version": next(versions)})
    assert [doubt.code for doubt in audit(server, "kserve_v2", requests={"batch_size": 120}).doubts] == [
        "endpoint_changed"
    ]


def test_a_server_that_wants_a_second_axis_gets_one(serve):
    def answer(request):
        if len(request["inputs"][0]["shape"]) == 1:
            return Raw(400, {"error": "unexpected shape for input 'x'. Expected [-1,1], got [128]"})
        return predictions(request, [special.expit(2 * row[0]) for row in rows_of(request)])

    assert audit(serve(answer), "kserve_v2", tensors={"per_column": True}).overall.n == len(PEOPLE)


@pytest.mark.parametrize(("spelling", "doubts"), [("RENT", ["unseen_categories"]), ("R", ["dead_input"]), ("rent", [])])
def test_a_category_that_the_endpoint_knows_in_another_spelling_is_in_doubt(serve, spelling, doubts):
    server = serve(
        lambda request: predictions(request, [special.expit(x - (home == "rent")) for x, home in rows_of(request)])
    )
    rows = PEOPLE.assign(home=np.where(PEOPLE.group == "a", "own", spelling))
    result = evenhand.audit(rows, model=server.model("mlflow"), input=["x", "home"], group="group")
    assert [doubt.code for doubt in result.doubts] == doubts


def test_a_text_files_cells_are_typed_as_a_data_frame_would_type_them(serve, tmp_path):
    (tmp_path / "t.csv").write_text("branch,owns,debt,group\n3,True,1.0,a\n12,False,2.5,b\n")
    server = serve(lambda request: predictions(request, [0.3, 0.8]))
    evenhand.audit(tmp_path / "t.csv", model=server.model("mlflow"), input=["branch", "owns", "debt"], group="group")
    assert repr(rows_of(server.requests[0])) == repr([[3, True, 1.0], [12, False, 2.5]])
