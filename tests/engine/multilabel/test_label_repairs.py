import io

import catboost
import numpy as np
import pytest
import torch
import xgboost
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from tests.engine.multilabel.people import INPUTS, NAMES, people

TARGET = "demographic_parity_difference<=0.1"


TRAIN, HELD_OUT, FRESH = people(2000, 0), people(4000, 1), people(20_000, 2)


def repair(model, train=TRAIN, evaluation=HELD_OUT, **fields):
    fields = {"task": "multilabel", "label": NAMES, "target": TARGET, "input": INPUTS} | fields
    return evenhand.remediate(train, evaluation=evaluation, model=model, group="group", **fields)


def chances(model, frame=FRESH):
    if isinstance(model, nn.Module):
        return model(torch.tensor(frame[INPUTS].to_numpy())).sigmoid().detach().numpy()
    found = model.predict_proba(frame[INPUTS])
    return np.array(found)[..., 1].T if isinstance(found, list) else found


def gaps(applies, frame=FRESH):
    return np.abs(applies[frame.group == "a"].mean(axis=0) - applies[frame.group == "b"].mean(axis=0))


def trained(network, inputs, labels, steps=100, rate=0.03):
    optimizer, labels = torch.optim.Adam(network.parameters(), rate), torch.tensor(labels.to_numpy(np.float32))
    for rows in torch.randint(len(labels), (steps, 64)):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(inputs[rows]), labels[rows]).backward()
        optimizer.step()
    return network.eval()


def fitted(kind, train=TRAIN):
    if kind == "network":
        torch.manual_seed(0)
        network = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 3))
        return trained(network, torch.tensor(train[INPUTS].to_numpy()), train[NAMES])
    return {
        "xgboost": xgboost.XGBClassifier(n_estimators=20, max_depth=2),
        "catboost": catboost.CatBoostClassifier(
            40, 0.3, 3, loss_function="MultiLogloss", verbose=0, allow_writing_files=False
        ),
        "sklearn": make_pipeline(StandardScaler(), MultiOutputClassifier(LogisticRegression())),
    }[kind].fit(train[INPUTS], train[NAMES])


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("sklearn", "correction"),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [("xgboost", "samplation"), ("catboost", "auto"), ("network", "last_layer")]
        ),
    ],
)
def test_the_failing_label_is_repaired_and_the_others_do_not_move(kind, method):
    model = fitted(kind)
    result = repair(model, method={"name": method, "assurance": 0.99}, max_accuracy_drop=0.08)
    was, now = chances(model), chances(result.repaired)
    assert result.target_met, result.reason
    assert [label.name for label in result.labels] == ["scarf"]
    assert gaps(now > 0.5)[1] < 0.1 < 0.2 < gaps(was > 0.5)[1]
    np.testing.assert_array_equal(now[:, [0, 2]], was[:, [0, 2]])
    assert result.of_label("scarf").after.targets == result.after.targets[1:2]
    assert set(result.row_weights.label_name) == {"scarf"}


@pytest.mark.slow
def test_two_labels_are_repaired_at_their_own_thresholds_and_with_blanks():
    train, held_out, fresh = (people(size, size, ("hat", "smile")) for size in (2000, 4000, 20_000))
    model, cuts = fitted("sklearn", train), [0.6, 0.5, 0.4]
    train["hat"], held_out["smile"] = train.hat.where(train.index % 3 > 0), held_out.smile.where(held_out.index % 4 > 0)
    result = repair(model, train, held_out, thresholds=cuts, max_accuracy_drop=0.06)
    assert result.target_met, result.reason
    assert {label.name: label.method for label in result.labels} == {"hat": "samplation", "smile": "samplation"}
    assert result.samples.label_name.value_counts().sum() == result.samples_used
    assert gaps(chances(result.repaired, fresh) >= cuts, fresh).max() < 0.1


@pytest.mark.slow
def test_a_rule_lists_only_the_labels_that_it_changes():
    scores = [f"{name}_score" for name in NAMES]
    table = HELD_OUT.assign(**dict(zip(scores, chances(fitted("sklearn"), HELD_OUT).T, strict=True)))
    method = {"name": "threshold", "per_group": True, "assurance": 0.99}
    result = repair(None, table, None, input=None, score=scores, method=method, max_accuracy_drop=0.08)
    assert result.target_met, result.reason
    assert [*result.repaired.labels] == ["scarf"]
    cuts = {group.values[0]: group.threshold for group in result.repaired.labels["scarf"].groups}
    assert gaps((chances(fitted("sklearn"))[:, 1] >= FRESH.group.map(cuts)).to_numpy()) < 0.1
    drops = [label.breakdowns[0].disparities.pop("group_accuracy_drop").value for label in result.after.labels]
    assert drops[::2] == [0, 0]
    assert [result.before.labels[at].breakdowns == result.after.labels[at].breakdowns for at in range(3)] == [1, 0, 1]


def test_a_label_that_is_out_of_reach_is_named_and_a_fair_model_is_unchanged():
    model = fitted("sklearn")
    missed = repair(model, method="bias_shift")
    assert (missed.target_met, missed.outcome) == (False, "missed")
    assert missed.reason.startswith('The label "scarf": On the verification rows')
    fair = repair(model, target={"metric": "demographic_parity_difference", "max": 0.1, "labels": ["hat", "smile"]})
    assert (fair.target_met, fair.method) == (True, None)
    np.testing.assert_array_equal(chances(fair.repaired), chances(model))


def test_the_papers_fixed_sample_is_drawn_and_swept_for_the_failing_label():
    model = fitted("sklearn")
    result = repair(model, method={"sample_size": 100, "sweep": [50, 100]})
    assert [(step.label, step.samples) for step in result.of_label("scarf").sweep] == [("scarf", 50), ("scarf", 100)]
    assert result.search[-1].accuracy == result.sweep[1].accuracy
    was, now = chances(model), chances(result.repaired)
    assert gaps(now > 0.5)[1] < gaps(was > 0.5)[1]
    np.testing.assert_array_equal(now[:, [0, 2]], was[:, [0, 2]])


def test_a_paired_target_is_repaired_for_the_label_that_flips():
    train, held_out, fresh = (
        each.assign(proxy=np.where(each.group == "a", 1, -1)) for each in (TRAIN, HELD_OUT, FRESH)
    )
    model = fitted("sklearn", train)

    def flips(model):
        return np.mean(
            (chances(model, fresh.assign(proxy=1)) > 0.5) != (chances(model, fresh.assign(proxy=-1)) > 0.5), 0
        )

    fields = {"task": "multilabel", "label": NAMES, "input": INPUTS, "group": "proxy", "swap": {"column": "proxy"}}
    result = evenhand.remediate(
        train, evaluation=held_out, model=model, target="flip_rate<=0.1", max_accuracy_drop=0.08, **fields
    )
    assert result.target_met, result.reason
    assert [label.name for label in result.labels] == ["scarf"]
    assert flips(result.repaired)[1] < 0.1 < 0.2 < flips(model)[1]


def test_what_would_move_every_label_is_refused():
    forest = RandomForestClassifier(2).fit(TRAIN[INPUTS], TRAIN[NAMES])
    for model, method, message in (
        (forest, "reweight", "would move every label"),
        (forest, "samplation", 'Use the method "threshold"'),
        (nn.Sequential(fitted("network"), nn.Sigmoid()), "correction", "without its sigmoid"),
    ):
        with pytest.raises(EvenhandError, match=message):
            repair(model, method=method)


def pictures(frame):
    """Each input sets the brightness of one quarter of a picture."""
    levels = (128 + 35 * frame[INPUTS].to_numpy()).reshape(-1, 2, 2).repeat(16, axis=1).repeat(16, axis=2)
    return (levels + np.random.default_rng(0).normal(0, 5, levels.shape)).clip(0, 255).astype(np.uint8)


def as_tensor(frame):
    return torch.from_numpy(pictures(frame))[:, None].expand(-1, 3, -1, -1) / 127.5 - 1


def with_images(frame):
    files = [io.BytesIO() for _ in frame.index]
    for pixels, file in zip(pictures(frame), files, strict=True):
        Image.fromarray(pixels).save(file, "PNG")
    return frame.assign(image=[file.getvalue() for file in files])


@pytest.mark.slow
def test_an_image_model_is_repaired_by_samplation_and_reloads(tmp_path):
    torch.manual_seed(0)
    network = trained(
        build_builtin("lenet", (3, 32, 32), 3, None), as_tensor(TRAIN), TRAIN[NAMES], steps=200, rate=0.002
    )
    save_file(network.state_dict(), tmp_path / "tags.safetensors")
    preprocess = {"size": 32, "mean": 0.5, "std": 0.5}
    model = {"uri": tmp_path / "tags.safetensors", "architecture": "builtin:lenet", "preprocess": preprocess}
    options = {"input": "image", "classes": NAMES, "max_accuracy_drop": 0.08, "method": {"assurance": 0.99}}
    result = repair(model, with_images(TRAIN), with_images(HELD_OUT), **options)
    assert (result.target_met, result.method) == (True, "samplation"), result.reason
    assert 0 < result.samples_used <= 200

    fresh = FRESH[:6000]
    was = network(as_tensor(fresh)).detach().numpy()
    network.load_state_dict(load_file(result.save_model(tmp_path / "repaired.safetensors")))
    now = network(as_tensor(fresh)).detach().numpy()
    assert gaps(now > 0, fresh)[1] < 0.1 < 0.2 < gaps(was > 0, fresh)[1]
    np.testing.assert_array_equal(now[:, [0, 2]], was[:, [0, 2]])


def test_a_label_that_no_evaluation_row_has_cannot_be_repaired_by_switching_it_off():
    model = MultiOutputClassifier(LogisticRegression()).fit(TRAIN[INPUTS], TRAIN[NAMES])
    result = repair(model, evaluation=HELD_OUT.assign(scarf=0), max_selection_rate_change=1)
    assert not result.target_met
    assert "model_degraded" in [doubt.code for doubt in result.doubts]
