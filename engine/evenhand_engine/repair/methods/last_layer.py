"""Retrain the last layer alone on frozen features, under the targets."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.abilities import HasLinearHead
from evenhand_engine.models.networks.network import Network, widened
from evenhand_engine.models.networks.training.training_loop import train
from evenhand_engine.repair.candidates import Candidate, Origin, best
from evenhand_engine.repair.line_search import search_line
from evenhand_engine.repair.multipliers import Multipliers
from evenhand_engine.repair.problem import RepairProblem

_STAGES, _CORRECTIONS, _STEPS = 4, 6, 8
_ROWS_A_DIRECTION = 50


class _Head(NamedTuple):
    weights: Tensor
    bias: Tensor | None

    def logits(self, features: Tensor) -> Tensor:
        return widened(nn.functional.linear(features, self.weights, self.bias))


def last_layer(problem: RepairProblem, steps: int) -> Candidate:
    """Fit on the training rows, unless the model has memorised them, and on the search rows, which are held out."""
    tuner, leader = problem.tuner_that(HasLinearHead), problem.original
    original = _Head(*(None if part is None else torch.from_numpy(part) for part in tuner.head()))  # type: ignore[arg-type]
    search_features = torch.from_numpy(tuner.features(None))
    if not problem.memorised:
        rows, inputs = problem.training_sample
        heads = list(_fit(problem, original, rows, torch.from_numpy(tuner.features(inputs))))
        leader = _search(problem, heads, [head.logits(search_features) for head in heads], "training rows")
    if len(problem.rows.lent):
        # The model has seen the lent rows, so a head that is fitted on the search rows would trust it too much.
        return leader
    return best(leader, _on_held_out_rows(problem, original, search_features))


def _on_held_out_rows(problem: RepairProblem, original: _Head, features: Tensor) -> Candidate:
    """Each half of the search rows is judged by a head fitted on the other. The candidate is the two heads' mean."""
    rows, labelled = problem.rows.search, problem.rows.task.labelled[problem.rows.search]
    half = problem.random("halves").generator.permutation(np.cumsum(labelled) % 2 == 0)
    fitted = [half & labelled, ~half & labelled]
    if not all(part.any() for part in fitted):
        return problem.original
    pairs = list(zip(*(_fit(problem, original, rows[part], features[part]) for part in fitted), strict=True))
    in_first = torch.from_numpy(half[:, None])
    logits = [torch.where(in_first, second.logits(features), first.logits(features)) for first, second in pairs]
    means = [
        _Head((first.weights + second.weights) / 2, None if first.bias is None else (first.bias + second.bias) / 2)
        for first, second in pairs
    ]
    return _search(problem, means, logits, "held-out rows")


def _search(problem: RepairProblem, heads: list[_Head], logits: list[Tensor], setting: str) -> Candidate:
    """Search along the path from the original through each stage's head."""
    leader = start = problem.original
    for number, (head, end_logits) in enumerate(zip(heads, logits, strict=True), start=1):
        end = problem.tuner_that(HasLinearHead).with_head(
            head.weights.numpy(), None if head.bias is None else head.bias.numpy()
        )
        origin, reach = Origin("last_layer", setting, number), 4 if number == len(heads) else 1
        leader = best(leader, search_line(problem, start, end, origin, reach=reach, end_logits=end_logits.numpy()))
        start = problem.measure(end, origin, 1.0, logits=end_logits.numpy())
    return leader


class _Correction(nn.Module):
    """Reads the original outputs followed by whitened features, and adds a linear term to those outputs."""

    def __init__(self, outputs: int, directions: int, *, bias: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(directions, outputs, bias=bias)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = inputs[:, : self.linear.out_features] + self.linear(inputs[:, self.linear.out_features :])
        return outputs


def _fit(problem: RepairProblem, original: _Head, rows: Rows, features: Tensor) -> Iterator[_Head]:
    """Yield the head after each stage of reweighting. Whitening lets a few plain steps converge at any scale."""
    outputs, has_bias = len(original.weights), original.bias is not None
    centre = features.mean(0) * has_bias
    variances, directions = torch.linalg.eigh((features - centre).T.double() @ (features - centre).double() / len(rows))
    kept = slice(-max(1, min(len(rows) // _ROWS_A_DIRECTION, int((variances > 1e-6 * variances[-1]).sum()))), None)
    whiten = (directions[:, kept] / variances[kept].clamp(min=1e-12).sqrt()).float()
    inputs = torch.cat([original.logits(features)[:, -outputs:], (features - centre) @ whiten], 1)

    correction = _Correction(outputs, whiten.shape[1], bias=has_bias)
    network, labels = Network(correction), torch.from_numpy(problem.rows.labels[rows])
    optimizer = torch.optim.SGD(network.parameters(), lr=1.5, momentum=0.6)
    multipliers = Multipliers(problem.evaluator, rows, step_size=0.2)
    for stage in range(_STAGES):
        problem.context.progress("fitting: last_layer", stage, _STAGES)
        for _ in range(1 + stage * _CORRECTIONS // 2):
            multipliers.update(problem.predict(widened(correction(inputs).detach()).numpy()))
            train(
                network,
                itertools.repeat((inputs, labels, torch.from_numpy(multipliers.weights(rows))), _STEPS),
                optimizer,
            )
        change = correction.linear.weight.detach() @ whiten.T
        bias = None if original.bias is None else original.bias + (correction.linear.bias.detach() - change @ centre)
        yield _Head(original.weights + change, bias)
