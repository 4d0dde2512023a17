"""The S3 client, for the server's storage and callers' buckets. boto3 is slow to import, so it loads on first use."""

import base64
import hashlib
from functools import cache
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

if TYPE_CHECKING:
    from boto3.s3.transfer import TransferConfig
    from mypy_boto3_s3 import S3Client

CONNECTIONS = 32


def upload_config() -> "TransferConfig":
    from boto3.s3.transfer import TransferConfig

    config = TransferConfig(max_concurrency=3, preferred_transfer_client="classic")
    # Parts of 8 MiB are held in memory while they are sent, and boto3 would hold ten.
    config.max_in_memory_upload_chunks = 3
    return config


@cache
def s3_client(endpoint_url: str | None = None) -> "S3Client":
    """Returns a client that is configured by boto3's own `AWS_*` variables and files."""
    from boto3.session import Session
    from botocore.config import Config

    config = Config(
        signature_version="s3v4",
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=CONNECTIONS,
        retries={"mode": "standard", "total_max_attempts": 3},
        # Not every S3-compatible store knows the checksums that boto3 otherwise adds.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = Session().client("s3", endpoint_url=endpoint_url, config=config)
    for operation in ("PutObject", "UploadPart"):
        client.meta.events.register(f"before-call.s3.{operation}", _add_md5)
    return client


def _add_md5(params: dict[str, Any], **_: object) -> None:
    """A bucket with Object Lock takes no upload without a checksum, and every store knows this one."""
    body, digest = params["body"], hashlib.md5(usedforsecurity=False)
    start = body.tell()
    while chunk := body.read(2**20):
        digest.update(chunk)
    body.seek(start)
    params["headers"]["Content-MD5"] = base64.b64encode(digest.digest()).decode()


def bucket_and_key(location: str) -> tuple[str, str]:
    bucket, _, key = location.removeprefix("s3://").partition("/")
    return bucket, key


def status_of(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]
