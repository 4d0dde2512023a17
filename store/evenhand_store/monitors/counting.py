"""Counts the batches whose audits have ended.

Batches are counted in the order that they were sent, each in one transaction. So no fault, and no order in which
workers finish, can change a figure.
"""

import json
from typing import Any

from sqlalchemy import Connection, Engine, Row, select, update

from evenhand_schemas.metrics import METRICS
from evenhand_schemas.resources.job import ACTIVE
from evenhand_schemas.resources.monitor import UNJUDGED
from evenhand_schemas.results.audit import AuditResult, TargetResult
from evenhand_store.database.tables import batches, jobs, monitors
from evenhand_store.monitors.alarms import raise_alarm
from evenhand_store.monitors.comparisons import BatchRates, GroupRate, read_rates
from evenhand_store.monitors.e_process import EProcess
from evenhand_store.monitors.records import lock_monitor

# A group is missing if its share of the last batch would give it this many rows in the new one.
_ROWS_EXPECTED = 20

Columns = dict[str, Any]


def count_all_ended(database: Engine) -> None:
    with database.connect() as connection:
        waiting = connection.scalars(select(batches.c.monitor_seq).filter_by(status="pending").distinct()).all()
    for monitor_seq in waiting:
        count_ended(database, monitor_seq)


def count_ended(database: Engine, monitor_seq: int) -> None:
    while True:
        with database.connect() as connection:
            if _next_ended(connection, monitor_seq) is None:
                return
        with database.begin() as connection:
            # Another gateway may have counted it meanwhile.
            if (monitor := lock_monitor(connection, monitor_seq)) and (batch := _next_ended(connection, monitor_seq)):
                columns = _count(connection, monitor, batch)
                connection.execute(update(batches).filter_by(seq=batch.seq).values(columns))


def _next_ended(connection: Connection, monitor_seq: int) -> Row[Any] | None:
    query = select(batches, jobs.c.status.label("job_status"), jobs.c.error, jobs.c.result)
    query = query.outerjoin(jobs, jobs.c.id == batches.c.job_id).order_by(batches.c.seq).limit(1)
    row = connection.execute(query.where(batches.c.monitor_seq == monitor_seq, batches.c.status == "pending")).first()
    return None if row is None or row.job_status in ACTIVE else row


def _count(connection: Connection, monitor: Row[Any], batch: Row[Any]) -> Columns:
    """Updates the monitor, and returns what to record of the batch."""
    if batch.result is None:
        cause = batch.error["detail"] if batch.error else f"Its audit was {batch.job_status or 'deleted'}."
        return {"status": "failed", "detail": cause}
    result = AuditResult.model_validate_json(batch.result)
    of_monitor = select(batches).filter_by(monitor_seq=monitor.seq)
    hashes = list(result.provenance.data_sha256.values())
    found: Columns = {"sha256": " ".join(sorted(hashes)), "rows": result.overall.n}
    if first := connection.execute(of_monitor.filter_by(sha256=found["sha256"]).order_by(batches.c.seq)).first():
        _clear_failures(connection, monitor, batch)
        return found | {"status": "repeated", "detail": f"It has the same bytes as batch {first.number}."}
    if batch.is_labels:
        labelled = connection.execute(of_monitor.filter_by(number=batch.number, is_labels=False)).one()
        if not labelled.awaits_labels or not set((labelled.sha256 or "-").split()) <= set(hashes):
            detail = f"Batch {batch.number} awaits no labels, or its file has changed since it was counted."
            return {"status": "failed", "detail": detail}
    else:
        connection.execute(update(monitors).filter_by(seq=monitor.seq).values(counted=monitors.c.counted + 1))

    targets = [each for each in result.targets if not each.advisory]
    if monitor.labels_due is not None:
        # A batch and its labels share the targets between them, so that no row counts twice for one.
        targets = [each for each in targets if METRICS[each.metric].compares_predictions_alone != batch.is_labels]
    found["targets"] = [target.model_dump(mode="json", exclude_defaults=True, exclude={"strata"}) for target in targets]
    if result.doubts:
        return found | {"status": "in_doubt", "detail": " ".join(doubt.detail for doubt in result.doubts)}
    rates = read_rates(result, targets)
    gaps = [*rates.gaps, *([] if batch.is_labels else _missing_groups(connection, monitor, result))]
    _test(connection, monitor, batch, rates, targets)
    found |= {"counts": rates.counts, "awaits_labels": monitor.labels_due is not None and not batch.is_labels}
    if batch.is_labels:
        connection.execute(update(batches).filter_by(seq=labelled.seq).values(awaits_labels=False))
    if gaps:
        return found | {"status": "incomplete", "detail": " ".join(gaps)}
    _clear_failures(connection, monitor, batch)
    return found | {"status": "judged"}


def _test(
    connection: Connection, monitor: Row[Any], batch: Row[Any], rates: BatchRates, targets: list[TargetResult]
) -> None:
    changes: Columns = {} if batch.is_labels else {"last_judged_at": batch.created_at}
    if comparisons := list(rates.targets):
        process = EProcess.model_validate_json(monitor.e_process)
        process.add(rates.counts, comparisons)
        changes["e_process"] = process.model_dump_json()
        # A metric has been seen to hold once one batch's estimates meet it, after the last acknowledgement.
        missed = {rates.targets[each].metric for each in comparisons if each.excess(rates.counts) > 1e-12}
        changes["unmeasured"] = sorted(set(monitor.unmeasured) - {target.metric for target in targets})
        changes["unrecovered"] = sorted(set(monitor.unrecovered) - ({target.metric for target in targets} - missed))
        if breached := process.breached(comparisons, monitor.alpha):
            raise_alarm(connection, monitor, batch, rates, breached)
    if changes:
        connection.execute(update(monitors).filter_by(seq=monitor.seq).values(changes))


def _missing_groups(connection: Connection, monitor: Row[Any], result: AuditResult) -> list[str]:
    """A group that drops out of the batches takes its disparity with it."""
    shares = {
        GroupRate(breakdown.attributes, group.values, "").name: group.n / result.overall.n
        for breakdown in result.breakdowns
        for group in breakdown.groups
        if len(breakdown.attributes) == 1
    }
    connection.execute(update(monitors).filter_by(seq=monitor.seq).values(group_shares=json.dumps(shares)))
    gone = [
        GroupRate.named(name)
        for name, share in json.loads(monitor.group_shares).items()
        if name not in shares and share * result.overall.n >= _ROWS_EXPECTED
    ]
    return [f'By {each.attributes[0]}, "{each.values[0]}" had rows in the batch before, and has none.' for each in gone]


def _clear_failures(connection: Connection, monitor: Row[Any], batch: Row[Any]) -> None:
    """Sending a file again makes up for an audit of it that failed to run. Mended labels make up for any others."""
    same = (batches.c.number == batch.number) & batches.c.is_labels & batches.c.status.in_(UNJUDGED)
    if not batch.is_labels:
        same = (batches.c.uri == batch.uri) & (batches.c.status == "failed")
    connection.execute(update(batches).where(batches.c.monitor_seq == monitor.seq, same).values(is_cleared=True))
