"""The pages for a browser: the job list, a model's history and a monitor's."""

import json
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.frame import Viewer
from evenhand_report.site.job_list import Filters, ListedJob, job_list_page
from evenhand_report.site.model_page import model_page
from evenhand_report.site.monitor_page import monitor_page
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.resources.job import Status
from evenhand_schemas.specs.monitor import Acknowledgement
from evenhand_service import examples
from evenhand_service.auth import SIGN_IN_COOKIE, CurrentCaller
from evenhand_service.bodies import FormBody
from evenhand_service.browsers import page_response, root_of
from evenhand_service.gateway import CurrentGateway
from evenhand_service.routes.jobs import Cursor, Model, Tag
from evenhand_service.routes.monitors import NamedMonitor, current_state
from evenhand_service.specs import validate
from evenhand_service.submitting import submit
from evenhand_store.access.keys import Caller
from evenhand_store.monitors.alarms import acknowledge
from evenhand_store.monitors.records import describe_monitors, list_batches
from evenhand_store.queue.jobs import list_jobs
from evenhand_store.queue.records import JobRecord

_POINTS_IN_A_HISTORY = 100

router = APIRouter(include_in_schema=False)

Day = date | Literal[""]


def _viewer(request: Request, caller: Caller) -> Viewer:
    is_signed_in = caller.key_id is not None and SIGN_IN_COOKIE in request.cookies
    return Viewer(root_of(request), caller.project, is_signed_in)


def _listed(job: JobRecord) -> ListedJob:
    result = json.loads(job.result_json or "{}")
    return ListedJob(job.summary, json.loads(job.spec_json), result.get("after", result))


def _midnight(day: Day, *, days_later: int = 0) -> datetime | None:
    return datetime.combine(min(day, date(9000, 1, 1)), time(), UTC) + timedelta(days_later) if day else None


@router.get("/")
def job_list(
    request: Request,
    gateway: CurrentGateway,
    caller: CurrentCaller,
    kind: Annotated[str, Query(pattern="^[a-z]{0,20}$")] = "",
    status: Status | Literal[""] = "",
    tag: Annotated[list[Tag] | None, Query(max_length=21)] = None,
    first_day: Day = "",
    last_day: Day = "",
    metric: str = "",
    cursor: Cursor | None = None,
) -> Response:
    filters = Filters(kind, status, list(dict.fromkeys(filter(None, tag or []))), str(first_day), str(last_day), metric)
    page, older = list_jobs(
        gateway.database,
        caller.project,
        kind=kind or None,
        status=status or None,
        tags=filters.tags,
        created_from=_midnight(first_day),
        created_before=_midnight(last_day, days_later=1),
        before=None if cursor is None else int(cursor),
        # Only the trend over some tags needs the results.
        results=bool(filters.tags),
    )
    monitors = describe_monitors(gateway.database, caller.project)
    return page_response(job_list_page(_viewer(request, caller), list(map(_listed, page)), filters, older, monitors))


@router.post("/example")
def run_example(gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    submit(gateway, caller, KINDS["audit"], examples.AUDIT)
    return RedirectResponse("./", 303)


@router.get("/history")
def history(request: Request, gateway: CurrentGateway, caller: CurrentCaller, model: Model) -> Response:
    page, older = list_jobs(gateway.database, caller.project, model=model, limit=_POINTS_IN_A_HISTORY)
    if not page:
        raise HTTPException(404, f'No job is about the model "{model[:100]}".')
    return page_response(model_page(_viewer(request, caller), model, list(map(_listed, page)), has_older=bool(older)))


@router.get("/monitors/{id}/report")
def monitor_report(request: Request, gateway: CurrentGateway, caller: CurrentCaller, monitor: NamedMonitor) -> Response:
    state = current_state(gateway, monitor)
    batches, _ = list_batches(gateway.database, monitor.seq, None, _POINTS_IN_A_HISTORY)
    return page_response(monitor_page(_viewer(request, caller), state, batches))


@router.post("/monitors/{id}/report")
def acknowledge_in_page(
    gateway: CurrentGateway, caller: CurrentCaller, monitor: NamedMonitor, form: FormBody
) -> Response:
    acknowledge(gateway.database, monitor.seq, caller, validate(form, Acknowledgement).note)
    return RedirectResponse("report", 303)
