"""Train models, and record their accuracy on the way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from sklearn.svm import SVC
from torch import Tensor, nn

from evenhand_engine.amplification.inputs import Inputs, batch_of
from evenhand_engine.amplification.training_runs import TrainingRun
from evenhand_engine.data.arrays import Codes, Floats, Mask, Rows
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.training.training_loop import GradientPenalty, train
from evenhand_schemas.specs.amplification import Training

_BATCHES_FOR_STATISTICS = 8


@dataclass(frozen=True)
class TrainingResult:
    hits: Mask
    """Recorded steps × the run's test rows, then its checked rows."""

    logits: Floats
    """Test rows × classes, at the end."""


class Heads(nn.Module):
    """Independent linear layers that share each step. A batch holds the first one's rows, then the second's."""

    def __init__(self, seeds: list[int], features: int, classes: int) -> None:
        super().__init__()
        draws = [torch.randn(classes, features, generator=torch.Generator().manual_seed(seed)) for seed in seeds]
        self.weight = nn.Parameter(torch.stack(draws) * 0.01 / math.sqrt(features))
        self.bias = nn.Parameter(torch.zeros(len(seeds), classes, 1))

    def forward(self, batch: Tensor) -> Tensor:
        rows = batch.view(len(self.weight), -1, batch.shape[1])
        return torch.baddbmm(self.bias, self.weight, rows.transpose(1, 2)).transpose(1, 2).flatten(0, 1)


@dataclass(frozen=True)
class Trainer:
    """The data, and how to train on it."""

    inputs: Inputs
    labels: Codes
    """One for each row, or runs × rows where the runs have different tasks."""

    training: Training
    curve_points: int
    rows_at_once: int
    """For evaluation."""

    def fit(self, network: Network, runs: list[TrainingRun]) -> list[TrainingResult]:
        """`network` is one model, or `Heads` or a `Stack` with one for each run. The runs have one shape."""
        training, steps = self.training, runs[0].steps(self.training)
        optimizer = self._optimizer(network)
        if len(runs) > 1:
            # The loss is the mean over all models. Each must get the gradient that it would get alone.
            for weights in network.parameters():
                weights.register_hook(lambda gradient: gradient * len(runs))  # type: ignore[no-untyped-call]
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: 1 - step / steps * (training.schedule == "linear")
        )
        recorded = runs[0].recorded_steps(training, self.curve_points)
        watched = np.stack([np.concatenate([run.test, run.checked]) for run in runs])
        hits: list[Mask] = []
        last: list[Floats] = []

        def after_step(step: int) -> None:
            if step in recorded:
                self._refresh_batch_norm(network, runs)
                last[:] = [self._logits(network, watched)]
                hits.extend([last[0].argmax(axis=2) == self._labels_of(watched)] * recorded.count(step))

        penalty = None
        if training.gradient_penalty is not None:
            penalty = GradientPenalty(training.penalty_weight, training.gradient_penalty)
        train(
            network,
            islice(self._batches(runs), steps),
            optimizer,
            schedule=schedule,
            penalty=penalty,
            after_step=after_step,
        )
        by_model = np.stack(hits, axis=1)
        return [TrainingResult(by_model[index], last[0][index, : len(run.test)]) for index, run in enumerate(runs)]

    def fit_svm(self, reader: Network, run: TrainingRun, class_count: int) -> TrainingResult:
        """The paper's machine: an RBF kernel, C = 1, and gamma one over the number of inputs. It has no steps."""
        watched = np.concatenate([run.test, run.checked])
        known, asked = (
            reader.outputs(reader.encode(batch_of(self.inputs, rows))).cpu().numpy() for rows in (run.train, watched)
        )
        if reader.mean is None:
            # Columns of numbers have no common scale, as pixels do.
            mean, spread = known.mean(axis=0), np.where(known.std(axis=0) > 0, known.std(axis=0), 1)
            known, asked = (known - mean) / spread, (asked - mean) / spread
        seen = np.unique(self.labels[run.train])
        logits = np.full((len(watched), class_count), -1e9)
        logits[:, seen] = 0
        if len(seen) > 1:
            machine = SVC(gamma="auto").fit(known, self.labels[run.train], sample_weight=run.weights)
            logits[:, seen[1:] if len(seen) == 2 else seen] = machine.decision_function(asked).reshape(len(watched), -1)
        return TrainingResult((logits.argmax(axis=1) == self.labels[watched])[None], logits[: len(run.test)])

    def _optimizer(self, network: Network) -> torch.optim.Optimizer:
        training, weights = self.training, network.parameters()
        if training.optimizer == "sgd":
            rate = training.learning_rate or 0.01
            return torch.optim.SGD(weights, rate, training.momentum, weight_decay=training.weight_decay)
        usual = 0.03 / math.sqrt(self.inputs.shape[1]) if isinstance(network.core, Heads) else 0.001
        return torch.optim.Adam(
            weights, training.learning_rate or usual, weight_decay=training.weight_decay, fused=True
        )

    def _batches(self, runs: list[TrainingRun]) -> Iterator[tuple[NetworkBatch, Tensor]]:
        for parts in zip(*(run.batches(self.training.batch_size) for run in runs), strict=True):
            rows = np.stack(parts)
            yield batch_of(self.inputs, rows.ravel()), torch.from_numpy(self._labels_of(rows).ravel())

    def _labels_of(self, rows: Rows) -> Codes:
        """Both are runs × rows."""
        return np.take_along_axis(np.atleast_2d(self.labels), rows, axis=1)

    @torch.no_grad()
    def _refresh_batch_norm(self, network: Network, runs: list[TrainingRun]) -> None:
        """Running statistics lag behind young weights, which hurts most the isolated models with their fewer steps."""
        layers = [layer for layer in network.modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
        momenta = {layer: layer.momentum for layer in layers if layer.momentum is not None}
        if not momenta:
            return
        network.eval()
        for layer in momenta:
            layer.reset_running_stats()
            layer.train().momentum = None
        for batch, _ in islice(self._batches(runs), _BATCHES_FOR_STATISTICS):
            network(network.encode(batch))
        for layer, momentum in momenta.items():
            layer.momentum = momentum

    @torch.no_grad()
    def _logits(self, network: Network, rows: Rows) -> Floats:
        """Models × rows × classes."""
        network.eval()
        size = max(1, self.rows_at_once // len(rows))
        parts = [rows[:, start : start + size] for start in range(0, rows.shape[1], size)]
        logits = [
            network(network.encode(batch_of(self.inputs, part.ravel()))).reshape(*part.shape, -1) for part in parts
        ]
        return torch.cat(logits, dim=1).cpu().numpy()
