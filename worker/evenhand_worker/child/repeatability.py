"""Finds the reasons why the same spec and seed might give another result, so that the result can name them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evenhand_store.queue.leases import Lease

# A step leaves an empty file of this name for each reason, since the last step of its job may run on another worker.
FOLDER = "not-repeatable"
_REASONS = {
    "smaller-batches": "This job ran in smaller batches than usual, because it ran out of memory or lost "
    "its worker. So the same spec and seed may give another result. For the usual one, post the job again.",
    "gpu-operation": "This model uses an operation that the GPU does not compute the same way each time. So the same "
    "spec and seed may give another result. For one that repeats, use a worker with no GPU.",
}


@contextmanager
def noting_reasons(lease: Lease) -> Iterator[set[str]]:
    """Gives a set that holds the step's reasons once the block has ended."""
    reasons, show = {"smaller-batches"} if lease.batch_scale < 1 else set(), warnings.showwarning

    def note(message: Warning | str, *details: Any, **more: Any) -> None:
        if "deterministic" in str(message):
            reasons.add("gpu-operation")
        elif "smaller batches" in str(message):
            reasons.add("smaller-batches")
        else:
            show(message, *details, **more)

    # Python would otherwise pass on each of torch's warnings only for the first job that causes it.
    warnings.filterwarnings("always", "(?s).*(deterministic|smaller batches)")
    warnings.showwarning = note
    try:
        yield reasons
    finally:
        warnings.showwarning = show


def warnings_for(file_names: list[str]) -> list[str]:
    return [warning for reason, warning in _REASONS.items() if f"{FOLDER}/{reason}" in file_names]
