"""Leases steps to workers. Only the worker that holds a step's latest attempt can change the step or its job."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue
from sqlalchemy import ColumnElement, Connection, Engine, case, exists, func, select, update

from evenhand_schemas.kinds import Queue
from evenhand_schemas.resources.job import Progress
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import jobs, outputs, pins, steps
from evenhand_store.files.layout import attempt_prefix
from evenhand_store.queue.transitions import lock_active_job
from evenhand_store.queue.turns import IS_READY, next_step, record_turn


class LeaseLostError(Exception):
    """The job has ended or was deleted, or the step has gone to another worker."""


class PinConflictError(Exception):
    """Two steps of a job have read different versions of a file."""


@dataclass(frozen=True)
class Lease:
    job_seq: int
    job_id: str
    project: str
    kind: str
    queue: Queue
    spec: str
    granted: list[str] | None
    request_id: str | None

    step_id: int
    attempt: int
    name: str
    arguments: dict[str, JsonValue]
    units: int
    is_part: bool
    batch_scale: float

    pins: dict[str, str]
    """The version of each input that this job has read so far."""

    outputs: dict[str, str]
    """The storage key of each file that the job's finished steps wrote."""

    @property
    def prefix(self) -> str:
        return attempt_prefix(self.project, self.job_id, self.step_id, self.attempt)


def claim(
    database: Engine, queues: Collection[Queue], lease_seconds: float, *, only_short: bool = False
) -> Lease | None:
    """Leases the ready step whose turn it is."""
    candidate = next_step(queues, only_short=only_short)
    unlocked = candidate.with_for_update(of=jobs, skip_locked=True)
    while True:
        with database.begin() as connection:
            # A job is locked while another worker takes one of its steps. Its other steps are worth that short wait.
            found = connection.execute(unlocked).first() or connection.execute(candidate).first()
            if found is None:
                return None
            if not lock_active_job(connection, found.job_seq):
                continue
            step = connection.execute(
                update(steps)
                .where(steps.c.id == found.id, IS_READY)
                .values(state="leased", attempt=steps.c.attempt + 1, lease_until=NOW + lease_seconds)
                .returning(steps.c.id.label("step_id"), *steps.c["attempt", "name", "arguments", "units"])
                .returning(*steps.c["is_part", "batch_scale"])
            ).first()
            if step is not None:
                return _start(connection, found.job_seq, step._asdict())


def _start(connection: Connection, job_seq: int, step: dict[str, Any]) -> Lease:
    job = connection.execute(
        update(jobs)
        .where(jobs.c.seq == job_seq)
        .values(
            status="running",
            started_at=func.coalesce(jobs.c.started_at, NOW),
            stage=case((jobs.c.status == "queued", "starting"), else_=jobs.c.stage),
            stage_started_at=func.coalesce(jobs.c.stage_started_at, NOW),
        )
        .returning(jobs.c.id.label("job_id"), *jobs.c["project", "kind", "queue", "spec", "granted", "request_id"])
    ).one()
    record_turn(connection, job.project, job.queue)
    stored = connection.execute(select(outputs.c.name, outputs.c.key).where(outputs.c.job_seq == job_seq))
    return Lease(job_seq, **job._asdict(), **step, outputs=dict(stored.all()), pins=_stored_pins(connection, job_seq))


def is_attempt(step_id: int, attempt: int) -> ColumnElement[bool]:
    return (steps.c.id == step_id) & (steps.c.attempt == attempt) & (steps.c.state == "leased")


@contextmanager
def leased_transaction(database: Engine, lease: Lease) -> Iterator[Connection]:
    """Opens a transaction in which the lease is held. An overdue lease counts until the sweeper expires it."""
    with database.begin() as connection:
        still_leased = select(exists().where(is_attempt(lease.step_id, lease.attempt)))
        if not (lock_active_job(connection, lease.job_seq) and connection.scalar(still_leased)):
            raise LeaseLostError
        yield connection


def renew(
    database: Engine, lease: Lease, lease_seconds: float, progress: Progress | None, new_pins: Mapping[str, str]
) -> None:
    with leased_transaction(database, lease) as connection:
        connection.execute(update(steps).where(steps.c.id == lease.step_id).values(lease_until=NOW + lease_seconds))
        save_pins(connection, lease.job_seq, new_pins)
        if progress is not None:
            # While parts run, the job's progress counts finished parts, so one part sets only the stage.
            shown = progress.model_dump(include={"stage"} if lease.is_part else None)
            connection.execute(update(jobs).where(jobs.c.seq == lease.job_seq).values(shown))


def save_pins(connection: Connection, job_seq: int, new_pins: Mapping[str, str]) -> None:
    if not new_pins:
        return
    rows = [{"job_seq": job_seq, "subject": subject, "version": version} for subject, version in new_pins.items()]
    connection.execute(upsert(connection, pins).on_conflict_do_nothing(), rows)
    if not new_pins.items() <= _stored_pins(connection, job_seq).items():
        raise PinConflictError


def _stored_pins(connection: Connection, job_seq: int) -> dict[str, str]:
    rows = connection.execute(select(pins.c.subject, pins.c.version).where(pins.c.job_seq == job_seq))
    return dict(rows.all())
