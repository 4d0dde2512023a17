import io
import json

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from PIL import Image

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.repair.results.side_effects import levelling_down
from tests.engine.situations.scenes import compose, write_scenes

COLUMNS = {"task": "situation", "input": "image", "label": "situation", "group": "agent"}


def repair(skewed, **fields):
    usual = {"model": skewed["model"], "situation": skewed["situation"], "target": "prediction_ratio>=0.8"}
    return evenhand.remediate(
        skewed["training"]["uri"], evaluation=skewed["held_out"]["uri"], **COLUMNS | usual | fields
    )


@pytest.fixture(scope="module")
def repaired(skewed):
    return repair(skewed)


def test_the_saved_model_is_a_drop_in_that_stays_balanced_on_fresh_scenes(skewed, repaired, tmp_path):
    assert repaired.target_met, repaired.reason
    assert repaired.before.targets[0].value < 0.7
    repaired.save_model(path := tmp_path / "repaired.safetensors")
    old, new = (safetensors.torch.load_file(each) for each in (skewed["model"]["uri"], path))
    assert {key: (each.shape, each.dtype) for key, each in old.items()} == {
        key: (each.shape, each.dtype) for key, each in new.items()
    }
    assert all(old[key].equal(new[key]) for key in old if "running" in key or key == "vocabulary")
    fresh = write_scenes(tmp_path / "fresh.parquet", *compose(1500, 0.5, seed=9))["uri"]
    before, after = (
        evenhand.audit(fresh, model=model, situation=skewed["situation"], **COLUMNS).overall.metrics
        for model in (skewed["model"], skewed["model"] | {"uri": path})
    )
    assert after["prediction_ratio"].value >= 0.8
    # The three points allowed were verified on a few hundred scenes, whose noise is about a point.
    assert after["value_accuracy"].value > before["value_accuracy"].value - 0.05


def test_the_samples_have_the_opposite_bias_and_copy_their_annotations(skewed, repaired):
    samples, training = repaired.samples, pd.read_parquet(skewed["training"]["uri"])
    assert len(samples) == repaired.samples_used <= 200
    annotations, sources = list(map(json.loads, samples.situation)), training.iloc[samples.row]
    assert annotations == list(map(json.loads, sources.situation))
    first_round = annotations[:100]
    predicted = repaired.before.role_balance.overall.predicted
    women = np.mean([each["frames"][0]["agent"] == "n2" for each in first_round])
    assert women == pytest.approx(predicted["man"] / sum(predicted.values()), abs=0.06)
    new, old = ([Image.open(io.BytesIO(each)).tobytes() for each in table.image] for table in (samples, sources))
    assert np.mean([ours != theirs for ours, theirs in zip(new, old, strict=True)]) > 0.5


def test_a_gap_that_narrows_at_one_groups_expense_is_levelling_down(repaired):
    after = repaired.before.model_copy(deep=True)
    after.breakdowns[0].groups[0].metrics["value_accuracy"].value -= 0.1
    (warning,) = levelling_down(repaired.before, after)
    assert "man's value accuracy fell 10.0 points" in warning


def test_every_view_gives_the_cost_in_value_accuracy(repaired):
    for view in ("html", "markdown"):
        page = repaired.render(view)
        assert "Overall value accuracy went from" in page
        assert "variance" not in page
    assert "Who is predicted as the agent" in repaired.render("html")
    assert repaired.headline in repaired.render("junit")
    assert "role_balance" in repaired.render("csv")


@pytest.mark.slow
def test_the_papers_fixed_sample_is_swept_and_its_cost_is_checked(skewed):
    result = repair(skewed, method={"sample_size": 64, "sweep": [64, 256], "learning_rate": 0.3})
    assert [step.samples for step in result.sweep] == [64, 256]
    assert result.search[-1].accuracy == result.sweep[0].accuracy
    assert not result.target_met
    assert "value accuracy fell" in result.reason
    assert "points, beyond the 3 allowed" in result.render("markdown")


@pytest.mark.slow
def test_a_model_that_meets_its_target_comes_back_unchanged(skewed):
    result = repair(skewed, target="prediction_ratio>=0.05")
    assert (result.target_met, result.method, result.samples_used) == (True, None, 0)
    assert result.model.sha256 == result.provenance.checkpoint_sha256


@pytest.mark.slow
def test_a_repair_can_aim_to_pass_within_a_limit_on_the_verbs_and_beside_an_advisory_target(skewed):
    targets = [{"metric": "prediction_ratio", "min": 0.7}, {"metric": "value_accuracy_gap", "max": 0, "advisory": True}]
    result = repair(skewed, target=targets, method={"name": "auto", "aim": "pass"}, max_drop={"verb_accuracy": 0.03})
    assert (result.before.verdict, result.after.verdict, result.target_met) == ("fail", "pass", True)
    before, after = (each.overall.metrics["verb_accuracy"].value for each in (result.before, result.after))
    assert before - after <= 0.03
    assert result.after.targets[1].verdict != "pass"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"method": "correction"}, 'the method "correction" cannot go with the task "situation"'),
        ({"target": "value_accuracy_gap<=0.1"}, "audited, not repaired"),
        ({"max_selection_rate_change": 0}, "max_selection_rate_change cannot go with"),
    ],
)
def test_what_the_repair_cannot_do_is_refused(skewed, fields, message):
    with pytest.raises(EvenhandError, match=message):
        repair(skewed, **fields)
