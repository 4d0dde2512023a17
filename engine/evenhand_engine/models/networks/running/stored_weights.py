"""Hold a network's weights in the half precision that they were saved in, and compute in single precision.

Half-precision arithmetic rounds differently in each batch, by enough to flip a close call.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from evenhand_engine.models.networks.running.device import pick_device, runs_natively

# With fewer rows than this, as when text is written token by token, the copies cost more than oneDNN saves.
_FEWEST_ROWS_FOR_ONEDNN = 64
_MARKER = "single_precision"


class _Widened(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        """Autocast would only narrow the weight again."""
        kind = weight.device.type
        return weight.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else weight.float()


def _can_be_held(layer: nn.Module, weight: Tensor) -> bool:
    """Folding batch norm gives a convolution more digits, and a recurrent layer keeps its own copy of its weights."""
    return weight.dim() > 1 and weight.is_floating_point() and not isinstance(layer, nn.Conv2d | nn.RNNBase)


@contextmanager
def building_as_stored(stored: torch.dtype) -> Iterator[None]:
    """Give the matrices of the layers that this thread builds that precision, so that no wide copy is ever loaded.

    Building the whole network in half precision would also round the constants that it computes.
    """
    thread = threading.get_ident()

    def narrow(layer: nn.Module, _: str, weight: nn.Parameter | None) -> None:
        if weight is not None and weight.is_meta and threading.get_ident() == thread and _can_be_held(layer, weight):
            weight.data = weight.data.to(stored)

    with nn.modules.module.register_module_parameter_registration_hook(narrow):
        yield


def hold_as_stored(core: nn.Module, stored: torch.dtype) -> None:
    """Narrow each matrix that loses nothing by it. It is widened again only while its layer runs."""
    if not runs_natively(stored):
        return
    for layer in list(core.modules()):
        for name, weight in list(layer.named_parameters(recurse=False)):
            if not _can_be_held(layer, weight):
                continue
            if weight.dtype == stored or torch.equal(weight.data.to(stored), weight.data):
                weight.data = weight.data.to(stored)
                if type(layer).forward is nn.Embedding.forward and layer.max_norm is None:
                    layer.forward = partial(_embedding, layer)
                parametrize.register_parametrization(layer, name, _Widened(), unsafe=True)
        if hasattr(type(layer), "dtype"):
            # transformers takes a model's precision from its first parameter, and makes masks and caches in it.
            layer.register_parameter(_MARKER, nn.Parameter(torch.empty(0), requires_grad=False))


def widen(core: nn.Module) -> None:
    """Undo `hold_as_stored`, since training takes steps that half precision would lose. No prediction changes."""
    for layer in list(core.modules()):
        # An adapter's wrapper also answers for the attributes of what it wraps, so only a layer's own are looked at.
        parametrized: Any = dict(layer.named_children()).get("parametrizations", {})
        for name, (first, *_) in list(parametrized.items()):
            if isinstance(first, _Widened):
                parametrized[name].float()
                parametrize.remove_parametrizations(layer, name, leave_parametrized=False)
                vars(layer).pop("forward", None)
        if _MARKER in dict(layer.named_parameters(recurse=False)):
            delattr(layer, _MARKER)


def _embedding(layer: Any, tokens: Tensor) -> Tensor:
    """Only the rows that are looked up are widened, and not the whole vocabulary."""
    return nn.functional.embedding(tokens, layer.parametrizations.weight.original, layer.padding_idx).float()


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
