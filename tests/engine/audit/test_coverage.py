"""Intervals hold the truth as often as they claim, and are not much wider than that takes."""

import numpy as np
import pytest
from scipy import stats

from evenhand_engine.figures.kinds import compare_groups
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_schemas.specs.targets import FairnessTarget
from tests.engine.audit.tables import audit, disparity, measured, outcomes_of, quantities_of, with_hits

# Each of this many groups is one independent trial.
TRIALS = 1500


@pytest.fixture
def random():
    return np.random.default_rng(0)


def covered(interval, truth):
    return np.mean((interval[0] <= truth) & (truth <= interval[1]))


def estimates(metric, outcomes):
    return measured(outcomes).estimates(metric)


def scored(groups, scores, positive, **design):
    return outcomes_of(groups, positive, positive, scores=scores, **design)


def test_weights_that_depend_on_the_outcome(random):
    groups = np.repeat(np.arange(TRIALS), 200)
    wrong = random.random(len(groups)) < 0.1
    weights = random.lognormal(0, 0.5, len(groups)) * np.where(wrong, 4, 1)
    outcomes = outcomes_of(groups, np.ones(len(groups)), ~wrong, weights=weights)
    assert 0.93 <= covered(estimates("accuracy", outcomes).interval(), 0.9 / 1.3) <= 0.98


@pytest.mark.parametrize("people", [8, 40])
def test_clusters_of_unequal_size(random, people):
    clusters = np.repeat(np.arange(TRIALS * people), random.integers(1, 20, TRIALS * people))
    right = random.random(len(clusters)) < random.beta(2, 0.5, TRIALS * people)[clusters]
    columns = clusters // people, np.ones(len(right)), right
    assert 0.93 <= covered(estimates("accuracy", outcomes_of(*columns, clusters=clusters)).interval(), 0.8) <= 0.99
    assert covered(estimates("accuracy", outcomes_of(*columns)).interval(), 0.8) < 0.7


def test_copies_of_a_row_in_one_cluster_add_nothing():
    once = with_hits([80, 60], [100, 100])
    copied = with_hits([800, 600], [1000, 1000], clusters=np.arange(2000) // 10)
    assert dict(disparity(audit(copied), "accuracy_gap")) == pytest.approx(
        dict(disparity(audit(once), "accuracy_gap")), abs=2e-3
    )


@pytest.mark.parametrize("opposed", [False, True])
def test_a_gap_where_clusters_span_the_groups(random, opposed):
    groups, clusters = np.arange(600) % 2, np.arange(600) // 10
    bounds = []
    for _ in range(400):
        effect = random.choice([-0.3, 0.3], 60)[clusters] * np.where(opposed & (groups == 1), -1, 1)
        outcomes = outcomes_of(
            groups, np.ones(600), random.random(600) < 0.4 + 0.25 * groups + effect, clusters=clusters
        )
        bounds.append(
            compare_groups(FairnessTarget(metric="accuracy_gap", max=1), measured(outcomes)).bounds(0.05, 0.05)
        )
    low, high = np.transpose(bounds)
    assert 0.005 <= np.mean(high < 0.25) <= 0.06
    assert np.mean(low > 0.25) <= 0.05


@pytest.mark.parametrize(("size", "separation", "copies"), [(60, 1, 1), (300, 1, 1), (100, 2.5, 1), (100, 1, 4)])
def test_auc(random, size, separation, copies):
    people = np.repeat(np.arange(TRIALS * size), copies)
    positive = people % 4 == 0
    scores = random.normal(size=TRIALS * size)[people] + separation * positive
    auc = estimates("roc_auc", scored(people // size, scores, positive, clusters=people if copies > 1 else None))
    assert 0.94 <= covered(auc.interval(), stats.norm.cdf(separation / np.sqrt(2))) <= 0.998


def test_auc_variance_is_delongs(random):
    positive = np.arange(3000) % 3 == 0
    scores = np.round(random.normal(size=3000) + positive, 1)
    wins = (np.sign(scores[positive][:, None] - scores[~positive]) + 1) / 2
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / 1000 + wins.mean(axis=0).var(ddof=1) / 2000)
    low, high = estimates("roc_auc", scored(np.zeros(3000, int), scores, positive)).interval()
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.01)


def test_f1_and_balanced_accuracy(random):
    groups = np.repeat(np.arange(TRIALS), 200)
    labels = random.random(len(groups)) < 0.2
    predictions = random.random(len(groups)) < np.where(labels, 0.6, 0.1)
    found = measured(outcomes_of(groups, labels, predictions))
    assert 0.935 <= covered(found.estimates("f1").interval(), 0.6) <= 0.985
    assert 0.935 <= covered(found.estimates("balanced_accuracy").interval(), 0.75) <= 0.985


@pytest.mark.parametrize("shift", [0, 0.2])
def test_brier_score_and_calibration_error(random, shift):
    groups = np.repeat(np.arange(500), 300)
    scores = random.uniform(0, 0.8, len(groups))
    positive = random.random(len(groups)) < scores + shift
    brier = shift**2 + (0.4 + shift) * (0.6 - shift) - 0.8**2 / 12
    assert 0.93 <= covered(estimates("brier_score", scored(groups, scores, positive)).interval(), brier) <= 0.985
    errors = estimates("calibration_error", scored(groups, scores, positive)).estimates()
    assert np.mean([error.low <= shift <= error.high for error in errors]) >= 0.95
    assert np.mean([error.low > 0 for error in errors]) == pytest.approx(1 if shift else 0, abs=0.05)


def test_regression_errors(random):
    groups = np.repeat(np.arange(TRIALS), 100)
    found = measured(quantities_of(groups, np.zeros(len(groups)), random.normal(size=len(groups))))
    assert 0.93 <= covered(found.estimates("mean_absolute_error").interval(), np.sqrt(2 / np.pi)) <= 0.97
    assert 0.93 <= covered(found.estimates("root_mean_squared_error").interval(), 1) <= 0.97


@pytest.mark.parametrize(("shares", "copies"), [("equal", 1), ("labels", 1), ("equal", 5)])
def test_prediction_ratio(random, shares, copies):
    target, people = (
        FairnessTarget(metric="prediction_ratio", min=0.9, shares=shares),
        np.repeat(np.arange(400), copies),
    )
    bounds = []
    for _ in range(300):
        labels, predictions = (random.random((2, 400)) < [[0.5], [1 / 3]])[:, people]
        outcomes = outcomes_of(people * 0, labels, predictions, clusters=people if copies > 1 else None)
        bounds.append(PredictionRatio(wanted_balance(target, "01"), measured(outcomes).counts).bounds(0.05, 0.05))
    low, high = np.transpose(bounds)
    assert 0.01 <= np.mean(low > 0.5) <= 0.07
    assert np.mean(high < 0.5) <= 0.05
