"""Requeues a step that did not run to its end, or fails its job once the step has used up its attempts."""

import logging
import time

from sqlalchemy import Connection, Engine, case, exists, func, literal, or_, select, update

from evenhand_schemas.resources.job import JobError
from evenhand_store.database.connections import NOW
from evenhand_store.database.tables import jobs, steps
from evenhand_store.queue.leases import Lease, is_attempt, leased_transaction
from evenhand_store.queue.transitions import end_job, lock_active_job
from evenhand_store.settings import Settings

log = logging.getLogger(__name__)

_SMALLER_BATCH = 0.25
_MAX_PAUSE = 30


def hand_back(database: Engine, lease: Lease) -> None:
    """Requeues the step of a worker that is stopping. This does not count as a failed attempt."""
    with leased_transaction(database, lease) as connection:
        _requeue(connection, lease.job_seq, lease.step_id, "queued")


def give_way(database: Engine, lease: Lease, *, may_be_short: bool) -> None:
    """Requeues a step that took too long in a slot for short jobs. Its job's time limit starts again."""
    with leased_transaction(database, lease) as connection:
        connection.execute(update(steps).where(steps.c.id == lease.step_id).values(may_be_short=may_be_short))
        unstarted = {"started_at": None, "stage_started_at": None, "done": 0, "total": 0}
        connection.execute(update(jobs).where(jobs.c.seq == lease.job_seq).values(unstarted))
        _requeue(connection, lease.job_seq, lease.step_id, "queued")


def postpone(database: Engine, settings: Settings, lease: Lease, cause: str) -> None:
    """Requeues a step that met failing storage or a full disk. The job fails only if the outage lasts too long."""
    with leased_transaction(database, lease) as connection:
        stalled_for: float = connection.execute(
            update(steps)
            .where(steps.c.id == lease.step_id)
            .values(stalled_since=func.coalesce(steps.c.stalled_since, NOW))
            .returning(NOW - steps.c.stalled_since)
        ).scalar_one()
        if stalled_for >= settings.outage_seconds:
            detail = f"The storage or the worker's disk kept failing for {stalled_for:.0f} seconds: {cause}"
            end_job(connection, lease.job_seq, "failed", JobError(code="unavailable", detail=detail))
        else:
            pause = min(1 + stalled_for / 4, _MAX_PAUSE)
            _requeue(connection, lease.job_seq, lease.step_id, f"waiting to try again: {cause}", pause)


def count_failed_attempt(database: Engine, settings: Settings, lease: Lease, error: JobError) -> None:
    """Records that the job process died or ran out of memory, and retries the step if it has attempts left."""
    with leased_transaction(database, lease) as connection:
        _retry_or_fail(connection, settings, lease.job_seq, lease.step_id, error)


def _retry_or_fail(connection: Connection, settings: Settings, job_seq: int, step_id: int, error: JobError) -> None:
    # Kubernetes kills a whole container for memory, which looks like any lost worker. So the last try is smaller too.
    last_try_is_next = steps.c.losses + 2 == settings.max_attempts
    shrink = case((or_(literal(error.code == "out_of_memory"), last_try_is_next), _SMALLER_BATCH), else_=1.0)
    losses = connection.execute(
        update(steps)
        .where(steps.c.id == step_id)
        .values(losses=steps.c.losses + 1, batch_scale=steps.c.batch_scale * shrink, stalled_since=None)
        .values(may_be_short=False)
        .returning(steps.c.losses)
    ).scalar_one()
    if losses >= settings.max_attempts:
        detail = f"Gave up after {losses} attempts. In the last, {error.detail}"
        end_job(connection, job_seq, "failed", JobError(code=error.code, detail=detail))
    else:
        connection.execute(update(jobs).where(jobs.c.seq == job_seq).values(retries=jobs.c.retries + 1))
        _requeue(connection, job_seq, step_id, "queued")


def _requeue(connection: Connection, job_seq: int, step_id: int, stage: str, pause: float = 0) -> None:
    connection.execute(update(steps).where(steps.c.id == step_id).values(state="ready", ready_at=NOW + pause))
    runs_elsewhere = exists().where(steps.c.job_seq == job_seq, steps.c.state == "leased")
    connection.execute(
        update(jobs)
        .where(jobs.c.seq == job_seq, ~runs_elsewhere)
        .values(status="queued", stage=stage, seconds_left=None)
    )


def expire_leases(database: Engine, settings: Settings) -> None:
    is_overdue = (steps.c.state == "leased") & (steps.c.lease_until < NOW)
    error = JobError(code="crashed", detail="the worker died or was silent for longer than its lease.")
    with database.connect() as connection:
        overdue = select(steps.c.job_seq, steps.c.id, steps.c.attempt, jobs.c.id).join_from(steps, jobs)
        rows = connection.execute(overdue.where(is_overdue)).all()
    for job_seq, step_id, attempt, job_id in rows:
        with database.begin() as connection:
            still_overdue = select(exists().where(is_attempt(step_id, attempt), is_overdue))
            if lock_active_job(connection, job_seq) and connection.scalar(still_overdue):
                log.warning("A lease ran out", extra={"job_id": job_id})
                _retry_or_fail(connection, settings, job_seq, step_id, error)


def enforce_time_limits(database: Engine) -> None:
    late = select(jobs.c.seq, jobs.c.time_limit).join_from(steps, jobs).distinct()
    with database.connect() as connection:
        rows = connection.execute(late.where(jobs.c.started_at + jobs.c.time_limit < NOW)).all()
    for job_seq, limit in rows:
        with database.begin() as connection:
            if lock_active_job(connection, job_seq):
                error = JobError(code="time_limit", detail=f"The job passed its time limit of {limit:g} seconds.")
                end_job(connection, job_seq, "failed", error)


class Sweeper:
    """Enforces time limits and expires overdue leases. Every gateway and worker runs one, so any survivor will do."""

    def __init__(self, database: Engine, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._quiet_until = 0.0

    def __call__(self) -> None:
        try:
            enforce_time_limits(self._database)
            if time.monotonic() >= self._quiet_until:
                expire_leases(self._database, self._settings)
        except Exception:
            # Nobody can renew a lease while the database is away, so give them time to once it is back.
            self._quiet_until = time.monotonic() + self._settings.lease_seconds
            raise
