"""The routes that every kind of job has."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, create_model

from evenhand_schemas.kinds import Kind
from evenhand_schemas.resources.job import ACTIVE, Job, Page, Status
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.specs.policy import PolicyReference
from evenhand_service import examples
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller, require_admin
from evenhand_service.bodies import JsonBody, described_body
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.lookup import NO_SUCH_JOB, JobId, job_or_404
from evenhand_service.problems import problem_responses
from evenhand_service.submitting import REFUSALS, IdempotencyKey, accepted, submit
from evenhand_store import logs
from evenhand_store.access.keys import Caller
from evenhand_store.queue import jobs
from evenhand_store.queue.records import JobRecord
from evenhand_store.queue.removal import delete_job

MAX_WAIT_SECONDS = 300
LOCATION = {"headers": {"Location": {"description": "Its path.", "schema": {"type": "string"}}}}

Tag = Annotated[str, StringConstraints(max_length=601, pattern=r"^[^\x00]*$")]
Model = Annotated[str, StringConstraints(max_length=4_000, pattern=r"^[^\x00]*$")]
Search = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
# pydantic would read a bare year as seconds since 1970.
Moment = Annotated[datetime, BeforeValidator(datetime.fromisoformat)]
Cursor = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")]
Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description=f"Hold the answer until the job ends or this many seconds pass, and {MAX_WAIT_SECONDS} at most.",
    ),
]


class ListFilters(BaseModel, extra="forbid"):
    """A misspelt filter is refused, since it would list another model's newest audit first."""

    tags: list[Tag] = Field(default_factory=list, max_length=20, description="Repeat it to need several tags.")
    status: Status | None = Field(default=None, description="Only jobs with this status.")
    outcome: Outcome | None = Field(default=None, description="Only jobs with this outcome.")
    model: Model | None = Field(default=None, description="Only jobs with this `model`.")
    policy: PolicyReference | None = Field(default=None, description="Only jobs under this policy, or NAME@VERSION.")
    search: Search = Field(default="", description="Only jobs with each word in a name, tag or file, in any case.")
    created_from: Moment | None = Field(default=None, description="Only jobs from this date or time on. Default: UTC.")
    created_before: Moment | None = Field(default=None, description="Only jobs from before this date or time.")
    cursor: Cursor | None = Field(default=None, description="The last page's `next_cursor`.")
    limit: int = Field(default=50, ge=1, le=1_000, description="The most jobs on a page.")
    results: bool = Field(default=True, description="False leaves each `result` null, for a lighter page.")


def _json(text: str, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(text, status, headers, "application/json")


def _models(kind: Kind) -> tuple[Any, Any]:
    """The kind's job and page, under plain names for generated clients."""
    generic_job: Any = Job
    generic_page: Any = Page
    name = kind.name.title()
    job = create_model(f"{name}Job", __base__=generic_job[kind.spec, kind.result], __doc__=Job.__doc__)
    return job, create_model(f"{name}Page", __base__=generic_page[job], __doc__=Page.__doc__)


def delete_if_allowed(gateway: Gateway, caller: Caller, job: JobRecord) -> None:
    if job.summary.policy is not None:
        require_admin(caller, "delete a job that a policy gated")
    delete_job(gateway.database, gateway.storage, job.seq)


def job_routes(kind: Kind) -> APIRouter:
    router = APIRouter(prefix=f"/{kind.plural}", tags=[kind.plural], responses=COMMON_PROBLEMS)
    job_model, page_model = _models(kind)

    @router.post(
        "",
        name=f"create_{kind.name}",
        description=kind.spec.__doc__,
        status_code=202,
        response_model=job_model,
        openapi_extra=described_body(kind.spec, examples.JOBS[kind.name]),
        responses={202: LOCATION, **problem_responses(REFUSALS)},
    )
    async def create(
        gateway: CurrentGateway, caller: CurrentCaller, document: JsonBody, idempotency_key: IdempotencyKey = None
    ) -> Response:
        return accepted(await run_in_threadpool(submit, gateway, caller, kind, document, idempotency_key))

    @router.get(
        "",
        name=f"list_{kind.plural}",
        response_model=page_model,
        responses=problem_responses({422: "A parameter is unknown or not valid."}),
    )
    def list_(gateway: CurrentGateway, caller: CurrentCaller, listing: Annotated[ListFilters, Query()]) -> Response:
        """This project's jobs, newest first."""
        page, before = jobs.list_jobs(
            gateway.database,
            caller.project,
            kind=kind.name,
            status=listing.status,
            outcome=listing.outcome,
            tags=listing.tags,
            model=listing.model,
            policy=listing.policy,
            search=listing.search,
            created_from=listing.created_from,
            created_before=listing.created_before,
            before=None if listing.cursor is None else int(listing.cursor),
            limit=listing.limit,
            results=listing.results,
        )
        items, next_cursor = ",".join(job.to_json() for job in page), "null" if before is None else f'"{before}"'
        return _json(f'{{"items":[{items}],"next_cursor":{next_cursor}}}')

    @router.get("/{id}", name=f"get_{kind.name}", response_model=job_model, responses=NO_SUCH_JOB)
    async def get(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId, wait: Wait = 0) -> Response:
        """The job, with its result once it has succeeded."""
        job = await run_in_threadpool(job_or_404, gateway, caller, kind, job_id)
        logs.job_id.set(job_id)
        if wait and job.summary.status in ACTIVE:
            await gateway.waiters.until_ended(job.seq, min(wait, MAX_WAIT_SECONDS))
            job = await run_in_threadpool(job_or_404, gateway, caller, kind, job_id)
        return _json(job.to_json())

    @router.post("/{id}/cancel", name=f"cancel_{kind.name}", response_model=job_model, responses=NO_SUCH_JOB)
    def cancel(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        """Stop the job. One that has already ended stays as it is."""
        jobs.cancel_job(gateway.database, job_or_404(gateway, caller, kind, job_id).seq)
        return _json(job_or_404(gateway, caller, kind, job_id).to_json())

    @router.delete("/{id}", name=f"delete_{kind.name}", status_code=204, responses=NO_SUCH_JOB)
    def delete(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> None:
        """Stop the job if it is running, and remove it with its files. Uploads stay, since jobs share them."""
        delete_if_allowed(gateway, caller, job_or_404(gateway, caller, kind, job_id))

    return router
