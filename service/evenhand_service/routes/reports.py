"""A succeeded job's report, and its evidence."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from evenhand_report.views import VIEWS, Format
from evenhand_schemas.kinds import Kind
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller
from evenhand_service.browsers import PAGE_HEADERS, asks_for_html
from evenhand_service.evidence import evidence_of
from evenhand_service.gateway import CurrentGateway
from evenhand_service.lookup import NO_SUCH_JOB, NOT_SUCCEEDED, JobId, job_or_404
from evenhand_service.reports import stored_report

_ZIP = "application/zip"
_CONTENT = {view.media_type: {"schema": {"type": "string"}} for view in VIEWS.values()}


def report_routes(kind: Kind) -> APIRouter:
    router = APIRouter(
        prefix=f"/{kind.plural}", tags=[kind.plural], responses=COMMON_PROBLEMS | NO_SUCH_JOB | NOT_SUCCEEDED
    )

    @router.get(
        "/{id}/report",
        name=f"get_{kind.name}_report",
        response_class=Response,
        responses={200: {"description": "The report.", "content": _CONTENT}},
    )
    def report(
        request: Request,
        gateway: CurrentGateway,
        caller: CurrentCaller,
        job_id: JobId,
        form: Annotated[Format, Query(alias="format", description="Which view of the result.")] = "html",
    ) -> Response:
        """One self-contained HTML page, or the same result as Markdown, JUnit XML or CSV."""
        view, job = VIEWS[form], job_or_404(gateway, caller, kind, job_id)
        disposition = f'{"inline" if form == "html" else "attachment"}; filename="{kind.name}-{job_id}{view.suffix}"'
        # A browser must not show the report again once its user has signed out.
        headers = {"Content-Disposition": disposition} | (PAGE_HEADERS if asks_for_html(request.headers) else {})
        return Response(stored_report(gateway, job, view), 200, headers, view.media_type)

    @router.get(
        "/{id}/evidence",
        name=f"get_{kind.name}_evidence",
        response_class=Response,
        responses={
            200: {"description": "The zip.", "content": {_ZIP: {"schema": {"type": "string", "format": "binary"}}}}
        },
    )
    def evidence(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        """One zip with the spec, the result, the report, the policy and a manifest. `evenhand verify` checks it."""
        content = evidence_of(gateway, job_or_404(gateway, caller, kind, job_id))
        return Response(content, 200, {"Content-Disposition": f'attachment; filename="evidence-{job_id}.zip"'}, _ZIP)

    return router
