"""The training loop that every method shares. Methods differ by their batches and their loss."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from evenhand_engine.models.abilities import Diverged
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_schemas.errors import InputError

_RUNNING_NORMS = (nn.modules.batchnorm._NormBase,)


@dataclass(frozen=True)
class GradientPenalty:
    """λ(‖∇ₓf(x)‖₂ − C)², with f the logit of the true class."""

    weight: float = 10.0
    lipschitz: float = 1.0


def train(
    network: Network,
    batches: Iterable[tuple[NetworkBatch, Tensor] | tuple[NetworkBatch, Tensor, Tensor]],
    optimizer: torch.optim.Optimizer,
    *,
    schedule: torch.optim.lr_scheduler.LRScheduler | None = None,
    fine_tuning: bool = False,
    penalty: GradientPenalty | None = None,
    after_step: Callable[[int], None] | None = None,
    criterion: Callable[[Tensor, Tensor], Tensor] | None = None,
) -> None:
    """Take one step for each batch of inputs, labels and optional row weights, and end in evaluation mode.

    Labels that are real numbers are the logits to imitate. `after_step` gets the number of steps taken.
    `criterion` takes the outputs and the labels, and replaces the cross-entropy.
    """
    losses = torch.zeros((), device=network.device)
    for step, (batch, labels, *weights) in enumerate(batches, start=1):
        if labels.is_floating_point():
            loss = _imitation_loss(network.eval() if network.training else network, batch, labels.to(network.device))
        else:
            # The last call may have evaluated the network.
            if step == 1 or not network.training:
                _start_training(network, fine_tuning=fine_tuning)
            targets = labels.to(network.device, torch.long)
            if criterion is None:
                loss = _loss(network, batch, targets, weights[0] if weights else None, penalty)
            else:
                loss = criterion(network(network.encode(batch)), targets)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        if schedule is not None:
            schedule.step()
        losses += loss.detach()
        # Checking every step would stall a GPU.
        if step % 50 == 0 and not losses.isfinite():
            break
        if after_step is not None:
            after_step(step)
    optimizer.zero_grad()
    network.eval()
    if not losses.isfinite() or not all(weight.isfinite().all() for weight in network.parameters()):
        raise Diverged("Training diverged: the loss stopped being a number. Lower the learning rate.")


def _start_training(network: Network, *, fine_tuning: bool) -> None:
    network.train()
    if fine_tuning:
        # The sample is skewed on purpose, so it must not move the batch-norm statistics.
        for layer in network.modules():
            if isinstance(layer, _RUNNING_NORMS):
                layer.eval()


def _loss(
    network: Network, batch: NetworkBatch, labels: Tensor, weights: Tensor | None, penalty: GradientPenalty | None
) -> Tensor:
    inputs = network.encode(batch)
    if penalty is None:
        return _cross_entropy(network(inputs), labels, weights)
    if not isinstance(inputs, Tensor):
        raise InputError("A gradient penalty needs inputs that vary smoothly, and tokens do not.")
    inputs = inputs.detach().requires_grad_()
    # The fused attention kernels have no second derivative.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        logits = network(inputs)
    (slopes,) = torch.autograd.grad(logits.gather(1, labels[:, None]).sum(), inputs, create_graph=True)
    excess: Tensor = slopes.flatten(1).norm(dim=1) - penalty.lipschitz
    return _cross_entropy(logits, labels, weights) + penalty.weight * excess.square().mean()


def _imitation_loss(network: Network, batch: NetworkBatch, wanted: Tensor) -> Tensor:
    """Only the differences between a row's logits matter."""
    errors: Tensor = network(network.encode(batch)) - wanted
    return (errors - errors.mean(1, keepdim=True)).square().mean()


def _cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor | None) -> Tensor:
    if weights is None:
        return functional.cross_entropy(logits, labels)
    return (functional.cross_entropy(logits, labels, reduction="none") * weights.to(logits)).mean()
