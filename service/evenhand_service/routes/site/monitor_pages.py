"""A monitor's page, and its forms."""

from typing import Annotated

from fastapi import Depends, Response
from fastapi.responses import RedirectResponse

from evenhand_report.site.form_values import Form
from evenhand_report.site.monitor_page import monitor_page
from evenhand_schemas.specs.monitor import Acknowledgement, BatchSpec, LabelsSpec
from evenhand_service.auth import CurrentCaller
from evenhand_service.bodies import FormBody
from evenhand_service.browsers import page_response
from evenhand_service.gateway import CurrentGateway
from evenhand_service.routes.jobs import Cursor
from evenhand_service.routes.monitors import NamedMonitor, current_state, input_errors, send_table
from evenhand_service.routes.site.requests import CurrentViewer, form_with_files, site_router
from evenhand_service.specs import validate
from evenhand_store.monitors.alarms import acknowledge
from evenhand_store.monitors.records import list_batches
from evenhand_store.queue.jobs import existing_ids

_BATCHES_ON_A_PAGE = 100
_NOTICES = {
    "newer": "An alarm was raised after your page was drawn, so nothing was closed. Your note is kept below.",
    "second": "Someone else had already acknowledged that alarm. Your note is kept below.",
}

router = site_router("/monitors/{id}")


@router.get("/report")
def monitor_report(
    viewer: CurrentViewer,
    gateway: CurrentGateway,
    monitor: NamedMonitor,
    cursor: Cursor | None = None,
    notice: str = "",
) -> Response:
    state = current_state(gateway, monitor)
    batches, older = list_batches(gateway.database, monitor.seq, int(cursor) if cursor else None, _BATCHES_ON_A_PAGE)
    linked = [each.audit_id for each in (*batches, state.alarm) if each]
    audits = existing_ids(gateway.database, monitor.project, linked)
    return page_response(monitor_page(viewer, state, batches, audits, older, _NOTICES.get(notice, "")))


@router.post("/report")
def acknowledge_in_page(
    gateway: CurrentGateway, caller: CurrentCaller, monitor: NamedMonitor, form: FormBody
) -> Response:
    shown = {"alarm": form.one("alarm") or None, "batches": form.get("batches", []), "note": form.one("note")}
    sent, before = validate(shown, Acknowledgement), current_state(gateway, monitor)
    with input_errors():
        if acknowledge(gateway.database, monitor.seq, caller, sent):
            return RedirectResponse("report?notice=newer", 303)
    return RedirectResponse("report?notice=second" if sent.alarm and not before.alarm else "report", 303)


@router.post("/send")
def send_in_page(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    monitor: NamedMonitor,
    form: Annotated[Form, Depends(form_with_files("table"))],
) -> Response:
    table, batch = {"uri": form.one("table")}, form.one("batch")
    number = int(batch) if batch.isdecimal() and len(batch) < 10 else batch
    sent = validate(table | {"batch": number}, LabelsSpec) if batch else validate(table, BatchSpec)
    send_table(gateway, caller, monitor, sent, None)
    return RedirectResponse("report", 303)
