"""Turns a request's document into a submission: it writes in the policy, validates the spec, and checks access."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from fastapi import Header, HTTPException, Response

from evenhand_schemas.kinds import KINDS, Kind
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.policy import PolicyTerms, PolicyVersion, UnderPolicy, WeakensPolicyError, apply_policy
from evenhand_service.examples import with_example_files
from evenhand_service.gateway import Gateway
from evenhand_service.specs import check_access, refuse, validate
from evenhand_store import logs
from evenhand_store.access.keys import Caller
from evenhand_store.policies import find_policy
from evenhand_store.queue.jobs import IdempotencyConflictError, QueueFullError, Submission, create_job
from evenhand_store.queue.records import JobRecord

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Posting again with the same key and body returns what the first request made.",
    ),
]
REFUSALS = {
    409: "The idempotency key was first used with another request.",
    413: "The body is too large.",
    422: "The body is not valid, would weaken its policy, or names a location or host that is not allowed.",
}


def checked_submission(
    gateway: Gateway, caller: Caller, kind: Kind, document: Any, key: str | None, *, model: type[JobSpec] | None = None
) -> Submission:
    """`model` validates the document, where that is not the kind's own spec."""
    model = model or kind.spec
    resolved = _with_policy(gateway, caller, document) if "policy" in model.model_fields else document
    return replace(resolved_submission(gateway, caller, kind, resolved, key, model), sent=document)


def resolved_submission(
    gateway: Gateway, caller: Caller, kind: Kind, resolved: Any, key: str | None, model: type[JobSpec]
) -> Submission:
    """Checks a document whose policy, if it has one, has been written into it."""
    spec = validate(resolved, model)
    if (with_files := with_example_files(gateway, caller, spec, resolved)) is not resolved:
        resolved, spec = with_files, validate(with_files, model)
    check_access(spec, gateway.settings, caller)
    return Submission(kind, spec, resolved, caller, key, logs.request_id.get())


def _with_policy(gateway: Gateway, caller: Caller, document: Any) -> Any:
    if not isinstance(document, dict) or document.get("policy") is None:
        return document
    asked = validate(
        {name: document[name] for name in ("policy", *PolicyTerms.model_fields) if name in document}, UnderPolicy
    )
    policy = find_policy(gateway.database, caller.project, PolicyVersion.parse(asked.policy))
    if policy is None:
        refuse(f'this project has no policy "{asked.policy}"', "policy")
    try:
        policy.refuse_if_retired()
        return apply_policy(document, asked, policy.spec, policy.reference)
    except WeakensPolicyError as error:
        refuse(error.detail, error.field)


@contextmanager
def submission_errors(gateway: Gateway) -> Iterator[None]:
    try:
        yield
    except IdempotencyConflictError as error:
        raise HTTPException(409, "This Idempotency-Key was first used with another request.") from error
    except QueueFullError as error:
        detail = f"This key has reached its limit of {gateway.settings.max_queued_jobs:,} unfinished jobs."
        raise HTTPException(429, detail, {"Retry-After": "30"}) from error


def submit(gateway: Gateway, caller: Caller, kind: Kind, document: Any, key: str | None = None) -> JobRecord:
    submission = checked_submission(gateway, caller, kind, document, key)
    with submission_errors(gateway):
        job = create_job(gateway.database, gateway.settings, submission)
    gateway.waker.wake(kind.queue(submission.spec))
    return job


def accepted(job: JobRecord) -> Response:
    """Call this on the event loop: the log would not see a job's id that a thread has set."""
    logs.job_id.set(job.summary.id)
    location = f"/{KINDS[job.summary.kind].plural}/{job.summary.id}"
    return Response(job.to_json(), 202, {"Location": location}, "application/json")
