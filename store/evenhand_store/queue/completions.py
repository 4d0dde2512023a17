"""Records steps that ran to their end. Each function raises `LeaseLostError` if the worker has lost its lease."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Engine, delete, exists, insert, select, update

from evenhand_schemas.resources.job import JobError
from evenhand_schemas.results.audit import Outcome
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import jobs, outputs, steps
from evenhand_store.queue.leases import Lease, leased_transaction, save_pins
from evenhand_store.queue.records import Disparities, verdict_of
from evenhand_store.queue.search import columns_from_result
from evenhand_store.queue.transitions import end_job

# A step's `name`, `arguments` and `units`.
NewStep = Mapping[str, Any]


def succeed(
    database: Engine,
    lease: Lease,
    files: Sequence[str],
    result: str,
    outcome: Outcome | None,
    disparities: Disparities,
    doubt_codes: Sequence[str] = (),
) -> None:
    columns = {"result": result, "outcome": outcome, "verdict": verdict_of(outcome), "disparities": disparities}
    columns |= columns_from_result(result)
    with leased_transaction(database, lease) as connection:
        _keep_files(connection, lease, files)
        end_job(connection, lease.job_seq, "succeeded", None, done=jobs.c.total, doubt_codes=[*doubt_codes], **columns)


def fail(database: Engine, lease: Lease, error: JobError) -> None:
    with leased_transaction(database, lease) as connection:
        end_job(connection, lease.job_seq, "failed", error)


def fan_out(
    database: Engine,
    lease: Lease,
    files: Sequence[str],
    new_pins: Mapping[str, str],
    parts: Sequence[NewStep],
    then: NewStep,
) -> None:
    """Adds the parts, and a `then` step that stays blocked until they are done. No worker is tied up waiting."""
    rows = [{**part, "is_part": True, "state": "ready"} for part in parts]
    rows.append({**then, "is_part": False, "state": "blocked" if parts else "ready"})
    with leased_transaction(database, lease) as connection:
        _close_step(connection, lease, files, new_pins)
        connection.execute(insert(steps).values(job_seq=lease.job_seq, ready_at=NOW), rows)
        counts = {"done": 0, "total": sum(part["units"] for part in parts), "seconds_left": None}
        connection.execute(update(jobs).where(jobs.c.seq == lease.job_seq).values(**counts, stage_started_at=NOW))


def finish_part(database: Engine, lease: Lease, files: Sequence[str], new_pins: Mapping[str, str]) -> None:
    of_job = steps.c.job_seq == lease.job_seq
    with leased_transaction(database, lease) as connection:
        _close_step(connection, lease, files, new_pins)
        if lease.units > 0:
            done = jobs.c.done + lease.units
            seconds_left = (NOW - jobs.c.stage_started_at) * (jobs.c.total - done) / done
            connection.execute(
                update(jobs).where(jobs.c.seq == lease.job_seq).values(done=done, seconds_left=seconds_left)
            )
        if not connection.scalar(select(exists().where(of_job, steps.c.is_part))):
            connection.execute(update(steps).where(of_job).values(state="ready", ready_at=NOW))


def _close_step(connection: Connection, lease: Lease, files: Sequence[str], new_pins: Mapping[str, str]) -> None:
    save_pins(connection, lease.job_seq, new_pins)
    _keep_files(connection, lease, files)
    connection.execute(delete(steps).where(steps.c.id == lease.step_id))


def _keep_files(connection: Connection, lease: Lease, names: Sequence[str]) -> None:
    if names:
        statement = upsert(connection, outputs)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["job_seq", "name"], set_={"key": statement.excluded.key}),
            [{"job_seq": lease.job_seq, "name": name, "key": f"{lease.prefix}/{name}"} for name in names],
        )
