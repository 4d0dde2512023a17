"""What the site's routes take from a request: who views the page, and the files of a form."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from evenhand_report.site.form_values import Form
from evenhand_report.site.frame import Viewer
from evenhand_report.site.inputs import FormError
from evenhand_schemas.kinds import Kind
from evenhand_schemas.resources.problem import FieldError
from evenhand_service.auth import SIGN_IN_COOKIE, CurrentCaller
from evenhand_service.bodies import refuse_past, texts_of
from evenhand_service.browsers import MAX_FORM_BYTES, root_of
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.problems import InvalidFieldsError
from evenhand_service.routes.uploads import stored_name
from evenhand_service.submitting import submit
from evenhand_store.access.keys import Caller, key_names
from evenhand_store.files.uploads import save_upload


def _check_project(caller: CurrentCaller, project: str = "") -> None:
    """A page names its project in each request, since another tab may have signed in to another one."""
    if project and project != caller.project:
        detail = f'This browser is now signed in to the project "{caller.project}", and that page was of another.'
        raise HTTPException(409, f"{detail} Nothing was changed.")


def site_router(prefix: str = "") -> APIRouter:
    """Its routes check the caller before they read a body."""
    return APIRouter(prefix=prefix, include_in_schema=False, dependencies=[Depends(_check_project)])


def _viewer(request: Request, gateway: CurrentGateway, caller: CurrentCaller) -> Viewer:
    return Viewer(
        root_of(request),
        caller.project,
        is_signed_in=caller.key_id is not None and SIGN_IN_COOKIE in request.cookies,
        is_admin=caller.is_admin,
        key_names=key_names(gateway.database, caller.project),
        max_upload_bytes=gateway.settings.max_upload_bytes,
    )


CurrentViewer = Annotated[Viewer, Depends(_viewer)]


def form_with_files(*names: str) -> Callable[..., Any]:
    """A dependency that stores the chosen files as uploads. In the form, each file's value is then its URI."""

    async def read(request: Request, gateway: CurrentGateway, caller: CurrentCaller) -> Form:
        limit = gateway.settings.max_upload_bytes
        too_large = HTTPException(413, f"A file is larger than the limit of {limit:,} bytes.")
        limited = refuse_past(request, len(names) * limit + MAX_FORM_BYTES, too_large)
        async with limited.form(max_files=len(names), max_fields=100, max_part_size=MAX_FORM_BYTES // 16) as sent:
            files = {name: file for name in names if isinstance(file := sent.get(name), UploadFile) and file.filename}
            if any((file.size or 0) > limit for file in files.values()):
                raise too_large
            file_names = {name: stored_name(file.filename or "") for name, file in files.items()}
            form = texts_of(sent)
            for name, file in files.items():
                where = (gateway.database, gateway.storage, caller.project)
                form[name] = [(await run_in_threadpool(save_upload, *where, file_names[name], file.file)).uri]
            return form

    return read


@contextmanager
def noting_refusals() -> Iterator[list[FieldError]]:
    """Collects why a form was refused, so that it can be shown again as it was filled in."""
    errors: list[FieldError] = []
    try:
        yield errors
    except FormError as error:
        errors.append(FieldError(field=error.field, detail=str(error)))
    except InvalidFieldsError as error:
        errors += error.errors
    except HTTPException as error:
        errors.append(FieldError(field="", detail=error.detail))


def start_and_follow(
    gateway: Gateway, caller: Caller, kind: Kind, spec: Any, viewer: Viewer, once: str = ""
) -> Response:
    """A form that is sent twice with the same values and the same `once` starts one job."""
    key = hashlib.sha256(json.dumps([once, spec]).encode()).hexdigest() if once else None
    job = submit(gateway, caller, kind, spec, key)
    return RedirectResponse(f"{viewer.root}{kind.plural}/{job.summary.id}/page?follow=1", 303)
