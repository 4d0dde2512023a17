"""Reads the state of the whole service from the database, so that every gateway reports the same figures."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Row, delete, func, select

from evenhand_schemas.kinds import Queue
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import job_tags, jobs, steps, tallies, workers
from evenhand_store.queue.records import Disparities


def record_heartbeat(database: Engine, worker_id: str, queues: Sequence[Queue], seconds: float) -> None:
    """Records that the worker counts as alive for the next `seconds`."""
    values = {"queues": list(queues), "alive_until": NOW + seconds}
    with database.begin() as connection:
        statement = upsert(connection, workers).values(id=worker_id, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=values))
    with database.begin() as connection:
        connection.execute(delete(workers).where(workers.c.alive_until < NOW))


def live_workers(connection: Connection) -> Counter[str]:
    served = connection.scalars(select(workers.c.queues).where(workers.c.alive_until > NOW))
    return Counter(queue for queues in served for queue in queues)


def step_counts(connection: Connection) -> dict[tuple[str, str], tuple[int, float]]:
    """Returns, for each queue and state, the number of steps and the seconds since the oldest became ready."""
    query = select(jobs.c.queue, steps.c.state, func.count(), NOW - func.min(steps.c.ready_at)).join_from(steps, jobs)
    rows = connection.execute(query.group_by(jobs.c.queue, steps.c.state))
    return {(queue, state): (count, max(age, 0.0)) for queue, state, count, age in rows}


def ended_jobs(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(tallies)).all()


def latest_disparities(connection: Connection, project: str, *, max_tags: int) -> dict[str, Disparities]:
    """Returns the disparities of the newest succeeded audit with each of the most recently used tags."""
    newest = func.max(job_tags.c.job_seq).label("seq")
    latest = (
        select(job_tags.c.tag, newest)
        .join_from(job_tags, jobs)
        .where(job_tags.c.project == project, jobs.c.project == project)
        .where(jobs.c.kind == "audit", jobs.c.status == "succeeded")
        .group_by(job_tags.c.tag)
        .order_by(newest.desc())
        .limit(max_tags)
        .subquery()
    )
    rows = connection.execute(
        select(latest.c.tag, jobs.c.disparities).join_from(latest, jobs, latest.c.seq == jobs.c.seq)
    )
    return dict(rows.all())
