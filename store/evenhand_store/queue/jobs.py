"""Creates, finds, lists and cancels jobs. A caller sees only the jobs of its own project."""

import hashlib
import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Engine,
    Select,
    exists,
    func,
    insert,
    null,
    select,
)

from evenhand_schemas.kinds import INSPECTION, Kind
from evenhand_schemas.resources.job import ACTIVE, Status
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.specs.job import JobSpec
from evenhand_store.access.keys import Caller
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import batches, job_names, job_tags, jobs, outputs, policies, steps
from evenhand_store.queue.records import OUTCOME, SUMMARY_COLUMNS, JobRecord
from evenhand_store.queue.search import search_form, searched_names
from evenhand_store.queue.transitions import end_job, lock_active_job
from evenhand_store.settings import Settings

# A page of large results ends early, so that listing holds little in memory whatever its `limit`.
MAX_PAGE_BYTES = 16 * 2**20
_MAX_TAGS_COUNTED = 2_000


class IdempotencyConflictError(Exception):
    """The idempotency key was first used with another request."""


class QueueFullError(Exception):
    """The API key has reached its limit of unfinished jobs."""


@dataclass(frozen=True)
class Submission:
    kind: Kind
    spec: JobSpec
    document: dict[str, Any]
    """The spec to store and run: the one that was sent, with any policy written into it."""

    caller: Caller
    idempotency_key: str | None = None
    request_id: str | None = None
    sent: object = None
    """What the caller sent, where `document` was made from it. A retry is recognised by this."""

    @property
    def sha256(self) -> str:
        request = [self.kind.name, self.sent or self.document]
        return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def _select_jobs(project: str, *, results: bool = True) -> Select[Any]:
    result = jobs.c.result if results else null().label("result")
    return select(*SUMMARY_COLUMNS, jobs.c.spec, result).where(jobs.c.project == project)


def create_job(database: Engine, settings: Settings, submission: Submission) -> JobRecord:
    with database.begin() as connection:
        return insert_job(connection, settings, submission)


def insert_job(connection: Connection, settings: Settings, submission: Submission) -> JobRecord:
    """Returns the new job, or the job that was first posted with this idempotency key."""
    caller, spec = submission.caller, submission.spec
    values = {
        "id": uuid.uuid4().hex,
        "project": caller.project,
        "kind": submission.kind.name,
        "queue": submission.kind.queue(spec),
        "status": "queued",
        "stage": "queued",
        "key_id": caller.key_id,
        "granted": caller.granted,
        "request_id": submission.request_id,
        "idempotency_key": submission.idempotency_key,
        "request_hash": submission.sha256,
        "time_limit": min(spec.timeout_seconds or settings.max_job_seconds, settings.max_job_seconds),
        "tags": spec.tag_list,
        "webhook_url": spec.webhook_url,
        "policy": submission.document.get("policy"),
        "model": _model_name(submission),
        "spec": json.dumps(submission.document, ensure_ascii=False),
    }
    statement = upsert(connection, jobs).values(created_at=NOW, turn_at=NOW).on_conflict_do_nothing()
    row = connection.execute(statement.returning(*SUMMARY_COLUMNS, jobs.c.spec, jobs.c.result), values).first()
    if row is None:
        first = _select_jobs(caller.project).where(jobs.c.idempotency_key == submission.idempotency_key)
        row = connection.execute(first.where(jobs.c.request_hash == submission.sha256)).first()
        if row is None:
            raise IdempotencyConflictError
        return JobRecord.of(row)

    unfinished = select(func.count()).where(jobs.c.status.in_(ACTIVE), jobs.c.key_id == caller.key_id)
    if connection.execute(unfinished).scalar_one() > settings.max_queued_jobs:
        raise QueueFullError
    first_step = {"job_seq": row.seq, "name": "start", "arguments": {}, "units": 1, "is_part": False}
    first_step["may_be_short"] = submission.kind.may_be_short(spec)
    connection.execute(insert(steps).values(state="ready", ready_at=NOW), first_step)
    names = searched_names(row.id, spec.tag_list, submission.document)
    connection.execute(insert(job_names).values(project=caller.project, job_seq=row.seq, names=names))
    if spec.tag_list:
        tags = [{"project": caller.project, "tag": tag, "job_seq": row.seq} for tag in spec.tag_list]
        connection.execute(insert(job_tags), tags)
    return JobRecord.of(row)


def _model_name(submission: Submission) -> str | None:
    """Only a tag says that two files are versions of one model. Their names do not, since many are model.onnx."""
    tagged = (tag.removeprefix("model=") for tag in submission.spec.tag_list if tag.startswith("model="))
    return next(tagged, None) or submission.spec.uris().get("model.uri")


def find_job(database: Engine, project: str, kind: str, job_id: str) -> JobRecord | None:
    with database.connect() as connection:
        row = connection.execute(_select_jobs(project).where(jobs.c.id == job_id, jobs.c.kind == kind)).first()
    return None if row is None else JobRecord.of(row)


def _rarest_first(database: Engine, project: str, tags: Sequence[str]) -> list[str]:
    """Sorts tags by how many jobs have them. SQLite's query planner has no such counts."""

    def count(tag: str) -> int:
        some = select(job_tags.c.job_seq).where(job_tags.c.project == project, job_tags.c.tag == tag)
        return connection.scalar(select(func.count()).select_from(some.limit(_MAX_TAGS_COUNTED).subquery())) or 0

    with database.connect() as connection:
        return sorted(tags, key=count)


def list_jobs(
    database: Engine,
    project: str,
    *,
    kind: str | None = None,
    status: Status | None = None,
    outcome: Outcome | None = None,
    tags: Sequence[str] = (),
    model: str | None = None,
    with_copies: bool = False,
    of_batches: bool | None = None,
    policy: str | None = None,
    search: str = "",
    created_from: datetime | None = None,
    created_before: datetime | None = None,
    before: int | None = None,
    limit: int = 50,
    results: bool = True,
) -> tuple[list[JobRecord], int | None]:
    """Returns a page of matching jobs, newest first, and the `before` value for the next page.

    `with_copies` adds the jobs that read the same bytes as `model` under another URI.
    """
    query = _select_jobs(project, results=results)
    order: ColumnElement[int] = jobs.c.seq
    if len(tags) > 1:
        tags = _rarest_first(database, project, tags)
    if tags:
        # Walking the first tag's index keeps a rare tag as quick to list as a common one.
        query = query.join_from(job_tags, jobs).where(job_tags.c.project == project, job_tags.c.tag == tags[0])
        order = job_tags.c.job_seq
    for tag in tags[1:]:
        other = job_tags.alias()
        query = query.where(exists().where(other.c.project == project, other.c.tag == tag, other.c.job_seq == order))
    if words := search_form(search).split():
        found = [job_names.c.names.contains(word, autoescape=True) for word in words]
        query = query.join(job_names, job_names.c.job_seq == jobs.c.seq).where(job_names.c.project == project, *found)
        order = order if tags else job_names.c.job_seq
    query = query.where(jobs.c.kind != INSPECTION.name if kind is None else jobs.c.kind == kind)
    if policy is not None:
        query = query.where(jobs.c.policy.in_(_versions(database, project, policy)))
    if status is not None:
        query = query.where(jobs.c.status == status)
    if outcome is not None:
        # `OUTCOME` has no index, so a column that has one narrows the jobs first.
        narrowed = jobs.c.kind == "remediation" if outcome == "missed" else jobs.c.verdict == outcome
        query = query.where(narrowed, OUTCOME.in_([outcome]))
    if model is not None:
        query = query.where(jobs.c.seq.in_(_with_copies(project, model)) if with_copies else jobs.c.model == model)
    if of_batches is not None:
        is_batch = exists().where(batches.c.job_id == jobs.c.id)
        query = query.where(is_batch if of_batches else ~is_batch)
    if created_from is not None:
        query = query.where(jobs.c.created_at >= _seconds(created_from))
    if created_before is not None:
        query = query.where(jobs.c.created_at < _seconds(created_before))
    if before is not None:
        query = query.where(order < before)
    query = query.order_by(order.desc()).limit(limit + 1).execution_options(yield_per=20)
    page: list[JobRecord] = []
    size = 0
    with database.connect() as connection, connection.execute(query) as rows:
        for row in rows:
            if len(page) == limit or size > MAX_PAGE_BYTES:
                return page, page[-1].seq
            page.append(JobRecord.of(row))
            size += len(row.spec) + len(row.result or "")
    return page, None


def _versions(database: Engine, project: str, policy: str) -> list[str]:
    """Returns one version, such as `lending@3`, or every version of a name."""
    if "@" in policy:
        return [policy]
    with database.connect() as connection:
        numbers = connection.scalars(select(policies.c.version).filter_by(project=project, name=policy))
        return [f"{policy}@{number}" for number in numbers]


def _with_copies(project: str, model: str) -> CompoundSelect[Any]:
    named, copy = jobs.alias(), jobs.alias()
    own = select(named.c.seq).where(named.c.project == project, named.c.model == model)
    hashes = own.with_only_columns(named.c.model_sha256)
    return own.union(select(copy.c.seq).where(copy.c.project == project, copy.c.model_sha256.in_(hashes)))


def latest_audits(database: Engine, project: str, policy: str, limit: int) -> list[JobRecord]:
    """Returns each model's newest succeeded audit under a policy, newest first. A monitor's batches do not count."""
    audit = jobs.alias()
    newest = select(func.max(audit.c.seq)).where(audit.c.project == project)
    newest = newest.where(audit.c.policy.in_(_versions(database, project, policy)))
    newest = newest.where(audit.c.kind == "audit", audit.c.status == "succeeded")
    newest = newest.where(~exists().where(batches.c.job_id == audit.c.id))
    newest = newest.group_by(func.coalesce(audit.c.model, audit.c.spec))
    query = _select_jobs(project, results=False).where(jobs.c.seq.in_(newest)).order_by(jobs.c.seq.desc())
    with database.connect() as connection:
        return [JobRecord.of(row) for row in connection.execute(query.limit(limit))]


def existing_ids(database: Engine, project: str, job_ids: Collection[str]) -> set[str]:
    with database.connect() as connection:
        return set(connection.scalars(select(jobs.c.id).where(jobs.c.project == project, jobs.c.id.in_(job_ids))))


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def succeeded_after(database: Engine, moment: float, limit: int) -> list[tuple[float, JobRecord]]:
    """Returns the jobs of any project that succeeded after `moment`, oldest first, each with the time it ended."""
    # The last second is left out, since a job that ended in it may not be committed yet.
    query: Select[Any] = select(*SUMMARY_COLUMNS, jobs.c.spec, jobs.c.result).where(jobs.c.result.is_not(None))
    query = query.where(jobs.c.kind != INSPECTION.name)
    query = query.where(jobs.c.ended_at > moment, jobs.c.ended_at < NOW - 1).order_by(jobs.c.ended_at).limit(limit)
    with database.connect() as connection:
        return [(row.ended_at, JobRecord.of(row)) for row in connection.execute(query)]


def still_active(database: Engine, job_seqs: Collection[int]) -> set[int]:
    with database.connect() as connection:
        return set(connection.scalars(select(steps.c.job_seq).where(steps.c.job_seq.in_(job_seqs)).distinct()))


def cancel_job(database: Engine, job_seq: int) -> None:
    """Cancels the job unless it has ended. Its worker notices when it next renews its lease."""
    with database.begin() as connection:
        if lock_active_job(connection, job_seq):
            end_job(connection, job_seq, "cancelled")


def find_output(database: Engine, job_seq: int, name: str) -> str | None:
    """Returns the storage key of a file that a finished step wrote."""
    with database.connect() as connection:
        key: str | None = connection.scalar(select(outputs.c.key).filter_by(job_seq=job_seq, name=name))
    return key
