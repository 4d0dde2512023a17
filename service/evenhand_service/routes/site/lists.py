"""The job list, a model's history and a policy's page."""

from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Annotated, Literal

from fastapi import HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.job_list import Filters, job_list_page
from evenhand_report.site.model_page import model_page
from evenhand_report.site.policy_pages import policy_page
from evenhand_schemas.kinds import KINDS, PUBLIC_KINDS
from evenhand_schemas.resources.job import Status
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.specs.policy import PolicyReference
from evenhand_service import examples
from evenhand_service.auth import CurrentCaller
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_service.lookup import listed
from evenhand_service.routes.jobs import Cursor, Model, Search, Tag
from evenhand_service.routes.policies import get_policy
from evenhand_service.routes.site.requests import CurrentViewer, site_router
from evenhand_service.submitting import submit
from evenhand_store.monitors.records import describe_monitors
from evenhand_store.policies import list_versions
from evenhand_store.queue.jobs import latest_audits, list_jobs
from evenhand_store.queue.search import search_form

_JOBS_IN_A_HISTORY, _MODELS_OF_A_POLICY = 100, 500

router = site_router()

Day = date | Literal[""]


def _midnight(day: Day, *, days_later: int = 0) -> datetime | None:
    return datetime.combine(min(day, date(9000, 1, 1)), time(), UTC) + timedelta(days_later) if day else None


@router.get("/")
def job_list(
    viewer: CurrentViewer,
    gateway: CurrentGateway,
    caller: CurrentCaller,
    kind: Annotated[str, Query(pattern=f"^({'|'.join(PUBLIC_KINDS)})?$")] = "",
    status: Status | Literal[""] = "",
    tag: Annotated[list[Tag] | None, Query(max_length=21)] = None,
    first_day: Day = "",
    last_day: Day = "",
    metric: str = "",
    search: Search = "",
    outcome: Outcome | Literal[""] = "",
    policy: PolicyReference | Literal[""] = "",
    cursor: Cursor | None = None,
) -> Response:
    tags = list(dict.fromkeys(filter(None, tag or [])))
    filters = Filters(kind, status, tags, str(first_day), str(last_day), metric, search.strip(), outcome, policy)
    page, older = list_jobs(
        gateway.database,
        caller.project,
        kind=kind or None,
        status=status or None,
        outcome=outcome or None,
        tags=tags,
        policy=policy or None,
        search=search,
        created_from=_midnight(first_day),
        created_before=_midnight(last_day, days_later=1),
        before=None if cursor is None else int(cursor),
        # Only the trend over some tags needs the results.
        results=bool(filters.tags),
    )
    monitors = [
        monitor
        for monitor in describe_monitors(gateway.database, caller.project)
        if all(word in search_form(monitor.name) for word in search_form(search).split())
    ]
    return page_response(job_list_page(viewer, list(map(listed, page)), filters, older, monitors))


@router.post("/example")
def run_example(gateway: CurrentGateway, caller: CurrentCaller) -> Response:
    submit(gateway, caller, KINDS["audit"], examples.AUDIT)
    return RedirectResponse("./", 303)


@router.get("/history")
def history(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, model: Model) -> Response:
    of_model = partial(list_jobs, gateway.database, caller.project, model=model, with_copies=True)
    # A monitor's many batches must not push the audits of releases off the page.
    pages = [of_model(of_batches=of_batches, limit=_JOBS_IN_A_HISTORY) for of_batches in (False, True)]
    jobs = sorted((job for page, _ in pages for job in page), key=lambda job: job.seq, reverse=True)
    if not jobs:
        raise HTTPException(404, f'No job is about the model "{model[:100]}".')
    return page_response(model_page(viewer, model, list(map(listed, jobs)), has_older=any(older for _, older in pages)))


@router.get("/policies/{name}/page")
def policy(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, name: PolicyReference) -> Response:
    shown = get_policy(gateway, caller, name)
    versions = list_versions(gateway.database, caller.project, shown.name)
    audits = list(map(listed, latest_audits(gateway.database, caller.project, shown.name, _MODELS_OF_A_POLICY)))
    return page_response(policy_page(viewer, shown, versions, audits, has_more=len(audits) == _MODELS_OF_A_POLICY))
