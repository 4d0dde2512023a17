"""Rankers of each library, loaded and repaired, and checked with that library's own predictions."""

import re

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
import yaml
from sklearn.linear_model import LogisticRegression

import evenhand
from benchmarks.rankings import INPUTS, applicants
from evenhand.cli.draft import draft_spec
from evenhand.errors import EvenhandError
from evenhand_report.pages import to_html
from tests.docs.test_examples import blocks

TRAINING, HELD_OUT, FRESH = applicants(0, 700), applicants(1, 1000), applicants(2, 4000)
LISTS = {"task": "ranking", "list": "job", "label": "relevance", "group": "sex"}
EXPOSURE = "ratio(exposure)>=0.92"
LOADERS = {
    "lightgbm": lambda path: lightgbm.Booster(model_file=path),
    "xgboost": lambda path: (ranker := xgboost.XGBRanker(n_jobs=1), ranker.load_model(path))[0],
    "catboost": lambda path: catboost.CatBoostRanker().load_model(str(path)),
}
OBJECTIVES = {"lambdarank": "lightgbm", "rank_xendcg": "lightgbm", "rank:ndcg": "xgboost", "YetiRank": "catboost"}


def fitted(objective):
    """Each ranker may only rise with skill."""
    rows, monotone = (TRAINING[INPUTS], TRAINING.relevance), {"monotone_constraints": (1, 0, 0, 0)}
    if OBJECTIVES[objective] == "lightgbm":
        ranker = lightgbm.LGBMRanker(objective=objective, n_estimators=40, n_jobs=1, verbose=-1, **monotone)
        return ranker.fit(*rows, group=TRAINING.groupby("job").size())
    if OBJECTIVES[objective] == "xgboost":
        ranker = xgboost.XGBRanker(objective=objective, n_estimators=40, max_depth=3, n_jobs=1, **monotone)
        return ranker.fit(*rows, qid=TRAINING.job)
    settings = {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "monotone_constraints": [1, 0, 0, 0]}
    ranker = catboost.CatBoostRanker(loss_function=objective, iterations=40, learning_rate=0.2, depth=4, **settings)
    return ranker.fit(*rows, group_id=TRAINING.job)


def saved(objective, folder):
    ranker, library = fitted(objective), OBJECTIVES[objective]
    path = folder / {"lightgbm": "ranker.txt", "xgboost": "ranker.json", "catboost": "ranker.cbm"}[library]
    getattr(ranker, "booster_", ranker).save_model(str(path))
    return path


def figures(ranker, rows):
    """Give the ratio of exposure, and NDCG."""

    def exposure(scores):
        return 1 / np.log2(1 + scores.groupby(rows.job).rank(method="first", ascending=False))

    own = exposure(rows.assign(score=ranker.predict(rows[INPUTS])).score)
    found, ideal = ((rows.relevance * each).groupby(rows.job).sum() for each in (own, exposure(rows.relevance)))
    return own.groupby(rows.sex).mean().min() / own.groupby(rows.sex).mean().max(), (found / ideal).mean()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_repaired_file_passes_loads_natively_and_keeps_its_order_and_its_constraints(objective, tmp_path):
    path, load = saved(objective, tmp_path), LOADERS[OBJECTIVES[objective]]
    repair = evenhand.remediate(TRAINING, evaluation=HELD_OUT, model=path, target=EXPOSURE, **LISTS)
    assert (repair.before.verdict, repair.after.verdict, repair.target_met) == ("fail", "pass", True)
    repair.save_model(new := tmp_path / f"repaired{path.suffix}")
    ranker = load(new)
    reported = repair.after.targets[0].value, repair.after.overall.metrics["ndcg"].value
    assert figures(ranker, HELD_OUT) == pytest.approx(reported, abs=0.003)
    (ratio, ndcg), (_, before) = figures(ranker, FRESH), figures(load(path), FRESH)
    assert ratio > 0.91
    assert ndcg > 0.98 * before
    rows = HELD_OUT[INPUTS]
    assert (ranker.predict(rows.assign(skill=rows.skill + 0.1)) >= ranker.predict(rows) - 1e-6).all()


@pytest.mark.parametrize("objective", ["lambdarank", "rank:ndcg", "YetiRank"])
def test_a_live_ranker_is_repaired_on_its_top_places(objective):
    ranker, gate = fitted(objective), LISTS | {"select_top": 3, "target": "impact_ratio>=0.8"}
    repair = evenhand.remediate(TRAINING, evaluation=HELD_OUT, model=ranker, **gate)
    assert (repair.before.verdict, repair.after.verdict, type(repair.repaired)) == ("fail", "pass", type(ranker))
    own = evenhand.audit(HELD_OUT.assign(score=repair.repaired.predict(HELD_OUT[INPUTS])), score="score", **gate)
    assert own.targets[0].value == pytest.approx(repair.after.targets[0].value)
    with pytest.raises(EvenhandError, match=r'is a ranker\. Set task to "ranking"'):
        evenhand.audit(HELD_OUT, model=ranker, label="relevance", group="sex")


def test_the_documented_repair_runs_and_the_limit_on_accuracy_is_on_ndcg():
    names = {"evenhand": evenhand, "training": TRAINING, "held_out": HELD_OUT, "ranker": fitted("lambdarank")}
    exec(blocks("docs/rankings.md", "python")[1], names)
    assert names["repair"].after.verdict == "pass"
    assert re.search(r"for woman, rows move [\d.]+ places up", to_html(names["repair"]))
    limited = evenhand.remediate(
        TRAINING, evaluation=HELD_OUT, model=names["ranker"], target=EXPOSURE, max_accuracy_drop=0.001, **LISTS
    )
    before, after = (each.overall.metrics["ndcg"].value for each in (limited.before, limited.after))
    assert not limited.target_met
    assert before - after <= 0.001


def test_a_classifier_orders_lists_unless_its_classes_are_words():
    hired = TRAINING.relevance > 0
    model = LogisticRegression().fit(TRAINING[INPUTS], hired)
    own = HELD_OUT.assign(score=model.decision_function(HELD_OUT[INPUTS]))
    confirmed = evenhand.audit(own, model=model, score="score", **LISTS)
    assert confirmed.breakdowns == evenhand.audit(own, score="score", **LISTS).breakdowns
    assert (confirmed.prediction_check.different, confirmed.doubts) == (0, [])
    with pytest.raises(EvenhandError, match="classes other than 0 and 1"):
        evenhand.audit(own, model=model.fit(TRAINING[INPUTS], np.where(hired, "hired", "refused")), **LISTS)


def test_a_saved_ranker_that_is_fed_wrongly_does_not_pass(tmp_path):
    shuffled = HELD_OUT.assign(**HELD_OUT[INPUTS].sample(frac=1, random_state=0).reset_index(drop=True))
    result = evenhand.audit(shuffled, model=saved("lambdarank", tmp_path), target=EXPOSURE, **LISTS)
    assert (result.verdict, [each.code for each in result.doubts]) == ("inconclusive", ["model_misfit"])


def test_inspect_drafts_a_spec_for_a_ranker(tmp_path):
    HELD_OUT.drop(columns="merit").to_parquet(table := tmp_path / "applicants.parquet")
    draft = yaml.safe_load(draft_spec([table, saved("lambdarank", tmp_path)]))
    assert (draft["task"], draft["dataset"]["list"], draft["dataset"]["label"]) == ("ranking", "job", "relevance")
