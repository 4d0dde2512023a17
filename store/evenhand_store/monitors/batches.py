"""Adds a batch, or its labels, to a monitor. Each is an ordinary audit."""

import json
from typing import Any

from sqlalchemy import Engine, Row, func, select

from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.job import JobSpec
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import batches
from evenhand_store.monitors.records import lock_monitor
from evenhand_store.queue.jobs import Submission, insert_job
from evenhand_store.queue.records import JobRecord
from evenhand_store.settings import Settings

_MONITOR_FIELDS = ("name", "webhook_url", "quiet_after_days", "labels_due_days", "min_labelled_share")


def audit_of_batch(monitor: Row[Any], uri: str) -> dict[str, Any]:
    """Writes the spec of a batch's audit. It is the monitor's own, and the engine leaves out what needs late labels."""
    return _audit_of(monitor, uri) | ({} if monitor.labels_due is None else {"labels_pending": True})


def audit_of_labels(database: Engine, monitor: Row[Any], number: int, uri: str) -> dict[str, Any]:
    """Writes the spec that audits a batch again, joined to its labels."""
    if monitor.labels_due is None:
        raise InputError(
            "This monitor's batches hold their own labels. For later labels, a monitor needs labels_due_days."
        )
    with database.connect() as connection:
        query = select(batches.c.uri).filter_by(monitor_seq=monitor.seq, number=number, is_labels=False)
        if (batch_uri := connection.scalar(query)) is None:
            raise InputError(f"This monitor has no batch {number}.")
    document = _audit_of(monitor, batch_uri)
    dataset = document["dataset"]
    label = dataset["label"]
    joined = [f"joined.{name}" for name in label] if isinstance(label, list) else f"joined.{label}"
    dataset |= {"join": {"uri": uri, "on": dataset["id"]}, "label": joined}
    return document


def _audit_of(monitor: Row[Any], uri: str) -> dict[str, Any]:
    document = {name: value for name, value in json.loads(monitor.spec).items() if name not in _MONITOR_FIELDS}
    tags = JobSpec(tags=document.get("tags", [])).tag_list
    return document | {"dataset": document["dataset"] | {"uri": uri}, "tags": [*tags, f"monitor={monitor.id}"]}


def add_batch(
    database: Engine, settings: Settings, monitor_seq: int, submission: Submission, uri: str, labels_of: int | None
) -> JobRecord:
    """Queues the audit and records the batch in one transaction, so that neither is ever there without the other."""
    with database.begin() as connection:
        if lock_monitor(connection, monitor_seq) is None:
            raise InputError("This monitor has just been deleted.")
        job = insert_job(connection, settings, submission)
        last = connection.scalar(select(func.max(batches.c.number)).filter_by(monitor_seq=monitor_seq)) or 0
        values = {"monitor_seq": monitor_seq, "job_id": job.summary.id, "uri": uri, "created_at": NOW}
        values |= {"number": labels_of or last + 1, "is_labels": labels_of is not None}
        connection.execute(upsert(connection, batches).values(values).on_conflict_do_nothing())
        return job
