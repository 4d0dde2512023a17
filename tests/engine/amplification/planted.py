"""Small tables whose difficulty is known, and jobs on them."""

import io

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.study import StudySpec

COLUMNS = ["x0", "x1", "x2", "x3"]
NETWORK = {"architecture": "builtin:fc3", "width": 16}
TRAINING = {"epochs": 6, "learning_rate": 0.02}


def gaussians(separations, size=600, seed=0):
    """A group's two classes lie at ± its separation on x0, so the best accuracy for it is Φ(separation)."""
    random = np.random.default_rng(seed)
    sizes = np.broadcast_to(size, len(separations))
    table = pd.DataFrame(random.normal(size=(sizes.sum(), 4)), columns=COLUMNS)
    table["group"] = np.repeat(list(separations), sizes)
    table["label"] = random.integers(0, 2, len(table))
    table["x0"] += (2 * table.label - 1) * table.group.map(separations)
    return table


def shades(levels, size=80, seed=0):
    """16-pixel images with a bright left half, of a brightness that depends noisily on the class."""
    random = np.random.default_rng(seed)
    rows = []
    for label, level in levels.items():
        for index in range(size):
            pixels, file = np.full((16, 16), 60.0), io.BytesIO()
            pixels[:, :8] = level + random.normal(0, 10)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG")
            rows.append({"image": file.getvalue(), "label": label, "group": "ab"[index % 2]})
    return pd.DataFrame(rows)


def sign_checkpoint(folder):
    """Its hidden layer passes the inputs on, and it predicts from the sign of x0."""
    network = nn.Sequential(nn.Linear(4, 8, bias=False), nn.ReLU(), nn.Linear(8, 2, bias=False))
    network[0].weight.data = torch.cat([torch.eye(4), -torch.eye(4)])
    network[2].weight.data = torch.eye(8)[[4, 0]]
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    return {"uri": str(folder / "model.safetensors"), "architecture": "mlp"}


def _dataset(table, folder, fields):
    folder.mkdir(exist_ok=True)
    table.to_parquet(folder / "table.parquet")
    inputs = next((name for name in ("image", "text") if name in table), COLUMNS)
    return {"uri": str(folder / "table.parquet"), "input": inputs, "label": "label"} | (fields or {})


def audit_spec(table, folder, amplification=None, dataset=None, **fields):
    spec = {"model": NETWORK, "group_attribute": "group", "dataset": _dataset(table, folder, dataset)}
    block = {"runs": 5, "training": TRAINING, "curve_points": 2} | (amplification or {})
    return AuditSpec.model_validate(spec | {"amplification": block} | fields)


def amplify(table, folder, amplification=None, dataset=None, **fields):
    return run_locally(audit_spec(table, folder, amplification, dataset, **fields), folder / "outputs")


def study(table, folder, **fields):
    spec = {
        "model": NETWORK,
        "runs": 2,
        "training": TRAINING,
        "curve_points": 1,
        "dataset": _dataset(table, folder, None),
    }
    return run_locally(StudySpec.model_validate(spec | fields), folder / "outputs")
