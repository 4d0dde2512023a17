"""Hold a language model's weights in the half precision that they were saved in, and compute in single precision.

Half-precision arithmetic rounds differently in each batch, by enough to flip a close call.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from evenhand_engine.models.networks.running.device import pick_device

# With fewer rows than this, as when text is written token by token, the copies cost more than oneDNN saves.
_FEWEST_ROWS_FOR_ONEDNN = 64


class _Widened(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        """Autocast would only narrow the weight again."""
        return weight if torch.is_autocast_enabled(weight.device.type) else weight.float()


def hold_as_stored(core: nn.Module, stored: torch.dtype) -> None:
    """Narrow each single-precision matrix that loses nothing by it. It is widened again only while its layer runs."""
    for weight in core.parameters():
        if weight.dim() > 1 and torch.equal(narrow := weight.data.to(stored), weight.data):
            weight.data = narrow
    for layer in list(core.modules()):
        if type(layer) is nn.Embedding:
            layer.register_forward_hook(lambda _, tokens, vectors: vectors.float())
        for name, weight in list(layer.named_parameters(recurse=False)):
            if weight.dtype == stored:
                parametrize.register_parametrization(layer, name, _Widened(), unsafe=True)
        if hasattr(type(layer), "dtype"):
            # transformers takes a model's precision from its first parameter, and makes masks and caches in it.
            layer.register_parameter("single_precision", nn.Parameter(torch.empty(0), requires_grad=False))


def multiply_with_onednn(core: nn.Module) -> None:
    """In single precision torch multiplies with MKL, which takes twice as long as oneDNN on AMD's AVX-512 cores."""
    if pick_device().type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for layer in core.modules():
            if type(layer).forward is nn.Linear.forward:
                layer.forward = partial(_linear, layer)


def _linear(layer: Any, inputs: Tensor) -> Tensor:
    if torch.is_autocast_enabled("cpu") or inputs.shape[:-1].numel() < _FEWEST_ROWS_FOR_ONEDNN:
        return nn.functional.linear(inputs, layer.weight, layer.bias)
    return nn.functional.linear(inputs.to_mkldnn(), layer.weight, layer.bias).to_dense()
