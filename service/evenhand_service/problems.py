"""Turns every error into an `application/problem+json` response or, for a browser, into a page."""

import errno
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from evenhand_report.site.notices import error_page, sign_in_page
from evenhand_schemas.resources.problem import FieldError, Problem
from evenhand_service.browsers import opens_a_page, page_response, root_of, unsent_form
from evenhand_store import logs
from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.errors import StorageError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_MAX_FIELDS = 20
_TRY_AGAIN = {"Retry-After": "2"}


class InvalidFieldsError(Exception):
    def __init__(self, errors: Sequence[FieldError]) -> None:
        self.errors = errors


def problem(
    status: int, detail: str, *, errors: Sequence[FieldError] = (), headers: Mapping[str, str] | None = None
) -> Response:
    body = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=logs.redact(detail),
        errors=[FieldError(field=error.field, detail=logs.redact(error.detail)) for error in errors],
        request_id=logs.request_id.get(),
    )
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def problem_responses(descriptions: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """Describes a route's error responses for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": description, "content": content} for status, description in descriptions.items()}


def _invalid(errors: Sequence[FieldError]) -> Response:
    shown = errors[:_MAX_FIELDS]
    detail = "; ".join(f"{error.field}: {error.detail}" if error.field else error.detail for error in shown)
    return problem(422, detail, errors=shown)


async def _handle_error(request: Request, error: Exception) -> Response:
    return await as_page_for_a_browser(request, _problem_of(error))


async def as_page_for_a_browser(request: Request, response: Response) -> Response:
    if not opens_a_page(request):
        return response
    root = root_of(request)
    if response.status_code == 401:
        wanted = request.url.path[1:] + f"?{request.url.query}" * bool(request.url.query)
        unsent = await unsent_form(request)
        return page_response(sign_in_page(root, wanted if request.method == "GET" or unsent else "", "", unsent), 401)
    return page_response(error_page(root, Problem.model_validate_json(bytes(response.body))), response.status_code)


def _problem_of(error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, headers=error.headers)
        case InvalidFieldsError():
            return _invalid(error.errors)
        case RequestValidationError():
            return _invalid([FieldError(field=str(each["loc"][1]), detail=each["msg"]) for each in error.errors()])
        case ClientDisconnect():
            return problem(400, "The request was cut off.")
        case OSError() if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise error
    # The cause names hosts and paths, so it goes to the log alone.
    log.warning("A request met an outage: %s", error)
    part = "database" if isinstance(error, DATABASE_OUTAGE) else "storage"
    return problem(503, f"The server's {part} is unavailable or full. Try again shortly.", headers=_TRY_AGAIN)


def add_error_handlers(app: FastAPI) -> None:
    refusals = (HTTPException, InvalidFieldsError, RequestValidationError, ClientDisconnect)
    for error in (*refusals, *DATABASE_OUTAGE, StorageError, OSError):
        app.add_exception_handler(error, _handle_error)
