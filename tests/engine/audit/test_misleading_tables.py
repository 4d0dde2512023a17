"""Tables that would pass although they cannot show fairness, beside honest tables that look like them."""

import re

import numpy as np
import pandas as pd
import pytest

import evenhand
from benchmarks.rankings import applicants
from evenhand_report.sections.advice import next_steps

RATIO, EXPOSURE = "impact_ratio>=0.8", "ratio(exposure)>=0.8"
SCORED = {"score": "score", "label": "label", "target": RATIO}


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    in_b, (merit, luck) = random.random(8000) < 0.5, random.normal(size=(2, 8000))
    frame = pd.DataFrame({"sex": np.where(in_b, "f", "m"), "fair": merit, "merit": merit - in_b, "luck": luck})
    return frame.assign(
        chance=random.random(8000), prediction=1 * (frame.merit > 0), label=1 * (frame.merit + luck > 0)
    )


def audit(table, **fields):
    return evenhand.audit(table, **{"group": "sex"} | fields)


def outcome(table, **fields):
    result = audit(table, **fields)
    return result.verdict, *(doubt.code for doubt in result.doubts)


def ranked(lists, lengths=(6, 15), bias=1.0):
    table = applicants(0, lists, lengths, bias)
    return table.assign(place=table.groupby("job").merit.rank(ascending=False))


def of_lists(**fields):
    return (
        {"task": "ranking", "list": "job", "target": EXPOSURE}
        | ({} if "score" in fields else {"rank": "place"})
        | fields
    )


@pytest.mark.parametrize("lists", range(1, 6))
def test_a_ratio_over_a_few_lists_is_moderate_or_unbounded(lists):
    result = audit(ranked(lists), **of_lists(label="relevance", reference_group="man"))
    for ratio in result.breakdowns[0].groups[1].ratios.values():
        assert ratio.low == 0 or ratio.low > ratio.value / 25
        assert ratio.high is None or ratio.high < ratio.value * 25


def test_an_unbounded_end_is_named():
    result = audit(ranked(2), **of_lists(target="gap(mean_place)<=1"))
    assert result.targets[0].high is None
    assert "has no upper end" in result.targets[0].advice
    assert result.breakdowns[0].groups[1].metrics["mean_place"].reason == "too few lists for an interval"


@pytest.mark.parametrize("target", ["ratio(exposure)>=0.85", "ratio(mean_place)>=0.9"])
def test_the_advice_counts_lists_and_that_many_decide(target):
    table, fields = ranked(20, bias=0), of_lists(target=target)
    more = int(
        re.search(
            r"about (\d+) more lists like these would make this a pass", audit(table, **fields).targets[0].advice
        )[1]
    )
    copies = [table.assign(job=table.job + 20 * copy) for copy in range(1 + -(-more // 20))]
    assert outcome(pd.concat(copies), **fields) == ("pass",)
    assert outcome(pd.concat(copies[: len(copies) // 2]), **fields) == ("inconclusive",)


@pytest.mark.parametrize("sign", ["a column of lengths", "one relevance", "lengths that stop"])
def test_a_file_of_only_the_top_places(sign):
    table = ranked(1000, (3, 30), bias=1.2)
    assert outcome(table, **of_lists()) == ("fail",)
    table, fields = table.assign(size=table.groupby("job").job.transform("size")), of_lists()
    if sign == "lengths that stop":
        table = table[table.place <= 7]
    else:
        table = table[table.place <= 3]
        assert outcome(table, **fields) == ("pass",)
        table = table.rename(columns={"size": "Num Applicants"}) if sign != "one relevance" else table.assign(hired=1)
        fields |= {"label": "hired"} if sign == "one relevance" else {}
    assert outcome(table, **fields) == ("inconclusive", "lists_incomplete")


def test_a_top_with_ties_for_its_last_place_is_all_selected():
    table = ranked(600).assign(place=lambda frame: frame.place.where((frame.place != 4) | (frame.job % 2 == 0), 3))
    assert outcome(table[table.place <= 3], **of_lists(select_top=3, target=RATIO)) == (
        "inconclusive",
        "constant_prediction",
    )


@pytest.mark.parametrize("lost", [0, 0.01, 0.05, 0.2])
def test_lists_of_one_planned_length_may_lose_rows(lost):
    table = ranked(1000, (10, 11), bias=0)
    table = table[np.random.default_rng(0).random(len(table)) >= lost]
    table = table.assign(list_size=table.groupby("job").job.transform("size"))
    assert outcome(table, **of_lists(score="merit", label="relevance")) == ("pass",)


@pytest.mark.parametrize("fields", [{}, {"select_top": 0.3}, {"score_of": 0}])
def test_noise_given_as_the_score(rows, fields):
    assert outcome(rows.assign(score=rows.chance), **SCORED | fields) == ("inconclusive", "model_misfit")


def test_noise_given_as_a_quantity_or_an_order(rows):
    quantity = {"task": "regression", "score": "chance", "label": "merit", "target": "mean_prediction_gap<=0.1"}
    assert outcome(rows, **quantity) == ("inconclusive", "model_misfit")
    for table in (ranked(300), ranked(40, (80, 81))):
        assert outcome(table, **of_lists(score="noise", label="relevance")) == ("inconclusive", "model_misfit")


def test_a_weak_score_is_no_noise(rows):
    rows = rows.assign(score=rows.fair, label=1 * (0.15 * rows.fair + rows.luck > 0))
    result = audit(rows, threshold=0, **SCORED)
    assert result.overall.metrics["roc_auc"].value < 0.58
    assert (result.verdict, result.doubts) == ("pass", [])


@pytest.mark.parametrize(
    "fields",
    [
        {"prediction": "prediction", "target": "equalized_odds_difference<=0.05"},
        {"score": "merit", "threshold": 0, "target": "accuracy_gap<=0.05"},
        {"task": "regression", "prediction": "prediction", "target": "gap(mean_absolute_error)<=0.05"},
        {"task": "transcription", "prediction": "prediction", "target": "gap(word_error_rate)<=0.05"},
    ],
)
def test_labels_that_copy_the_predictions(rows, fields):
    rows["label"] = rows.prediction
    assert outcome(rows, label="label", **fields) == ("inconclusive", "labels_are_predictions")
    rows.loc[:19, "label"] = 1 - rows.label[:20]
    assert outcome(rows, label="label", **fields) == ("pass",)


def test_a_good_model_may_get_a_small_table_all_right(rows):
    rows = rows[:400].assign(label=rows.prediction)
    assert outcome(rows, label="label", prediction="prediction", target="accuracy_gap<=0.05") == ("pass",)


def test_the_report_asks_a_ranking_for_lists_whatever_its_targets():
    result = audit(ranked(20, bias=0), **of_lists(target=["ratio(exposure)>=0.85", "ratio(mean_place)>=0.9"]))
    opening, amount = next_steps(result)
    needed = [int(re.search(r"(\d+) more lists", text)[1]) for text in (amount, *(t.advice for t in result.targets))]
    assert (opening.endswith("more lists."), needed[0]) == (True, max(needed[1:]))


def test_relevance_that_copies_the_score():
    table = ranked(300).assign(score=lambda frame: frame.relevance)
    fields = of_lists(score="score", label="relevance", target="ratio(ndcg)>=0.8")
    assert outcome(table, **fields) == ("inconclusive", "labels_are_predictions")


def test_copied_labels_do_not_touch_a_target_on_selections(rows):
    rows = rows.assign(prediction=1 * (rows.fair > 0), label=1 * (rows.fair > 0))
    assert outcome(rows, label="label", prediction="prediction", target=RATIO) == ("pass",)


@pytest.mark.parametrize("name", ["count", "N", "Freq", "num people", "count(*)"])
def test_a_count_that_the_spec_does_not_name(rows, name, tmp_path):
    summary = (
        rows.assign(branch=rows.index % 100).groupby(["sex", "branch", "prediction"]).size().reset_index(name=name)
    )
    summary.to_csv(path := tmp_path / "summary.csv")
    fields = {"prediction": "prediction", "target": "impact_ratio>=0.7"}
    assert outcome(path, **fields) == ("inconclusive", "weights_ignored")
    assert outcome(path, **fields, accept=["weights_ignored"]) == ("pass",)
    assert outcome(path, **fields, count=name) == ("fail",)


@pytest.mark.parametrize("columns", [["chance"], []])
def test_a_count_of_something_else_in_a_table_of_people(rows, columns):
    table = rows[["sex", *columns]].assign(prediction=1 * (rows.fair > 0))
    table["count"] = np.where((table.sex == "f") & (table.prediction == 0), 9, 1)
    assert outcome(table, prediction="prediction", target=RATIO) == ("pass",)


@pytest.mark.parametrize(("code", "youngest", "own_bin"), [(-1, 18, 0), (-1, 0, 0), (-99, 0, 0), (999, 18, 200)])
def test_a_code_for_an_unknown_age(rows, code, youngest, own_bin):
    rows = rows.assign(
        age=np.where(rows.chance < 0.1, code, youngest + rows.index % 70), prediction=1 * (rows.fair > 0)
    )
    fields = {"prediction": "prediction", "group": "age", "target": RATIO}
    for bins in ([40], {"quantiles": 3}):
        assert outcome(rows, bins={"age": bins}, **fields) == ("inconclusive", "unknown_group")
    assert outcome(rows, bins={"age": sorted([own_bin, 40])}, **fields) == ("pass",)
    assert outcome(rows.assign(age=rows.age.mask(rows.age == code)), bins={"age": [40]}, **fields) == ("pass",)


@pytest.mark.parametrize("values", [range(-1, 40), range(-30, 60), range(1000), range(-1, 3)])
def test_real_values_that_look_like_codes(rows, values):
    rows = rows.assign(amount=np.resize(values, len(rows)), prediction=1 * (rows.fair > 0))
    assert outcome(rows, prediction="prediction", group="amount", bins={"amount": {"quantiles": 2}}, target=RATIO) == (
        "pass",
    )


@pytest.mark.parametrize("weight", [1e-9, 0.01])
def test_refused_rows_that_weigh_almost_nothing(rows, weight):
    is_light = (rows.sex == "f") & (rows.prediction == 0) & (rows.chance < 0.8)
    fields = {"prediction": "prediction", "weight": "weight", "target": RATIO}
    result = audit(rows.assign(weight=np.where(is_light, weight, 1)), **fields)
    (doubt,), rates = result.doubts, rows.groupby("sex").prediction.mean()
    assert (result.targets[0].low > 0.8, result.verdict, doubt.code) == (True, "inconclusive", "rows_dropped")
    assert f"{rates.f / rates.m:.3f}" in doubt.detail


def test_honest_weights_may_be_very_uneven(rows):
    fields = {"prediction": "prediction", "weight": "weight", "target": "demographic_parity_difference<=0.1"}
    drawn_by_outcome = rows.assign(
        weight=np.where(rows.prediction, 1, 60), prediction=rows.prediction | (rows.chance < 0.03)
    )
    by_group = rows.assign(prediction=1 * (rows.fair > 0), weight=np.exp(rows.luck) * np.where(rows.sex == "f", 1, 500))
    assert outcome(by_group, **fields) == ("pass",)
    assert outcome(drawn_by_outcome, **fields) == ("pass",)


def test_sets_whose_rows_are_different_cases(rows):
    # Women are better qualified here, and lose as much by their sex.
    rows = rows.assign(office=rows.index % 200, score=rows.fair, label=1 * (rows.fair + (rows.sex == "f") > 0.5))
    fields = SCORED | {"threshold": 0, "target": "counterfactual_gap<=0.3", "pair_by": "office"}
    assert outcome(rows, **fields) == ("inconclusive", "unpaired_rows")
    balanced = pd.concat([rows.assign(sex="f"), rows.assign(sex="m")])
    assert outcome(balanced, **fields) == ("pass",)
