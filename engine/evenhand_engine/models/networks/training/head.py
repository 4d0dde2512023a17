"""A network's last linear layer, and the features that reach it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_schemas.errors import InputError


def find_head(network: Network, batch: NetworkBatch) -> str | None:
    """Name the Linear layer whose outputs are the network's, or return None where there is none."""
    last: list[tuple[str, Tensor]] = []

    def watch(name: str, layer: nn.Module) -> torch.utils.hooks.RemovableHandle:
        return layer.register_forward_hook(lambda _, inputs, output: last.__setitem__(slice(None), [(name, output)]))

    hooks = [watch(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
    try:
        with torch.no_grad():
            outputs = network.outputs(network.encode(batch))
    finally:
        for hook in hooks:
            hook.remove()
    return last[0][0] if last and torch.equal(last[0][1].float(), outputs) else None


@torch.no_grad()
def head_inputs(network: Network, head: str, batch: NetworkBatch) -> Tensor:
    seen: list[Tensor] = []
    with network.get_submodule(head).register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        network.outputs(network.encode(batch))
    return seen[-1].float()


def feature_reader(
    network: Network, batch: NetworkBatch, *, is_backbone: bool
) -> Callable[[Network, NetworkBatch], Tensor]:
    """Make a function that gives a backbone's outputs, or the inputs of a classifier's own head."""
    if is_backbone:
        return torch.no_grad()(lambda network, batch: network.outputs(network.encode(batch)).cpu())
    head = find_head(network, batch)
    if head is None:
        raise InputError("This model does not end in a linear layer, so its features cannot be read.")
    return lambda network, batch: head_inputs(network, head, batch).cpu()
