"""Teach a network to give set logits, by training all of it."""

from typing import Any

import torch
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.models.abilities import Distillation, Logits
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import seeded
from evenhand_engine.models.networks.training.training_loop import train

_BATCH, _STEPS, _LATER_STEPS = 192, 500, 250
_LEARNING_RATE = 0.012
# Each step draws the weights back toward the original's, and more so where few inputs pin them down.
_MOST_PULL, _ROWS_FOR_MOST_PULL = 0.03, 2_000


def distil_network(
    network: Network, original: Network, wanted: Logits, plan: Distillation, rate: float | None, context: Context
) -> int:
    """Train the network in place, and return the number of steps taken."""
    steps = min(_STEPS if plan.earlier is None else _LATER_STEPS, (plan.most_steps + 1) // 2)
    if steps < 1:
        return 0
    draws = plan.random.generator.choice(len(wanted), (steps, _BATCH), p=plan.row_weights / plan.row_weights.sum())
    inputs, targets = torch.as_tensor(plan.inputs, dtype=torch.float32), torch.as_tensor(wanted, dtype=torch.float32)
    rate = (rate or _LEARNING_RATE) * (1 if plan.earlier is None else 0.5)
    optimizer = torch.optim.Adam(_parameter_groups(network, inputs[draws[0]], rate), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    pull = _MOST_PULL * min(1, _ROWS_FOR_MOST_PULL / len(wanted))

    @torch.no_grad()
    def after_step(step: int) -> None:
        for weight, first in zip(network.parameters(), original.parameters(), strict=True):
            weight.lerp_(first, pull * (1 - step / steps) * min(1, rate / _LEARNING_RATE))
        context.progress("fine-tuning", step, steps)

    with seeded(plan.random.seed):
        train(
            network,
            ((inputs[rows], targets[rows]) for rows in torch.from_numpy(draws)),
            optimizer,
            schedule=schedule,
            after_step=after_step,
        )
    return steps


@torch.no_grad()
def _parameter_groups(network: Network, inputs: Tensor, rate: float) -> list[dict[str, Any]]:
    """A layer whose inputs are large, as raw incomes are, must take steps that are that much smaller."""
    sizes: dict[int, float] = {}

    def note(layer: nn.Linear, given: tuple[Tensor, ...]) -> None:
        sizes[id(layer.weight)] = float(given[0].flatten(0, -2).square().mean(0).max().sqrt())

    hooks = [layer.register_forward_pre_hook(note) for layer in network.modules() if isinstance(layer, nn.Linear)]
    network.eval()(network.encode(inputs))
    for hook in hooks:
        hook.remove()
    return [
        {"params": [weight.requires_grad_()], "lr": rate / max(1, sizes.get(id(weight), 0) / 3)}
        for weight in network.parameters()
    ]
