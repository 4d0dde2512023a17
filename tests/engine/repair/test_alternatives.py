"""A search for a less discriminatory alternative gives a true table, and a model of the same kind."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evenhand_report.outline import summarise
from evenhand_schemas.errors import InputError
from tests.engine.table_models import INPUTS, Catboost, Forest, Lightgbm, Linear, Xgboost, borrowers

TRAIN, TEST = borrowers(3000, 0), borrowers(6000, 1)


@pytest.fixture
def search(run_repair, tmp_path):
    def run(trained, label="label", threshold=None, **spec):
        for name, frame in (("train", TRAIN), ("test", TEST)):
            frame.to_parquet(tmp_path / name)
        return run_repair(
            model=trained.spec(tmp_path) | {"threshold": threshold},
            dataset={"uri": str(tmp_path / "train"), "label": label},
            evaluation_dataset={"uri": str(tmp_path / "test"), "label": label},
            method={"name": "alternatives"},
            **{"group_attribute": "group", "fairness_target": {"metric": "impact_ratio", "min": 0.8}} | spec,
        )

    return run


def ratio(selected):
    rates = [selected[TEST.group == name].mean() for name in "AB"]
    return min(rates) / max(rates)


@pytest.mark.slow
def test_a_plain_loop_confirms_the_table(search):
    trained = Lightgbm(TRAIN)
    result, _ = search(trained, threshold=0.6, max_accuracy_drop=0.05)
    audited, *others = result.alternatives.models
    rate = (trained.scores(trained.model, TEST)[:, 1] >= 0.6).mean()
    assert (audited.selection_rate, others[1].dropped) == (rate, ["home district"])
    assert any(each.settings for each in others)
    for each in others:
        plain = Lightgbm(TRAIN, [name for name in INPUTS if name not in each.dropped], **each.settings)
        scores = plain.scores(plain.model, TEST)[:, 1]
        selected = scores >= each.threshold
        assert each.selection_rate == pytest.approx(rate, abs=0.02) or "merit" in each.dropped
        assert each.roc_auc == pytest.approx(roc_auc_score(TEST.label, scores), abs=1e-6)
        assert (each.accuracy, each.targets[0].value) == pytest.approx(
            ((selected == TEST.label).mean(), ratio(selected))
        )
    chosen = next(each for each in others if each.chosen)
    assert (result.outcome, result.method, chosen.dropped[0]) == ("pass", "alternatives", "home district")
    assert chosen.targets[0].value == result.after.targets[0].value
    assert summarise(result).tables[0].title.startswith("Every alternative that was trained")


@pytest.mark.parametrize(
    "library", [Linear, *(pytest.param(each, marks=pytest.mark.slow) for each in (Xgboost, Catboost, Forest))]
)
def test_the_model_returned_is_a_drop_in_that_ignores_the_dropped_input(search, library):
    trained = library(TRAIN)
    result, path = search(trained, max_accuracy_drop=0.06)
    loaded = trained.load(path)
    scores, before = (trained.scores(model, TEST)[:, 1] for model in (loaded, trained.model))
    assert result.outcome == "pass"
    assert ratio(scores >= 0.5) == pytest.approx(result.after.targets[0].value)
    assert (scores >= 0.5).mean() == pytest.approx((before >= 0.5).mean(), abs=0.02)
    assert np.array_equal(trained.scores(loaded, TEST.assign(**{"home district": "west"}))[:, 1], scores)


def test_a_regression_and_a_model_that_needs_no_repair(search):
    trained, target = Linear(TRAIN, label="quality"), {"metric": "mean_prediction_gap", "max": 0.3}
    result, _ = search(trained, "quality", task="regression", fairness_target=target, max_accuracy_drop=0.2)
    assert (result.outcome, result.method) == ("pass", "alternatives")
    result, _ = search(trained, "quality", task="regression", fairness_target=target | {"max": 2})
    assert (result.method, result.alternatives.models[0].chosen, len(result.alternatives.models) > 3) == (
        None,
        True,
        True,
    )


def test_a_network_is_refused(loans, run_repair):
    with pytest.raises(InputError, match="it is no booster and no scikit-learn estimator"):
        run_repair(**loans, method={"name": "alternatives"})
