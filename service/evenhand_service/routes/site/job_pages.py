"""A job's page, and its buttons."""

import json

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from evenhand_report.outline import summarise
from evenhand_report.site.form_values import Document
from evenhand_report.site.job_page import job_page
from evenhand_schemas.kinds import Kind
from evenhand_service.auth import CurrentCaller
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_service.lookup import JobId, job_or_404, listed
from evenhand_service.routes.jobs import delete_if_allowed
from evenhand_service.routes.site.requests import CurrentViewer, site_router, start_and_follow
from evenhand_store.monitors.records import find_monitor
from evenhand_store.queue.jobs import cancel_job
from evenhand_store.queue.records import JobRecord


def spec_to_repeat(job: JobRecord) -> Document:
    """Leaves out the webhook, whose receiver waits for the first job alone."""
    if listed(job).monitor_id:
        raise HTTPException(
            409, "This is the audit of a monitor's batch. Send the batch again from the monitor's page."
        )
    return {name: value for name, value in json.loads(job.spec_json).items() if name != "webhook_url"}


def job_page_routes(kind: Kind) -> APIRouter:
    router = site_router(f"/{kind.plural}/{{id}}")

    @router.get("/page", name=f"{kind.name}_page")
    def page(
        viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId, follow: bool = False
    ) -> Response:
        record = job_or_404(gateway, caller, kind, job_id)
        if follow and record.result_json:
            return RedirectResponse("report", 303)
        job = listed(record)
        summary = summarise(kind.result.model_validate(job.result)) if job.result else None
        has_monitor = bool(job.monitor_id and find_monitor(gateway.database, caller.project, job.monitor_id))
        return page_response(job_page(viewer, job, summary, has_monitor=has_monitor, follows=follow))

    @router.post("/stop", name=f"stop_{kind.name}_in_page")
    def stop(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        cancel_job(gateway.database, job_or_404(gateway, caller, kind, job_id).seq)
        return RedirectResponse("page", 303)

    @router.post("/remove", name=f"remove_{kind.name}_in_page")
    def remove(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        delete_if_allowed(gateway, caller, job_or_404(gateway, caller, kind, job_id))
        return RedirectResponse(viewer.root, 303)

    @router.post("/again", name=f"repeat_{kind.name}_in_page")
    def again(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        return start_and_follow(
            gateway, caller, kind, spec_to_repeat(job_or_404(gateway, caller, kind, job_id)), viewer
        )

    return router
