"""The architecture page's two examples, applied to a copy of the source, each take one file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import safetensors.torch

from tests.engine.repair.applicants import COLUMNS, applicants, fitted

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
    assert [code.count("\n") for _, table, code in blocks if table] == [1, 1]
    for name, table, code in blocks:
        path = folder / name
        path.write_text(path.read_text().replace(f"\n{table} = {{\n", f"\n{table} = {{\n{code}") if table else code)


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
