import numpy as np
import pytest
import torch
import torchvision
from sklearn.svm import SVC
from torch import nn

from evenhand_engine.amplification.trainer import Heads, Trainer
from evenhand_engine.amplification.training_runs import TrainingRun
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from evenhand_engine.models.networks.network import Network
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.amplification import Training

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(600, 8)).astype(np.float32)
LABELS = (INPUTS[:, :3] + 0.5 * RANDOM.normal(size=(600, 3))).argmax(axis=1).astype(np.int32)


def training_run(seed):
    rows = np.random.default_rng(seed).permutation(600)
    return TrainingRun(rows[:300], None, rows[300:], rows[:50], seed)


@pytest.mark.parametrize("settings", [{}, {"optimizer": "sgd", "weight_decay": 0.1}, {"gradient_penalty": 0.5}])
def test_heads_trained_together_match_plain_linear_layers_trained_alone(settings):
    trainer = Trainer(INPUTS, LABELS, Training(epochs=4, learning_rate=0.02, **settings), 3, 128)
    together = trainer.fit(Network(Heads([1, 2, 3], 8, 3)), [training_run(1), training_run(2), training_run(3)])
    layer, start = nn.Linear(8, 3), Heads([2], 8, 3)
    layer.load_state_dict({"weight": start.weight[0], "bias": start.bias[0, :, 0]})
    (alone,) = trainer.fit(Network(layer), [training_run(2)])
    assert together[1].logits == pytest.approx(alone.logits, abs=1e-4)
    assert together[1].hits.shape == (3, 350)
    assert together[1].logits != pytest.approx(
        INPUTS[training_run(2).test] @ start.weight[0].detach().numpy().T, abs=0.1
    )


def test_a_network_with_batch_norm_is_judged_fairly_after_few_steps():
    torch.manual_seed(0)
    network = Network(nn.Sequential(nn.BatchNorm1d(8), nn.Linear(8, 3)))
    trainer = Trainer(
        INPUTS + np.arange(8, dtype=np.float32) * 50, LABELS, Training(steps=8, learning_rate=0.3), 1, 128
    )
    assert trainer.fit(network, [training_run(0)])[0].hits.mean() > 0.65


def test_the_svm_is_scikit_learns():
    rows = training_run(0)
    found = Trainer(INPUTS, LABELS, Training(), 1, 128).fit_svm(Network(nn.Flatten()), rows, class_count=4)
    scaled = (INPUTS - INPUTS[rows.train].mean(axis=0)) / INPUTS[rows.train].std(axis=0)
    machine = SVC(gamma=1 / 8, break_ties=True).fit(scaled[rows.train], LABELS[rows.train])
    assert list(found.logits.argmax(axis=1)) == list(machine.predict(scaled[rows.test]))


@pytest.mark.parametrize("name", ["resnet18", "resnet34", "resnet50"])
def test_a_resnet_of_width_64_has_torchvisions_layers(name):
    with torch.device("meta"):
        ours, theirs = build_builtin(name, (3, 32, 32), 1000, None), torchvision.models.get_model(name)
    assert [weights.shape for weights in ours.parameters()] == [weights.shape for weights in theirs.parameters()]


@pytest.mark.parametrize("name", ["fc3", "fc5", "lenet", "alexnet", "resnet18", "resnet34", "resnet50"])
@pytest.mark.parametrize("side", [16, 29, 130])
def test_every_builtin_network_fits_its_input(name, side):
    assert build_builtin(name, (3, side, side), 7, 4)(torch.rand(2, 3, side, side)).shape == (2, 7)


@pytest.mark.parametrize(
    ("name", "shape", "width", "message"),
    [
        ("vgg", (3, 32, 32), None, "There are fc3"),
        ("lenet", (44,), None, "takes images"),
        ("lenet", (3, 8, 8), None, "at least 16"),
        ("resnet50", (3, 32, 32), 4096, "limit"),
    ],
)
def test_a_network_that_cannot_be_built_says_why(name, shape, width, message):
    with pytest.raises(InputError, match=message):
        build_builtin(name, shape, 2, width)
