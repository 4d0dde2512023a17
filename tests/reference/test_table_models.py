"""Each library's models on public tables, as a team would audit and repair them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evenhand
from tests.engine.table_models import Catboost, Histogram, Lightgbm, Linear, Xgboost
from tests.reference.table_data import RACES, adult, diabetes, hmda

LIBRARIES = [Lightgbm, Xgboost, Catboost, Linear]
LOW_PRICE = {"label": "high_priced", "positive_label": 0, "group": "race", "memberships": {"race": RACES}}
# One applicant in seven gave no race, and their loans are unlike the others'.
LOW_PRICE |= {"accept": ["blank_groups"]}
PARITY = "impact_ratio>=0.8"


def impact_ratio(selected, masks):
    rates = [selected[np.asarray(mask)].mean() for mask in masks]
    return min(rates) / max(rates)


@pytest.mark.parametrize(("table", "group"), [(adult, "sex"), (diabetes, "gender")])
def test_every_prediction_equals_the_librarys_own(shared, tmp_path, table, group):
    problem = table(shared)
    frame = problem.frame[[*problem.inputs, problem.label, group]]
    for library in LIBRARIES:
        trained = problem.trained(library, 6000)
        own = trained.scores(trained.model, frame).argmax(1)
        result = evenhand.audit(
            frame.assign(own=own), model=trained.spec(tmp_path), label=problem.label, prediction="own", group=group
        )
        assert len(set(own)) == frame[problem.label].nunique()
        assert (result.prediction_check.compared, result.prediction_check.different) == (len(frame), 0), library


def repaired_chances(problem, folder, rows, **options):
    """Gives each library's trained model, its repair, and the saved file's chances of class 1 on the rows left over."""
    train, evaluation, fresh = (problem.frame[start:end] for start, end in zip([0, *rows], [*rows, None], strict=True))
    found = []
    for library in LIBRARIES:
        trained, name = problem.trained(library, rows[0]), f"repaired-{library.__name__}"
        result = evenhand.remediate(train, evaluation=evaluation, model=trained.spec(folder), target=PARITY, **options)
        result.save_model(folder / f"{name}{library.suffix}")
        trained.prepare(fresh).to_pickle(folder / f"rows-{name}")
        found.append((name, trained.scores(trained.model, fresh)[:, 1], result))
    subprocess.run([sys.executable, "-I", Path(__file__).with_name("plain_predict.py"), folder], check=True)
    return fresh, [(name, before, np.load(folder / f"chances-{name}.npy"), result) for name, before, result in found]


def test_adult_is_repaired_by_sex_and_holds_without_evenhand(shared, tmp_path):
    """The rows left over are a fresh sample, so the repairs are asked for a margin."""
    options = {"label": "income", "group": "sex", "assurance": 0.8}
    fresh, found = repaired_chances(adult(shared), tmp_path, [16_000, 32_561], **options)
    sexes = [fresh.sex == name for name in ("Female", "Male")]
    for name, before, after, result in found:
        assert (result.target_met, result.method) == (True, "samplation"), name
        assert impact_ratio(before > 0.5, sexes) < 0.4 < 0.8 <= impact_ratio(after > 0.5, sexes), name
        assert ((after > 0.5) == fresh.income).mean() > ((before > 0.5) == fresh.income).mean() - 0.03, name


def test_hmda_is_repaired_by_race_and_holds_without_evenhand(shared, tmp_path):
    """At a threshold of 0.5 nearly everybody gets the low price, so the lender's own 0.2 is used."""
    fresh, found = repaired_chances(hmda(shared), tmp_path, [30_000, 90_000], threshold=0.2, score_of=1, **LOW_PRICE)
    races = [fresh[name] == 1 for name in RACES]
    for name, before, after, result in found:
        assert result.target_met, name
        assert impact_ratio(before < 0.2, races) < 0.79 <= impact_ratio(after < 0.2, races), name
        assert (after < 0.2).mean() == pytest.approx((before < 0.2).mean(), abs=0.023), name


@pytest.mark.parametrize("method", ["samplation", "threshold"])
def test_a_repair_of_hmda_at_a_low_threshold_keeps_most_of_its_recall(shared, method):
    """Black against white applicants. With Asian applicants too, no threshold that meets the target keeps 45%."""
    problem, races = hmda(shared), ["black", "white"]
    trained = problem.trained(Lightgbm, 60_000)
    rows = problem.frame.assign(risk=trained.scores(trained.model, problem.frame)[:, 1])
    options = LOW_PRICE | {"memberships": {"race": races}, "score_of": 1, "threshold": 0.2, "target": PARITY}
    options |= {"score": "risk", "max_selection_rate_change": 1} if method == "threshold" else {"model": trained.model}
    result = evenhand.remediate(rows[:60_000], evaluation=rows[60_000:], method=method, **options)
    # The low price is the positive outcome, so the high-priced loans that are found are the true negatives.
    recall = result.after.overall.metrics["true_negative_rate"].value
    assert (result.target_met, result.method) == (True, method)
    assert recall >= 0.45


def test_a_label_that_is_stored_as_floats_reads_as_a_whole_number(shared):
    problem = hmda(shared)
    frame = problem.frame[:3000].astype({"high_priced": float})
    for library in (Lightgbm, Catboost, Histogram):
        model = library(frame, problem.inputs, "high_priced").model
        assert evenhand.audit(frame, model=model, **LOW_PRICE).selection.endswith('predicted as "0".'), library
    assert evenhand.audit(frame, prediction="high_priced", **LOW_PRICE).selection.endswith('predicted as "0".')
