"""Starts and stops a worker."""

import logging
import os
import signal
import socket
import threading
from dataclasses import fields
from functools import partial

from evenhand_engine.context import Limits
from evenhand_store.database.connections import connect
from evenhand_store.errors import SetupError
from evenhand_store.maintenance import log_failures, repeat
from evenhand_store.migrations import migrate
from evenhand_store.queue.monitoring import record_heartbeat
from evenhand_store.queue.retries import Sweeper
from evenhand_store.queue.wakeups import PIPE_NAME, open_waker
from evenhand_store.settings import Settings
from evenhand_worker.attempt import WorkerResources
from evenhand_worker.folders import own_scratch, remove_abandoned_scratch, trim_cache, trim_hub
from evenhand_worker.hardware import plan_short_slot, plan_slots, usable_cores, visible_gpus
from evenhand_worker.listeners import listen_to_pipe, run_celery_worker
from evenhand_worker.short_jobs import ShortJobSlot
from evenhand_worker.slot import Slot

log = logging.getLogger(__name__)

_CLEANUP_SECONDS = 15


def run_worker(settings: Settings) -> None:
    """Returns after SIGTERM or Ctrl-C, once every running step has been handed back."""
    if settings.require_gpu and set(settings.queues) == {"light"}:
        raise SetupError("A worker that serves only the light queue uses no GPU, so it cannot require one.")
    limits, database = _engine_limits(settings), connect(settings.database)
    migrate(database)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    resources = WorkerResources(settings, limits, database, open_waker(settings), stopping)
    name = f"{os.getpid()}-{os.urandom(3).hex()}@{socket.gethostname()}"
    heartbeat = partial(record_heartbeat, database, name, settings.queues)

    with own_scratch(settings.scratch_folder) as scratch:
        plans = plan_slots(settings, settings.cores or usable_cores(), visible_gpus())
        slots = [Slot(resources, plan, scratch / str(index)) for index, plan in enumerate(plans)]
        for slot in slots:
            slot.check_gpu()
        if spare := plan_short_slot(settings, plans):
            slots.append(ShortJobSlot(resources, spare, scratch / "short", slots))

        def wake(queue: str) -> None:
            for slot in slots:
                slot.wake(queue)

        # The pipe comes before the slots first read the job table, so that no job falls between the two.
        if settings.broker is None:
            listen_to_pipe(scratch / PIPE_NAME, wake)
        for slot in slots:
            slot.start()
        repeat("send a heartbeat", partial(heartbeat, settings.lease_seconds), settings.lease_seconds / 3, stopping)
        repeat("sweep leases", Sweeper(database, settings), min(1, settings.lease_seconds / 2), stopping)
        repeat("clean up the disk", partial(_clean_up_disk, settings), _CLEANUP_SECONDS, stopping)
        log.info("Worker started", extra={"queues": ",".join(settings.queues), "slots": len(plans)})
        try:
            if settings.broker is None:
                stopping.wait()
            elif not stopping.is_set():
                run_celery_worker(settings.broker, name, settings.queues, wake, stopping)
        finally:
            stopping.set()
            for slot in slots:
                slot.close()
            with log_failures("record that the worker has stopped"):
                heartbeat(0)


def _engine_limits(settings: Settings) -> Limits:
    known = [field.name for field in fields(Limits)]
    if unknown := settings.limits.keys() - known:
        raise SetupError(f"There is no limit called {', '.join(unknown)}. The limits are {', '.join(known)}.")
    return Limits(**settings.limits)


def _clean_up_disk(settings: Settings) -> None:
    # A worker has no port, so a container's liveness probe checks this file's age.
    settings.scratch_folder.with_name("alive").touch()
    remove_abandoned_scratch(settings.scratch_folder)
    trim_cache(settings.cache_folder, settings.cache_bytes)
    trim_hub(settings.hub_folder, settings.cache_bytes)
