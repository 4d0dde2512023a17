"""Sending a file for jobs to read."""

import re
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from evenhand_schemas.resources.problem import FieldError
from evenhand_schemas.resources.upload import Upload
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller
from evenhand_service.bodies import limit_body
from evenhand_service.gateway import CurrentGateway
from evenhand_service.lookup import ID
from evenhand_service.problems import InvalidFieldsError, problem_responses
from evenhand_store.files.uploads import save_upload
from evenhand_store.queue.removal import delete_upload

_MAX_NAME_BYTES = 255
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary", "description": "Its name's suffix tells its format."}
    },
}

router = APIRouter(prefix="/uploads", tags=["uploads"], responses=COMMON_PROBLEMS)


def _invalid(detail: str) -> InvalidFieldsError:
    return InvalidFieldsError([FieldError(field="file", detail=detail)])


def stored_name(given: str) -> str:
    name = re.split(r"[/\\]", given)[-1]
    if name in ("", ".", "..") or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise _invalid("the file needs a name, with no control characters")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise _invalid(f"the file's name is longer than {_MAX_NAME_BYTES} bytes")
    return name


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
    responses=problem_responses(
        {400: "The form is malformed.", 413: "The upload is too large.", 422: "The form has no named `file`."}
    ),
)
async def create_upload(request: Request, gateway: CurrentGateway, caller: CurrentCaller) -> Upload:
    """Store one file, and get the URI that names it in a spec. Send a folder as a zip or a tar."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise _invalid("send the file as multipart/form-data, as `curl -F file=@NAME` does")
    async with limit_body(request, gateway.settings.max_upload_bytes, "upload").form(
        max_files=1, max_fields=10
    ) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise _invalid("the form needs a whole file in this field")
        name = stored_name(file.filename or "")
        return await run_in_threadpool(save_upload, gateway.database, gateway.storage, caller.project, name, file.file)


@router.delete(
    "/{id}",
    name="delete_upload",
    status_code=204,
    responses=problem_responses({404: "This project has no such upload.", 422: "A parameter is not valid."}),
)
def delete(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    upload_id: Annotated[str, Path(alias="id", description="The upload's `id`.")],
) -> None:
    """Remove the file. A job that still needs it will fail."""
    if not (ID.fullmatch(upload_id) and delete_upload(gateway.database, gateway.storage, caller.project, upload_id)):
        raise HTTPException(404, f'There is no upload "{upload_id[:100]}".')
