"""Fine-tune on a small sample with the opposite bias, and then search for how much of that change to keep."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Diverged, Inapplicable
from evenhand_engine.models.inputs.readers import hold
from evenhand_engine.models.networks.architectures.situation_model import SituationModel
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import seeded
from evenhand_engine.models.networks.training.training_loop import train
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.candidates import SearchLog
from evenhand_engine.repair.situations.evaluator import Measured, SituationEvaluator
from evenhand_engine.repair.situations.reserves import AnnotatedSample, NounReserves
from evenhand_engine.repair.splitting import DataSplit
from evenhand_schemas.specs.remediation import RemediationSpec

_ROUND_SHARES = (0.6, 0.25, 0.15)
_BATCH, _RATE, _PASSES = 32, 3e-4, 3
_MOST_ALPHA, _TRIES = 8, 9

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Candidate:
    weights: Weights
    measured: Measured
    samples: tuple[AnnotatedSample, ...] = ()


class Samplation:
    def __init__(
        self,
        spec: RemediationSpec,
        model: SituationModel,
        split: DataSplit,
        original: Predictions,
        context: Context,
    ) -> None:
        """`original` holds the unchanged model's predictions on the search rows."""
        self._spec, self._context = spec, context
        self._model = replace(model, network=copy.deepcopy(model.network))
        self._images = hold(split.search.inputs, split.search.rows, context)[1]
        self._batch_size = model.batch_size(context)
        self._evaluator = SituationEvaluator(spec, split, original)
        self._allowance = spec.method.max_samples or max(200, len(split.training.rows) * 3 // 100)
        self.reserves = NounReserves(split.training, model.crf, spec.method.augmentation, context)
        self.original = Candidate(_weights_of(model.network), self._evaluator.measure(original, method="original"))
        self.log = SearchLog(search=[self.original.measured.step])

    def network_of(self, weights: Weights) -> Network:
        self._model.network.load_state_dict(weights, strict=False)
        return self._model.network

    def run(self) -> Candidate:
        method, leader = self._spec.method, self.original
        try:
            for size in sorted(set(method.sweep)):
                self.log.sweep.append(self._as_in_the_paper(size).measured.step)
            if method.sample_size is not None:
                leader = self._as_in_the_paper(method.sample_size)
                self.log.search.append(leader.measured.step)
                return leader
            # Each round may end in a part of a batch.
            allowance = min(self._allowance, max(1, method.max_steps // _PASSES - len(_ROUND_SHARES)) * _BATCH)
            for number, share in enumerate(_ROUND_SHARES, start=1):
                size, step = int(share * allowance) or int(number == 1), leader.measured.step
                if size and not (step.meets_targets and step.chance_to_hold >= method.assurance):
                    leader = self._search_round(leader, size, number)
        except (Inapplicable, Diverged) as error:
            self.log.note(f"Samplation stopped: {str(error).removesuffix('.')}.")
        return leader

    def _as_in_the_paper(self, size: int) -> Candidate:
        sample, tuned = self._fine_tune(self.original, size, 1, np.random.default_rng([self._spec.seed, 0, size]))
        return self._measure(tuned, (sample,), setting="fixed size", round=1, alpha=1.0)

    def _search_round(self, start: Candidate, size: int, number: int) -> Candidate:
        """Double the change until the rarest group overtakes the commonest, and then bisect."""
        sample, tuned = self._fine_tune(start, size, _PASSES, np.random.default_rng([self._spec.seed, number]))
        rarest, commonest = start.measured.relative.argmin(), start.measured.relative.argmax()
        leader, low, high, alpha = start, 0.0, np.inf, 1.0
        for _ in range(_TRIES):
            weights = {name: torch.lerp(own, tuned[name], alpha) for name, own in start.weights.items()}
            found = self._measure(weights, (*start.samples, sample), setting="all layers", round=number, alpha=alpha)
            measured = found.measured
            self.log.search.append(measured.step)
            if measured.is_within_target:
                price = self.original.measured.step.accuracy - measured.step.accuracy
                self.log.price_to_meet = min(price, 1 if self.log.price_to_meet is None else self.log.price_to_meet)
            leader = max(leader, found, key=lambda candidate: candidate.measured.rank)
            is_short = measured.is_affordable and measured.relative[rarest] < measured.relative[commonest]
            low, high = (alpha, high) if is_short else (low, alpha)
            if (alpha := min(2 * alpha, (low + high) / 2)) > _MOST_ALPHA:
                break
        return leader

    def _fine_tune(
        self, start: Candidate, size: int, passes: int, random: np.random.Generator
    ) -> tuple[AnnotatedSample, Weights]:
        sample = self.reserves.draw(_reverse_bias(start.measured), size, random)
        network, count = self.network_of(start.weights), len(sample.rows)
        batches = -(-count // max(1, int(_BATCH * self._context.batch_scale)))
        parts = [part for _ in range(passes) for part in np.array_split(random.permutation(count), batches)]
        with seeded(self._spec.seed):
            train(
                network,
                ((sample.images[part], sample.annotations[part]) for part in parts),
                torch.optim.Adam(network.parameters(), self._spec.method.learning_rate or _RATE),
                fine_tuning=True,
                criterion=self._model.crf.loss,
                after_step=lambda step: self._context.progress("fine-tuning: samplation", step, len(parts)),
            )
        self.log.training_steps += len(parts)
        return sample, _weights_of(network)

    def _measure(self, weights: Weights, samples: tuple[AnnotatedSample, ...], **origin: object) -> Candidate:
        self._context.progress("searching: samplation")
        # The candidate is measured in the precision that it would be saved in.
        weights = {name: each.to(self._model.precision).to(each.dtype) for name, each in weights.items()}
        self.network_of(weights)
        parts = np.array_split(self._images, -(-len(self._images) // self._batch_size))
        texts = np.concatenate([np.asarray(self._model.outputs(part).situations) for part in parts])
        count = sum(len(sample.rows) for sample in samples)
        measured = self._evaluator.measure(Predictions(texts), method="samplation", samples=count, **origin)
        return Candidate(weights, measured, samples)


def _weights_of(network: Network) -> Weights:
    return {name: weight.detach().clone() for name, weight in network.named_parameters()}


def _reverse_bias(measured: Measured) -> Floats:
    """For two groups that should be equal, each reserve gets the other group's share of the predictions."""
    predicted, wanted = measured.ratio.predicted, measured.ratio.wanted
    if not wanted.any():
        raise Inapplicable("no search row is annotated with one of the groups")
    return np.asarray(wanted**2 / (predicted + (predicted.mean() or 1) / 100))
