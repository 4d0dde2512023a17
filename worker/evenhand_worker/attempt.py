"""Supervises one attempt at a step: it renews the lease while the step runs, and records how the step ended."""

import json
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

from sqlalchemy import Engine

from evenhand_engine.context import Limits
from evenhand_schemas.resources.job import JobError, Progress
from evenhand_store.access.endpoints import AllowedEndpoints
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.queue import completions, leases, retries
from evenhand_store.queue.jobs import find_job
from evenhand_store.queue.leases import Lease, LeaseLostError, PinConflictError
from evenhand_store.queue.removal import discard_attempt
from evenhand_store.queue.wakeups import Waker
from evenhand_store.settings import Settings
from evenhand_worker.job_process import JobProcess
from evenhand_worker.messages import (
    Assignment,
    AuditRequest,
    EarlierAudit,
    Ending,
    Failed,
    FannedOut,
    PartDone,
    Pinned,
    Progressed,
    Succeeded,
)

log = logging.getLogger(__name__)

# This interval also sets how soon progress shows, and how soon cancelling stops the work.
_RENEW_SECONDS = 0.4
_INPUT_CHANGED = JobError(
    code="bad_input", detail="An input file changed between two steps of this job. Post the job again."
)


@dataclass(frozen=True)
class WorkerResources:
    """The settings and connections that all of a worker's slots share."""

    settings: Settings
    limits: Limits
    database: Engine
    waker: Waker
    stopping: threading.Event


class Attempt:
    def __init__(
        self, resources: WorkerResources, lease: Lease, process: JobProcess, after_renewal: Callable[[Lease], None]
    ) -> None:
        """`after_renewal` may give up the lease, and then raises `LeaseLostError`."""
        self._after_renewal = after_renewal
        self._resources = resources
        self._database = resources.database
        self._settings = resources.settings
        self._lease = lease
        self._process = process
        self._progress: Progress | None = None
        self._pins: dict[str, str] = {}
        self._process_is_reusable = False

    def run(self) -> None:
        about = {"step": self._lease.name, "attempt": self._lease.attempt, "kind": self._lease.kind}
        log.info("Step started", extra=about)
        began = time.monotonic()
        ending = None
        try:
            try:
                ending = self._watch()
            except LeaseLostError:
                self._process_is_reusable = self._process.interrupt()
                raise
            finally:
                if not self._process_is_reusable:
                    self._process.kill()
            self._retry_during_outage(partial(self._record, ending))
        except LeaseLostError:
            log.info("Dropped a step whose job has ended or gone to another worker")
            ending = None
        except PinConflictError:
            ending = Failed(error=_INPUT_CHANGED)
            self._retry_during_outage(partial(self._record, ending))
        if not isinstance(ending, Succeeded | FannedOut | PartDone):
            self._retry_during_outage(partial(discard_attempt, self._database, self._lease))
        outcome = "unfinished" if ending is None else ending.error.code if isinstance(ending, Failed) else ending.name()
        log.info("Step ended", extra=about | {"outcome": outcome, "seconds": round(time.monotonic() - began, 3)})

    def _assignment(self) -> Assignment:
        lease, settings = self._lease, self._settings
        model = json.loads(lease.spec).get("model") or {}
        credentials = [part.get("credential") for part in (model, model.get("judge") or {})]
        return Assignment(
            lease=lease,
            locations=AllowedLocations.of(settings, lease.project, lease.granted),
            endpoints=AllowedEndpoints.of(settings, lease.project, *credentials),
            limits=self._resources.limits,
            max_staged_bytes=settings.max_staged_bytes,
            storage=settings.storage,
            folder=self._process.scratch / f"{lease.job_id}-{lease.step_id}",
            cache=settings.cache_folder / lease.project,
        )

    def _watch(self) -> Ending | None:
        """Sends the step to the job process and waits for its ending. Returns None if the worker stops first."""
        pause = min(_RENEW_SECONDS, self._settings.lease_seconds / 4)
        self._process.send(self._assignment())
        renew_at = time.monotonic() + pause
        while not self._resources.stopping.is_set():
            match message := self._process.next_message(renew_at - time.monotonic()):
                case Progressed():
                    self._progress = message.progress
                case Pinned():
                    self._pins[message.subject] = message.version
                case AuditRequest():
                    self._retry_during_outage(partial(self._send_earlier_audit, message.audit_id))
                case Failed():
                    # Any other error may have corrupted its memory or its CUDA context.
                    self._process_is_reusable = message.error.code in ("bad_input", "unavailable")
                    return message
                case Succeeded() | FannedOut() | PartDone():
                    self._process_is_reusable = True
                    return message
            if time.monotonic() >= renew_at:
                self._renew()
                renew_at = time.monotonic() + pause
        return None

    def _send_earlier_audit(self, audit_id: str) -> None:
        audit = find_job(self._database, self._lease.project, "audit", audit_id)
        self._process.send(EarlierAudit(result=audit.result_json if audit else None))

    def _renew(self) -> None:
        try:
            leases.renew(self._database, self._lease, self._settings.lease_seconds, self._progress, self._pins)
            self._after_renewal(self._lease)
        except DATABASE_OUTAGE as error:
            log.warning("Could not renew the lease, but the step continues: %s", error)
        else:
            self._progress, self._pins = None, {}

    def _record(self, ending: Ending | None) -> None:
        database, lease, wake = self._database, self._lease, self._resources.waker.wake
        match ending:
            case Succeeded():
                completions.succeed(
                    database, lease, ending.files, ending.result, ending.outcome, ending.disparities, ending.doubt_codes
                )
            case PartDone():
                completions.finish_part(database, lease, ending.files, self._pins)
            case FannedOut():
                parts = [asdict(part) for part in ending.parts]
                completions.fan_out(database, lease, ending.files, self._pins, parts, asdict(ending.then))
                wake(lease.queue, len(parts))
            case Failed(error=JobError(code="bad_input" | "internal")):
                completions.fail(database, lease, ending.error)
            case _:
                # The next attempt must read the same versions of the inputs as this one.
                leases.renew(database, lease, self._settings.lease_seconds, None, self._pins)
                if ending is None:
                    retries.hand_back(database, lease)
                elif ending.error.code == "unavailable":
                    retries.postpone(database, self._settings, lease, ending.error.detail)
                else:
                    retries.count_failed_attempt(database, self._settings, lease, ending.error)
                wake(lease.queue)

    def _retry_during_outage(self, action: Callable[[], None]) -> None:
        """Repeats the action until the database is back. If the worker stops first, the lease simply expires."""
        while True:
            try:
                return action()
            except DATABASE_OUTAGE as error:
                log.warning("Waiting for the database: %s", error)
                if self._resources.stopping.wait(0.5):
                    raise
