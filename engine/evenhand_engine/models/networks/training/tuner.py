"""The ways in which a repair can change a torch network. An update holds the tensors that differ from the original."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Numbers
from evenhand_engine.models.abilities import (
    Distillation,
    Head,
    Inapplicable,
    Logits,
    Randomness,
    Retraining,
    TrainingSample,
)
from evenhand_engine.models.head_regression import HeadRegression
from evenhand_engine.models.head_tuner import HeadTuner, LinearModel
from evenhand_engine.models.inputs.readers import Batch, chunks
from evenhand_engine.models.networks.network import Network, NetworkBatch, widened
from evenhand_engine.models.networks.running.device import seeded
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel
from evenhand_engine.models.networks.training.distillation import distil_network
from evenhand_engine.models.networks.training.head import find_head, head_inputs
from evenhand_engine.models.networks.training.retraining import retrain_network
from evenhand_engine.models.networks.training.training_loop import train
from evenhand_schemas.specs.remediation import Method

Weights = dict[str, Tensor]

_FINE_TUNING_BATCH = 32
_FINE_TUNING_RATE = {"image": 3e-4, "numbers": 1e-3, "text": 2e-5}
_ADAPTER_RATE = 4e-4
# When the bias leads, the other layers learn this many times slower, and it may move this many logits in a pass.
_BIAS_LEAD, _BIAS_TRAVEL = 30, 2.5


@dataclass(frozen=True)
class FineTuning:
    passes: int = 1
    head_alone: bool = False
    bias_leads: bool = False
    """Whether the head's bias learns much faster than the rest."""


# Where the attribute is the label, the bias can take up the skew, and the layers below keep what they know.
_FOR_CLASSES = {"all layers": FineTuning(), "the head's bias leads": FineTuning(bias_leads=True)}
# Where it is not, the network must first learn what marks the groups, and one pass only moves them all together.
_FOR_GROUPS = {"all layers, 5 passes": FineTuning(5), "head alone, 5 passes": FineTuning(5, head_alone=True)}


@dataclass
class NetworkTuner:
    network: Network
    input_kind: str
    precision: torch.dtype
    save_core: Callable[[nn.Module, Path], Path]
    batch_size: int
    method: Method
    search_inputs: Batch
    context: Context
    has_adapter: bool = False
    criterion: Callable[[Tensor, Tensor], Tensor] | None = None
    """The loss to fine-tune on, where it is not the cross-entropy."""

    def __post_init__(self) -> None:
        self.unchanged: Weights = {}
        self._original = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
        self._working_copy = copy.deepcopy(self.network)
        self._head = find_head(self._working_copy, self.search_inputs[:2])
        self._frozen = {
            name for name, weight in self.network.named_parameters() if self.has_adapter and not weight.requires_grad
        }
        if f"{self._head}.weight" in self._frozen or "lora_" in str(self._head):
            self._head = None
        self._weight_name, self._bias_name = f"{self._head}.weight", f"{self._head}.bias"

    @torch.no_grad()
    def search_logits(self, update: Weights) -> Logits:
        """While only the head differs, the layers below it run just once."""
        if not self.scales_logits(update):
            return self.logits(update, self.search_inputs)
        weights = self._original | update
        bias = weights[self._bias_name].cpu() if self._bias_name in weights else None
        return widened(
            nn.functional.linear(torch.from_numpy(self._search_features), weights[self._weight_name].cpu(), bias)
        ).numpy()

    def logits(self, update: Weights, inputs: Batch) -> Logits:
        self._working_copy.load_state_dict(self._original | update)
        return self._logits_of(self._working_copy, inputs)

    def between(self, start: Weights, end: Weights, alpha: float) -> Weights:
        first, second = self._original | start, self._original | end
        return {name: torch.lerp(first[name], second[name], alpha) for name in sorted(start.keys() | end.keys())}

    def scales_logits(self, update: Weights) -> bool:
        return self._head is not None and all(name.startswith(f"{self._head}.") for name in update)

    def as_saved(self, update: Weights) -> Weights:
        return {name: tensor.to(self.precision).to(tensor.dtype) for name, tensor in update.items()}

    def save(self, update: Weights, folder: Path) -> Path:
        return self.save_core(self._network_with(update).core, folder)

    def shift_bias(self, start: Weights, shift: Logits) -> Weights:
        if self._bias_name not in self._original:
            raise Inapplicable("the model does not end in a linear layer with a bias")
        bias = (self._original | start)[self._bias_name]
        return start | {
            self._bias_name: bias + torch.as_tensor(shift[1] - shift[0] if len(bias) == 1 else shift).to(bias)
        }

    def head(self) -> Head:
        self._require_head()
        bias = self._original.get(self._bias_name)
        return Head(self._original[self._weight_name].cpu().numpy(), None if bias is None else bias.cpu().numpy())

    def features(self, inputs: Batch | None) -> Logits:
        if inputs is None:
            return self._search_features
        head = self._require_head()
        return self._run(self.network, inputs, lambda network, batch: head_inputs(network, head, batch).cpu())

    def with_head(self, head: Head) -> Weights:
        parts = zip((self._weight_name, self._bias_name), head, strict=True)
        return {name: torch.as_tensor(values).to(self._original[name]) for name, values in parts if values is not None}

    def for_output(self, column: int) -> HeadTuner:
        if (head := self.head()).bias is None:
            raise Inapplicable("the model's last layer has no bias")
        model = LinearModel(head, self.features, lambda new, to: self.save(self.with_head(new), to))
        return HeadTuner(model, self.search_inputs).for_output(column)

    def fine_tunings(self, *, by_class: bool) -> list[str]:
        return [*self._ways(by_class)][: 2 if self._bias_name in self._original else 1]

    def most_samples(self, steps: int, *, by_class: bool) -> int:
        # Each of samplation's three rounds may end in a part of a batch.
        return max(1, steps // max(way.passes for way in self._ways(by_class).values()) - 3) * _FINE_TUNING_BATCH

    def fine_tune(
        self, start: Weights, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Weights, int]:
        tuning = (self._ways(True) | self._ways(False))[way] if way else FineTuning()
        network, count, labels = self._network_with(start), len(sample.labels), self._encoded(sample.labels)
        for name, parameter in network.named_parameters():
            is_tuned = name.startswith(f"{self._head}.") if tuning.head_alone else name not in self._frozen
            parameter.requires_grad_(is_tuned)
        batches = -(-count // max(1, int(_FINE_TUNING_BATCH * self.context.batch_scale)))
        parts = [
            part for _ in range(tuning.passes) for part in np.array_split(random.generator.permutation(count), batches)
        ]
        rate = self._fine_tuning_rate
        rates = {name: rate for name, parameter in network.named_parameters() if parameter.requires_grad}
        if tuning.bias_leads:
            rates = dict.fromkeys(rates, rate / _BIAS_LEAD) | {self._bias_name: _BIAS_TRAVEL / len(parts)}
        groups = [
            {"params": [network.get_parameter(name) for name in rates if rates[name] == lr], "lr": lr}
            for lr in sorted(set(rates.values()))
        ]
        with seeded(random.seed):
            train(
                network,
                ((sample.inputs[part], labels[part]) for part in parts),
                torch.optim.Adam(groups, fused=True),
                fine_tuning=True,
                after_step=lambda step: self.context.progress("fine-tuning: samplation", step, len(parts)),
                criterion=self.criterion,
            )
        return self._changed(network), 0 if tuning.head_alone else len(parts)

    def most_paired_samples(self, steps: int) -> int:
        return steps * _FINE_TUNING_BATCH

    def fine_tune_on_pairs(self, start: Weights, pairs: TrainingSample, random: Randomness) -> tuple[Weights, int]:
        network, labels = self._network_with(start), torch.from_numpy(pairs.labels)
        size = 2 * max(1, int(_FINE_TUNING_BATCH // 2 * self.context.batch_scale))
        parts = list(chunks(np.arange(len(labels)), size))
        weights = [weight.requires_grad_() for name, weight in network.named_parameters() if name not in self._frozen]
        optimizer = torch.optim.Adam(weights, self._fine_tuning_rate, fused=True)
        # The labels lead for the first quarter. Pairing alone could make two rows agree on the wrong answer.
        pairing_weights = iter(np.clip(np.linspace(-1, 3, len(parts)), 0, 1).tolist())
        with seeded(random.seed):
            train(
                network,
                ((pairs.inputs[part], labels[part]) for part in parts),
                optimizer,
                schedule=torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, 2 * (1 - step / len(parts)))),
                fine_tuning=True,
                after_step=lambda step: self.context.progress("fine-tuning: swapped copies", step, len(parts)),
                criterion=lambda logits, targets: _paired_loss(logits, targets, next(pairing_weights)),
            )
        return self._changed(network), len(parts)

    def distil(self, plan: Distillation) -> tuple[Weights, int]:
        """A network that reads numbers is small, so all of it learns. Any other changes only its head."""
        if self.input_kind != "numbers":
            head, row_weights = self.head(), plan.row_weights / plan.row_weights.mean()
            change = plan.change[:, 1:] - plan.change[:, :1] if len(head.weights) == 1 else plan.change
            regression = HeadRegression(self.features(plan.inputs), row_weights, has_bias=head.bias is not None)
            return self.with_head(head.plus(regression.fit(change))), 0
        wanted = self.logits({}, plan.inputs) + plan.change
        start = plan.earlier or {}
        if not start and self._bias_name in self._original:
            start = self.shift_bias({}, np.average(plan.change, axis=0, weights=plan.row_weights))
        network = self._network_with(start)
        steps = distil_network(network, self.network, wanted, plan, self.method.learning_rate, self.context)
        return self._changed(network), steps

    def retrain(self, plan: Retraining) -> tuple[Weights, int]:
        network = self._network_with({})
        rate = self._fine_tuning_rate if self.has_adapter else self.method.learning_rate
        run_model = partial(self._logits_of, network)
        steps = retrain_network(network, self.input_kind, plan, self.method, rate, self.context, run_model)
        return self._changed(network), steps

    @property
    def _fine_tuning_rate(self) -> float:
        return self.method.learning_rate or (_ADAPTER_RATE if self.has_adapter else _FINE_TUNING_RATE[self.input_kind])

    @cached_property
    def _search_features(self) -> Logits:
        return self.features(self.search_inputs)

    def _ways(self, by_class: bool) -> dict[str, FineTuning]:
        return _FOR_CLASSES if by_class else _FOR_GROUPS

    def _encoded(self, labels: Numbers) -> Tensor:
        return torch.from_numpy(labels)

    def _require_head(self) -> str:
        if self._head is None:
            raise Inapplicable("the model does not end in a linear layer")
        return self._head

    def _network_with(self, update: Weights) -> Network:
        network = copy.deepcopy(self._working_copy)
        network.load_state_dict(self._original | update)
        return network

    def _changed(self, network: Network) -> Weights:
        return {
            name: tensor.clone()
            for name, tensor in network.state_dict().items()
            if tensor.is_floating_point() and not torch.equal(tensor, self._original[name])
        }

    def _logits_of(self, network: Network, inputs: Batch) -> Logits:
        return self._run(network.eval(), inputs, lambda network, batch: network(network.encode(batch)).cpu())

    def _run(self, network: Network, inputs: Batch, read: Callable[[Network, NetworkBatch], ArrayLike]) -> Logits:
        batches = ((rows, inputs[rows[0] : rows[-1] + 1]) for rows in chunks(np.arange(len(inputs)), self.batch_size))
        parts: list[Logits] = []
        run_in_parallel(network, batches, len(inputs), read, lambda _, part: parts.append(np.asarray(part)))
        return np.concatenate(parts)


def _paired_loss(logits: Tensor, labels: Tensor, pairing_weight: float) -> Tensor:
    """Add counterfactual logit pairing to the cross-entropy. Only the differences between a row's logits matter."""
    apart = logits[::2] - logits[1::2]
    pairing = (apart - apart.mean(1, keepdim=True)).square().mean()
    return nn.functional.cross_entropy(logits, labels) + pairing_weight * pairing
