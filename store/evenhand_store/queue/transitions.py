"""Locks and ends jobs.

Every change to a job or its steps first locks the job's row. So changes never interleave, and a job ends once.
"""

from bisect import bisect_left

from sqlalchemy import Connection, delete, insert, update

from evenhand_schemas.resources.job import ACTIVE, JobError, Status
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import deliveries, jobs, pins, steps, tallies
from evenhand_store.queue.records import SUMMARY_COLUMNS, summarise

# The upper edges of the duration histogram. Tallies are stored by position, so a change needs a migration.
DURATION_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000)


def lock_active_job(connection: Connection, job_seq: int) -> bool:
    """Locks the job for this transaction and moves it to the back of the queue. Returns False if it has ended."""
    statement = update(jobs).where(jobs.c.seq == job_seq, jobs.c.ended_at.is_(None)).values(turn_at=NOW)
    return connection.execute(statement).rowcount == 1


def end_job(
    connection: Connection, job_seq: int, status: Status, error: JobError | None = None, **columns: object
) -> None:
    """Ends a locked job. Its tally and webhook are written in the same transaction, so neither is lost or doubled."""
    assert status not in ACTIVE
    row = connection.execute(
        update(jobs)
        .where(jobs.c.seq == job_seq)
        .values(status=status, stage=status, ended_at=NOW, seconds_left=None, error=error and error.model_dump())
        .values(**columns)
        .returning(*SUMMARY_COLUMNS, jobs.c.webhook_url)
    ).one()
    connection.execute(delete(steps).where(steps.c.job_seq == job_seq))
    connection.execute(delete(pins).where(pins.c.job_seq == job_seq))

    if row.webhook_url is not None:
        delivery = {"job_id": row.id, "project": row.project, "url": row.webhook_url}
        connection.execute(insert(deliveries).values(**delivery, body=summarise(row).model_dump_json(), due_at=NOW))

    seconds = row.ended_at - (row.started_at or row.ended_at)
    tally = {
        "kind": row.kind,
        "status": status,
        "code": error.code if error else row.outcome or "",
        "bucket": bisect_left(DURATION_BUCKETS, seconds),
    }
    added = {"jobs": tallies.c.jobs + 1, "seconds": tallies.c.seconds + seconds}
    statement = upsert(connection, tallies).values(**tally, jobs=1, seconds=seconds)
    connection.execute(statement.on_conflict_do_update(index_elements=list(tally), set_=added))
