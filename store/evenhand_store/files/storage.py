"""Stores uploads, results and repaired models in a folder or a bucket."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from botocore.exceptions import BotoCoreError, ClientError

from evenhand_store.access.locations import S3, locate, to_uri
from evenhand_store.errors import StorageError
from evenhand_store.files.s3 import bucket_and_key, s3_client, status_of, upload_config

log = logging.getLogger(__name__)

_CHUNK_BYTES = 2**20
_FIRST_REGION = ("us-east-1", "aws-global")


@dataclass(frozen=True)
class Download:
    size_bytes: int
    chunks: Iterator[bytes]


class Storage(Protocol):
    """Every method raises `StorageError` when the storage fails."""

    def uri(self, key: str) -> str:
        """Returns the URI that names the file in a spec."""

    def put(self, key: str, source: BinaryIO) -> None:
        """Writes the file, and returns once its bytes are durable."""

    def get(self, key: str) -> Download | None:
        """Opens the file for reading, or returns None if it does not exist."""

    def delete_below(self, prefix: str) -> None:
        """Deletes every file below the prefix, if there are any."""

    def signed_url(self, key: str, disposition: str) -> str | None:
        """Returns a short-lived download link, or None if the storage has none that callers can reach."""


def open_storage(url: str, public_s3_url: str | None = None) -> Storage:
    location = locate(url)
    return BucketStorage(location, public_s3_url) if location.startswith(S3) else FolderStorage(Path(location))


@contextmanager
def as_storage_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, OSError) as error:
        raise StorageError(str(error)) from error


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def uri(self, key: str) -> str:
        return to_uri(str(self._root / key))

    @as_storage_errors()
    def put(self, key: str, source: BinaryIO) -> None:
        path = self._root / key
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            with partial.open("wb") as target:
                shutil.copyfileobj(source, target, _CHUNK_BYTES)
                target.flush()
                os.fsync(target.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @as_storage_errors()
    def get(self, key: str) -> Download | None:
        path = self._root / key
        return Download(path.stat().st_size, self._read(path)) if path.is_file() else None

    @staticmethod
    def _read(path: Path) -> Iterator[bytes]:
        with as_storage_errors(), path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    @as_storage_errors()
    def delete_below(self, prefix: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / prefix)

    def signed_url(self, key: str, disposition: str) -> str | None:
        return None


class BucketStorage:
    def __init__(self, root: str, public_url: str | None) -> None:
        self._root = root
        self._public_url = public_url

    def uri(self, key: str) -> str:
        return f"{self._root}/{key}"

    @as_storage_errors()
    def create_bucket(self) -> None:
        client, (bucket, _) = s3_client(), bucket_and_key(self._root)
        # Amazon requires the region in every region but the first, where it refuses it.
        region = client.meta.region_name
        place: Any = (
            {"CreateBucketConfiguration": {"LocationConstraint": region}} if region not in _FIRST_REGION else {}
        )
        with suppress(client.exceptions.BucketAlreadyOwnedByYou, client.exceptions.BucketAlreadyExists):
            client.create_bucket(Bucket=bucket, **place)

    @as_storage_errors()
    def put(self, key: str, source: BinaryIO) -> None:
        s3_client().upload_fileobj(source, *bucket_and_key(self.uri(key)), Config=upload_config())

    @as_storage_errors()
    def get(self, key: str) -> Download | None:
        bucket, full_key = bucket_and_key(self.uri(key))
        try:
            response = s3_client().get_object(Bucket=bucket, Key=full_key)
        except s3_client().exceptions.NoSuchKey:
            return None

        def chunks() -> Iterator[bytes]:
            with as_storage_errors(), closing(response["Body"]) as body:
                yield from body.iter_chunks(_CHUNK_BYTES)

        return Download(response["ContentLength"], chunks())

    @as_storage_errors()
    def delete_below(self, prefix: str) -> None:
        client, (bucket, full_prefix) = s3_client(), bucket_and_key(self.uri(prefix))
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{full_prefix}/"):
            for entry in page.get("Contents", []):
                client.delete_object(Bucket=bucket, Key=entry["Key"])
        try:
            for key, version in self.versions_below(prefix):
                client.delete_object(Bucket=bucket, Key=key, VersionId=version)
        except ClientError as error:
            # Object Lock or a policy may forbid it, and some stores have no versions. Trying again would not help.
            if status_of(error) not in (400, 403, 405, 501):
                raise
            log.warning("If the bucket keeps versions, it still holds those below %s: %s", prefix, error)

    def versions_below(self, prefix: str) -> list[tuple[str, str]]:
        """Lists the key and id of each version. A bucket that keeps versions only hides a file that is deleted."""
        bucket, full_prefix = bucket_and_key(self.uri(prefix))
        pages = list(
            s3_client().get_paginator("list_object_versions").paginate(Bucket=bucket, Prefix=f"{full_prefix}/")
        )
        versions = [(entry["Key"], entry["VersionId"]) for page in pages for entry in page.get("Versions", [])]
        # The markers go last, so that no file shows again if its version cannot be deleted.
        return versions + [
            (entry["Key"], entry["VersionId"]) for page in pages for entry in page.get("DeleteMarkers", [])
        ]

    @as_storage_errors()
    def signed_url(self, key: str, disposition: str) -> str | None:
        if self._public_url is None:
            return None
        bucket, full_key = bucket_and_key(self.uri(key))
        # The signature covers the host, so it must be made for the address that the caller will use.
        return s3_client(self._public_url).generate_presigned_url(
            "get_object", {"Bucket": bucket, "Key": full_key, "ResponseContentDisposition": disposition}, ExpiresIn=900
        )
