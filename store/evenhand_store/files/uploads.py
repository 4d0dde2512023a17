"""Stores a file that a caller has uploaded."""

import hashlib
import uuid
from typing import BinaryIO

from sqlalchemy import Engine, delete, insert

from evenhand_schemas.resources.upload import Upload
from evenhand_store.database.connections import NOW
from evenhand_store.database.tables import trash, uploads
from evenhand_store.files.layout import upload_prefix
from evenhand_store.files.storage import Storage
from evenhand_store.queue.removal import move_to_trash

_MAX_TRANSFER_SECONDS = 86_400


def save_upload(database: Engine, storage: Storage, project: str, name: str, file: BinaryIO) -> Upload:
    digest = hashlib.sha256()
    while chunk := file.read(2**20):
        digest.update(chunk)
    size_bytes = file.tell()
    file.seek(0)

    upload_id = uuid.uuid4().hex
    prefix = upload_prefix(project, upload_id)
    # The file counts as trash until it is whole, so it is cleaned up even if this gateway dies.
    with database.begin() as connection:
        move_to_trash(connection, prefix, after_seconds=_MAX_TRANSFER_SECONDS)
    storage.put(f"{prefix}/{name}", file)
    with database.begin() as connection:
        connection.execute(delete(trash).where(trash.c.prefix == prefix))
        connection.execute(insert(uploads).values(id=upload_id, project=project, created_at=NOW))
    return Upload(id=upload_id, uri=storage.uri(f"{prefix}/{name}"), sha256=digest.hexdigest(), size_bytes=size_bytes)
