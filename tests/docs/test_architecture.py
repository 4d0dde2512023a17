"""The architecture page's three examples, applied to a copy of the source, each take one file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import Image

from tests.engine.repair.applicants import COLUMNS, applicants, fitted
from tests.harness.processes import serve

ROOT = Path(__file__).parents[2]
RUN = """
import json, sys
from pathlib import Path
from evenhand_engine.local import run_locally
from evenhand_schemas.kinds import KINDS

result = run_locally(KINDS[sys.argv[1]].spec.model_validate_json(sys.argv[2]), Path("outputs"))
print(json.dumps(result.model_dump(mode="json") | {"imported_torch": "torch" in sys.modules}))
"""


def apply_examples(folder):
    for package in ("engine", "schemas"):
        shutil.copytree(ROOT / package, folder / package)
    blocks = re.findall(
        r"```python\n# (\S+\.py)(?:, in (\w+))?\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    )
    assert [code.count("\n") for _, table, code in blocks if table] == [1, 1, 1]
    for name, table, code in blocks:
        path = folder / name
        path.write_text(path.read_text().replace(f"\n{table} = {{\n", f"\n{table} = {{\n{code}") if table else code)


@pytest.mark.slow
def test_a_scorecard_is_audited_and_a_new_metric_is_repaired(tmp_path):
    apply_examples(tmp_path)
    table, held_out = applicants(8000, 0), applicants(30_000, 1)
    pq.write_table(table, tmp_path / "train")
    pq.write_table(held_out, tmp_path / "test")
    (tmp_path / "card.json").write_text(json.dumps(dict(zip(COLUMNS, [1, 0.3, 0, 0], strict=True))))
    safetensors.torch.save_file(fitted(table).state_dict(), tmp_path / "mlp.safetensors")

    def run(kind, **spec):
        spec = {"group_attribute": "group", "dataset": {"uri": "train", "input": COLUMNS, "label": "label"}} | spec
        env = os.environ | {"PYTHONPATH": os.pathsep.join(["engine", "schemas"])}
        command = [sys.executable, "-c", RUN, kind, json.dumps(spec)]
        return json.loads(subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True).stdout)

    target = {"metric": "false_omission_gap", "max": 0.04}
    audit = run("audit", model={"uri": "card.json", "architecture": "scorecard"}, fairness_target=target)
    frame = table.to_pandas()
    rates = frame[frame.merit + 0.3 * frame.district <= 0].groupby("group").label.mean()
    assert abs(audit["targets"][0]["value"] - (rates.A - rates.B)) < 1e-9
    assert (audit["verdict"], audit["imported_torch"]) == ("fail", False)

    repair = run(
        "remediation",
        model={"uri": "mlp.safetensors", "architecture": "mlp"},
        evaluation_dataset={"uri": "test", "input": COLUMNS, "label": "label"},
        method={"name": "auto"},
        fairness_target=target,
    )
    assert (repair["before"]["verdict"], repair["target_met"]) == ("fail", True), repair["reason"]


@pytest.mark.slow
def test_a_new_task_is_audited_monitored_and_reported(tmp_path):
    apply_examples(tmp_path)
    random, night = np.random.default_rng(0), np.arange(4000) % 2 == 1
    true = random.uniform(0, 24, 4000)
    guess = (true + random.normal(0, np.where(night, 4, 1))) % 24
    table = pd.DataFrame({"shift": np.where(night, "night", "day"), "true": true, "guess": guess, "site": true > 9})
    table.to_parquet(tmp_path / "guesses.parquet")
    nearness = (1 - np.minimum(abs(true - guess), 24 - abs(true - guess)) / 12).reshape(-1, 2).mean(axis=0)
    spec = {"task": "hour", "group_attribute": "shift", "fairness_target": {"metric": "nearness_gap", "max": 0.05}}
    columns, uri = {"label": "true", "prediction": "guess"}, {"uri": str(tmp_path / "guesses.parquet")}

    env = {"PYTHONPATH": os.pathsep.join(str(tmp_path / name) for name in ("engine", "schemas"))}
    with serve(tmp_path, env=env) as node, node.api() as api:

        def finished(path, document):
            return api.finish(api.post(path, json=document).headers["Location"])

        more = {"slices": {"columns": ["shift", "site"]}, "compare": [{"name": "same", "prediction": "guess"}]}
        job = finished("/audits", spec | more | {"dataset": columns | uri})
        [target] = job["result"]["targets"]
        assert (target["value"], target["verdict"]) == (pytest.approx(nearness[0] - nearness[1]), "fail")
        for form in ("html", "markdown", "csv"):
            report = api.get(f"/audits/{job['id']}/report", params={"format": form}).text
            assert "nearness" in report
            assert form == "csv" or f"{nearness[1]:.1%}" in report

        monitor = api.post("/monitors", json=spec | {"name": "hours", "dataset": columns}).headers["Location"]
        finished(f"{monitor}/batches", uri)
        [breach] = api.job(monitor)["alarm"]["breaches"]
        assert (breach["lowest"], breach["lowest_rate"]) == (["night"], pytest.approx(nearness[1]))

        repair = api.post("/remediations", json=spec | {"dataset": columns | uri})
        assert (repair.status_code, "hour" in repair.json()["detail"]) == (422, True)


SHARDS = """
import json, sys
from pathlib import Path
from evenhand_engine.audit.steps import shards
from evenhand_engine.local import run_locally
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_schemas.kinds import KINDS

NetworkModel.batch_size = lambda *_: 10
for shards._MOST_BATCHES_UNSPLIT in (1, 100):
    shards._MOST_BATCHES_A_SHARD, folder = 2, Path(f"outputs-{shards._MOST_BATCHES_UNSPLIT}")
    result = run_locally(KINDS["audit"].spec.model_validate_json(sys.argv[1]), folder)
    print(json.dumps([len(list(folder.glob("*.npz"))), result.model_dump(mode="json")]))
"""


@pytest.mark.slow
def test_a_new_tasks_shards_give_the_result_of_one_step(tmp_path):
    apply_examples(tmp_path)
    random, names = np.random.default_rng(0), [f"{row}.png" for row in range(80)]
    for name in names:
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(tmp_path / name)
    pq.write_table(pa.table({"image": names, "true": random.uniform(0, 24, 80), "shift": [0, 1] * 40}), tmp_path / "t")
    torch.manual_seed(0)
    safetensors.torch.save_file(
        torchvision.models.squeezenet1_1(num_classes=2).state_dict(), tmp_path / "m.safetensors"
    )
    model = {"uri": "m.safetensors", "architecture": "torchvision:squeezenet1_1"}
    spec = {"task": "hour", "model": model | {"preprocess": {"size": 32, "mean": 0.5, "std": 0.25}}}
    spec |= {"dataset": {"uri": "t", "input": "image", "label": "true"}, "group_attribute": "shift"}
    env = os.environ | {"PYTHONPATH": os.pathsep.join(["engine", "schemas"])}
    command = [sys.executable, "-c", SHARDS, json.dumps(spec)]
    printed = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True).stdout
    (files, split), (no_files, whole) = map(json.loads, printed.splitlines())
    assert (files, no_files) == (5, 0)
    assert split == whole
    assert 0 < whole["overall"]["metrics"]["nearness"]["value"] < 1
