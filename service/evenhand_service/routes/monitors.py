"""Monitors, their batches and their alarms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Row

from evenhand_schemas.errors import InputError
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.resources.job import Page
from evenhand_schemas.resources.monitor import Batch, Monitor
from evenhand_schemas.specs.monitor import Acknowledgement, BatchSpec, LabelsSpec, MonitorSpec
from evenhand_service import examples
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller, require_admin
from evenhand_service.bodies import JsonBody, described_body
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.lookup import ID
from evenhand_service.problems import problem_responses
from evenhand_service.routes.jobs import LOCATION, Cursor
from evenhand_service.specs import refuse, validate
from evenhand_service.submitting import (
    REFUSALS,
    IdempotencyKey,
    accepted,
    checked_submission,
    resolved_submission,
    submission_errors,
)
from evenhand_store.access.keys import Caller
from evenhand_store.monitors import alarms, batches, records
from evenhand_store.monitors.counting import count_all_ended, count_ended
from evenhand_store.queue.records import JobRecord

_AUDIT = KINDS["audit"]
_NO_SUCH_MONITOR = problem_responses({404: "This project has no such monitor.", 422: "A parameter is not valid."})
_AN_AUDIT = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/AuditJob"}}}} | LOCATION
_SENDING = _NO_SUCH_MONITOR | problem_responses(REFUSALS) | {202: _AN_AUDIT}

router = APIRouter(prefix="/monitors", tags=["monitors"], responses=COMMON_PROBLEMS)


class BatchPage(Page[Batch]):
    """A monitor's batches, newest first."""


def _monitor(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    monitor_id: Annotated[str, Path(alias="id", description="The monitor's `id`.")],
) -> Row[Any]:
    row = records.find_monitor(gateway.database, caller.project, monitor_id) if ID.fullmatch(monitor_id) else None
    if row is None:
        raise HTTPException(404, f'There is no monitor "{monitor_id[:100]}".')
    return row


NamedMonitor = Annotated[Row[Any], Depends(_monitor)]


def current_state(gateway: Gateway, row: Row[Any]) -> Monitor:
    """Counts first, so that a caller who has seen a batch's audit end finds it in the monitor."""
    count_ended(gateway.database, row.seq)
    for monitor in records.describe_monitors(gateway.database, row.project, row.id):
        return monitor
    raise HTTPException(404, "This monitor has just been deleted.")


@router.post(
    "",
    description=MonitorSpec.__doc__,
    status_code=201,
    openapi_extra=described_body(MonitorSpec, examples.MONITORS),
    responses={201: LOCATION, **problem_responses(REFUSALS)},
)
def create_monitor(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    document: JsonBody,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Monitor:
    submission = checked_submission(gateway, caller, _AUDIT, document, idempotency_key, model=MonitorSpec)
    with submission_errors(gateway), input_errors():
        row = records.create_monitor(gateway.database, submission)
    response.headers["Location"] = f"/monitors/{row.id}"
    return current_state(gateway, row)


@router.get("")
def list_monitors(gateway: CurrentGateway, caller: CurrentCaller) -> list[Monitor]:
    """This project's monitors, newest first."""
    count_all_ended(gateway.database)
    return records.describe_monitors(gateway.database, caller.project)


@router.get("/{id}", responses=_NO_SUCH_MONITOR)
def get_monitor(gateway: CurrentGateway, monitor: NamedMonitor) -> Monitor:
    """The monitor's state, with its open alarm and the batches that need attention."""
    return current_state(gateway, monitor)


@router.delete("/{id}", status_code=204, responses=_NO_SUCH_MONITOR)
def delete_monitor(gateway: CurrentGateway, caller: CurrentCaller, monitor: NamedMonitor) -> None:
    """Remove the monitor with its history. The audits of its batches stay."""
    if monitor.policy is not None:
        require_admin(caller, "delete a monitor that a policy gates")
    records.delete_monitor(gateway.database, monitor.seq)


@router.post(
    "/{id}/batches",
    description=BatchSpec.__doc__,
    status_code=202,
    openapi_extra=described_body(BatchSpec, examples.BATCHES),
    responses=_SENDING,
)
async def send_batch(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    monitor: NamedMonitor,
    document: JsonBody,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    sent = validate(document, BatchSpec)
    return accepted(await run_in_threadpool(send_table, gateway, caller, monitor, sent, idempotency_key))


@router.post(
    "/{id}/labels",
    description=LabelsSpec.__doc__,
    status_code=202,
    openapi_extra=described_body(LabelsSpec, examples.LABELS),
    responses=_SENDING,
)
async def send_labels(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    monitor: NamedMonitor,
    document: JsonBody,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    sent = validate(document, LabelsSpec)
    return accepted(await run_in_threadpool(send_table, gateway, caller, monitor, sent, idempotency_key))


@router.get("/{id}/batches", responses=_NO_SUCH_MONITOR)
def list_batches(
    gateway: CurrentGateway,
    monitor: NamedMonitor,
    cursor: Annotated[Cursor | None, Query(description="The last page's `next_cursor`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1_000, description="The most batches on a page.")] = 50,
) -> BatchPage:
    """The monitor's batches and their labels, newest first."""
    count_ended(gateway.database, monitor.seq)
    page, before = records.list_batches(gateway.database, monitor.seq, None if cursor is None else int(cursor), limit)
    return BatchPage(items=page, next_cursor=None if before is None else str(before))


@router.post(
    "/{id}/acknowledge",
    description=Acknowledgement.__doc__,
    openapi_extra=described_body(Acknowledgement, examples.ACKNOWLEDGEMENTS),
    responses=_NO_SUCH_MONITOR | problem_responses({409: "An alarm is open that the request does not name."}),
)
def acknowledge(gateway: CurrentGateway, caller: CurrentCaller, monitor: NamedMonitor, document: JsonBody) -> Monitor:
    sent = validate(document, Acknowledgement)
    with input_errors():
        unseen = alarms.acknowledge(gateway.database, monitor.seq, caller, sent)
    if unseen:
        detail = f"Batch {unseen.batch} raised an alarm that this request does not name, so nothing was closed."
        raise HTTPException(409, f'{detail} Read the alarm, and then send its id as `alarm`: "{unseen.id}".')
    return current_state(gateway, monitor)


def send_table(
    gateway: Gateway, caller: Caller, monitor: Row[Any], sent: BatchSpec | LabelsSpec, key: str | None
) -> JobRecord:
    labels_of = sent.batch if isinstance(sent, LabelsSpec) else None
    with submission_errors(gateway), input_errors():
        if labels_of is None:
            audit = batches.audit_of_batch(monitor, sent.uri)
        else:
            audit = batches.audit_of_labels(gateway.database, monitor, labels_of, sent.uri)
        # A monitor keeps the policy that it was made with, even once that version is retired.
        submission = resolved_submission(gateway, caller, _AUDIT, audit, key, _AUDIT.spec)
        submission = replace(submission, sent=[monitor.id, sent.model_dump()])
        job = batches.add_batch(gateway.database, gateway.settings, monitor.seq, submission, sent.uri, labels_of)
    gateway.waker.wake(_AUDIT.queue(submission.spec))
    return job


@contextmanager
def input_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        refuse(str(error))
