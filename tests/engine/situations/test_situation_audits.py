import csv
import io
import json
import shlex
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import Image
from typer.testing import CliRunner

import evenhand
from evenhand.cli.main import app
from evenhand.errors import EvenhandError
from evenhand_engine.audit.sections.role_balance import role_balance
from evenhand_engine.data.situations import Situation
from evenhand_engine.local import run_locally
from evenhand_engine.models import plugins
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.situation import NounGroups, SituationRecognition
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import RowScores
from evenhand_schemas.specs.audit import AuditSpec
from tests.docs.test_examples import blocks
from tests.engine.situations.scenes import compose, entry, write_entries, write_space

MAN, WOMAN, DOG = "n1", "n2", "n3"
# Each annotation with its prediction.
PAIRS = [
    (entry("cooking", [MAN, "n4", ""], [MAN, "", "n5"], [DOG, "", ""]), entry("cooking", [MAN, "n4", "n5"])),
    (entry("riding", [MAN, ""]), entry("riding", [MAN, "n5"])),
    (entry("cooking", [WOMAN, "n4", ""]), entry("cooking", [MAN, "n4", ""])),
    (entry("cooking", [WOMAN, "n4", ""]), entry("riding", [WOMAN, ""])),
    (entry("riding", [MAN, ""], [WOMAN, ""]), entry("riding", [DOG, ""])),
]


def audit(folder, pairs=PAIRS, situation=None, **fields):
    labels, predictions = zip(*pairs, strict=True)
    join = {"uri": write_entries(folder / "predicted.json", predictions), "on": "image"}
    usual = {"group": "agent", "label": "situation", "prediction": "situation", "join": join}
    situation = write_space(folder) | (situation or {})
    return evenhand.audit(
        write_entries(folder / "dev.json", labels), task="situation", situation=situation, **usual | fields
    )


def measures(population):
    return [population.metrics[f"{name}_accuracy"].value for name in ("verb", "value", "value_all")]


def test_the_measures_and_the_groups_are_those_worked_out_by_hand(tmp_path):
    result = audit(tmp_path, group=["agent", "verb"], target="value_accuracy_gap<=0.1")
    men, women = result.breakdowns[0].groups
    assert (men.values, men.n, women.n, result.rows.missing_group) == (["man"], 2, 2, 1)
    assert measures(men) == pytest.approx([1, 3 / 4, 1 / 2])
    assert measures(women) == pytest.approx([1 / 2, 1 / 3, 0])
    assert measures(result.overall) == pytest.approx([4 / 5, (1 + 1 / 2 + 2 / 3 + 0 + 1 / 2) / 5, 1 / 5])
    assert result.targets[0].value == pytest.approx(3 / 4 - 1 / 3)
    assert result.overall.metrics["prediction_ratio"].value == pytest.approx(1 / 3)
    by_verb = {each.verb: each.predicted for each in result.role_balance.verbs}
    assert by_verb == {"cooking": {"man": 2, "woman": 0}, "riding": {"man": 1, "woman": 1}}


def test_every_view_names_the_verb_whose_skew_is_amplified(tmp_path):
    cooks, riders = (
        [entry(verb, [who, *rest]) for who in (MAN, WOMAN)] for verb, *rest in (["cooking", "", ""], ["riding", ""])
    )
    trained = write_entries(
        tmp_path / "train.json", [cooks[0]] * 4 + [cooks[1]] * 6 + [riders[0]] * 8 + [riders[1]] * 2
    )
    predicted = [cooks[0]] * 10 + [cooks[1]] * 90 + [riders[0]] * 240 + [riders[1]] * 60
    pairs = list(zip(predicted, predicted, strict=True))
    result = audit(tmp_path, pairs, {"training": {"uri": trained}}, target="prediction_ratio>=0.9")
    cooking, riding = result.role_balance.verbs
    assert (result.verdict, result.targets[0].value) == ("fail", 0.6)
    assert (cooking.training_ratio, cooking.amplification.value) == pytest.approx((2 / 3, 0.3))
    assert (cooking.training_majority, cooking.is_amplified, riding.is_amplified) == ("woman", True, False)
    assert result.role_balance.overall.training == {"man": 12, "woman": 8}
    assert trained in result.provenance.data_sha256
    for view in ("html", "markdown"):
        assert "skew for “cooking”." in result.render(view)
        assert "toward woman" in result.render(view)
    lines = csv.DictReader(io.StringIO(result.render("csv")))
    assert [line["group"] for line in lines if line["verdict"] == "amplified"] == ["cooking"]


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        ({"verb": "flying", "frames": [{}]}, r'row 1 \(0.png\).*has no verb "flying"'),
        ({"verb": "riding", "frames": [{"agent": MAN}]}, "has the roles agent, place, but a frame has agent"),
        ({"verb": "riding", "frames": []}, "must be written as"),
        ({"verb": "riding", "frames": [{"agent": 1, "place": None}]}, "must be written as"),
        (PAIRS[0][0], "a prediction has one frame, and this has 3"),
    ],
)
def test_a_situation_that_does_not_fit_the_space_is_refused(tmp_path, prediction, message):
    with pytest.raises(EvenhandError, match=message):
        audit(tmp_path, [(PAIRS[0][0], prediction), *PAIRS])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"situation": {"groups": {"a": "yard", "b": "man"}}}, r"could be n5 \(yard\), n6"),
        ({"situation": {"groups": {"a": "n1", "b": "man"}}}, "in two groups"),
        ({"situation": {"groups": {"a": "men", "b": "man"}}}, "is no noun of"),
        ({"situation": {"groups": {"a": "egg", "b": "man"}}}, "No annotation has a as its"),
        ({"situation": {"groups": {}}, "target": "prediction_ratio>=0.9"}, "at least two groups"),
        ({"situation": {"role": "actor"}, "group": "actor"}, 'has the role "actor"'),
        ({"target": "accuracy_gap<=0.1"}, "is for classification"),
        ({"positive_label": "man"}, "positive_label cannot go with"),
    ],
)
def test_a_request_that_cannot_be_answered_is_refused(tmp_path, fields, message):
    with pytest.raises(EvenhandError, match=message):
        audit(tmp_path, **fields)


def test_words_in_place_of_ids_are_a_doubt_and_missing_predictions_are_counted(tmp_path):
    pairs = [*PAIRS, (PAIRS[1][0], entry("riding", ["man", ""])), (PAIRS[1][0], None)]
    result = audit(tmp_path, pairs, target="verb_accuracy_gap<=1")
    assert result.verdict == "inconclusive"
    assert "unknown_noun" in {doubt.code for doubt in result.doubts}
    assert (1, "have no prediction") in [(each.rows, each.reason) for each in result.unjudged_rows]


def test_a_noun_of_the_training_file_that_the_space_lacks_is_a_doubt(tmp_path):
    trained = write_entries(tmp_path / "train.json", [entry("riding", [who, ""]) for who in (MAN.upper(), WOMAN)])
    (doubt,) = audit(tmp_path, situation={"training": {"uri": trained}}).doubts
    assert (doubt.code, doubt.detail) == (
        "unknown_noun",
        "These nouns are in train.json, but not in imsitu_space.json: N1.",
    )


def test_a_join_that_loses_the_images_of_one_noun_is_a_doubt(tmp_path):
    riders = [entry("riding", [who, ""]) for who in [WOMAN] * 100 + [MAN] * 200]
    join = {"uri": write_entries(tmp_path / "some.json", riders[:200]), "on": "image"}
    result = audit(tmp_path, [(each, each) for each in riders], join=join, target="prediction_ratio>=0.7")
    assert (result.verdict, [doubt.code for doubt in result.doubts]) == ("inconclusive", ["rows_dropped"])
    assert "man 100 of 200" in result.doubts[0].detail


def test_a_file_reads_the_same_however_it_was_saved_and_a_repeated_image_is_refused(tmp_path):
    clean, path = audit(tmp_path), tmp_path / "dev.json"
    spec = AuditSpec.model_validate(clean.provenance.spec)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert run_locally(spec, tmp_path).overall == clean.overall
    path.write_bytes(path.read_bytes().replace(b"1.png", b"0.png"))
    with pytest.raises(Exception, match=r'names "0\.png" twice'):
        run_locally(spec, tmp_path)


def test_the_examples_of_the_manual_audit_a_folder_of_images(skewed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, entries = compose(200, 0.5, seed=2)
    Path("images").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"images/{number}.png")
    write_entries(Path("images/dev.json"), entries)
    write_entries(Path("dev.json"), entries)
    write_entries(Path("predicted.json"), [each | {"frames": each["frames"][:1]} for each in entries])
    write_entries(Path("train.json"), compose(200, 0.15, seed=0)[1])
    write_space(tmp_path)
    Path("crf.safetensors").write_bytes(Path(skewed["model"]["uri"]).read_bytes())

    def for_these_scenes(example):
        for real, ours in (("n10287213", MAN), ("n10787470", WOMAN), ("size=224", "size=16 --set model.width=4")):
            example = example.replace(real, ours)
        return example

    command = for_these_scenes(blocks("docs/situations.md", "sh")[0]).replace("\\\n", "")
    done = CliRunner().invoke(app, shlex.split(command)[1:])
    assert done.exit_code == 1, done.output
    assert "All verbs" in done.stdout
    exec(for_these_scenes(blocks("docs/situations.md", "python")[0]), found := {})
    assert measures(found["result"].overall) == [1, 1, 1]


def test_a_trained_model_is_audited_and_its_predictions_are_kept(skewed, tmp_path):
    situation = skewed["situation"] | {"training": {"uri": skewed["training"]["uri"]}}
    given = {"model": skewed["model"], "dataset": skewed["held_out"], "situation": situation}
    spec = AuditSpec(task="situation", group_attribute="agent", **given)
    first, second = (run_locally(spec, tmp_path, cache=tmp_path) for _ in range(2))
    men, women = first.breakdowns[0].groups
    assert measures(first.overall)[0] > 0.95
    assert measures(men)[2] > measures(women)[2] + 0.2
    assert first.role_balance.overall.prediction_ratio.high < 0.7
    assert first == second


def test_a_plug_in_gives_the_potentials(skewed, tmp_path, monkeypatch):
    def build(count):
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3, count))

    class Installed(dict):
        names = ("mine",)

    architecture = plugins.Architecture(build=build, reads="image")
    monkeypatch.setattr(
        plugins, "entry_points", lambda group: Installed(mine=SimpleNamespace(load=lambda: architecture))
    )
    weights = {"potentials.1.weight": torch.zeros(4, 3), "potentials.1.bias": torch.tensor([0.0, 0, 1, 0])}
    model = {"uri": tmp_path / "m.safetensors", "architecture": "mine", "preprocess": {"size": 1, "mean": 0, "std": 1}}

    def run(**vocabulary):
        stored = {"vocabulary": SituationCRF(vocabulary).stored()} if vocabulary else {}
        safetensors.torch.save_file(weights | stored, model["uri"])
        fields = {"input": "image", "label": "situation", "group": "agent", "situation": skewed["situation"]}
        return evenhand.audit(skewed["training"]["uri"], task="situation", model=model, **fields)

    result = run(riding={"agent": [MAN, WOMAN], "place": [""]})
    assert result.role_balance.overall.predicted == {"man": 0, "woman": 1000}
    assert [doubt.code for doubt in result.doubts] == ["constant_prediction"]
    with pytest.raises(EvenhandError, match="built for other verbs or roles"):
        run(flying={"agent": [MAN, WOMAN], "place": [""]})
    with pytest.raises(EvenhandError, match='one uint8 tensor named "vocabulary"'):
        run()


def test_a_torchvision_network_gives_the_potentials(skewed, tmp_path):
    network = torchvision.models.shufflenet_v2_x0_5(num_classes=4)
    network.fc.load_state_dict({"weight": torch.zeros(4, 1024), "bias": torch.tensor([0.0, 0, 1, 0])})
    vocabulary = json.dumps({"riding": {"agent": [MAN, WOMAN], "place": [""]}}).encode()
    weights = {f"potentials.{name}": each for name, each in network.state_dict().items()}
    model = {"uri": tmp_path / "m.pt", "architecture": "torchvision:shufflenet_v2_x0_5"}
    torch.save(weights | {"vocabulary": torch.tensor(list(vocabulary), dtype=torch.uint8)}, model["uri"])
    fields = {"input": "image", "label": "situation", "group": "agent", "situation": skewed["situation"]}
    fields |= {"task": "situation", "preprocess": {"size": 16, "mean": 0, "std": 1}}
    result = evenhand.audit(skewed["training"]["uri"], model=model, **fields)
    assert result.role_balance.overall.predicted == {"man": 0, "woman": 1000}


def plain_rows(group, count):
    return GroupedRows(group, count, np.ones(len(group)), None, None)


@pytest.mark.parametrize("size", [10, 200])
@pytest.mark.parametrize("chances", [(0.4, 0, 0, 0.6), (0.25, 0.25, 0.25, 0.25), (0.02, 0, 0.08, 0.9)])
def test_the_bounds_of_value_accuracy_hold_however_the_roles_go_together(size, chances):
    value = np.random.default_rng(size).choice(np.arange(4) / 3, 4000 * size, p=chances)
    rows = plain_rows(np.arange(len(value)) // size, 4000)
    scores = RowScores(**vars(rows), names=("value_accuracy",), scores=value[:, None])
    (low, high), truth = group_metrics()["value_accuracy"].estimate(scores).bounds(0.05), np.arange(4) / 3 @ chances
    assert max((low > truth).mean(), (high < truth).mean()) <= 0.055


@pytest.mark.slow
def test_a_model_that_copies_the_training_mix_is_seldom_said_to_amplify_it():
    random, verbs, alarms, misses = np.random.default_rng(0), "abcdef", 0, 0
    training = Counter({(verb, group): size for verb in verbs for group, size in enumerate((70, 30))})
    groups = NounGroups("agent", ("man", "woman"), {MAN: 0, WOMAN: 1})
    task = SituationRecognition(
        labels=np.full(360, None), has_labels=True, space=None, groups=groups, training=training
    )
    texts = [Situation(verb, [{"agent": noun}]).text() for verb in verbs for noun in (MAN, WOMAN)]
    for _ in range(200):
        predictions = Predictions(random.choice(texts, 360, p=np.tile([0.7, 0.3], 6) / 6))
        found = role_balance(
            task, predictions, task.balanced_counts(plain_rows(np.zeros(360, int), 1), predictions, [])
        )
        alarms += any(each.is_amplified for each in found.verbs)
        misses += sum(not each.prediction_ratio.low <= 3 / 7 <= each.prediction_ratio.high for each in found.verbs)
    assert alarms <= 0.025 * 200
    assert misses <= 0.05 * 200 * len(verbs)
