"""Synthetic applicants, and a small network fitted to them."""

import numpy as np
import pyarrow as pa
import torch
from torch import nn

COLUMNS = ["merit", "district", "noise", "owner"]


def applicants(count, seed):
    random = np.random.default_rng(seed)
    second = random.random(count) < 0.4
    merit = random.normal(size=count)
    return pa.table(
        {
            "id": [f"{seed}-{row}" for row in range(count)],
            "merit": merit,
            "district": 2.0 * second + random.normal(size=count) * 0.4,
            "noise": random.normal(size=count),
            "owner": random.integers(0, 2, count),
            "group": np.where(second, "B", "A"),
            "age": random.choice(["young", "old"], count),
            "label": (merit - 0.7 * second + random.normal(size=count) * 0.7 > 0).astype(int),
        }
    )


def inputs_of(table):
    return torch.tensor(np.stack([table[name].to_numpy() for name in COLUMNS], 1), dtype=torch.float32)


def network(head=None):
    return nn.Sequential(nn.Linear(4, 16), nn.ReLU(), head or nn.Linear(16, 2))


def fitted(table, head=None):
    torch.manual_seed(0)
    model, inputs, labels = network(head), inputs_of(table), torch.tensor(table["label"].to_numpy())
    model[2].reset_parameters()
    optimizer = torch.optim.Adam(model.parameters(), 0.03)
    for _ in range(80):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
    return model


def impact_ratio(selected, table):
    rates = [np.asarray(selected)[np.array(table["group"].to_pylist()) == name].mean() for name in "AB"]
    return min(rates) / max(rates)
