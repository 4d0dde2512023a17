"""Downloads of a repaired model, its model card, the files for retraining, and an audit's row outputs."""

import json
import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Path, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from evenhand_schemas.kinds import KINDS
from evenhand_service.auth import COMMON_PROBLEMS, CurrentCaller
from evenhand_service.browsers import opens_a_page
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.lookup import NO_SUCH_JOB, NOT_SUCCEEDED, JobId, job_or_404, result_or_409
from evenhand_store.queue.jobs import find_output
from evenhand_store.queue.records import JobRecord

_KIND = KINDS["remediation"]
_BYTES = "application/octet-stream"
_MARKDOWN = "text/markdown"

router = APIRouter(responses=COMMON_PROBLEMS | NO_SUCH_JOB | NOT_SUCCEEDED)


def _attachment(name: str) -> str:
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    return f'attachment; filename="{plain}"' + ("" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}")


def _key(gateway: Gateway, job: JobRecord, name: str) -> str:
    key = find_output(gateway.database, job.seq, name)
    if key is None:
        raise HTTPException(404, f"This job has no {name}.")
    return key


def _stream(gateway: Gateway, key: str, media_type: str, headers: dict[str, str]) -> Response:
    download = gateway.storage.get(key)
    if download is None:
        raise HTTPException(404, "The file has been removed from the storage.")
    # With the length declared, a client cannot take a download that was cut short for a whole one.
    return StreamingResponse(download.chunks, 200, headers | {"Content-Length": str(download.size_bytes)}, media_type)


def _download(gateway: Gateway, job: JobRecord, name: str, *, prefix: str = "") -> Response:
    key, disposition = _key(gateway, job, name), _attachment(prefix + name)
    if url := gateway.storage.signed_url(key, disposition):
        return RedirectResponse(url)
    return _stream(gateway, key, _BYTES, {"Content-Disposition": disposition})


def _listed_file(gateway: Gateway, job: JobRecord, name: str, noun: str) -> Response:
    names = json.loads(result_or_409(job)).get("files", [])
    if name not in names:
        raise HTTPException(404, f'This {noun} has no file "{name[:100]}". It has {" and ".join(names) or "none"}.')
    return _download(gateway, job, name)


def _file_responses(description: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: {"description": description, "content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}},
        307: {"description": "A link to it in the object store, good for 15 minutes."},
    }


@router.get(
    "/remediations/{id}/model",
    tags=[_KIND.plural],
    response_class=Response,
    responses=_file_responses("The checkpoint."),
)
def download_model(request: Request, gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
    """The repaired checkpoint, in the format that it came in. Check it against the result's `model.sha256`."""
    job = job_or_404(gateway, caller, _KIND, job_id)
    # A person could take the download for the original. A program looks for it under the name in the result.
    prefix = "repaired-" if opens_a_page(request) else ""
    return _download(gateway, job, json.loads(result_or_409(job))["model"]["file_name"], prefix=prefix)


@router.get(
    "/remediations/{id}/files/{name}",
    tags=[_KIND.plural],
    response_class=Response,
    responses=_file_responses("The file."),
)
def download_file(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    job_id: JobId,
    name: Annotated[str, Path(description="One of the result's `files`.", examples=["row-weights.parquet"])],
) -> Response:
    """A file for retraining in your own stack: the generated samples, or a weight for each training row."""
    return _listed_file(gateway, job_or_404(gateway, caller, _KIND, job_id), name, "repair")


@router.get(
    "/audits/{id}/files/{name}", tags=["audits"], response_class=Response, responses=_file_responses("The file.")
)
def download_audit_file(
    gateway: CurrentGateway,
    caller: CurrentCaller,
    job_id: JobId,
    name: Annotated[str, Path(description="One of the result's `files`.", examples=["row-outputs.parquet"])],
) -> Response:
    """Each row's prediction, score and any free text, where the audit's spec has `row_outputs`."""
    return _listed_file(gateway, job_or_404(gateway, caller, KINDS["audit"], job_id), name, "audit")


@router.get(
    "/remediations/{id}/model-card",
    tags=[_KIND.plural],
    response_class=Response,
    responses={200: {"description": "The card.", "content": {_MARKDOWN: {"schema": {"type": "string"}}}}},
)
def download_model_card(gateway: CurrentGateway, caller: CurrentCaller, job_id: JobId) -> Response:
    """A Markdown page to ship with the repaired model: what was changed, and how it held."""
    job = job_or_404(gateway, caller, _KIND, job_id)
    result_or_409(job)
    disposition = _attachment(f"model-card-{job_id}.md")
    return _stream(gateway, _key(gateway, job, "model-card.md"), _MARKDOWN, {"Content-Disposition": disposition})
