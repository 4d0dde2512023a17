"""Train a whole network further on real rows."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.models.abilities import Inapplicable, Logits, Retraining
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.running.device import seeded
from evenhand_engine.models.networks.running.folding import put_channels_last
from evenhand_engine.models.networks.training.image_transforms import transform_images
from evenhand_engine.models.networks.training.training_loop import GradientPenalty, train
from evenhand_schemas.specs.remediation import Method

_BATCH = {"image": 128, "numbers": 256, "text": 32}
_LEARNING_RATE = {"numbers": 1e-3, "text": 2e-5}
_MOST_EPOCHS, _FEWEST_STEPS = 8, 200
_PLAIN_EPOCHS = 2
_REWEIGHTINGS = 20
# Batch norm learns well only from batches that are large enough.
_SMALLEST_NORM_BATCH = 32


def retrain_network(
    network: Network,
    input_kind: str,
    plan: Retraining,
    method: Method,
    rate: float | None,
    context: Context,
    logits: Callable[[Batch], Logits],
) -> int:
    """Train the network in place, and return the number of steps taken. `logits` runs it as it is at that moment."""
    if plan.gradient_penalty and input_kind == "text":
        raise Inapplicable("it needs inputs that vary smoothly, and tokens do not")
    inputs, labels, random = plan.sample.inputs, torch.from_numpy(plan.sample.labels), plan.random.generator
    size = max(2, int(_BATCH[input_kind] * context.batch_scale))
    steps = min(plan.most_steps, max(_FEWEST_STEPS, _MOST_EPOCHS * len(labels) // size))
    order = _epochs(np.ones(len(labels)) if plan.draw_weights is None else plan.draw_weights, steps * size, random)

    # Augmenting guards against memorising, which takes several passes. In fewer it only blurs the images.
    augments = input_kind == "image" and steps * size > _PLAIN_EPOCHS * len(labels)

    def batches() -> Iterator[tuple[NetworkBatch, Tensor, Tensor]]:
        weights = plan.row_weights / (plan.row_weights.mean() or 1)
        for step, part in enumerate(order.reshape(steps, size)):
            if plan.reweight is not None and step % math.ceil(steps / _REWEIGHTINGS) == 0:
                weights = plan.reweight(logits)
            batch: NetworkBatch = inputs[part]
            if augments:
                batch = transform_images(torch.as_tensor(batch).to(network.device), method.augmentation, random)
            yield batch, labels[part], torch.from_numpy(weights[part])
            context.progress(f"training: {plan.name}", step + 1, steps)

    put_channels_last(network, inputs[:2])
    rate = rate or _LEARNING_RATE.get(input_kind) or _image_learning_rate(network)
    optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
    # A short warm-up spares the trained weights, and the decay lets them settle.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1, 1.5 * (1 - step / steps))
    )
    penalty = GradientPenalty(method.penalty_weight, method.lipschitz) if plan.gradient_penalty else None
    with seeded(plan.random.seed):
        frozen_norms = size < _SMALLEST_NORM_BATCH or plan.gradient_penalty
        train(network, batches(), optimizer, schedule=schedule, fine_tuning=frozen_norms, penalty=penalty)
    return steps


def _image_learning_rate(network: Network) -> float:
    """Keep the steps in proportion to the weights, which are several times larger in a small network."""
    sizes = [float(weight.detach().square().mean().sqrt()) for weight in network.parameters() if weight.ndim > 1]
    return float(np.clip(0.035 * np.median(sizes), 3e-4, 3e-3))


def _epochs(weights: Floats, length: int, random: np.random.Generator) -> Rows:
    """List row numbers in shuffled passes, in which each row comes up as often as its weight says."""
    passes: list[Rows] = []
    while sum(map(len, passes)) < length:
        copies = np.floor(weights + random.random(len(weights))).astype(np.intp)
        passes.append(random.permutation(np.repeat(np.arange(len(weights)), copies)))
    return np.concatenate(passes)[:length]
