"""Deletes jobs and uploads. Rows are deleted before files, so a half-deleted job is never served."""

from sqlalchemy import Connection, Engine, delete, exists, select

from evenhand_schemas.kinds import INSPECTION
from evenhand_store.database.connections import NOW, upsert
from evenhand_store.database.tables import jobs, outputs, project_turns, trash, uploads
from evenhand_store.files.layout import job_prefix, upload_prefix
from evenhand_store.files.storage import Storage
from evenhand_store.maintenance import log_failures
from evenhand_store.queue.leases import Lease
from evenhand_store.queue.transitions import end_job, lock_active_job

_BATCH = 200
_INSPECTION_SECONDS = 86_400


def delete_job(database: Engine, storage: Storage, job_seq: int) -> None:
    with database.begin() as connection:
        if lock_active_job(connection, job_seq):
            end_job(connection, job_seq, "cancelled")
        row = connection.execute(delete(jobs).where(jobs.c.seq == job_seq).returning(jobs.c.project, jobs.c.id)).first()
        if row is None:
            return
        prefix = job_prefix(row.project, row.id)
        move_to_trash(connection, prefix)
    with log_failures(f"remove {prefix} from the trash"):
        _empty(database, storage, prefix)


def delete_upload(database: Engine, storage: Storage, project: str, upload_id: str) -> bool:
    """Deletes an upload, and returns whether the project had it."""
    prefix = upload_prefix(project, upload_id)
    with database.begin() as connection:
        if not connection.execute(delete(uploads).filter_by(id=upload_id, project=project)).rowcount:
            return False
        move_to_trash(connection, prefix)
    with log_failures(f"remove {prefix} from the trash"):
        _empty(database, storage, prefix)
    return True


def discard_attempt(database: Engine, lease: Lease) -> None:
    """Moves an attempt's files to the trash, unless a commit whose answer was lost has recorded them."""
    recorded = exists().where(outputs.c.job_seq == lease.job_seq, outputs.c.key.startswith(f"{lease.prefix}/"))
    with database.begin() as connection:
        if not connection.scalar(select(recorded)):
            # A job that was deleted while it ran may have added to its journal since.
            is_deleted = not connection.scalar(select(exists().where(jobs.c.id == lease.job_id)))
            move_to_trash(connection, job_prefix(lease.project, lease.job_id) if is_deleted else lease.prefix)


def move_to_trash(connection: Connection, prefix: str, *, after_seconds: float = 0) -> None:
    statement = upsert(connection, trash).values(prefix=prefix, due_at=NOW + after_seconds)
    connection.execute(statement.on_conflict_do_nothing())


def empty_trash(database: Engine, storage: Storage) -> None:
    with database.connect() as connection:
        prefixes = connection.scalars(select(trash.c.prefix).where(trash.c.due_at <= NOW).limit(_BATCH)).all()
    for prefix in prefixes:
        _empty(database, storage, prefix)


def remove_old(database: Engine, storage: Storage, days: float) -> None:
    cutoff = NOW - days * 86_400
    with database.connect() as connection:
        old_jobs = connection.scalars(select(jobs.c.seq).where(jobs.c.ended_at < cutoff).limit(_BATCH)).all()
        # An old upload stays while an unfinished job names it.
        in_use = exists().where(
            jobs.c.ended_at.is_(None), jobs.c.project == uploads.c.project, jobs.c.spec.contains(uploads.c.id)
        )
        unused = select(uploads.c.project, uploads.c.id).where(uploads.c.created_at < cutoff, ~in_use)
        old_uploads = connection.execute(unused.limit(_BATCH)).all()
    for job_seq in old_jobs:
        delete_job(database, storage, job_seq)
    for project, upload_id in old_uploads:
        delete_upload(database, storage, project, upload_id)


def remove_old_inspections(database: Engine, storage: Storage) -> None:
    """An inspection holds some of a table's rows, and no list shows it, so nobody else could delete it."""
    # Naming the projects lets the query use the index on kinds.
    of_kind = select(jobs.c.seq).where(jobs.c.project.in_(select(project_turns.c.project)))
    query = of_kind.where(jobs.c.kind == INSPECTION.name, jobs.c.created_at < NOW - _INSPECTION_SECONDS)
    with database.connect() as connection:
        old = connection.scalars(query.limit(_BATCH)).all()
    for job_seq in old:
        delete_job(database, storage, job_seq)


def _empty(database: Engine, storage: Storage, prefix: str) -> None:
    storage.delete_below(prefix)
    with database.begin() as connection:
        connection.execute(delete(trash).where(trash.c.prefix == prefix))
