"""Shares the machine's cores and GPUs among a worker's slots."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand_schemas.kinds import Queue
from evenhand_store.settings import Settings

# pyarrow and torch both size their pools by the first.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
# By default a thread spins for milliseconds while it waits, which slows a job tenfold on cores that others use too.
_BRIEF_SPIN = {"GOMP_SPINCOUNT": "3000"}
# By default glibc returns a layer's memory to the system, and the next layer pays a page fault for every page of it.
_KEPT_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


@dataclass(frozen=True)
class SlotPlan:
    queues: list[Queue]
    environment: dict[str, str]
    """The variables that give the slot's job process its share of the cores and GPUs."""

    preload_models: bool = False
    """Whether the job process imports torch when it starts, and not in its first job that needs it."""

    requires_gpu: bool = False


def visible_gpus() -> list[str]:
    """Lists the GPUs by asking the driver. Asking torch would hold memory on each GPU for the worker's whole life."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")]
    if shutil.which("nvidia-smi") is None:
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listing.stdout.split() if listing.returncode == 0 else []


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def plan_slots(settings: Settings, cores: int, gpus: Sequence[str]) -> list[SlotPlan]:
    """Divides the machine among the slots. Audits of predictions get slots of their own, with no GPU."""

    def threads(slots: int) -> dict[str, str]:
        return dict.fromkeys(_THREAD_VARIABLES, str(max(1, cores // slots))) | _BRIEF_SPIN

    plans = []
    if "light" in settings.queues:
        light = SlotPlan(["light"], threads(settings.light_slots) | {"CUDA_VISIBLE_DEVICES": ""})
        plans += [light] * settings.light_slots
    if model_queues := [queue for queue in settings.queues if queue != "light"]:
        count = settings.slots or len(gpus) or 1
        # A worker with a GPU, or with no `light` queue, is there to run models.
        expects_models = bool(gpus) or "light" not in settings.queues
        preload = expects_models if settings.preload_models is None else settings.preload_models
        for index in range(count):
            gpu = {"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} if len(gpus) > 1 else {}
            plans.append(
                SlotPlan(
                    list(model_queues),
                    threads(count) | gpu | _KEPT_MEMORY,
                    preload or settings.require_gpu,
                    settings.require_gpu,
                )
            )
    return plans


def plan_short_slot(settings: Settings, plans: Sequence[SlotPlan]) -> SlotPlan | None:
    """Its cores and GPU are those of an ordinary slot, so that an audit's figures and cache key are the same."""
    queues: list[Queue] = [queue for queue in settings.queues if queue != "training"]
    if not queues or not settings.short_job_seconds:
        return None
    return replace(plans[-1 if "inference" in queues else 0], queues=queues)
