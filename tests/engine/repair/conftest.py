import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
from torch import nn

from tests.engine.repair.applicants import COLUMNS, applicants, fitted


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    """A spec to repair a small network that selects group B far less often. The group is no input."""
    folder = tmp_path_factory.mktemp("loans")
    tables = {name: applicants(8000, seed) for seed, name in enumerate(("train", "test"))}
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
    safetensors.torch.save_file(fitted(tables["train"]).state_dict(), folder / "model.safetensors")
    dataset = {"input": COLUMNS, "label": "label"}
    return {
        "model": {"uri": str(folder / "model.safetensors"), "architecture": "mlp"},
        "dataset": dataset | {"uri": str(folder / "train.parquet")},
        "evaluation_dataset": dataset | {"uri": str(folder / "test.parquet")},
        "group_attribute": "group",
        "fairness_target": {"metric": "impact_ratio", "min": 0.8},
        "max_accuracy_drop": 0.08,
    }


@pytest.fixture(scope="session")
def skewed_classes(tmp_path_factory):
    """A spec to repair a four-class network that was trained mostly on the classes 0 and 2."""
    folder, random = tmp_path_factory.mktemp("classes"), np.random.default_rng(0)
    tables = {}
    for name, shares in (("train", [0.45, 0.06, 0.43, 0.06]), ("test", [0.25] * 4)):
        labels = random.choice(4, 8000, p=shares)
        inputs = random.normal(size=(8000, 4)) + 1.3 * np.eye(4)[labels]
        tables[name] = pa.table(dict(zip(COLUMNS, inputs.T, strict=True)) | {"label": labels})
        pq.write_table(tables[name], folder / f"{name}.parquet")
    torch.save(fitted(tables["train"], nn.Linear(16, 4)).state_dict(), folder / "model.pt")
    dataset = {"input": COLUMNS, "label": "label"}
    return {
        "model": {"uri": str(folder / "model.pt"), "architecture": "mlp"},
        "dataset": dataset | {"uri": str(folder / "train.parquet")},
        "evaluation_dataset": dataset | {"uri": str(folder / "test.parquet")},
        "group_attribute": "label",
    }
