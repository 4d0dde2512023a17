"""The demo's model, trained on the RAND Health Insurance Experiment as statsmodels ships it."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas
import safetensors.torch
import torch
from torch import nn

from evenhand_engine.models.networks.running.device import seeded

INPUTS = [
    "xage", "female", "child", "fchild", "logc", "idp", "lpi", "fmde",
    "physlm", "disea", "hlthg", "hlthf", "hlthp", "linc", "lfam", "educdec",
]  # fmt: skip
_TRAINING_SHARE = 0.4
_STEPS = 100


def train_demo_model(folder: Path, classes: list[str], progress: Callable[[str, int, int], None]) -> None:
    """Writes train.csv, test.csv, model.safetensors, and the model's output on the test rows as predictions.csv."""
    # The table that statsmodels loads lacks sex and the person's id. Its source, which lies beside it, has both.
    with (files("statsmodels") / "datasets/randhie/src/randhie.csv").open("rb") as source:
        study = pandas.read_csv(source)
    # Each person has a row for every year, and must not be on both sides of the split.
    people = np.random.default_rng(0).permutation(study["zper"].unique())
    trains = study["zper"].isin(people[: int(_TRAINING_SHARE * len(people))])
    known = study.loc[trains, INPUTS]
    table = ((study[INPUTS] - known.mean()) / known.std()).fillna(0).round(4)
    inputs = torch.tensor(table.to_numpy(), dtype=torch.float32)
    labels = (study["mdvis"] >= 2).astype(int)
    rows, targets = torch.tensor(trains.to_numpy()), torch.tensor(labels.to_numpy())

    with seeded(0):
        network = nn.Sequential(nn.Linear(len(INPUTS), 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=0.003)
    for step in range(_STEPS):
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(inputs[rows]), targets[rows]))
        optimizer.step()
        progress("fitting", step + 1, _STEPS)

    table = table.assign(person=study["zper"], sex=np.where(study["female"] == 1, "Female", "Male"))
    table["visits"] = np.array(classes)[labels]
    table[trains].to_csv(folder / "train.csv", index=False)
    table[~trains].to_csv(folder / "test.csv", index=False)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")

    # A few families' race was imputed as a fraction, and stays blank here.
    race = study["black"].map({0: "Not Black", 1: "Black"})
    predictions = table[["person", "sex"]].assign(race=race, age=study["xage"].astype(int), y=labels)
    scores = network(inputs).detach().softmax(1)[:, 1].numpy()
    predictions = predictions.assign(y_hat=(scores >= 0.5).astype(int), score=scores)
    # One row a person, so that an audit of this file needs no cluster column.
    predictions[~trains].drop_duplicates("person").to_csv(folder / "predictions.csv", index=False)
