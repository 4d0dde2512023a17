"""A checkpoint's own module, with what turns a batch into its input and its output into logits."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.networks.running.device import arithmetic

NetworkBatch = Batch | Tensor
Encoded = Tensor | dict[str, Tensor]


class Network(nn.Module):
    """`core` holds every weight. With `mean` and `std`, batches are 8-bit pixels; without, they pass as they are."""

    mean: Tensor | None
    std: Tensor | None
    anchor: Tensor
    lower_precision: torch.dtype | None = None

    def __init__(self, core: nn.Module, mean: Sequence[float] | None = None, std: Sequence[float] | None = None):
        super().__init__()
        self.core = core
        for name, values in (("mean", mean), ("std", std)):
            self.register_buffer(name, None if values is None else torch.tensor(values).view(-1, 1, 1), False)
        self.register_buffer("anchor", torch.empty(0), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    def copied(self, shared: Iterable[Tensor] = ()) -> Self:
        """Make a deep copy. Most of that work would go into each layer's dozen empty tables of hooks."""
        values = (value for layer in self.modules() for value in vars(layer).values())
        made: dict[int, Any] = {id(each): each.copy() for each in values if isinstance(each, dict | set) and not each}
        return copy.deepcopy(self, made | {id(tensor): tensor for tensor in shared})

    def encode(self, batch: NetworkBatch) -> Encoded:
        inputs = torch.as_tensor(batch).to(self.device, non_blocking=True)
        if self.mean is None or self.std is None:
            return inputs.float()
        scaled = inputs.to(torch.float32, copy=True).div_(255)
        # Spread over a whole image, they are applied by vector instructions in any layout.
        mean, std = (torch.empty_like(scaled[:1]).copy_(values) for values in (self.mean, self.std))
        return scaled.sub_(mean).div_(std)

    def outputs(self, inputs: Encoded) -> Tensor:
        """Return the core's own outputs, with one row for each input."""
        with arithmetic(self.device, self.lower_precision):
            outputs = self.core(**inputs) if isinstance(inputs, dict) else self.core(inputs)
        # transformers, and Inception while it trains, wrap their logits.
        logits: Tensor = getattr(outputs, "logits", outputs)
        return logits.reshape(len(logits), -1).float()

    def forward(self, inputs: Encoded) -> Tensor:
        """Return one logit for each class."""
        return widened(self.outputs(inputs))


def widened(outputs: Tensor) -> Tensor:
    """Give a single logit a partner of 0, so that there is one for each class."""
    return torch.cat([torch.zeros_like(outputs), outputs], 1) if outputs.shape[1] == 1 else outputs
