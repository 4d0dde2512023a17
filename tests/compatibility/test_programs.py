"""A client program and plug-ins that were written against release 0.1.0 still run."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import safetensors.torch
import torch
from PIL import Image

from tests.compatibility.release_0_1_0.write_home import KEY, write_inputs
from tests.harness.processes import environment

PROGRAM = Path(__file__).with_name("release_0_1_0") / "client_program.py"


@pytest.mark.slow
def test_the_client_program(upgraded_server, tmp_path):
    write_inputs(tmp_path)
    env = environment({"EVENHAND_URL": upgraded_server.url, "EVENHAND_API_KEY": KEY, "no_proxy": "127.0.0.1"})
    done = subprocess.run([sys.executable, PROGRAM], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    people = pd.read_csv(tmp_path / "people.csv")
    lowest, highest = sorted((people.score >= 0.5).groupby(people.group).mean())
    downloaded = hashlib.sha256((tmp_path / "repaired.safetensors").read_bytes()).hexdigest()
    assert json.loads(done.stdout) == {
        "audit": {
            "status": "succeeded",
            "verdicts": ["fail"] * 3,
            "rows": 1600,
            "selection_rates": pytest.approx([lowest, highest]),
            "impact_ratio": pytest.approx(lowest / highest),
        },
        # It gives no evaluation_dataset, which is now a doubt. The changelog has the step.
        "repair": {"target_met": False, "sha256": downloaded},
        "failure": ["bad_input", True],
        "refusal": [404, True, True],
    }


def test_a_plugin_for_numbers_is_audited_and_repaired(upgraded_api, tmp_path):
    write_inputs(tmp_path)
    spec = {
        "model": {"uri": str(tmp_path / "model.safetensors"), "architecture": "old-numbers"},
        "dataset": {"uri": str(tmp_path / "people.csv"), "label": "y", "input": ["x0", "x1"]},
        "group_attribute": "group",
        "fairness_target": {"metric": "impact_ratio", "min": 0.8},
    }
    people = pd.read_csv(tmp_path / "people.csv")
    accuracy = ((people.x0 - 1.3 * people.x1 > 0) == people.y).mean()
    # A row that lies exactly on the boundary may fall either way.
    assert upgraded_api.result(spec)["overall"]["metrics"]["accuracy"]["value"] == pytest.approx(accuracy, abs=0.003)

    repair = upgraded_api.run(spec | {"accept": ["no_evaluation_dataset"]}, "remediations")
    assert repair["result"]["target_met"]
    weights = safetensors.torch.load(upgraded_api.get(f"/remediations/{repair['id']}/model").content)
    assert weights.keys() == {"0.weight", "0.bias"}


def test_a_plugin_for_images_brings_its_own_classes_and_preprocessing(upgraded_api, tmp_path):
    # With the plug-in's mean of 0.5, this network says "light" for a grey level above 127.
    weights = {"2.weight": torch.tensor([[0.0] * 3, [1.0] * 3]), "2.bias": torch.zeros(2)}
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    rows = ["image,shade,group"]
    for level in (120, 125, 130, 135):
        Image.new("RGB", (16, 16), (level,) * 3).save(tmp_path / f"{level}.png")
        rows += [f"{level}.png,{'light' if level > 127 else 'dark'},{group}" for group in "ab"]
    (tmp_path / "images.csv").write_text("\n".join(rows))
    spec = {
        "model": {"uri": str(tmp_path / "model.safetensors"), "architecture": "old-images"},
        "dataset": {"uri": str(tmp_path / "images.csv"), "label": "shade", "input": "image"},
        "group_attribute": "group",
    }
    assert upgraded_api.result(spec)["overall"]["metrics"]["accuracy"]["value"] == 1
