"""Make convolutional networks quicker, by folding batch norm and putting channels last."""

import math
from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from evenhand_engine.models.networks.network import Network, NetworkBatch

_WORTH_FOLDING = 3_000_000


class _ChannelsLast(Network):
    def __init__(self, network: Network) -> None:
        super().__init__(network.core)
        self.mean, self.std, self.anchor = network.mean, network.std, network.anchor

    def encode(self, batch: NetworkBatch) -> Tensor:
        pixels = torch.as_tensor(batch).to(self.device, non_blocking=True)
        return torch.as_tensor(super().encode(pixels.contiguous(memory_format=torch.channels_last)))


def is_worth_folding(batch: NetworkBatch, rows: int) -> bool:
    return rows * math.prod(batch.shape[1:]) >= _WORTH_FOLDING


@torch.no_grad()
def folded(network: Network, batch: NetworkBatch, rows: int) -> Network:
    """Return a quicker copy for prediction, with batch norm folded into its convolutions and its channels last.

    The network itself is returned where there are too few rows to gain, or the batch shows that its outputs change.
    """
    if not is_worth_folding(batch, rows) or not any(isinstance(layer, nn.Conv2d) for layer in network.modules()):
        return network
    quick = _ChannelsLast(network.copied()).eval()
    expected, pairs = _run_and_pair(quick, network.encode(batch))
    for convolution, norm in pairs:
        _fold_into(quick.get_submodule(convolution), quick.get_submodule(norm))
        quick.set_submodule(norm, nn.Identity())
    try:
        found = quick.to(memory_format=torch.channels_last).outputs(quick.encode(batch))
    except RuntimeError:
        # Code that calls `view` on a feature map takes its layout for granted.
        return network
    quick.lower_precision = network.lower_precision
    return quick if torch.allclose(found, expected, rtol=0, atol=1e-4 * float(expected.abs().max())) else network


def _fold_into(convolution: Any, norm: Any) -> None:
    convolution.weight, convolution.bias = fuse_conv_bn_weights(
        convolution.weight, convolution.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )


def _run_and_pair(network: Network, inputs: Tensor | dict[str, Tensor]) -> tuple[Tensor, list[tuple[str, str]]]:
    """The outputs, and each convolution whose output went into a batch norm. Many networks cannot be traced."""
    calls: list[tuple[str, Tensor, Tensor]] = []

    def watch(name: str, layer: nn.Module) -> torch.utils.hooks.RemovableHandle:
        return layer.register_forward_hook(lambda _, given, made: calls.append((name, given[0], made)))

    layers = {
        name: layer
        for name, layer in network.named_modules()
        if type(layer) is nn.Conv2d or (type(layer) is nn.BatchNorm2d and layer.running_mean is not None)
    }
    hooks = [watch(name, layer) for name, layer in layers.items()]
    outputs = network.outputs(inputs)
    for hook in hooks:
        hook.remove()
    uses = Counter(name for name, _, _ in calls)
    made_by = {id(made): name for name, _, made in calls if type(layers[name]) is nn.Conv2d and uses[name] == 1}
    norms = [(name, given) for name, given, _ in calls if type(layers[name]) is nn.BatchNorm2d and uses[name] == 1]
    return outputs, [(made_by.pop(id(given)), name) for name, given in norms if id(given) in made_by]


def put_channels_last(network: Network, batch: NetworkBatch) -> None:
    """Convolutions train a third quicker this way. It is undone if the network's code needs the usual layout."""
    if len(batch.shape) != 4:
        return
    try:
        outputs = network.eval().to(memory_format=torch.channels_last).outputs(network.encode(batch))
        torch.autograd.backward(outputs.sum())
    except RuntimeError:
        network.to(memory_format=torch.contiguous_format)
    network.zero_grad()
