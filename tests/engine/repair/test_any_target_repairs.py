"""Targets on any group metric can be repaired. Each repair is measured outside Evenhand, on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

import evenhand

INPUTS = ["merit", "in_b", "in_c"]


def people(count, seed):
    """The inputs hint at the group. Group b has the fewest positives, and group c the most."""
    random = np.random.default_rng(seed)
    group, merit = random.choice(list("abc"), count, p=[0.4, 0.3, 0.3]), random.normal(size=count)
    hints = {f"in_{name}": (group == name) + random.normal(0, 0.2, count) for name in "bc"}
    chance = special.expit(1.5 * merit - 0.8 * (group == "b") + 0.6 * (group == "c"))
    return pd.DataFrame({"merit": merit, **hints, "group": group, "label": 1 * (random.random(count) < chance)})


TRAIN, TEST, FRESH = people(5000, 0), people(9000, 1), people(60_000, 2)


def repaired(target, *, shift=0.0, method="correction", **fields):
    model = LogisticRegression().fit(TRAIN[INPUTS], TRAIN.label)
    model.coef_[0, 1] += shift
    result = evenhand.remediate(
        TRAIN, evaluation=TEST, model=model, label="label", group="group", reference_group="a", target=target,
        method=method, max_accuracy_drop=0.05, **fields,
    )  # fmt: skip
    assert (result.before.verdict, result.after.verdict, result.target_met) == ("fail", "pass", True)
    assert "after" in result.render()
    score = result.repaired.predict_proba(FRESH[INPUTS])[:, 1]
    return FRESH.assign(score=score, selected=score >= 0.5)


@pytest.mark.parametrize("method", ["correction", pytest.param("samplation", marks=pytest.mark.slow)])
def test_both_sides_of_a_ratio_to_the_reference(method):
    rates = repaired("0.8<=impact_ratio(reference)<=1.15", method=method).groupby("group").selected.mean()
    assert (rates / rates.a).between(0.8, 1.15).all()


def test_a_group_beyond_the_reference_is_left_alone():
    rates = repaired("impact_ratio(reference)>=0.8").groupby("group").selected.mean()
    assert rates.b / rates.a >= 0.8 > rates.b / rates.c


@pytest.mark.slow
@pytest.mark.parametrize("method", ["correction", "samplation"])
def test_a_least_sensitivity(method):
    fresh = repaired("worst(true_positive_rate)>=0.75", method=method)
    assert fresh[fresh.label == 1].groupby("group").selected.mean().min() >= 0.75


@pytest.mark.parametrize("method", ["correction", pytest.param("samplation", marks=pytest.mark.slow)])
def test_calibration_in_every_group(method):
    sums = (
        repaired("0.85<=worst(observed_to_expected)<=1.15", shift=-1.2, method=method)
        .groupby("group")[["label", "score"]]
        .sum()
    )
    assert (sums.label / sums.score).between(0.85, 1.15).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["correction", "samplation"])
def test_a_standardized_difference(method):
    fresh = repaired("standardized_mean_difference<=0.4", method=method)
    assert np.ptp(fresh.groupby("group").score.mean()) / fresh.score.std() <= 0.4
