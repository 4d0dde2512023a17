"""Inputs in S3. An object's version is its ETag, with its version id where the bucket keeps versions."""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from botocore.exceptions import ClientError, NoCredentialsError

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import AllowedLocations, locate
from evenhand_store.files.s3 import bucket_and_key, s3_client, status_of
from evenhand_store.files.storage import as_storage_errors

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef

Answer = TypeVar("Answer")

_INPUT_ERRORS = {
    403: "is not readable with the worker's S3 credentials",
    404: "does not exist",
    412: "changed while the job was reading it",
}


@contextmanager
def _translate_errors(uri: str) -> Iterator[None]:
    with as_storage_errors():
        try:
            yield
        except NoCredentialsError as error:
            raise InputError(f"{uri} cannot be read: the worker has no S3 credentials.") from error
        except ClientError as error:
            if fault := _INPUT_ERRORS.get(status_of(error)):
                raise InputError(f"{uri} {fault}.") from error
            raise


def _address(location: str) -> dict[str, Any]:
    bucket, key = bucket_and_key(location)
    return {"Bucket": bucket, "Key": key}


def _request(send: Callable[..., Answer], location: str, version: str | None, **options: Any) -> Answer:
    """Asks for a version by its ETag. Its id needs a further permission, so it is used only once the object is gone."""
    address, (etag, _, version_id) = _address(location) | options, (version or "").partition(" ")
    try:
        return send(**address, **({"IfMatch": etag} if etag else {}))
    except ClientError as error:
        if not version_id or status_of(error) not in (404, 412):
            raise
        try:
            return send(**address, VersionId=version_id)
        except ClientError as refusal:
            raise error if status_of(refusal) in (403, 404) else refusal from None


def _get(location: str, version: str | None = None, **options: Any) -> "GetObjectOutputTypeDef":
    return _request(s3_client().get_object, location, version, **options)


def describe(location: str, uri: str, pinned: str | None) -> tuple[int, str] | None:
    """Returns an object's size and version, or None if it does not exist. A pinned version is found if replaced."""
    if not bucket_and_key(location)[1] or uri.endswith("/"):
        return None
    with _translate_errors(uri):
        try:
            head = _request(s3_client().head_object, location, pinned if pinned and " " in pinned else None)
        except ClientError as error:
            if status_of(error) == 404:
                return None
            raise
    if pinned and pinned.partition(" ")[0] == head["ETag"]:
        return head["ContentLength"], pinned
    # Stores that are built on a file system answer for a folder as for an empty object.
    if head["ContentLength"] == 0 and "directory" in head.get("ContentType", ""):
        return None
    version_id = head.get("VersionId", "null")
    return head["ContentLength"], head["ETag"] if version_id == "null" else f"{head['ETag']} {version_id}"


def read(location: str, uri: str, max_bytes: int) -> tuple[bytes, str]:
    """Returns an object's bytes and ETag, with one request."""
    if not bucket_and_key(location)[1]:
        raise InputError(f"{uri} is a bucket, not a file.")
    with _translate_errors(uri):
        response = _get(location)
        with closing(response["Body"]) as body:
            if (size := response["ContentLength"]) > max_bytes:
                raise InputError(f"{uri} has {size:,} bytes, past the limit of {max_bytes:,}.")
            return body.read(), response["ETag"]


def download(location: str, version: str, target: Path) -> None:
    with _translate_errors(location), closing(_get(location, version)["Body"]) as body, target.open("wb") as file:
        shutil.copyfileobj(body, file, 2**20)
        file.flush()
        # The copy goes into the cache, where a power cut must not leave it short.
        os.fsync(file.fileno())


class ObjectReader(io.RawIOBase):
    """One version of an object as a file. Each read fetches only its own range of bytes."""

    def __init__(self, location: str, version: str, size: int) -> None:
        self._location, self._version, self._size, self._position = location, version, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = self._position, min(self._position + len(buffer), self._size)
        if start >= end:
            return 0
        with _translate_errors(self._location):
            response = _get(self._location, self._version, Range=f"bytes={start}-{end - 1}")
            with closing(response["Body"]) as body:
                memoryview(buffer)[: end - start] = body.read()
        self._position = end
        return end - start


def members(location: str, uri: str, locations: AllowedLocations) -> Iterator[tuple[str, int, str]]:
    """Yields the relative path, size and ETag of each object below a prefix."""
    bucket, key = bucket_and_key(location)
    prefix = f"{key}/" if key else ""
    found = False
    with _translate_errors(uri):
        for page in s3_client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            for entry in page.get("Contents", []):
                name, found = entry["Key"].removeprefix(prefix), True
                # The member goes unnamed, since it may be another project's.
                if not locations.permits(f"{location}/{name}"):
                    raise InputError(f"{uri} holds files that are outside the allowed locations.")
                if name and not name.endswith("/"):
                    locate(f"{location}/{name}")
                    yield name, entry["Size"], entry["ETag"]
    if not found:
        raise InputError(f"{uri} does not exist.")
