"""Decides which ready step runs next, so that no project and no job can starve another."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, exists, func, select

from evenhand_schemas.kinds import Queue
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import jobs, project_turns, steps

IS_READY = (steps.c.state == "ready") & (steps.c.ready_at <= NOW)
# An idle slot on any worker gets this long to take a step before a slot for short jobs does.
_HEAD_START_SECONDS = 0.2
_MAY_GO_AHEAD = steps.c.may_be_short & (steps.c.ready_at <= NOW - _HEAD_START_SECONDS)


def next_step(queues: Collection[Queue], *, only_short: bool) -> Select[Any]:
    """The project that runs fewest steps goes first, then the one served longest ago. Its jobs take turns too."""
    running = _by_project(func.count(), steps.join(jobs), jobs, steps.c.state == "leased", jobs.c.queue.in_(queues))
    served = _by_project(
        func.max(project_turns.c.served_at), project_turns, project_turns, project_turns.c.queue.in_(queues)
    )
    query = (
        select(steps.c.job_seq, steps.c.id)
        .join_from(steps, jobs)
        .outerjoin(running, running.c.project == jobs.c.project)
        .outerjoin(served, served.c.project == jobs.c.project)
        .where(IS_READY, jobs.c.queue.in_(queues))
    )
    if only_short:
        query = query.where(_MAY_GO_AHEAD).order_by(steps.c.attempt)
    order = func.coalesce(running.c.value, 0), func.coalesce(served.c.value, 0), jobs.c.turn_at, steps.c.id
    return query.order_by(*order).limit(1)


def _by_project(value: ColumnElement[Any], source: Any, owner: Any, *conditions: ColumnElement[bool]) -> Any:
    query = select(owner.c.project, value.label("value")).select_from(source)
    return query.where(*conditions).group_by(owner.c.project).subquery()


def record_turn(connection: Connection, project: str, queue: Queue) -> None:
    statement = upsert(connection, project_turns).values(project=project, queue=queue, served_at=NOW)
    connection.execute(statement.on_conflict_do_update(index_elements=["project", "queue"], set_={"served_at": NOW}))


def untried_step_waits(database: Engine, queues: Collection[Queue]) -> bool:
    """Whether a step that may be short has not been started yet."""
    waits = exists().where(steps.c.job_seq == jobs.c.seq, jobs.c.queue.in_(queues), steps.c.attempt == 0)
    with database.connect() as connection:
        return bool(connection.scalar(select(waits.where(IS_READY, _MAY_GO_AHEAD))))
