"""Checks a deployment for `evenhand doctor`. Each check says what it found, or raises an error."""

import io
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import false, text, update

from evenhand_store import migrations
from evenhand_store.access.locations import S3
from evenhand_store.database.connections import connect
from evenhand_store.database.tables import jobs
from evenhand_store.errors import SetupError, StorageError
from evenhand_store.files.s3 import bucket_and_key, s3_client, upload_config
from evenhand_store.files.storage import as_storage_errors, open_storage
from evenhand_store.queue.broker import check_broker
from evenhand_store.settings import Settings

_LITTLE_SPACE = 2**27


def check_home(settings: Settings) -> str:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=settings.home).close()
    if (free := shutil.disk_usage(settings.home).free) < _LITTLE_SPACE:
        raise SetupError(f"{settings.home} has only {free / 1e6:,.0f} MB free. Jobs wait while a disk is full.")
    return f"{settings.home} has {free / 1e9:,.1f} GB free."


def check_database(settings: Settings) -> str:
    database = connect(settings.database)
    known = [script.revision for script in ScriptDirectory(str(Path(migrations.__file__).parent)).walk_revisions()]
    with database.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision is not None and revision not in known:
            raise SetupError("The database was upgraded by a newer release of Evenhand.")
        # Neither statement is committed.
        if revision == known[0]:
            connection.execute(update(jobs).where(false()).values(stage=""))
        elif database.name == "postgresql":
            connection.execute(text("CREATE TABLE evenhand_doctor (id integer)"))
    name = "SQLite" if database.name == "sqlite" else "PostgreSQL"
    tables = "Its tables are up to date." if revision == known[0] else "The next start will set up its tables."
    return f"{name} answers and takes writes. {tables}"


def check_wakeups(settings: Settings) -> str:
    if settings.broker is None:
        return "None is set, so workers are woken through the home folder."
    check_broker(settings.broker)
    return "It answers."


def check_storage(settings: Settings) -> str:
    """Stores, reads and deletes a file. In a bucket, that file is large enough to be uploaded in parts."""
    storage, prefix = open_storage(settings.storage), f"doctor-{uuid.uuid4().hex}"
    is_bucket = settings.storage.startswith(S3)
    content, key = bytes(upload_config().multipart_threshold + 1 if is_bucket else 1), f"{prefix}/file"
    with _needing("write", "s3:PutObject", is_bucket):
        storage.put(key, io.BytesIO(content))
    try:
        with _needing("read", "s3:GetObject", is_bucket):
            if (download := storage.get(key)) is None or b"".join(download.chunks) != content:
                raise StorageError("a file did not come back as it was stored")
    finally:
        with _needing("list and delete", "s3:ListBucket and s3:DeleteObject", is_bucket):
            storage.delete_below(prefix)
    return f"Files can be written, read and deleted in {settings.storage}."


def check_buckets(settings: Settings) -> str:
    """Lists each bucket that jobs may read, and reads a byte of the first file."""
    named = [location for location in settings.allow_buckets if location != S3]
    for location in named:
        bucket, prefix = bucket_and_key(location)
        with _needing(f"list files in {location}", "s3:ListBucket", True), as_storage_errors():
            found = s3_client().list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=10).get("Contents", [])
        if key := next((entry["Key"] for entry in found if entry["Size"]), None):
            with _needing(f"read files in {location}", "s3:GetObject", True), as_storage_errors():
                s3_client().get_object(Bucket=bucket, Key=key, Range="bytes=0-0")["Body"].close()
    return f"Jobs can read {', '.join(named)}." if named else "EVENHAND_ALLOW_BUCKETS names no bucket to check."


@contextmanager
def _needing(action: str, permission: str, is_bucket: bool) -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        raise SetupError(f"Cannot {action}{f', which takes {permission}' * is_bucket}: {error}") from error
