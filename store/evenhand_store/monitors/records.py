"""Creates, finds and removes monitors, and works out their state."""

import json
import uuid
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Row, Select, and_, delete, func, or_, select, true, update

from evenhand_schemas.errors import InputError
from evenhand_schemas.measures import measure_words
from evenhand_schemas.resources.monitor import UNJUDGED, AcknowledgementRecord, Alarm, Batch, Monitor, MonitorState
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.monitor import MonitorSpec
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import acknowledgements, alarms, batches, monitors
from evenhand_store.queue.jobs import IdempotencyConflictError, Submission

MOST_MONITORS = 500
_MOST_LISTED = 20
_BATCHES_SEARCHED = 200
_DAY = 86_400


def create_monitor(database: Engine, submission: Submission) -> Row[Any]:
    """Returns the new monitor, or the one that was first posted with this idempotency key."""
    spec, project = submission.spec, submission.caller.project
    assert isinstance(spec, MonitorSpec)
    values = {
        "id": uuid.uuid4().hex,
        "project": project,
        "name": spec.name,
        "idempotency_key": submission.idempotency_key,
        "request_hash": submission.sha256,
        "spec": json.dumps(submission.document, ensure_ascii=False),
        "policy": spec.policy,
        "webhook_url": spec.webhook_url,
        "alpha": 1 - spec.confidence,
        "quiet_after": spec.quiet_after_days * _DAY,
        "labels_due": spec.labels_due_days and spec.labels_due_days * _DAY,
        "unmeasured": sorted({target.measure for target in spec.watched}),
        "created_at": NOW,
    }
    with database.begin() as connection:
        row = connection.execute(
            upsert(connection, monitors).values(values).on_conflict_do_nothing().returning(monitors)
        ).first()
        if row is None:
            first = {name: values[name] for name in ("project", "idempotency_key", "request_hash")}
            if (row := connection.execute(select(monitors).filter_by(**first)).first()) is None:
                raise IdempotencyConflictError
        if connection.execute(select(func.count()).where(monitors.c.project == project)).scalar_one() > MOST_MONITORS:
            raise InputError(f"This project has reached its limit of {MOST_MONITORS} monitors.")
        return row


def find_monitor(database: Engine, project: str, monitor_id: str) -> Row[Any] | None:
    with database.connect() as connection:
        return connection.execute(select(monitors).filter_by(project=project, id=monitor_id)).first()


def lock_monitor(connection: Connection, monitor_seq: int) -> Row[Any] | None:
    """Every change to a monitor, its batches or its alarms first locks the monitor's row."""
    statement = update(monitors).filter_by(seq=monitor_seq).values(counted=monitors.c.counted)
    return connection.execute(statement.returning(monitors)).first()


def delete_monitor(database: Engine, monitor_seq: int) -> None:
    with database.begin() as connection:
        connection.execute(delete(monitors).filter_by(seq=monitor_seq))


def needs_attention(monitor: Row[Any]) -> ColumnElement[bool]:
    """Picks the batches that could not be judged or whose labels are overdue, and that nobody has acknowledged."""
    unjudged = and_(batches.c.monitor_seq == monitor.seq, batches.c.status.in_(UNJUDGED), ~batches.c.is_cleared)
    return or_(unjudged, is_overdue(monitor))


def is_overdue(monitor: Any) -> ColumnElement[bool]:
    """Picks the batches whose labels are overdue. It takes a monitor's row, or the columns of the monitors' table."""
    due = NOW - (0 if monitor.labels_due is None else monitor.labels_due)
    awaited = and_(batches.c.awaits_labels == true(), ~batches.c.labels_waived)
    return and_(batches.c.monitor_seq == monitor.seq, awaited, batches.c.created_at < due)


def describe_monitors(database: Engine, project: str, monitor_id: str | None = None) -> list[Monitor]:
    """Returns one monitor, or all of the project's, newest first."""
    query: Select[Any] = select(*(column for column in monitors.c if column.name not in ("e_process", "coverage")))
    query = query.where(monitors.c.project == project).order_by(monitors.c.seq.desc())
    with database.connect() as connection:
        rows = connection.execute(query.where(monitors.c.id == monitor_id) if monitor_id else query).all()
        return [describe_monitor(connection, row) for row in rows]


def list_batches(database: Engine, monitor_seq: int, before: int | None, limit: int) -> tuple[list[Batch], int | None]:
    """Returns a page of batches, newest first, and the `before` value for the next page."""
    query = select(batches).filter_by(monitor_seq=monitor_seq).order_by(batches.c.seq.desc()).limit(limit + 1)
    with database.connect() as connection:
        rows = connection.execute(query if before is None else query.where(batches.c.seq < before)).all()
    return [_batch(row) for row in rows[:limit]], rows[limit - 1].seq if len(rows) > limit else None


def describe_monitor(connection: Connection, row: Row[Any]) -> Monitor:
    raised = select(alarms.c.document).filter_by(monitor_seq=row.seq).order_by(alarms.c.seq.desc())
    newest = [Alarm.model_validate_json(each) for each in connection.scalars(raised.limit(_MOST_LISTED + 1))]
    alarm = newest.pop(0) if newest and newest[0].acknowledged_at is None else None
    # Sorting in the query would make SQLite walk every batch of the monitor.
    unjudged = connection.execute(select(batches).where(needs_attention(row)).limit(_MOST_LISTED)).all()
    listed = [_batch(each) for each in sorted(unjudged, key=lambda each: each.seq)]
    pending = select(func.count()).where(batches.c.monitor_seq == row.seq, batches.c.status == "pending")
    state, reason = _state(row, alarm, listed, connection.execute(select(NOW)).scalar_one())
    if state == "ok" and (failed := _newest_if_failed(connection, row.seq)):
        reason = f"The audit of batch {failed.number} failed a target, but that is not yet enough for an alarm."
    if state == "acknowledged" and newest and (met := _newest_that_met(connection, row, newest[0])):
        reason = (
            f"Batch {met.number} met the target on {measure_words(row.unrecovered[0])}. The state clears when a batch "
            "meets it after the acknowledgement, with enough rows of the alarm's groups."
        )
    records = select(acknowledgements.c.document).filter_by(monitor_seq=row.seq).order_by(acknowledgements.c.seq.desc())
    return Monitor(
        id=row.id,
        name=row.name,
        state=state,
        reason=reason,
        batches=row.counted,
        pending=connection.execute(pending).scalar_one(),
        alarm=alarm,
        earlier_alarms=newest[:_MOST_LISTED],
        acknowledgements=list(
            map(AcknowledgementRecord.model_validate_json, connection.scalars(records.limit(_MOST_LISTED)))
        ),
        unjudged=listed,
        policy=row.policy and PolicyVersion.parse(row.policy),
        spec=json.loads(row.spec),
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        last_judged_at=row.last_judged_at and datetime.fromtimestamp(row.last_judged_at, UTC),
    )


def _newest_if_failed(connection: Connection, monitor_seq: int) -> Batch | None:
    judged = select(batches).where(batches.c.monitor_seq == monitor_seq, batches.c.counts.is_not(None))
    judged = judged.order_by(batches.c.seq.desc())
    newest = map(_batch, connection.execute(judged.limit(1)).all())
    return next(
        (batch for batch in newest if any(each.verdict == "fail" and not each.advisory for each in batch.targets)), None
    )


def _newest_that_met(connection: Connection, monitor: Row[Any], alarm: Alarm) -> Batch | None:
    """Finds a batch since the alarm whose estimates met the targets on the metric that has not recovered."""
    later = select(batches).where(batches.c.monitor_seq == monitor.seq, batches.c.number > alarm.batch)
    later = later.where(batches.c.status == "judged").order_by(batches.c.number.desc()).limit(_BATCHES_SEARCHED)
    for batch in map(_batch, connection.execute(later).all()):
        own = [target for target in batch.targets if target.measure == monitor.unrecovered[0]]
        if own and all(map(_estimate_meets, own)):
            return batch
    return None


def _estimate_meets(target: TargetResult) -> bool:
    value = target.value
    return (
        value is not None
        and (target.min is None or value >= target.min)
        and (target.max is None or value <= target.max)
    )


def _state(row: Row[Any], alarm: Alarm | None, unjudged: list[Batch], now: float) -> tuple[MonitorState, str]:
    if alarm is not None:
        return "alarm", f"Batch {alarm.batch} showed that {measure_words(alarm.breaches[0].measure)} misses its target."
    for batch in unjudged[:1]:
        if batch.status == "awaiting_labels":
            return "unjudged", f"The labels of batch {batch.number} are overdue."
        return "unjudged", f"{batch.title} could not be judged. {batch.detail}"
    if now - (row.last_judged_at or row.created_at) > row.quiet_after:
        return "quiet", f"No new batch has been judged for more than {row.quiet_after / _DAY:g} days."
    if row.unrecovered:
        return "acknowledged", f"No batch has met the target on {measure_words(row.unrecovered[0])} since the alarm."
    if row.unmeasured:
        return "waiting", f"No batch has been judged on {measure_words(row.unmeasured[0])} yet."
    if row.unseen:
        return "waiting", row.unseen
    return "ok", "The batches so far give no sure sign that a target is missed."


def _batch(row: Row[Any]) -> Batch:
    only_awaits_labels = row.awaits_labels and (row.status == "judged" or (row.is_cleared and not row.labels_waived))
    return Batch(
        number=row.number,
        is_labels=row.is_labels,
        audit_id=row.job_id,
        uri=row.uri,
        status="awaiting_labels" if only_awaits_labels else row.status,
        detail=row.detail,
        rows=row.rows,
        targets=row.targets or [],
        created_at=datetime.fromtimestamp(row.created_at, UTC),
    )
