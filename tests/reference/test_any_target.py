"""Targets against a reference, and on calibration, on public data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand_report.outline import summarise

RACES = ["amind", "asian", "black", "hipac", "white"]


def test_hmda_against_white_borrowers_matches_plain_masks(shared):
    loans = pd.read_parquet(shared / "data/hmda/loans.parquet").dropna(subset="high_priced")
    inputs = loans.filter(like="_std")
    loans["risk"] = LogisticRegression().fit(inputs, loans.high_priced.astype(int)).predict_proba(inputs)[:, 1]
    loans["approved"] = 1 * (loans.risk < 0.15)
    texts = ["impact_ratio(reference)>=0.8", "ratio(mean_score, reference)<=1.25"]
    texts += ["standardized_mean_difference(reference)<=0.2", "standardized_mean_difference<=0.2"]
    result = evenhand.audit(
        loans, score="risk", score_of=1, threshold=0.15, label="high_priced", positive_label=0, group="race",
        memberships={"race": RACES}, reference_group="white", target=texts,
    )  # fmt: skip
    means = pd.DataFrame({race: loans.loc[loans[race] == 1, ["approved", "risk"]].mean() for race in RACES}).T
    ratios = (means / means.loc["white"]).drop("white")
    differences = (means.risk - means.risk.white).drop("white") / loans.risk.std()
    wanted = [ratios.approved.min(), ratios.risk.max(), differences.max(), np.ptp(means.risk) / loans.risk.std()]
    assert [target.value for target in result.targets] == pytest.approx(wanted, rel=1e-9)
    for target, each in zip(result.targets, (ratios.approved, ratios.risk, differences), strict=False):
        assert {group.values[0]: group.value for group in target.against_reference} == pytest.approx(dict(each))


def test_diabetes_fails_on_calibration_once_one_groups_scores_are_halved(shared):
    stays = pd.read_parquet(shared / "data/diabetes/stays.parquet").query("race in ('Caucasian', 'AfricanAmerican')")
    inputs, soon = stays.filter(regex="^num|time_in"), 1 * (stays.readmitted == "<30")
    risk = LogisticRegression(max_iter=500).fit(inputs, soon).predict_proba(inputs)[:, 1]

    def audit(factor, **fields):
        table = stays[["race", "patient_nbr"]].assign(
            soon=soon, risk=risk * np.where(stays.race == "Caucasian", 1, factor)
        )
        return evenhand.audit(
            table, score="risk", threshold=0.15, label="soon", group="race", cluster="patient_nbr", **fields
        )

    target = "0.8<=worst(observed_to_expected)<=1.25"
    assert audit(1, target=target).verdict == "pass"
    halved, theirs = audit(0.5, target=[target, "worst(calibration_error)<=0.02"]), stays.race == "AfricanAmerican"
    assert [each.verdict for each in halved.targets] == ["fail", "fail"]
    assert halved.targets[0].value == pytest.approx(soon[theirs].sum() / (risk[theirs] / 2).sum())
    assert len(halved.overall.calibration_curve) == 10
    assert summarise(audit(0.5)).headline.startswith("The scores are too low for AfricanAmerican")
