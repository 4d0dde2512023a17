"""What the engine imports, and the state that it leaves alone."""

import subprocess
import sys

import torch

from evenhand_engine.models.networks.running.device import seeded

AUDIT = """
import sys
from pathlib import Path
from evenhand_engine import jobs, local
from evenhand_schemas.specs.audit import AuditSpec

jobs.warm_up()
dataset = {"uri": sys.argv[1], "label": "label", "score": "score", "select_top": 1}
target = {"metric": "impact_ratio", "min": 0.8, "control_for": "label"}
groups = {"group_attribute": "group", "group_probabilities": {"A": "score"}}
local.run_locally(AuditSpec(dataset=dataset, fairness_target=target, **groups), Path(sys.argv[1]).parent)
dataset = {"uri": sys.argv[1], "label": ["label"], "score": ["score"]}
local.run_locally(AuditSpec(task="multilabel", dataset=dataset, group_attribute="group"), Path(sys.argv[1]).parent)
print(*sorted({"torch", "sklearn", "statsmodels"} & set(sys.modules)))
"""


def test_an_audit_of_a_table_imports_no_model_library(tmp_path):
    (tmp_path / "t.csv").write_text("group,label,score\nA,1,0.9\nB,0,0.2\n")
    run = subprocess.run([sys.executable, "-c", AUDIT, tmp_path / "t.csv"], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == ""


def test_seeding_a_block_leaves_the_global_generator_as_it_was():
    before = torch.random.get_rng_state()
    draws = []
    for _ in range(2):
        with seeded(3):
            draws.append(torch.rand(1))
    assert draws[0] == draws[1]
    assert torch.equal(torch.random.get_rng_state(), before)
