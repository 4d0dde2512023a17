"""Counts the batches whose audits have ended.

Batches are counted in the order that they were sent, each in one transaction. So no fault, and no order in which
workers finish, can change a figure.
"""

from typing import Any

from sqlalchemy import Connection, Engine, Row, select, update

from evenhand_schemas.resources.job import ACTIVE
from evenhand_schemas.resources.monitor import UNJUDGED
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult
from evenhand_store.database.tables import batches, jobs, monitors
from evenhand_store.monitors.alarms import breached_rates, raise_alarm
from evenhand_store.monitors.comparisons import BatchRates, group_sizes, read_rates, respell_groups
from evenhand_store.monitors.coverage import Coverage
from evenhand_store.monitors.e_process import EProcess
from evenhand_store.monitors.late_labels import too_few_labels
from evenhand_store.monitors.notices import announce_state
from evenhand_store.monitors.records import lock_monitor

_MOST_GAPS = 10
_BY_GROUP = {"strata", "against_reference", "standardized_means"}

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
                announce_state(connection, monitor.seq)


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
        _clear_failures(connection, monitor, batch, ("failed",))
        return found | {"status": "repeated", "detail": f"It has the same bytes as batch {first.number}."}
    if not batch.is_labels:
        connection.execute(update(monitors).filter_by(seq=monitor.seq).values(counted=monitors.c.counted + 1))
        found["awaits_labels"] = monitor.labels_due is not None
        return found | _judge(connection, monitor, batch, result)

    labelled = connection.execute(of_monitor.filter_by(number=batch.number, is_labels=False)).one()
    if labelled.status == "repeated" or not set((labelled.sha256 or "-").split()) <= set(hashes):
        detail = f"Batch {batch.number} was not counted, or its file has changed since."
        return {"status": "failed", "detail": detail}
    shortfall = too_few_labels(monitor, result, labelled.rows)
    if shortfall is None:
        connection.execute(update(batches).filter_by(seq=labelled.seq).values(awaits_labels=False))
        return found | _judge(connection, monitor, batch, result, rows_are_new=labelled.awaits_labels)
    return found | _judge_a_part(connection, monitor, batch, result, [shortfall] * labelled.awaits_labels)


def _judge(
    connection: Connection, monitor: Row[Any], batch: Row[Any], result: AuditResult, *, rows_are_new: bool = True
) -> Columns:
    """A batch in doubt counts toward an alarm, as an audit in doubt can fail. It cannot make the monitor `ok`."""
    coverage, targets = Coverage.model_validate_json(monitor.coverage), _targets_of(monitor, batch, result)
    respell_groups(result, coverage.groups)
    rates = read_rates(result, targets)
    _test(connection, monitor, batch, rates, rows_are_new=rows_are_new)
    gaps = list(rates.gaps)
    # A misspelt group will not come again.
    if all(doubt.code != "group_spelling" for doubt in result.doubts):
        coverage.expect(rates.group_sizes)
        if not batch.is_labels:
            # The targets that await labels must be seen in this batch's groups too.
            coverage.expect(read_rates(result, [each for each in result.targets if not each.advisory]).group_sizes)
            gaps += coverage.add_groups(group_sizes(result), result.overall.n)
    changes: Columns = {}
    if not result.doubts:
        gaps += coverage.add_rates(rates)
        compared = {target.measure for target in targets} - set(rates.gaps.values())
        changes["unmeasured"] = sorted(set(monitor.unmeasured) - compared)
        if rows_are_new:
            met = compared.intersection(monitor.unrecovered)
            met = {metric for metric in met if _has_recovered(connection, monitor, metric, rates, coverage)}
            changes["unrecovered"] = sorted(set(monitor.unrecovered) - met)
        if not batch.is_labels:
            changes["last_judged_at"] = batch.created_at
        if not gaps:
            _clear_failures(connection, monitor, batch, UNJUDGED if batch.is_labels else ("failed",))
    changes |= {"coverage": coverage.model_dump_json(), "unseen": coverage.unseen}
    connection.execute(update(monitors).filter_by(seq=monitor.seq).values(changes))
    return _findings(result, targets, gaps) | ({"counts": rates.counts} if rows_are_new else {})


def _judge_a_part(
    connection: Connection, monitor: Row[Any], batch: Row[Any], result: AuditResult, gaps: list[str]
) -> Columns:
    """A few of a batch's labels can raise an alarm, and can do nothing else."""
    targets = _targets_of(monitor, batch, result)
    respell_groups(result, Coverage.model_validate_json(monitor.coverage).groups)
    _test(connection, monitor, batch, read_rates(result, targets), rows_are_new=False)
    return _findings(result, targets, gaps)


def _targets_of(monitor: Row[Any], batch: Row[Any], result: AuditResult) -> list[TargetResult]:
    targets = [each for each in result.targets if not each.advisory]
    if monitor.labels_due is None:
        return targets
    # A batch and its labels share the targets between them, so that no row counts twice for one.
    return [each for each in targets if each.info.compares_predictions_alone != batch.is_labels]


def _findings(result: AuditResult, targets: list[TargetResult], gaps: list[str]) -> Columns:
    return {
        "status": "in_doubt" if result.doubts else "incomplete" if gaps else "judged",
        "detail": " ".join([*(doubt.detail for doubt in result.doubts), *gaps[:_MOST_GAPS]]),
        "targets": [target.model_dump(mode="json", exclude_defaults=True, exclude=_BY_GROUP) for target in targets],
    }


def _test(connection: Connection, monitor: Row[Any], batch: Row[Any], rates: BatchRates, *, rows_are_new: bool) -> None:
    if not (comparisons := list(rates.targets)):
        return
    tested = process = EProcess.model_validate_json(monitor.e_process)
    if rows_are_new:
        process.add(rates.counts, comparisons)
    else:
        tested = process.add_apart(rates.counts, comparisons)
    connection.execute(update(monitors).filter_by(seq=monitor.seq).values(e_process=process.model_dump_json()))
    if breached := tested.breached(comparisons, monitor.alpha):
        raise_alarm(connection, monitor, batch, rates, breached)


def _has_recovered(
    connection: Connection, monitor: Row[Any], metric: str, rates: BatchRates, coverage: Coverage
) -> bool:
    """Whether this batch's estimates meet the metric's targets, with the groups of its last alarm among them.

    A batch that misses them restarts the count of those groups' rows.
    """
    own = (comparison for comparison, target in rates.targets.items() if target.measure == metric)
    breached = breached_rates(connection, monitor.seq, metric)
    if any(comparison.excess(rates.counts) > 1e-12 for comparison in own):
        coverage.restart_recovery(breached)
        return False
    return all(coverage.shows_again(name, rates) for name in breached)


def _clear_failures(connection: Connection, monitor: Row[Any], batch: Row[Any], statuses: tuple[str, ...]) -> None:
    """A file makes up for earlier tries of its URI, and a table of labels for the earlier tables of its batch."""
    same = (batches.c.number == batch.number) & batches.c.is_labels if batch.is_labels else batches.c.uri == batch.uri
    earlier = update(batches).where(batches.c.monitor_seq == monitor.seq, same, batches.c.status.in_(statuses))
    connection.execute(earlier.values(is_cleared=True))
