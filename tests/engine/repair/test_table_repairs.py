"""A repaired table model loads with its own library, and holds on rows that no job read."""

import numpy as np
import pandas as pd
import pytest

from tests.engine.table_models import IN_MLFLOW, INPUTS, LIBRARIES, Forest, Lightgbm, Xgboost, borrowers

TRAIN, TEST, FRESH = borrowers(6000, 0), borrowers(8000, 1), borrowers(30_000, 2)


@pytest.fixture
def repair(run_repair, tmp_path):
    def run(trained, target, label="label", **spec):
        for name, frame in (("train", TRAIN), ("test", TEST)):
            frame.to_parquet(tmp_path / name)
        result, path = run_repair(
            model=trained.spec(tmp_path),
            dataset={"uri": str(tmp_path / "train"), "label": label},
            evaluation_dataset={"uri": str(tmp_path / "test"), "label": label},
            **{"group_attribute": "group", "fairness_target": target, "max_accuracy_drop": 0.08} | spec,
        )
        return result, path

    return run


def ratio(selected):
    rates = pd.Series(selected).groupby(FRESH.group).mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize(
    ("library", "settings"),
    [
        *((library, {}) for library in LIBRARIES + IN_MLFLOW),
        (Forest, {"sparse_threshold": 1}),
        (Lightgbm, {"sigmoid": 2}),
        (Xgboost, {"booster": "dart", "n_estimators": 8}),
    ],
)
@pytest.mark.slow
def test_samplation_repairs_each_library_into_its_own_format(repair, library, settings):
    trained = library(TRAIN, **settings)
    result, path = repair(trained, {"metric": "impact_ratio", "min": 0.8})
    before, after = (trained.scores(model, FRESH).argmax(1) for model in (trained.model, trained.load(path)))
    assert (result.target_met, result.method) == (True, "samplation")
    assert ratio(before) < 0.72 < 0.8 <= ratio(after)
    assert ratio(after) == pytest.approx(result.after.targets[0].value, abs=0.07)
    assert (after == FRESH.label).mean() > (before == FRESH.label).mean() - 0.04


@pytest.mark.parametrize("method", ["samplation", "bias_shift"])
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.slow
def test_three_classes_reach_the_shares_that_are_asked_for(repair, library, method):
    trained, shares = library(TRAIN, label="grade"), {"0": 0.45, "1": 0.35, "2": 0.2}
    _, path = repair(
        trained, {"metric": "prediction_ratio", "min": 0.85, "shares": shares}, "grade", method={"name": method}
    )
    found = np.bincount(trained.scores(trained.load(path), FRESH).argmax(1)) / len(FRESH)
    assert found == pytest.approx([*shares.values()], abs=0.035)


def test_samples_hold_only_the_codes_that_a_strict_encoder_knows(repair):
    trained = Forest(TRAIN)
    trained.model[0].named_transformers_["text"].handle_unknown = "error"
    result, path = repair(trained, {"metric": "impact_ratio", "min": 0.8})
    assert result.target_met
    assert set(pd.read_parquet(path.parent / "samples.parquet").branch) == {10, 20, 30}


def test_the_samples_and_the_row_weights_serve_a_team_that_retrains(repair):
    trained = Lightgbm(TRAIN)
    result, path = repair(trained, {"metric": "impact_ratio", "min": 0.8})
    samples, weights = (pd.read_parquet(path.parent / name) for name in result.files)
    assert len(samples) == result.samples_used
    assert ((samples.group == "B") == samples.label).mean() > 0.85
    assert set(samples.job.dropna()) <= set(TRAIN.job)
    assert samples.label.tolist() == TRAIN.label[samples.row].tolist()
    assert not samples.noise.isin(TRAIN.noise).all()
    assert set(INPUTS) < set(samples)
    trained.model.fit(trained.prepare(TRAIN), TRAIN.label, sample_weight=weights.set_index("row").weight)
    assert ratio(trained.scores(trained.model, FRESH).argmax(1)) == pytest.approx(
        result.after.targets[0].value, abs=0.08
    )


def test_an_early_stopped_xgboost_model_keeps_its_categories(repair):
    trained = Xgboost(TRAIN)
    trained.model.set_params(early_stopping_rounds=2, learning_rate=0.8)
    trained.model.fit(trained.prepare(TRAIN), TRAIN.label, eval_set=[(trained.prepare(FRESH), FRESH.label)], verbose=0)
    assert trained.model.best_iteration + 1 < trained.model.get_booster().num_boosted_rounds()
    result, path = repair(trained, {"metric": "impact_ratio", "min": 0.8})
    after = trained.scores(trained.load(path), FRESH).argmax(1)
    assert (result.method, ratio(after)) == ("samplation", pytest.approx(result.after.targets[0].value, abs=0.07))
