"""Sends a monitor's webhook whenever it enters a state other than `ok`."""

import uuid
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row, and_, exists, func, insert, or_, select, update

from evenhand_schemas.resources.monitor import Alarm, StateNotice
from evenhand_store.database.connections import NOW
from evenhand_store.database.tables import deliveries, monitors
from evenhand_store.monitors.records import describe_monitor, is_overdue, lock_monitor


def queue_webhook(connection: Connection, monitor: Row[Any], body: Alarm | StateNotice) -> None:
    if monitor.webhook_url is not None:
        delivery = {"job_id": body.id, "project": monitor.project, "url": monitor.webhook_url}
        connection.execute(insert(deliveries).values(**delivery, body=body.model_dump_json(), due_at=NOW))


def announce_state(connection: Connection, monitor_seq: int) -> None:
    """Call this in the transaction that may have changed the state, so that each change is announced once."""
    row = lock_monitor(connection, monitor_seq)
    if row is None or row.webhook_url is None:
        return
    monitor = describe_monitor(connection, row)
    # A new monitor is `waiting`, which is no news until it has had a batch.
    if monitor.state == row.announced or (monitor.state == "waiting" and not monitor.batches):
        return
    connection.execute(update(monitors).filter_by(seq=monitor_seq).values(announced=monitor.state))
    # An alarm has a webhook of its own.
    if monitor.state not in ("ok", "alarm"):
        notice = StateNotice(
            id=uuid.uuid4().hex,
            monitor_id=monitor.id,
            monitor_name=monitor.name,
            state=monitor.state,
            reason=monitor.reason,
            noticed_at=datetime.now(UTC),
        )
        queue_webhook(connection, row, notice)


def announce_silences(database: Engine) -> None:
    """Finds the states that time alone brings about: no new batch, or overdue labels."""
    announced = func.coalesce(monitors.c.announced, "")
    is_quiet = NOW - func.coalesce(monitors.c.last_judged_at, monitors.c.created_at) > monitors.c.quiet_after
    lacks_labels = exists().where(is_overdue(monitors.c))
    query = select(monitors.c.seq).where(monitors.c.webhook_url.is_not(None), announced.not_in(("alarm", "unjudged")))
    with database.connect() as connection:
        silent = connection.scalars(query.where(or_(and_(is_quiet, announced != "quiet"), lacks_labels))).all()
    for monitor_seq in silent:
        with database.begin() as connection:
            announce_state(connection, monitor_seq)
