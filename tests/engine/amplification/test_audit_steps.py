import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.stats import norm

from evenhand_engine.amplification import fitting
from evenhand_engine.amplification.advice import advise
from evenhand_engine.amplification.factor import differs_from_zero
from evenhand_engine.amplification.trainer import Trainer
from evenhand_engine.local import run_locally
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.remediation import RemediationSpec
from tests.engine.amplification.planted import amplify, audit_spec, gaussians, shades, sign_checkpoint
from tests.engine.tiny_text_model import tiny_text_model

QUICK = {"runs": 2, "curve_points": 1}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    table, target = gaussians({"hard": 0.6, "easy": 2}, size=1500), {"metric": "amplification_factor", "max": 1.5}
    return amplify(table, tmp_path_factory.mktemp("planted"), {"size_matched_control": True}, fairness_target=target)


@pytest.fixture
def checkpoint(tmp_path):
    return sign_checkpoint(tmp_path)


def test_both_disparities_find_the_planted_gap(planted):
    found = planted.amplification
    (pair,) = found.pairs
    assert pair.groups == ["easy", "hard"]
    for gap in (pair.estimated, pair.observed, found.size_matched.pairs[0].observed):
        assert 0.15 < gap.low < norm.cdf(2) - norm.cdf(0.6) < gap.high < 0.35
    assert found.k.value == pytest.approx(pair.observed.value / pair.estimated.value)
    assert pair.excess.value == pytest.approx(pair.observed.value - pair.estimated.value)
    assert [(advice.action, advice.group) for advice in found.advice] == [("collect_data", "hard")]
    assert (planted.verdict, planted.targets[0].value) == ("pass", found.k.value)


def test_the_curve_ends_at_the_result(planted):
    found = planted.amplification
    first, last = found.curve
    assert first.step < last.step == pytest.approx(2 * last.isolated_step, abs=6)
    assert last.joint_test == pytest.approx([group.joint_accuracy.value for group in found.groups])
    assert last.isolated_test == pytest.approx([group.isolated_accuracy.value for group in found.groups])
    assert last.joint_train == pytest.approx([norm.cdf(2), norm.cdf(0.6)], abs=0.04)
    assert last.k == found.k


def test_with_no_checkpoint_the_audit_describes_the_joint_models(planted):
    groups = planted.breakdowns[0].groups
    joint = [group.joint_accuracy.value for group in planted.amplification.groups]
    assert [group.metrics["accuracy"].value for group in groups] == pytest.approx(joint, abs=1e-3)
    assert groups[0].n == groups[1].n <= 1500
    assert groups[0].metrics["roc_auc"].value > 0.98
    assert planted.amplification.remediation is None


def test_groups_from_one_population_have_no_k_and_cannot_pass_on_it(tmp_path):
    result = amplify(
        gaussians({"a": 1, "b": 1}), tmp_path, fairness_target={"metric": "amplification_factor", "max": 9}
    )
    (pair,) = result.amplification.pairs
    assert not any(map(differs_from_zero, (pair.estimated, pair.observed, pair.excess)))
    assert (result.amplification.k.value, result.verdict) == (None, "inconclusive")
    assert result.amplification.advice[0].action == "more_evidence"


def test_a_group_that_loses_from_joint_training_is_amplified_and_gets_a_repair(tmp_path, checkpoint):
    # The hard group's signal points the other way, so one linear head must choose, and it serves the easy group.
    table = gaussians({"easy": 2, "hard": -1})
    result = amplify(table, tmp_path, model=checkpoint, fairness_target={"metric": "amplification_factor", "max": 1.5})
    found = result.amplification
    assert (found.mode, found.groups[1].effect, result.verdict) == ("head", "amplified", "fail")
    assert found.pairs[0].estimated.value == pytest.approx(norm.cdf(2) - norm.cdf(1), abs=0.04)
    assert result.overall.metrics["accuracy"].value == ((table.x0 > 0) == table.label).mean()
    assert (found.advice[0].action, found.advice[0].group) == ("oversample", "hard")
    repair = RemediationSpec.model_validate(found.remediation)
    assert (repair.method.name, repair.model.uri) == ("oversample", checkpoint["uri"])
    assert [target.metric for target in repair.targets] == ["worst_group_accuracy"]


def test_full_mode_takes_a_checkpoints_shape_and_none_of_its_weights(tmp_path, checkpoint):
    untrained = {"mode": "full", "runs": 10, "training": {"steps": 1, "learning_rate": 1e-9}}
    result = amplify(gaussians({"a": 3, "b": 3}), tmp_path, untrained, model=checkpoint)
    assert result.overall.metrics["accuracy"].value > 0.99
    assert result.amplification.accuracy.value < 0.75


@pytest.mark.parametrize("mode", ["full", "head"])
def test_a_text_classifier(tmp_path, mode):
    for part in tiny_text_model():
        part.save_pretrained(tmp_path / "model")
    random = np.random.default_rng(0)
    table = pd.DataFrame({"group": ["clear", "vague"] * 200, "label": random.choice(["no", "yes"], 400)})
    table["text"] = np.where(
        table.group == "vague", "fine", np.where(table.label == "yes", "very good", "not bad at work")
    )
    options = {"mode": mode, "runs": 1, "curve_points": 1, "training": {"steps": 40, "learning_rate": 0.01}}
    result = amplify(table, tmp_path, options, model={"uri": str(tmp_path / "model"), "architecture": "transformers"})
    assert result.amplification.pairs[0].estimated.value == pytest.approx(0.5, abs=0.1)


def test_the_result_depends_on_the_seed_and_not_on_how_runs_are_shared_out(tmp_path, monkeypatch):
    # A step never splits a stack of runs, so each run is trained alone here.
    monkeypatch.setattr(fitting, "stack_size", lambda *_: 1)
    table = gaussians({"a": 2, "b": 1}, size=200)
    first, other_seed = (amplify(table, tmp_path / str(seed), QUICK, seed=seed).amplification for seed in (0, 1))
    monkeypatch.setattr(fitting, "_FITS_A_STEP", 1)
    assert amplify(table, tmp_path, QUICK).amplification == first != other_seed
    assert len(list(tmp_path.glob("outputs/fits-*"))) == 6


def test_heads_share_their_steps_though_the_folds_differ_in_size(tmp_path, checkpoint, monkeypatch):
    together, fit = [], Trainer.fit

    def counted(trainer, network, training_runs):
        together.append(len(training_runs))
        return fit(trainer, network, training_runs)

    monkeypatch.setattr(Trainer, "fit", counted)
    amplify(gaussians({"a": 2, "b": 1, "c": 1}, size=[203, 311, 402]), tmp_path, {"runs": 10}, model=checkpoint)
    assert sorted(together) == [10, 30]


def test_progress_names_the_training(tmp_path):
    stages, spec = [], audit_spec(gaussians({"a": 2, "b": 1}, size=100), tmp_path, QUICK)
    run_locally(spec, tmp_path / "outputs", progress=lambda stage, *_: stages.append(stage))
    assert list(dict.fromkeys(stages))[-2:] == ["training", "measuring"]


@pytest.mark.parametrize("match_labels", [True, False])
def test_unmatched_labels_are_named_as_a_cause(tmp_path, match_labels):
    table = gaussians({"a": 1, "b": 1}, size=200).query("group == 'a' or label == 0 or index % 4 == 0")
    warnings = amplify(table, tmp_path, QUICK | {"match_labels": match_labels}).warnings
    assert any("its mix of labels" in warning for warning in warnings) != match_labels


def test_a_small_group_is_named_and_left_out(tmp_path):
    result = amplify(gaussians({"a": 2, "b": 1, "c": 1, "few": 1, "": 1}, size=[200, 200, 200, 5, 7]), tmp_path, QUICK)
    assert result.rows.missing_group == 7
    assert [pair.groups for pair in result.amplification.pairs] == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert any("too few to train on: few" in warning for warning in result.warnings)


def test_copies_of_a_row_in_one_cluster_do_not_leak_into_the_test(tmp_path):
    people = gaussians({"a": 0, "b": 0}, size=40).reset_index(names="person")
    table, memorise = pd.concat([people] * 10), {"training": {"steps": 60, "learning_rate": 0.03}} | QUICK
    leaky = amplify(table, tmp_path / "rows", memorise).amplification
    sound = amplify(table, tmp_path / "people", memorise, {"cluster": "person"}).amplification
    assert leaky.accuracy.low > 0.6
    assert sound.accuracy.low < 0.5 < sound.accuracy.high


def test_skipped_images_are_counted_and_do_not_shift_the_labels(tmp_path):
    table = shades({"dark": 40, "light": 220}).sample(frac=1, random_state=0).reset_index(drop=True)
    table.loc[3, "image"] = b"not an image"
    model = {"architecture": "builtin:fc3", "width": 16, "preprocess": {"size": 16}}
    result = amplify(table, tmp_path, QUICK | {"training": {"steps": 30}}, {"on_bad_row": "skip"}, model=model)
    assert (result.rows.skipped, result.overall.metrics["accuracy"].value) == (1, 1)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (gaussians({"a": 1, "few": 1}, size=[200, 5]), {}, "These have fewer: few"),
        (gaussians({"a": 1, "b": 1}).query("group == 'a' or label == 0"), {}, "b has no 1"),
        (gaussians(dict.fromkeys("abcdefg", 1), size=30), {"runs": 1000}, "8,000 models, and the limit is 5,000"),
        (
            gaussians({"a": 1, "b": 1}),
            {"training": {"optimizer": "sgd", "learning_rate": 10, "weight_decay": 10}},
            "diverged",
        ),
    ],
)
def test_what_cannot_be_trained_is_refused_by_name(tmp_path, table, options, message):
    with pytest.raises(InputError, match=message):
        amplify(table, tmp_path, QUICK | options)


@pytest.mark.parametrize(
    ("options", "message"), [({"runs": 10**6}, "3,000,000"), ({"mode": "head"}, "needs model.uri")]
)
def test_a_spec_that_cannot_work_is_refused_at_once(tmp_path, options, message):
    with pytest.raises(ValidationError, match=message):
        audit_spec(gaussians({"a": 1}), tmp_path, options)


def test_models_far_short_of_the_checkpoint_are_told_to_train_longer(planted):
    strong = planted.model_copy(deep=True)
    strong.overall.metrics["accuracy"].value = planted.amplification.accuracy.value + 0.12
    first, _ = advise(planted.amplification, strong, learned_nothing=False)
    assert "12 points less accurate" in first.text
    assert len(advise(planted.amplification, planted, learned_nothing=False)) == 1
