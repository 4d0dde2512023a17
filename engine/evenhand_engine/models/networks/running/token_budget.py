"""How many tokens a language model runs at once."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch

from evenhand_engine.models.networks.running.device import device_kind, gpu, pick_device, release_unused_memory

Found = TypeVar("Found")

# Larger batches are no quicker. A batch that fits this limit does not depend on the memory, so its results repeat.
_MOST_TOKENS = {"cpu": 2048, "gpu": 65_536}
_SHARE_OF_FREE_MEMORY = 0.5
# For each token, a layer keeps a key and a value and may copy both. One layer at a time also has its activations.
_VECTORS_A_LAYER, _VECTORS_OF_ACTIVATIONS = 4, 32


@dataclass
class TokenBudget:
    tokens: int

    @classmethod
    def of(cls, core: Any, scale: float) -> Self:
        """`core` is on its device already, so the memory that is free there is for its batches."""
        tokens = _MOST_TOKENS[device_kind(pick_device())]
        if pick_device().type != "cpu":
            release_unused_memory()
            config = core.config.get_text_config()
            vectors = _VECTORS_A_LAYER * config.num_hidden_layers + _VECTORS_OF_ACTIVATIONS
            fitting = (
                gpu().mem_get_info()[0]
                * _SHARE_OF_FREE_MEMORY
                / (vectors * config.hidden_size * torch.float32.itemsize)
            )
            # A power of two stays the same when the free memory changes a little.
            tokens = min(tokens, 1 << max(int(fitting).bit_length() - 1, 0))
        return cls(max(1, int(tokens * scale)))

    def run(self, lengths: list[int], work: Callable[[list[int]], list[Found]]) -> list[Found]:
        """Pass `work` the rows in batches of like length, and halve the budget whenever memory runs out."""
        waiting, found = sorted(range(len(lengths)), key=lambda row: -lengths[row]), dict[int, Found]()
        while waiting:
            width = max(1, lengths[waiting[0]])
            rows = waiting[: max(1, self.tokens // width)]
            try:
                found.update(zip(rows, work(rows), strict=True))
                del waiting[: len(rows)]
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise
                self.tokens = len(rows) * width // 2
                # A worker copies this warning into the result.
                warnings.warn("Memory ran out, so the model runs in smaller batches.", RuntimeWarning, stacklevel=1)
        return [found[row] for row in range(len(lengths))]
