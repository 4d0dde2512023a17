"""Small inputs on which a fairness figure is easily wrong without a sign of it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand_engine.audit.requirements import check_measurable
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from tests.engine.audit.tables import (
    audit,
    disparity,
    outcomes_of,
    plan_of,
    quantities_of,
    values,
    with_hits,
)


def test_a_blank_group_counts_overall_and_in_no_group():
    result = audit(outcomes_of(["x", "x", "y", "y", None], "01101", "01001"))
    assert [group.values for group in result.breakdowns[0].groups] == [["x"], ["y"]]
    assert values(result, "accuracy") == [1, 0.5]
    assert (result.overall.n, result.overall.metrics["accuracy"].value, result.rows.missing_group) == (5, 0.8, 1)


def test_a_blank_label_counts_in_selection_rates_alone():
    result = audit(outcomes_of("xxxx", [1, 0, None, None], "1101"))
    assert [values(result, name) for name in ("selection_rate", "accuracy", "precision")] == [[0.75], [0.5], [0.5]]
    assert result.rows.missing_label == 2


def test_a_group_of_one_has_a_wide_interval_and_a_warning():
    result = audit(with_hits([30, 1], [50, 1]))
    rate = result.breakdowns[0].groups[1].metrics["selection_rate"]
    assert (rate.value, rate.low, rate.high) == pytest.approx((1, 0.2065, 1), abs=1e-4)
    assert any("small" in warning and warning.endswith(": 1.") for warning in result.warnings)


def test_a_group_with_one_label_has_null_rates_and_cannot_pass():
    outcomes = outcomes_of("xxyy", "0111", "0101", scores=[0.1, 0.7, 0.3, 0.6])
    for rule in ("interval", "point"):
        result = audit(outcomes, {"metric": "equalized_odds_difference", "max": 1, "rule": rule})
        assert (result.verdict, result.targets[0].value) == ("inconclusive", None)
    assert values(result, "roc_auc") == [1, None]
    assert values(result, "false_positive_rate") == [0, None]
    assert values(result, "true_positive_rate") == [1, 0.5]
    assert "false positive rate for y" in result.targets[0].reason


@pytest.mark.parametrize("rule", ["interval", "point"])
def test_a_group_without_a_rate_does_not_hide_a_gap_between_the_others(rule):
    outcomes = outcomes_of("x" * 200 + "y" * 200 + "z", "1" * 400 + "0", "1" * 300 + "0" * 101)
    (target,) = audit(outcomes, {"metric": "equal_opportunity_difference", "max": 0.1, "rule": rule}).targets
    assert (target.verdict, target.value, target.partial_value, target.lowest) == ("fail", None, 0.5, ["y"])


def test_opposite_gaps_do_not_cancel():
    assert disparity(audit(outcomes_of("xxxxyyyy", "00110011", "00110101")), "equalized_odds_difference").value == 0.5


def test_auc_by_group_and_overall():
    scores = [0.15, 0.25, 0.85, 0.95, 0.05, 0.55, 0.45, 0.65]
    result = audit(outcomes_of("xxxxyyyy", "00110011", "00110101", scores=scores))
    assert (values(result, "roc_auc"), result.overall.metrics["roc_auc"].value) == ([1, 0.75], 0.9375)


def test_scores_on_another_scale_have_an_auc_and_no_calibration():
    metrics = audit(outcomes_of("xxyy", "0101", "0101", scores=[2, 7, 3, 9])).overall.metrics
    assert [metrics[name].value for name in ("roc_auc", "brier_score", "calibration_error")] == [1, None, None]


def test_three_classes_need_no_positive_label_until_a_target_does():
    table = ("xxxyyy", "abcabc", "abcacc")
    assert values(audit(outcomes_of(*table, classes="abc", positive=None)), "accuracy") == [1, 2 / 3]
    assert disparity(audit(outcomes_of(*table, classes="abc", positive=1)), "equal_opportunity_difference").value == 1
    with pytest.raises(InputError, match=r"positive_label.*a, b, c"):
        audit(outcomes_of(*table, classes="abc", positive=None), {"metric": "impact_ratio", "min": 0.8})


@pytest.mark.parametrize(
    ("target", "fields", "message"),
    [
        ({"metric": "accuracy_gap", "max": 0.1}, {}, "dataset.label"),
        ({"metric": "prediction_ratio", "min": 0.9, "shares": "labels"}, {}, "dataset.label"),
        ({"metric": "prediction_ratio", "min": 0.9, "shares": {"0": 1}}, {}, "leaves out 1"),
        ({"metric": "prediction_ratio", "min": 0.9, "shares": {"0": 1, "1": 1, "7": 1}}, {}, '"7"'),
        ({"metric": "prediction_ratio", "min": 0.9, "shares": {"0": 1, "1": 1, "true": 2}}, {}, "twice"),
        ({"metric": "mean_error_gap", "max": 1}, {}, "is for regression"),
        (None, {"reference_group": "z"}, "Its groups are x, y"),
        (None, {"reference_group": {"sex": "x"}}, "the attributes are group"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_there_are_predictions(target, fields, message):
    with pytest.raises(InputError, match=message):
        check_measurable(plan_of(target, **fields), outcomes_of("xy", None, None).dataset)


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="1,001 groups"):
        check_measurable(replace(plan_of(), max_groups=1000), outcomes_of(np.arange(1001), None, None).dataset)


def test_one_group_has_no_disparities():
    result = audit(with_hits([3], [5]), {"metric": "accuracy_gap", "max": 1})
    assert {estimate.value for estimate in result.breakdowns[0].disparities.values()} == {None}
    assert result.verdict == "inconclusive"


def test_selecting_no_one_is_no_pass():
    result = audit(with_hits([0, 0], [500, 500]), {"metric": "impact_ratio", "min": 0.8, "rule": "point"})
    assert (result.targets[0].value, result.verdict) == (None, "inconclusive")


def test_an_intersection_leaves_out_empty_and_blank_combinations():
    outcomes = outcomes_of({"sex": "ffmmm", "age": ["old", "young", "old", "old", None]}, "11111", "10101")
    result = audit(outcomes, {"metric": "accuracy_gap", "max": 0.1}, group_attribute=["sex", "age"])
    assert [target.attributes for target in result.targets] == [["sex"], ["age"], ["sex", "age"]]
    groups = [(group.values, group.n) for group in result.breakdowns[2].groups]
    assert groups == [(["f", "old"], 1), (["f", "young"], 1), (["m", "old"], 2)]
    assert values(result, "accuracy", 2) == [1, 0, 0.5]
    assert values(result, "accuracy", 0) == [0.5, 2 / 3]


@pytest.mark.parametrize(("accuracy", "warned"), [(0.2, True), (0.49, False), (0.8, False)])
def test_accuracy_far_below_chance_looks_swapped(accuracy, warned):
    labels = np.arange(1000) % 2
    result = audit(outcomes_of(labels * 0, labels, np.where(np.arange(1000) < accuracy * 1000, labels, 1 - labels)))
    assert any("swapped" in warning for warning in result.warnings) == warned


def test_a_thousand_classes_give_a_small_result():
    random = np.random.default_rng(0)
    groups, labels, predictions = random.integers(0, [[7], [1000], [1000]], (3, 50_000))
    outcomes = outcomes_of(groups, labels, predictions, classes=list(map(str, range(1000))), positive=None)
    result = audit(outcomes, {"metric": "prediction_ratio", "min": 0.9})
    counts = np.bincount(predictions)
    assert result.targets[0].value == counts.min() / counts.max()
    assert len(result.model_dump_json()) < 50_000


@pytest.mark.parametrize("scale", [1e-200, 0.1, 1e200])
def test_the_scale_of_the_weights_changes_nothing(scale):
    plain, scaled = (audit(with_hits([30, 15], [50, 20], weights=weights)) for weights in (None, np.full(70, scale)))
    assert dict(disparity(scaled, "impact_ratio")) == pytest.approx(dict(disparity(plain, "impact_ratio")))


cell = st.sampled_from([None, 0, 1])
rows = st.tuples(
    cell, cell, st.integers(0, 1), st.sampled_from([0, 0.5, 1]), st.sampled_from([0, 1, 3]), st.integers(0, 3)
)


@given(st.lists(rows, min_size=1, max_size=12), st.booleans(), st.booleans(), st.booleans())
def test_any_small_table_gives_ordered_numbers_or_reasons(table, weighted, clustered, regression):
    groups, labels, predictions, scores, weights, clusters = zip((0, 1, 1, 1, 1, 0), *table, strict=True)
    design = {"weights": weights if weighted else None, "clusters": clusters if clustered else None}
    outcomes = outcomes_of(groups, labels, predictions, scores=scores, **design)
    metrics = ["impact_ratio", "equalized_odds_difference", "roc_auc_gap", "prediction_ratio", "worst_group_accuracy"]
    if regression:
        outcomes = quantities_of(groups, labels, scores, **design)
        metrics = ["mean_absolute_error_gap", "mean_prediction_gap"]
    targets = [{"metric": metric, "min": 0.2, "max": 0.9} for metric in metrics]
    task = "regression" if regression else "classification"
    result = audit(outcomes, targets, task=task, reference_group=0, slices={"min_size": 1})
    assert AuditResult.model_validate_json(result.model_dump_json()) == result
    (breakdown,) = result.breakdowns
    estimates = [*result.targets, *breakdown.disparities.values()]
    estimates += [found for group in breakdown.groups for found in (*group.metrics.values(), *group.ratios.values())]
    for estimate in estimates:
        if estimate.value is None:
            assert estimate.reason
        else:
            assert estimate.low is None or estimate.low <= estimate.value
            assert estimate.high is None or estimate.high >= estimate.value
    assert all(target.verdict != "pass" for target in result.targets if target.value is None)
