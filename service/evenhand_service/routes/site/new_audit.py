"""Starting an audit: the files are uploaded, a worker inspects them, and their form becomes a spec."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.form_pages import audit_form_page, files_page, reading_page
from evenhand_report.site.form_values import Document, Form, audit_of_form, form_of_audit, put_fields, take_fields
from evenhand_report.site.frame import Viewer
from evenhand_report.site.inputs import FormError
from evenhand_report.site.listed_job import ListedJob
from evenhand_report.site.spec_fields import READING
from evenhand_schemas.kinds import INSPECTION, KINDS
from evenhand_schemas.resources.problem import FieldError
from evenhand_schemas.specs.dataset import TableFile
from evenhand_schemas.specs.policy import PolicyName
from evenhand_service.auth import CurrentCaller
from evenhand_service.bodies import FormBody
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.lookup import ID, JobId, job_or_404, listed
from evenhand_service.problems import InvalidFieldsError
from evenhand_service.routes.site.job_pages import spec_to_repeat
from evenhand_service.routes.site.requests import (
    CurrentViewer,
    form_with_files,
    noting_refusals,
    site_router,
    start_and_follow,
)
from evenhand_service.specs import parse_document
from evenhand_service.submitting import submit
from evenhand_store.access.keys import Caller
from evenhand_store.policies import list_policies
from evenhand_store.queue.jobs import find_job
from evenhand_store.queue.records import JobRecord

_AUDIT = KINDS["audit"]
ChosenPolicy = PolicyName | Literal[""]

router = site_router()


def _inspection(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> ListedJob:
    job = find_job(gateway.database, caller.project, INSPECTION.name, job_id) if ID.fullmatch(job_id) else None
    if job is None:
        raise HTTPException(404, "There is no such form. A form is kept for a day, so start the audit again.")
    return listed(job)


Inspection = Annotated[ListedJob, Depends(_inspection)]


def _earlier(gateway: Gateway, caller: Caller, job_id: str | None) -> JobRecord | None:
    return job_or_404(gateway, caller, _AUDIT, job_id) if job_id else None


def _earlier_if_kept(gateway: Gateway, caller: Caller, inspection: ListedJob) -> JobRecord | None:
    """The form of the uploaded files must open even if the earlier audit has been deleted meanwhile."""
    return find_job(gateway.database, caller.project, _AUDIT.name, inspection.spec.get("earlier") or "")


def _table_file(spec: Document) -> Document:
    return {name: value for name, value in spec["dataset"].items() if name in TableFile.model_fields}


def _inspect(gateway: Gateway, caller: Caller, viewer: Viewer, spec: Document, policy: str = "") -> Response:
    job = submit(gateway, caller, INSPECTION, spec)
    return RedirectResponse(f"{viewer.root}new/{job.summary.id}?{urlencode({'follow': 1, 'policy': policy})}", 303)


@router.get("/new")
def choose_files(
    viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, earlier: str = "", policy: ChosenPolicy = ""
) -> Response:
    job = _earlier(gateway, caller, earlier)
    return page_response(files_page(viewer, listed(job) if job else None, policy))


@router.post("/new")
def upload_files(
    viewer: CurrentViewer,
    gateway: CurrentGateway,
    caller: CurrentCaller,
    form: Annotated[Form, Depends(form_with_files("table", "model"))],
) -> Response:
    earlier = _earlier(gateway, caller, form.one("earlier"))
    with noting_refusals() as errors:
        if form.one("table"):
            table = {"uri": form.one("table")}
        elif earlier:
            table = _table_file(spec_to_repeat(earlier))
        else:
            raise FormError("table", "choose a file")
        model = {"uri": form.one("model")} if form.one("model") else None
        spec = {"dataset": table, "model": model, "earlier": form.one("earlier") or None}
        return _inspect(gateway, caller, viewer, spec, form.one("policy"))
    return page_response(files_page(viewer, listed(earlier) if earlier else None, form.one("policy"), errors), 422)


@router.post("/audits/{id}/edit")
def edit_audit(viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
    table = _table_file(spec_to_repeat(job_or_404(gateway, caller, _AUDIT, job_id)))
    return _inspect(gateway, caller, viewer, {"dataset": table, "earlier": job_id})


@router.post("/new/{id}/read")
def read_again(
    viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, inspection: Inspection, form: FormBody
) -> Response:
    spec = {**inspection.spec, "dataset": {"uri": inspection.spec["dataset"]["uri"]}}
    put_fields(spec, form, READING)
    return _inspect(gateway, caller, viewer, spec, form.one("policy"))


@router.get("/new/{id}")
def audit_form(
    viewer: CurrentViewer,
    gateway: CurrentGateway,
    caller: CurrentCaller,
    inspection: Inspection,
    follow: bool = False,
    policy: ChosenPolicy = "",
) -> Response:
    """While the inspection runs, its page follows it. Once it has ended, that page leads to the form."""
    if follow != inspection.is_active:
        query = urlencode({"follow": int(inspection.is_active), "policy": policy})
        return RedirectResponse(f"{inspection.summary.id}?{query}", 303)
    if not inspection.result:
        form = take_fields({"dataset": dict(inspection.spec["dataset"])}, READING)
        form["policy"] = [policy]
        return page_response(reading_page(viewer, inspection, form))
    earlier = _earlier_if_kept(gateway, caller, inspection)
    form = form_of_audit(_first_spec(inspection, spec_to_repeat(earlier) if earlier else None))
    form["policy"] = [policy or form.one("policy")]
    return _form_page(viewer, gateway, caller, inspection, form)


def _first_spec(inspection: ListedJob, earlier: Document | None) -> Document:
    """The draft or the earlier audit's spec, with the files that were inspected."""
    draft = inspection.result["draft"]
    spec = dict(earlier or draft)
    roles = {name: value for name, value in spec["dataset"].items() if name not in TableFile.model_fields}
    spec["dataset"] = roles | inspection.spec["dataset"]
    if inspection.spec.get("model"):
        # What the new file says of itself replaces what the old one did, but a guess does not replace a choice.
        old, new = spec.get("model") or {}, draft["model"]
        spec["model"] = new | old | {name: new[name] for name in ("uri", "architecture") if name in new}
    return spec


def _form_page(
    viewer: Viewer,
    gateway: Gateway,
    caller: Caller,
    inspection: ListedJob,
    form: Form,
    errors: Sequence[FieldError] = (),
) -> Response:
    job = _earlier_if_kept(gateway, caller, inspection)
    policies = list_policies(gateway.database, caller.project)
    page = audit_form_page(viewer, inspection, form, policies, listed(job) if job else None, errors)
    return page_response(page, 422 if errors else 200)


def _parse_setting(text: str) -> Any:
    try:
        return parse_document(text.encode())
    except InvalidFieldsError as error:
        raise ValueError(f"{text[:50]} cannot be read. {error.errors[0].detail}") from error


@router.post("/new/{id}")
def start_audit(
    viewer: CurrentViewer, gateway: CurrentGateway, caller: CurrentCaller, inspection: Inspection, form: FormBody
) -> Response:
    if not inspection.result:
        raise HTTPException(409, "The table has not been read.")
    with noting_refusals() as errors:
        spec = audit_of_form(form, _parse_setting)
        return start_and_follow(gateway, caller, _AUDIT, spec, viewer, form.one("once"))
    return _form_page(viewer, gateway, caller, inspection, form, errors)
