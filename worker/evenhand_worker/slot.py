"""A slot runs one step at a time, in a job process that it keeps between steps."""

import logging
import threading
import time
from contextlib import suppress
from contextvars import Context
from pathlib import Path

from evenhand_store import logs
from evenhand_store.errors import SetupError
from evenhand_store.maintenance import log_failures
from evenhand_store.queue.leases import Lease, LeaseLostError, claim
from evenhand_worker.attempt import Attempt, WorkerResources
from evenhand_worker.hardware import SlotPlan
from evenhand_worker.job_process import JobProcess, Preload

log = logging.getLogger(__name__)


class Slot(threading.Thread):
    def __init__(self, resources: WorkerResources, plan: SlotPlan, scratch: Path) -> None:
        super().__init__(name="slot", daemon=True)
        self._resources = resources
        self._plan = plan
        self._scratch = scratch
        self._pause = resources.settings.poll_seconds
        self.preloads_models = plan.preload_models
        self.busy_since: float | None = None
        self._process: JobProcess | None = None
        self._woken = threading.Event()

    def run(self) -> None:
        while not self._resources.stopping.is_set():
            with log_failures("look for work"):
                # Each step gets its own context, so that its ids appear only on its own log lines.
                while Context().run(self._run_next_step):
                    pass
            # A wake-up can be lost, or go to a busy worker, so an idle slot also polls.
            self._woken.wait(self._pause)
            self._woken.clear()

    def serves(self, queue: str) -> bool:
        return queue in self._plan.queues

    def check_gpu(self) -> None:
        """Raises `SetupError` if the slot requires a GPU and cannot use one. Call it before the slot starts."""
        if self._plan.requires_gpu and self._ready_process() is None and not self._resources.stopping.is_set():
            raise SetupError("This worker requires a GPU, and cannot use one. `evenhand doctor` says why.")

    def wake(self, queue: str) -> None:
        """Makes the slot look for a step now, if it serves this queue."""
        if self.serves(queue):
            self._woken.set()

    def close(self) -> None:
        """Waits for a running step to be handed back, and ends the job process. Set `stopping` first."""
        self._woken.set()
        self.join()
        if self._process is not None:
            self._process.kill()

    def _run_next_step(self) -> bool:
        """Returns whether there was a step to run."""
        process = self._ready_process()
        if process is None:
            return False
        lease = self._claim()
        if lease is None:
            return False
        # A slot that has run a model will probably run more, so its next process imports torch in advance.
        self.preloads_models |= lease.queue != "light"
        logs.job_id.set(lease.job_id)
        logs.request_id.set(lease.request_id)
        self.busy_since = time.monotonic()
        try:
            with suppress(LeaseLostError):
                Attempt(self._resources, lease, process, self._after_renewal).run()
        finally:
            self.busy_since = None
        return True

    def _claim(self) -> Lease | None:
        return claim(self._resources.database, self._plan.queues, self._resources.settings.lease_seconds)

    def _after_renewal(self, lease: Lease) -> None:
        """An ordinary slot keeps a step for as long as it takes."""

    def _ready_process(self) -> JobProcess | None:
        """Waits until a job process has loaded the engine, so that a slow or broken worker holds no job."""
        if self._resources.stopping.is_set():
            return None
        if self._process is None or self._process.gone.is_set():
            if self._process is not None:
                self._process.kill()
            preload: Preload = "gpu" if self._plan.requires_gpu else "models" if self.preloads_models else "tables"
            self._process = JobProcess(self._resources.settings, self._scratch, self._plan.environment, preload)
        while not self._process.ready.wait(0.1):
            if self._resources.stopping.is_set():
                return None
            if self._process.gone.is_set():
                log.error("A job process ended before the engine had loaded")
                self._resources.stopping.wait(1)
                return None
        return self._process
