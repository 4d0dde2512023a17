"""Reading a request's body within a limit.

Routes read their own bodies, because FastAPI would read a whole one before it had checked the caller's key.
"""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.types import Message

from evenhand_report.site.form_values import Form
from evenhand_schemas.base import Spec
from evenhand_service.auth import CurrentCaller
from evenhand_service.browsers import MAX_FORM_BYTES
from evenhand_service.gateway import CurrentGateway
from evenhand_service.specs import parse_document


def limit_body(request: Request, max_bytes: int, what: str) -> Request:
    return refuse_past(
        request, max_bytes, HTTPException(413, f"The {what} is larger than the limit of {max_bytes:,} bytes.")
    )


def refuse_past(request: Request, max_bytes: int, too_large: HTTPException) -> Request:
    """Wraps the request, so that it is refused as soon as its declared or actual length passes the limit."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


async def _json_body(request: Request, gateway: CurrentGateway, caller: CurrentCaller) -> Any:
    body = await limit_body(request, gateway.settings.max_spec_bytes, "spec").body()
    return await run_in_threadpool(parse_document, body)


JsonBody = Annotated[Any, Depends(_json_body)]


def texts_of(form: FormData) -> Form:
    return Form({name: [each for each in form.getlist(name) if isinstance(each, str)] for name in form})


async def _form_body(request: Request) -> Form:
    async with limit_body(request, MAX_FORM_BYTES, "form").form(max_files=0) as form:
        return texts_of(form)


FormBody = Annotated[Form, Depends(_form_body)]


def described_body(model: type[Spec], examples: dict[str, Any]) -> dict[str, Any]:
    """Describes a `JsonBody` for the OpenAPI document. `examples` maps a summary to a body that runs as it stands."""
    content = {
        "schema": {"$ref": f"#/components/schemas/{model.__name__}"},
        "examples": {summary: {"value": body} for summary, body in examples.items()},
    }
    return {"requestBody": {"required": True, "content": {"application/json": content}}}
