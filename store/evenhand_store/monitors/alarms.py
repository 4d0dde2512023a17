"""Raises and acknowledges alarms."""

import uuid
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row, exists, insert, select, true, update

from evenhand_schemas.errors import InputError
from evenhand_schemas.resources.monitor import AcknowledgementRecord, Alarm, Breach
from evenhand_schemas.specs.monitor import Acknowledgement
from evenhand_store.access.keys import Caller
from evenhand_store.database.tables import acknowledgements, alarms, batches, monitors
from evenhand_store.monitors.comparisons import BatchRates, GroupRate, side_of
from evenhand_store.monitors.coverage import Coverage
from evenhand_store.monitors.e_process import Comparison, Count, EProcess, likeliest_start
from evenhand_store.monitors.notices import announce_state, queue_webhook
from evenhand_store.monitors.records import is_overdue, lock_monitor, needs_attention

_MOST_BREACHES = 10
_BATCHES_SEARCHED = 200
_ALARMS_SEARCHED = 20


def raise_alarm(
    connection: Connection, monitor: Row[Any], batch: Row[Any], rates: BatchRates, breached: list[Comparison]
) -> None:
    """Records the alarm and its webhook together, unless an alarm is already open."""
    if _open_alarm(connection, monitor.seq) is not None:
        return
    counted = select(*batches.c["number", "created_at", "counts"]).filter_by(monitor_seq=monitor.seq)
    counted = counted.where(batches.c.counts.is_not(None)).order_by(batches.c.seq.desc()).limit(_BATCHES_SEARCHED)
    history = [(batch, rates.counts)]
    history += [(row, {name: Count(*each) for name, each in row.counts.items()}) for row in connection.execute(counted)]
    alarm = Alarm(
        id=uuid.uuid4().hex,
        monitor_id=monitor.id,
        monitor_name=monitor.name,
        batch=batch.number,
        audit_id=batch.job_id,
        breaches=[_breach(comparison, rates, history) for comparison in breached[:_MOST_BREACHES]],
        raised_at=datetime.now(UTC),
    )
    connection.execute(insert(alarms).values(monitor_seq=monitor.seq, is_open=True, document=alarm.model_dump_json()))
    queue_webhook(connection, monitor, alarm)


def _breach(comparison: Comparison, rates: BatchRates, history: list[tuple[Row[Any], dict[str, Count]]]) -> Breach:
    (*_, name), target = comparison.factors, rates.targets[comparison]
    high, low, side = comparison.low and comparison.high, GroupRate.named(name), side_of(comparison, target)
    history = [(row, counts) for row, counts in history if comparison.factors.keys() <= counts.keys()]
    place, since = likeliest_start(comparison, [counts for _, counts in history])
    first, _ = history[place]
    return Breach(
        metric=target.metric,
        of=target.of,
        against=target.against,
        bound=getattr(target, side),
        side=side,
        attributes=low.attributes,
        group_metric=low.rate,
        label=low.label,
        control_for=list(low.control_for),
        highest=GroupRate.named(high).values if high else None,
        lowest=low.values,
        highest_rate=since[high].rate if high else None,
        lowest_rate=since[name].rate,
        began_at_batch=first.number,
        began_at=datetime.fromtimestamp(first.created_at, UTC),
    )


def acknowledge(database: Engine, monitor_seq: int, caller: Caller, sent: Acknowledgement) -> Alarm | None:
    """Closes the named alarm and batches, and keeps the note whatever comes of it.

    Where an alarm is open that the caller has not named, nothing is closed, and that alarm is returned.
    """
    with database.begin() as connection:
        if (monitor := lock_monitor(connection, monitor_seq)) is None:
            return None
        if sent.alarm is not None and not _has_alarm(connection, monitor_seq, sent.alarm):
            raise InputError(f'This monitor has no alarm "{sent.alarm[:100]}".')
        record = AcknowledgementRecord(
            alarm_id=sent.alarm, note=sent.note, acknowledged_at=datetime.now(UTC), acknowledged_by=caller.key_id
        )
        row = _open_alarm(connection, monitor_seq)
        alarm = None if row is None else Alarm.model_validate_json(row.document)
        unseen = alarm if alarm and alarm.id != sent.alarm else None
        if unseen is None:
            record.batches = _close(connection, monitor, row, sent, record)
        if unseen is None or sent.note:
            document = record.model_dump_json()
            connection.execute(insert(acknowledgements).values(monitor_seq=monitor_seq, document=document))
        return unseen


def _has_alarm(connection: Connection, monitor_seq: int, alarm_id: str) -> bool:
    documents = connection.scalars(select(alarms.c.document).filter_by(monitor_seq=monitor_seq)).all()
    return any(Alarm.model_validate_json(document).id == alarm_id for document in documents)


def _close(
    connection: Connection,
    monitor: Row[Any],
    alarm: Row[Any] | None,
    sent: Acknowledgement,
    record: AcknowledgementRecord,
) -> list[int]:
    """Returns the numbers of the batches that it closed."""
    named = update(batches).where(true() if sent.batches is None else batches.c.job_id.in_(sent.batches))
    cleared = named.where(needs_attention(monitor)).values(is_cleared=True).returning(batches.c.number)
    numbers = sorted(set(connection.scalars(cleared)))
    connection.execute(named.where(is_overdue(monitor)).values(labels_waived=True))
    coverage = Coverage.model_validate_json(monitor.coverage)
    # An alarm's own groups must be seen again, so an acknowledgement that names one forgets none.
    if alarm is not None:
        _close_alarm(connection, monitor, alarm, record)
        coverage.restart_recovery(coverage.rates)
    elif sent.alarm is None and not connection.scalar(select(exists().where(needs_attention(monitor)))):
        coverage.accept_losses()
    changes = {"coverage": coverage.model_dump_json(), "unseen": coverage.unseen}
    connection.execute(update(monitors).filter_by(seq=monitor.seq).values(changes))
    announce_state(connection, monitor.seq)
    return numbers


def _close_alarm(connection: Connection, monitor: Row[Any], row: Row[Any], record: AcknowledgementRecord) -> None:
    alarm = Alarm.model_validate_json(row.document)
    alarm.acknowledged_at, alarm.acknowledged_by = record.acknowledged_at, record.acknowledged_by
    alarm.note = record.note
    connection.execute(update(alarms).filter_by(seq=row.seq).values(is_open=False, document=alarm.model_dump_json()))
    # The count of looks goes on, so that the chance of a false alarm holds over the monitor's whole life.
    process = EProcess.model_validate_json(monitor.e_process).model_copy(update={"sums": {}})
    unrecovered = sorted({*monitor.unrecovered, *(breach.measure for breach in alarm.breaches)})
    changes = {"e_process": process.model_dump_json(), "unrecovered": unrecovered}
    connection.execute(update(monitors).filter_by(seq=monitor.seq).values(changes))


def breached_rates(connection: Connection, monitor_seq: int, metric: str) -> list[str]:
    """Names the rates that the newest acknowledged alarm on this metric was about."""
    closed = select(alarms.c.document).filter_by(monitor_seq=monitor_seq, is_open=False).order_by(alarms.c.seq.desc())
    for alarm in map(Alarm.model_validate_json, connection.scalars(closed.limit(_ALARMS_SEARCHED)).all()):
        if breaches := [breach for breach in alarm.breaches if breach.measure == metric]:
            return [
                GroupRate(breach.attributes, values, breach.group_metric, breach.label, breach.control_for).name
                for breach in breaches
                for values in filter(None, (breach.highest, breach.lowest))
            ]
    return []


def _open_alarm(connection: Connection, monitor_seq: int) -> Row[Any] | None:
    return connection.execute(select(alarms).filter_by(monitor_seq=monitor_seq, is_open=True)).first()
