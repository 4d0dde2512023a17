"""Starting a repair from a failed audit, or from an earlier repair."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from evenhand_report.site.form_pages import repair_form_page
from evenhand_report.site.form_values import Document, Form, put_fields, take_fields
from evenhand_report.site.inputs import FormError
from evenhand_report.site.repair_spec import repair_of_audit
from evenhand_report.site.spec_fields import READING, REPAIR
from evenhand_schemas.base import as_list
from evenhand_schemas.kinds import KINDS, Kind
from evenhand_service.auth import CurrentCaller
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_service.lookup import JobId, job_or_404, listed
from evenhand_service.routes.site.job_pages import spec_to_repeat
from evenhand_service.routes.site.requests import (
    CurrentViewer,
    form_with_files,
    noting_refusals,
    site_router,
    start_and_follow,
)
from evenhand_store.queue.records import JobRecord

_FIELDS = [*REPAIR, *READING]


def _repair_of(job: JobRecord) -> Document:
    spec = spec_to_repeat(job)
    return spec if job.summary.kind == "remediation" else repair_of_audit(spec)


def repair_routes(kind: Kind) -> APIRouter:
    router = site_router(f"/{kind.plural}/{{id}}")

    @router.get("/repair", name=f"repair_form_of_{kind.name}")
    def repair_form(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
        job = job_or_404(gateway, caller, kind, job_id)
        spec = _repair_of(job)
        kept = {"dataset.uri": as_list(spec["dataset"].get("uri")), "accept": spec.get("accept", [])}
        return page_response(repair_form_page(viewer, listed(job), Form(take_fields(spec, _FIELDS) | kept)))

    @router.post("/repair", name=f"start_repair_of_{kind.name}")
    def start_repair(
        viewer: CurrentViewer,
        gateway: CurrentGateway,
        caller: CurrentCaller,
        job_id: JobId,
        form: Annotated[Form, Depends(form_with_files("table"))],
    ) -> Response:
        job = job_or_404(gateway, caller, kind, job_id)
        form["dataset.uri"] = [form.one("table") or form.one("dataset.uri")]
        with noting_refusals() as errors:
            if not form.one("dataset.uri"):
                raise FormError("table", "choose a file")
            spec: Document = _repair_of(job) | {"accept": form.get("accept", [])}
            take_fields(spec, _FIELDS)
            put_fields(spec, form, _FIELDS)
            spec.setdefault("dataset", {})["uri"] = form.one("dataset.uri")
            return start_and_follow(gateway, caller, KINDS["remediation"], spec, viewer, form.one("once"))
        return page_response(repair_form_page(viewer, listed(job), form, errors), 422)

    return router
