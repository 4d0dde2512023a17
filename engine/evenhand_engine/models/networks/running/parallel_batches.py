"""Run a network on several batches at once.

A CPU's cores then never wait for each other within a layer. On a GPU, one thread copies while the other computes.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.inputs.threads import map_ahead
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.running.device import gpu
from evenhand_engine.models.networks.running.folding import folded, is_worth_folding

Found = TypeVar("Found")

# Each thread holds a batch's activations, so on a large machine they share the cores instead of growing in number.
_MOST_CPU_THREADS, _GPU_THREADS = 4, 2


@dataclass
class NetworkCopies:
    """The copies that a run makes of its network. A later run can use them again while the weights are unchanged."""

    folded: Network | None = None
    for_threads: dict[Network, list[Network]] = field(default_factory=dict)


def run_in_parallel(
    network: Network,
    batches: Iterator[tuple[Rows, NetworkBatch]],
    rows: int,
    run: Callable[[Network, NetworkBatch], Found],
    keep: Callable[[Rows, Found], None],
    copies: NetworkCopies | None = None,
) -> None:
    """`run` must return its result on the CPU. `keep` gets the results in order, on the calling thread."""
    if (first := next(batches, None)) is None:
        return
    quick, copies = network, copies or NetworkCopies()
    if is_worth_folding(first[1], rows):
        quick = copies.folded = folded(network, first[1][:2], rows) if copies.folded is None else copies.folded
    # Folding tries its copy out.
    has_run = quick is not network or quick in copies.for_threads
    if not has_run or rows <= len(first[0]):
        # Alone, so that whatever a network sets up in its first call is there for every thread.
        with torch.inference_mode():
            found = run(quick, first[1])
        keep(first[0], found)
        if (first := next(batches, None)) is None:
            return

    cores, on_gpu, own = torch.get_num_threads(), quick.device.type != "cpu", threading.local()
    weights = [*quick.parameters()]
    count = _GPU_THREADS if on_gpu else _cpu_threads(cores)

    # Layers may keep state between lines of their code, so each thread has its own, around the same weights.
    made = copies.for_threads.setdefault(quick, [quick])
    made += [quick.copied(shared=weights) for _ in range(count - len(made))]
    unused = [*enumerate(made)]

    def start() -> None:
        number, own.network = unused.pop(0)
        if on_gpu:
            gpu().set_stream(_stream(number))

    def run_one(entry: tuple[Rows, NetworkBatch]) -> tuple[Rows, Found]:
        batch_rows, batch = entry
        if on_gpu:
            gpu().current_stream().wait_stream(gpu().default_stream())
            batch = (
                torch.as_tensor(batch).pin_memory()
                if isinstance(batch, np.ndarray) and batch.dtype != object
                else batch
            )
        with torch.inference_mode():
            return batch_rows, run(own.network, batch)

    torch.set_num_threads(max(1, cores // count))
    try:
        for batch_rows, found in map_ahead(run_one, chain([first], batches), count, start):
            keep(batch_rows, found)
    finally:
        torch.set_num_threads(cores)


@cache
def _stream(number: int) -> object:
    """Memory that one stream has freed serves no other, and cuBLAS keeps a workspace for each, so they are reused."""
    return gpu().Stream()


def _cpu_threads(cores: int) -> int:
    """Choose the number of threads that leaves the fewest cores idle."""
    return max(range(min(cores, _MOST_CPU_THREADS), min(cores, 2) - 1, -1), key=lambda count: cores // count * count)
