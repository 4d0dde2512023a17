"""A target cannot be passed where the question is empty or upside down, and each remedy gives the right figure."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand.errors import EvenhandError

RATIO = {"metric": "impact_ratio", "min": 0.8}
PARITY = {"metric": "demographic_parity_difference", "max": 0.05}
SCORED = {"label": None, "prediction": None, "score": "score"}
PREDICTED = {"label": None}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    in_b = random.random(8000) < 0.5
    merit = random.normal(size=8000) - in_b
    frame = pd.DataFrame({"group": np.where(in_b, "B", "A"), "merit": merit, "chance": random.random(8000)})
    return frame.assign(
        score=1 / (1 + np.exp(-merit)), prediction=1 * (merit > 0), label=1 * (merit + random.normal(size=8000) > 0)
    )


def codes(result):
    return [doubt.code for doubt in result.doubts]


def ratio(rows, selected):
    rates = selected.groupby(rows.group).mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize(
    ("scale", "threshold", "target"), [(100, 0.9, RATIO), (10, 0.5, RATIO), (1, 0.03, RATIO), (1, 0.93, PARITY)]
)
def test_a_threshold_that_selects_nearly_everyone_or_no_one(audit_frame, rows, scale, threshold, target):
    result = audit_frame(
        rows.assign(score=rows.score * scale), SCORED | {"threshold": threshold}, fairness_target=target
    )
    assert (result.verdict, codes(result)) == ("inconclusive", ["constant_prediction"])


def test_a_rare_selection_can_pass_on_a_ratio_and_a_generous_one_can_pass_too(audit_frame, rows):
    rows = pd.concat([rows] * 20).assign(score=np.random.default_rng(1).random(160_000))
    for threshold in (0.992, 0.05):
        assert audit_frame(rows, SCORED | {"threshold": threshold}, fairness_target=RATIO).verdict == "pass"


@pytest.mark.parametrize("copy", ["the decision", "a noisy copy", "bands of the score"])
def test_a_control_that_is_the_decision(audit_frame, rows, copy):
    status = {
        "the decision": rows.prediction,
        "a noisy copy": rows.prediction ^ (rows.chance < 0.01),
        "bands of the score": (rows.score * 4).astype(int),
    }[copy]
    result = audit_frame(rows.assign(status=status), fairness_target=RATIO | {"control_for": "status"})
    assert (result.verdict, codes(result)) == ("inconclusive", ["control_is_the_decision"])


def test_a_control_that_only_bears_on_the_decision_raises_no_doubt(audit_frame, rows):
    rows = rows.assign(grade=(rows.merit > 0) * 1).assign(
        prediction=lambda frame: 1 * (frame.chance < 0.2 + 0.6 * frame.grade)
    )
    assert audit_frame(rows, PREDICTED, fairness_target=RATIO | {"control_for": "grade"}).verdict == "pass"


@pytest.mark.parametrize(("column", "lists"), [("rank", 1000), ("x", 1000), ("x", 1)])
def test_a_rank_given_as_a_score(audit_frame, rows, column, lists):
    rows[column] = rows.groupby(rows.index % lists).merit.rank(ascending=False).astype(int)
    dataset = SCORED | {"score": column, "select_top": 0.125}
    assert codes(audit_frame(rows, dataset, fairness_target=RATIO)) == ["rank_as_score"]
    mended = audit_frame(rows, dataset | {"score_of": 0}, fairness_target=RATIO)
    assert (codes(mended), mended.targets[0].value) == ([], pytest.approx(ratio(rows, rows[column] <= 1000 // lists)))


def test_labels_that_rise_with_deciles_show_that_they_are_no_ranks(audit_frame, rows):
    rows["score"] = pd.qcut(rows.merit, 10, labels=False) + 1
    assert codes(audit_frame(rows, SCORED | {"label": "label", "threshold": 6}, fairness_target=RATIO)) == []


@pytest.mark.parametrize(("refused", "verdict"), [((0.85, 0.98), "inconclusive"), ((0.5, 0.5), "pass")])
def test_a_ratio_on_the_adverse_outcome_must_hold_on_the_other_too(audit_frame, rows, refused, verdict):
    rows["prediction"] = 1 * (rows.chance < np.where(rows.group == "B", refused[1], refused[0]))
    result = audit_frame(rows, PREDICTED, fairness_target=RATIO, adverse=True)
    assert (result.verdict, codes(result)) == (verdict, ["adverse_ratio"] * (verdict != "pass"))
    assert result.targets[0].value == pytest.approx(ratio(rows, rows.prediction))
    assert all(f"{ratio(rows, 1 - rows.prediction):.3f}" in doubt.detail for doubt in result.doubts)


@pytest.mark.parametrize(
    ("target", "task"),
    [
        (RATIO | {"min": 0}, "classification"),
        (PARITY | {"max": 1}, "classification"),
        ({"metric": "worst_group_accuracy", "min": 0}, "classification"),
        ({"metric": "mean_prediction_gap", "max": 5}, "regression"),
    ],
)
def test_a_bound_that_every_model_meets(audit_frame, rows, target, task):
    result = audit_frame(rows, task=task, fairness_target=target)
    assert (result.verdict, codes(result)) == ("inconclusive", ["bound_always_met"])


@pytest.mark.parametrize(("column", "values"), [("is_denied", (0, 1)), ("decision", ("Approved", "Rejected"))])
def test_an_outcome_whose_name_says_that_it_is_adverse(audit_frame, rows, column, values):
    rows[column] = np.array(values)[1 * (rows.chance < np.where(rows.group == "B", 0.95, 0.85))]
    dataset = PREDICTED | {"prediction": column}
    assert codes(audit_frame(rows, dataset, fairness_target=RATIO, positive_label=values[1])) == ["adverse_ratio"]
    assert audit_frame(rows, dataset, fairness_target=RATIO, positive_label=values[0]).verdict == "fail"


@pytest.mark.parametrize(("column", "scale"), [("ranking_score", 1), ("percentile_rank", 100)])
def test_a_score_that_only_has_rank_in_its_name(audit_frame, rows, column, scale):
    dataset = SCORED | {"score": column, "select_top": 0.3}
    assert audit_frame(rows.assign(**{column: scale * rows.chance}), dataset, fairness_target=RATIO).verdict == "pass"


def test_a_filter_on_the_scores_cannot_pass():
    random = np.random.default_rng(0)
    sex = random.choice(["female", "male"], 4000)
    table = pd.DataFrame({"sex": sex, "score": (random.normal(0.5, 0.2, 4000) + 0.12 * (sex == "male")).clip(0, 1)})
    fields = {"score": "score", "threshold": 0.6, "group": "sex", "target": "impact_ratio>=0.8"}
    named = evenhand.audit(table, filter='score != ""', **fields)
    assert (named.verdict, named.doubts) == ("fail", [])
    cut = evenhand.audit(table, filter="Score >= 0.55", **fields)
    assert cut.targets[0].low > 0.8
    assert (cut.verdict, [doubt.code for doubt in cut.doubts]) == ("inconclusive", ["filter_on_answers"])


def test_a_model_with_unnamed_classes_is_told_to_name_them(tmp_path):
    table = pd.DataFrame({"sex": ["female", "male"] * 20, "age": range(40), "income": ["low"] * 20 + ["high"] * 20})
    rows, model = lightgbm.Dataset(table[["age"]], 1 * (table.income == "high")), tmp_path / "model.txt"
    lightgbm.train({"objective": "binary", "verbose": -1, "min_data_in_leaf": 1}, rows, 2).save_model(model)
    with pytest.raises(EvenhandError, match=r"name the classes in model\.classes"):
        evenhand.audit(table, model=model, label="income", group="sex", positive_label="high")


def test_strata_with_no_selected_row_do_not_speak_for_the_whole_table():
    table = pd.DataFrame({"sex": ["female", "male", "male"], "branch": ["a", "a", "b"], "approved": [0, 0, 1]})
    result = evenhand.audit(table, prediction="approved", group="sex", target=RATIO | {"control_for": ["branch"]})
    assert "none of the rows compared was selected" in result.headline
