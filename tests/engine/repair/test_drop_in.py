"""What comes back loads where the original did."""

import io
import json
import random
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import timm
import torch
import transformers
from PIL import Image
from torch import nn

from tests.engine.repair.applicants import applicants, impact_ratio, inputs_of, network
from tests.engine.tiny_text_model import tiny_text_model

BALANCE = {"fairness_target": {"metric": "prediction_ratio", "min": 0.7}, "group_attribute": "label"}


def test_wrapper_prefix_precision_and_single_logit_stay(loans, run_repair, tmp_path):
    weights = safetensors.torch.load_file(loans["model"]["uri"])
    weights |= {name: weights[name][1:] - weights[name][:1] for name in ("2.weight", "2.bias")}
    original = {"epoch": 7, "state_dict": {f"module.{name}": tensor.bfloat16() for name, tensor in weights.items()}}
    torch.save(original, tmp_path / "last.ckpt")
    _, path = run_repair(**loans | {"model": {"uri": str(tmp_path / "last.ckpt"), "architecture": "mlp"}})
    repaired = torch.load(path)
    assert (path.suffix, repaired["epoch"], list(repaired["state_dict"])) == (".ckpt", 7, list(original["state_dict"]))
    assert {tensor.dtype for tensor in repaired["state_dict"].values()} == {torch.bfloat16}
    model, fresh = nn.ModuleDict({"module": network(nn.Linear(16, 1))}), applicants(20_000, 9)
    model.load_state_dict(repaired["state_dict"], strict=True)
    assert impact_ratio(model["module"](inputs_of(fresh))[:, 0] > 0, fresh) >= 0.8


def test_the_models_threshold_is_the_operating_point_that_is_repaired(loans, run_repair):
    _, path = run_repair(**loans | {"model": loans["model"] | {"threshold": 0.75}})
    model, fresh = network(), applicants(20_000, 9)
    model.load_state_dict(safetensors.torch.load_file(path))
    assert impact_ratio(model(inputs_of(fresh)).softmax(1)[:, 1] >= 0.75, fresh) >= 0.8


def test_a_timm_folder_comes_back_whole_and_repeated_images_do_not_verify(run_repair, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (500, 16, 16, 3), np.uint8)
    files = [io.BytesIO() for _ in pixels]
    for image, file in zip(pixels, files, strict=True):
        Image.fromarray(image).save(file, "PNG")
    table = pa.table({"image": [file.getvalue() for file in files], "label": np.arange(500) % 2})
    pq.write_table(table.slice(0, 110), tmp_path / "train")
    pq.write_table(table.slice(100), tmp_path / "test")
    torch.manual_seed(0)
    model = timm.create_model("test_resnet", num_classes=2)
    nn.init.constant_(model.fc.bias[:1], 0.5)
    (tmp_path / "model").mkdir()
    safetensors.torch.save_file(model.state_dict(), tmp_path / "model/model.safetensors")
    (tmp_path / "model/config.json").write_text(json.dumps({"pretrained_cfg": {"input_size": [3, 16, 16]}}))
    result, path = run_repair(
        model={"uri": str(tmp_path / "model"), "architecture": "timm:test_resnet"},
        dataset={"uri": str(tmp_path / "train"), "input": "image", "label": "label"},
        evaluation_dataset={"uri": str(tmp_path / "test"), "input": "image", "label": "label"},
        max_accuracy_drop=0.5,
        **BALANCE,
    )
    assert result.rows.also_in_training == 10
    assert result.before.targets[0].value == 0 < result.after.targets[0].value
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == ["config.json", "model.safetensors"]
        repaired = safetensors.torch.load(archive.read("model.safetensors"))
    frozen = [name for name in repaired if "running_" in name]
    assert frozen
    assert all(torch.equal(repaired[name], model.state_dict()[name]) for name in frozen)
    model.load_state_dict(repaired, strict=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_text_classifier_reloads_with_from_pretrained(run_repair, tmp_path, dtype):
    choices = random.Random(0)
    texts = [" ".join(choices.choices(["good", "bad", "fine", "very", "at", "work"], k=7)) for _ in range(2400)]
    labels = [int(text.count("good") + choices.random() * 2 > text.count("bad") + 1) for text in texts]
    model, tokenizer = tiny_text_model()
    skewed = [row for row in range(800) if not labels[row] or row % 6 == 0]
    batch = tokenizer([texts[row] for row in skewed], return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(30):
        optimizer.zero_grad()
        model(**batch, labels=torch.tensor(labels)[skewed]).loss.backward()
        optimizer.step()
    model.to(dtype).save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    table = pa.table({"text": texts, "label": [["no", "yes"][label] for label in labels]})
    pq.write_table(table, tmp_path / "texts")

    result, path = run_repair(
        model={"uri": str(tmp_path / "model"), "architecture": "transformers"},
        dataset={"uri": str(tmp_path / "texts"), "input": "text", "label": "label"},
        **BALANCE,
    )
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "repaired")
    original, repaired = (
        safetensors.torch.load_file(tmp_path / name / "model.safetensors") for name in ("model", "repaired")
    )
    assert {name: tensor.dtype for name, tensor in repaired.items()} == dict.fromkeys(original, dtype)
    reloaded = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "repaired").float()
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "repaired")(texts, return_tensors="pt")
    assert result.before.targets[0].value < 0.6
    assert reloaded(**inputs).logits.argmax(1).float().mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", ["samplation", "last_layer"])
def test_mixed_precision_is_recorded_and_the_weights_stay_single(loans, run_repair, method):
    mixed = {"model": loans["model"] | {"mixed_precision": True}, "method": {"name": method}}
    result, path = run_repair(**loans | mixed)
    assert result.after.provenance.spec["model"]["mixed_precision"]
    model, fresh, weights = network(), applicants(20_000, 9), safetensors.torch.load_file(path)
    assert {tensor.dtype for tensor in weights.values()} == {torch.float32}
    model.load_state_dict(weights)
    assert impact_ratio(model(inputs_of(fresh)).argmax(1) == 1, fresh) >= 0.8
