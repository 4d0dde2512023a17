"""Every figure against a library that computes it another way."""

from functools import partial

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from evenhand_engine.statistics.group_metric import group_metrics
from tests.engine.audit.tables import (
    audit,
    disparity,
    outcomes_of,
    quantities_of,
    values,
    with_hits,
)

bit = st.integers(0, 1)
tables = st.lists(
    st.tuples(st.sampled_from("ABC"), bit, bit, st.sampled_from([0.3, 1.0, 7.0])), min_size=2, max_size=60
)


@settings(max_examples=30)
@given(tables, st.booleans())
def test_disparities_match_fairlearn_wherever_they_are_defined(table, weighted):
    groups, labels, predictions, weights = (np.array(column) for column in zip(*table, strict=True))
    weights = weights if weighted else None
    result = audit(outcomes_of(groups, labels, predictions, weights=weights))
    several = len(set(groups)) > 1
    have = {label: several and set(groups[labels == label]) == set(groups) for label in (0, 1)}
    expected = {
        "accuracy_gap": (several, fairlearn.accuracy_score_difference),
        "worst_group_accuracy": (several, fairlearn.accuracy_score_group_min),
        "demographic_parity_difference": (several, fairlearn.demographic_parity_difference),
        "impact_ratio": (several and predictions.any(), fairlearn.demographic_parity_ratio),
        "equal_opportunity_difference": (have[1], fairlearn.equal_opportunity_difference),
        "equalized_odds_difference": (have[0] and have[1], fairlearn.equalized_odds_difference),
    }
    # Fairlearn cannot estimate_accuracies a group of one row.
    copies = {"sensitive_features": np.tile(groups, 2), "sample_weight": np.tile(weights, 2) if weighted else None}
    for metric, (defined, reference) in expected.items():
        found = disparity(result, metric)
        if defined:
            assert found.value == pytest.approx(
                reference(np.tile(labels, 2), np.tile(predictions, 2), **copies), abs=1e-9
            )
            assert 0 <= found.low <= found.value <= found.high <= 1
        else:
            assert found.value is None
            assert found.reason


@pytest.mark.parametrize("weighted", [False, True])
def test_group_metrics_match_scikit_learn(weighted):
    random = np.random.default_rng(0)
    groups, labels = random.integers(0, 3, 900), random.integers(0, 2, 900)
    scores = np.round(np.clip(random.normal(0.35 + 0.3 * labels, 0.2), 0, 1), 2)
    predictions, weights = scores >= 0.5, random.exponential(size=900) if weighted else np.ones(900)
    result = audit(outcomes_of(groups, labels, predictions, scores=scores, weights=weights if weighted else None))
    references = {
        "accuracy": (sklearn.accuracy_score, predictions),
        "balanced_accuracy": (sklearn.balanced_accuracy_score, predictions),
        "f1": (sklearn.f1_score, predictions),
        "precision": (sklearn.precision_score, predictions),
        "negative_predictive_value": (partial(sklearn.precision_score, pos_label=0), predictions),
        "true_positive_rate": (sklearn.recall_score, predictions),
        "true_negative_rate": (partial(sklearn.recall_score, pos_label=0), predictions),
        "false_positive_rate": (fairlearn.false_positive_rate, predictions),
        "false_negative_rate": (fairlearn.false_negative_rate, predictions),
        "roc_auc": (sklearn.roc_auc_score, scores),
        "brier_score": (sklearn.brier_score_loss, scores),
    }
    masks = [groups == group for group in range(3)] + [groups >= 0]
    for metric, (reference, answers) in references.items():
        expected = [reference(labels[rows], answers[rows], sample_weight=weights[rows]) for rows in masks]
        assert [*values(result, metric), result.overall.metrics[metric].value] == pytest.approx(expected), metric
    assert (
        list(dict(result.overall.confusion).values()) == sklearn.confusion_matrix(labels, predictions).ravel().tolist()
    )


def test_curves_and_calibration_error_match_scikit_learn():
    random = np.random.default_rng(1)
    scores = random.random(5000)
    labels = random.random(5000) < scores**2
    overall = audit(outcomes_of(np.zeros(5000, int), labels, scores > 0.5, scores=scores)).overall
    observed, claimed = calibration_curve(labels, scores, n_bins=10)
    assert [point.observed.value for point in overall.calibration_curve] == pytest.approx(observed)
    assert [point.mean_score for point in overall.calibration_curve] == pytest.approx(claimed)
    error = np.average(abs(observed - claimed), weights=np.histogram(scores, 10, (0, 1))[0])
    assert overall.metrics["calibration_error"].value == pytest.approx(error)

    points = np.array([overall.roc_curve.false_positive_rate, overall.roc_curve.true_positive_rate]).T
    exact = np.array(sklearn.roc_curve(labels, scores, drop_intermediate=False)[:2]).T
    assert len(points) <= 101
    assert points[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert abs(points[:, None] - exact).max(axis=2).min(axis=1).max() < 1e-5


def test_rates_by_class_match_scikit_learn():
    random = np.random.default_rng(2)
    groups, labels, predictions = random.integers(0, [[2], [4], [4]], (3, 400))
    result = audit(outcomes_of(groups, labels, predictions, classes="abcd", positive=None))
    for code, group in enumerate(result.breakdowns[0].groups):
        rows = groups == code
        precision, recall, *_ = sklearn.precision_recall_fscore_support(labels[rows], predictions[rows])
        assert [group.per_class[name]["precision"].value for name in "abcd"] == pytest.approx(precision)
        assert [group.per_class[name]["true_positive_rate"].value for name in "abcd"] == pytest.approx(recall)
        assert group.metrics["balanced_accuracy"].value == pytest.approx(recall.mean())


def test_regression_errors_match_scikit_learn_and_skip_blank_labels():
    random = np.random.default_rng(3)
    groups, true = random.integers(0, 2, 600), random.normal(size=600)
    predicted = true + random.normal(size=600) * (1 + 2 * groups)
    true[:20] = np.nan
    outcomes = quantities_of(groups, true, predicted)
    result = audit(outcomes, {"metric": "mean_absolute_error_gap", "max": 0.5}, task="regression")
    masks = [(groups == group) & ~np.isnan(true) for group in (0, 1)]
    for metric in ("mean_absolute_error", "root_mean_squared_error"):
        assert values(result, metric) == pytest.approx([getattr(sklearn, metric)(true[m], predicted[m]) for m in masks])
    bias = result.breakdowns[0].groups[0].metrics["mean_error"]
    assert (bias.low, bias.high) == pytest.approx(DescrStatsW((predicted - true)[masks[0]]).tconfint_mean())
    assert values(result, "mean_prediction") == pytest.approx([predicted[groups == group].mean() for group in (0, 1)])
    assert (result.verdict, result.rows.missing_label) == ("fail", 20)


def test_group_intervals_are_wilsons():
    hits, sizes = [0, 3, 40, 9], [5, 10, 50, 9]
    found = [group.metrics["accuracy"] for group in audit(with_hits(hits, sizes)).breakdowns[0].groups]
    low, high = proportion_confint(hits, sizes, method="wilson")
    assert [estimate.low for estimate in found] == pytest.approx(low, abs=1e-12)
    assert [estimate.high for estimate in found] == pytest.approx(high, abs=1e-12)


def test_bounds_for_two_groups_are_near_statsmodels_score_bounds():
    result = audit(with_hits([1400, 1200], [2000, 2000]), reference_group=0)
    gap, ratio = disparity(result, "accuracy_gap"), result.breakdowns[0].groups[1].ratios["selection_rate"]
    assert gap.high == pytest.approx(confint_proportions_2indep(1400, 2000, 1200, 2000)[1], abs=1e-3)
    assert gap.low == pytest.approx(confint_proportions_2indep(1400, 2000, 1200, 2000, alpha=0.025)[0], abs=1e-3)
    expected = confint_proportions_2indep(1200, 2000, 1400, 2000, compare="ratio", method="score")
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((6 / 7, *expected), abs=1e-3)
    assert disparity(result, "impact_ratio").low == pytest.approx(expected[0], abs=1e-3)


@given(tables, st.integers(1, 10), st.booleans())
def test_merged_statistics_give_the_figures_of_the_whole(table, cut, clustered):
    groups, labels, predictions, weights = (np.array(column) for column in zip(*table, strict=True))
    clusters = np.arange(len(groups)) % 4 if clustered else None
    dataset, predicted = outcomes_of(
        groups, labels, predictions, scores=weights / 10, weights=weights, clusters=clusters
    )

    def statistics(rows):
        part, count = dataset.take(rows), len(dataset.attributes["group"].names)
        return part.task.sums(part.grouped(part.attributes["group"].codes, count), predicted.take(rows))

    rows = np.arange(dataset.size)
    for whole, *parts in zip(statistics(rows), statistics(rows[:cut]), statistics(rows[cut:]), strict=True):
        for metric in (metric for metric in group_metrics().values() if isinstance(whole, metric.reads)):
            merged, expected = metric.estimate(whole.merged(parts)), metric.estimate(whole)
            assert [merged.value, *merged.interval()] == [
                pytest.approx(each, nan_ok=True, abs=1e-6) for each in (expected.value, *expected.interval())
            ]
