"""Runs one step: it builds the engine's context, calls the engine, and stores the files that the step wrote."""

import shutil
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path

from pydantic import ValidationError

from evenhand_engine.context import Context
from evenhand_engine.steps import FanOut, Finished, Step
from evenhand_report.model_card import model_card
from evenhand_schemas.base import Document
from evenhand_schemas.errors import InputError
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.specs.job import JobSpec
from evenhand_store import logs
from evenhand_store.files.layout import RESULT_FILE
from evenhand_store.files.storage import Storage, open_storage
from evenhand_store.queue.leases import Lease
from evenhand_worker.child import repeatability
from evenhand_worker.child.channel import Channel, ProgressReporter
from evenhand_worker.child.errors import classify_error, disk_is_full
from evenhand_worker.child.journal import StoredJournal
from evenhand_worker.endpoint_client import connect
from evenhand_worker.inputs.files import JobFiles
from evenhand_worker.inputs.pins import Pins
from evenhand_worker.messages import Assignment, Ending, Failed, FannedOut, PartDone, Succeeded

RunStep = Callable[[str, JobSpec, Step, Context], Finished | FanOut | None]


def run_assignment(assignment: Assignment, run_step: RunStep, channel: Channel) -> Ending:
    logs.job_id.set(assignment.lease.job_id)
    logs.request_id.set(assignment.lease.request_id)
    try:
        return _run(assignment, run_step, channel)
    except Exception as error:
        if disk_is_full(error):
            shutil.rmtree(assignment.cache.parent, ignore_errors=True)
        return Failed(error=classify_error(error))
    finally:
        shutil.rmtree(assignment.folder, ignore_errors=True)


def _run(assignment: Assignment, run_step: RunStep, channel: Channel) -> Ending:
    lease, storage = assignment.lease, open_storage(assignment.storage)
    spec = _checked_spec(assignment)
    scratch, outputs, staging = (assignment.folder / name for name in ("scratch", "outputs", "staging"))
    for folder in (scratch, outputs, assignment.cache):
        folder.mkdir(parents=True, exist_ok=True)

    files = JobFiles(
        locations=assignment.locations,
        pins=Pins(lease.pins, channel.pin),
        staging=staging,
        cache=assignment.cache / "objects",
        max_bytes=assignment.max_staged_bytes,
        max_bytes_of={
            uri: assignment.limits.model_bytes for path, uri in spec.uris().items() if path.startswith("model.")
        },
    )
    context = Context(
        files=files,
        scratch=scratch,
        outputs=outputs,
        earlier_output=partial(_earlier_output, storage, lease, assignment.folder / "earlier"),
        progress=ProgressReporter(channel),
        earlier_audit=channel.earlier_audit,
        cache=assignment.cache,
        limits=assignment.limits,
        connect=partial(connect, assignment.endpoints),
        journal=StoredJournal(storage, lease),
        batch_scale=lease.batch_scale,
    )
    with repeatability.noting_reasons(lease) as reasons:
        returned = run_step(lease.kind, spec, Step(lease.name, lease.arguments, lease.units), context)
    for reason in reasons:
        (outputs / repeatability.FOLDER).mkdir(exist_ok=True)
        (outputs / repeatability.FOLDER / reason).touch()
    if lease.is_part != (returned is None):
        raise TypeError(f'Only a part returns None, and step "{lease.name}" returned {type(returned).__name__}.')
    files.check_unchanged()
    if isinstance(returned, Finished) and isinstance(returned.result, RemediationResult):
        # The card ships with the model and is hashed in evidence, so it is drawn once and never again.
        (outputs / "model-card.md").write_text(model_card(returned.result), encoding="utf-8")

    names = sorted(path.relative_to(outputs).as_posix() for path in outputs.rglob("*") if path.is_file())
    for name in names:
        with (outputs / name).open("rb") as file:
            storage.put(f"{lease.prefix}/{name}", file)
    if isinstance(returned, Finished):
        return _store_result(storage, lease, names, returned.result)
    if isinstance(returned, FanOut):
        return FannedOut(files=names, parts=returned.parts, then=returned.then)
    return PartDone(files=names)


def _checked_spec(assignment: Assignment) -> JobSpec:
    try:
        spec = KINDS[assignment.lease.kind].spec.model_validate_json(assignment.lease.spec)
    except ValidationError as error:
        fields = ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors())
        raise InputError(f"The worker runs another release than the gateway, and does not accept: {fields}") from error
    # The engine fetches hub models itself, so the worker's own setting for them is checked here.
    for uri in spec.uris().values():
        assignment.locations.check_spec_uri(uri)
    # A webhook's URL may hold a token, and the engine copies the spec into the result.
    return spec.model_copy(update={"webhook_url": None})


def _earlier_output(storage: Storage, lease: Lease, folder: Path, name: str) -> Path:
    path = folder / name
    if not path.exists():
        download = storage.get(lease.outputs[name]) if name in lease.outputs else None
        if download is None:
            raise FileNotFoundError(
                f"{name} from an earlier step is gone, or another release ran that step. Post the job again."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(download.chunks)
    return path


def _store_result(storage: Storage, lease: Lease, names: list[str], result: Document) -> Succeeded:
    kind = KINDS[lease.kind]
    if not isinstance(result, kind.result):
        raise TypeError(f"The result of a job of the kind {kind.name} cannot be a {type(result).__name__}.")
    result.warnings += repeatability.warnings_for([*lease.outputs, *names])
    if model := kind.saved_model(result):
        keys = lease.outputs | {name: f"{lease.prefix}/{name}" for name in names}
        model.uri = storage.uri(keys[model.file_name])
    text = result.model_dump_json(by_alias=True)
    storage.put(f"{lease.prefix}/{RESULT_FILE}", BytesIO(text.encode()))

    audit = kind.final_audit(result)
    disparities = {
        " × ".join(breakdown.attributes): {
            metric: estimate.value for metric, estimate in breakdown.disparities.items() if estimate.value is not None
        }
        for breakdown in (audit.breakdowns if audit else [])
    }
    doubts = [*(result.doubts if isinstance(result, RemediationResult) else []), *(audit.doubts if audit else [])]
    return Succeeded(
        files=[*names, RESULT_FILE],
        result=text,
        outcome=result.outcome,
        disparities=disparities,
        doubt_codes=sorted({doubt.code for doubt in doubts}),
    )
