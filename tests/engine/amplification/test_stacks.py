"""A network that is trained in a stack learns what it would alone."""

import numpy as np
import pandas as pd
import pytest
from torch import nn

from evenhand_engine.amplification import fitting
from evenhand_engine.amplification.stacks import Stack
from evenhand_engine.amplification.trainer import Trainer
from evenhand_engine.amplification.training_runs import TrainingRun
from evenhand_engine.models.abilities import Diverged
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import pick_device, seeded
from evenhand_schemas.specs.amplification import Training
from tests.engine.amplification.planted import COLUMNS, study

SHAPE = (3, 16, 16)
INPUTS = np.random.default_rng(0).normal(size=(60, *SHAPE)).astype(np.float32)


class Doubled(nn.Module):
    """Training magnifies rounding, which in single precision could hide a small fault."""

    def forward(self, batch):
        return batch.double()


def trained(name, seeds, settings):
    """Each seed has its own weights, rows and labels."""
    cores, runs, labels = [], [], []
    for seed in seeds:
        random = np.random.default_rng(seed)
        with seeded(seed):
            cores.append(nn.Sequential(Doubled(), build_builtin(name, SHAPE, 3, 4).double()))
        rows = random.permutation(60)
        runs.append(TrainingRun(rows[:40], None, rows[40:], rows[:10], seed))
        labels.append(random.integers(3, size=60))
    network = Network(Stack(cores) if len(cores) > 1 else cores[0]).to(pick_device())
    return Trainer(INPUTS, np.stack(labels), Training(steps=3, batch_size=20, **settings), 2, 64).fit(network, runs)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("fc3", {}), ("fc3", {"gradient_penalty": 0.5}), ("lenet", {}), ("resnet18", {"optimizer": "sgd"})],
)
def test_a_run_is_the_same_alone_and_in_any_stack(name, settings):
    alone, stacked, among_others = (trained(name, seeds, settings) for seeds in ([2], [1, 2, 3], [4, 5, 2]))
    assert stacked[1].logits == pytest.approx(alone[0].logits, abs=1e-4)
    assert (stacked[1].hits == alone[0].hits).all()
    assert (stacked[1].logits == among_others[2].logits).all()
    assert stacked[0].logits != pytest.approx(alone[0].logits, abs=1e-2)


def test_a_study_is_the_same_in_stacks_alone_and_when_a_stack_diverges(tmp_path, monkeypatch):
    random, stacks, fit = np.random.default_rng(0), [], Trainer.fit
    table = pd.DataFrame(
        np.repeat(2 * random.normal(size=(5, 4)), 100, 0) + random.normal(size=(500, 4)), None, COLUMNS
    )

    def accuracies(name):
        labelled = table.assign(label=np.repeat(list("abcde"), 100))
        result = study(labelled, tmp_path / name, stitched={"tasks": 2}, runs=1, training={"steps": 10})
        groups = result.settings[0].difficulty.groups
        return [each.value for group in groups for each in (group.isolated_accuracy, group.joint_accuracy)]

    def diverging(trainer, network, runs):
        if len(runs) > 1:
            stacks.append(len(runs))
            raise Diverged("One of them did.")
        return fit(trainer, network, runs)

    for name in ("stacked", "alone"):
        (tmp_path / name).mkdir()
    stacked = accuracies("stacked")
    monkeypatch.setattr(fitting.Trainer, "fit", diverging)
    assert accuracies("alone") == pytest.approx(stacked)
    assert sorted(stacks) == [2, 4]
