"""What Amazon's S3 demands beyond what a plain bucket does. SeaweedFS demands less, so the requests are checked too."""

import base64
import hashlib
import io

import pytest

from evenhand_store.access.locations import AllowedLocations
from evenhand_store.files.s3 import s3_client
from evenhand_store.files.storage import open_storage
from evenhand_worker.inputs.files import JobFiles
from evenhand_worker.inputs.pins import Pins


@pytest.fixture
def sent(s3, monkeypatch):
    """The requests that the product's client sends."""
    for name, value in (s3.env | {"AWS_DEFAULT_REGION": "eu-west-1"}).items():
        monkeypatch.setenv(name, value)
    s3_client.cache_clear()
    requests = []
    s3_client().meta.events.register("before-send.s3", lambda request, **_: requests.append(request))
    yield requests
    s3_client.cache_clear()


def versioned(s3, bucket):
    s3.client.create_bucket(Bucket=bucket)
    s3.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})


def test_a_bucket_is_created_in_the_configured_region(s3, sent):
    open_storage("s3://regional/state").create_bucket()
    assert b"<LocationConstraint>eu-west-1</LocationConstraint>" in sent[0].body
    assert "regional" in [bucket["Name"] for bucket in s3.client.list_buckets()["Buckets"]]


@pytest.mark.parametrize("size", [0, 1_000, 9 * 2**20])
def test_every_upload_and_each_of_its_parts_has_a_checksum(s3, sent, size):
    content, storage = bytes(range(250)) * (size // 250), open_storage(s3.new_prefix())
    storage.put("file", io.BytesIO(content))
    parts = [content[start : start + 8 * 2**20] for start in range(0, max(len(content), 1), 8 * 2**20)]
    checksums = {base64.b64decode(request.headers["Content-MD5"]) for request in sent if request.method == "PUT"}
    assert checksums == {hashlib.md5(part).digest() for part in parts}
    assert b"".join(storage.get("file").chunks) == content


def test_deleting_removes_every_version_below_the_prefix_and_no_other(s3, sent):
    versioned(s3, "history")
    storage = open_storage("s3://history/state")
    for key in ("job/a", "job/a", "job/b", "job-2/a"):
        storage.put(key, io.BytesIO(b"faces"))
    storage.delete_below("job")
    left = s3.client.list_object_versions(Bucket="history")
    assert ([entry["Key"] for entry in left["Versions"]], left.get("DeleteMarkers", [])) == (["state/job-2/a"], [])


def test_a_version_under_object_lock_is_hidden_and_blocks_no_other_deletion(s3, sent, caplog):
    s3.client.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    rule = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}}
    s3.client.put_object_lock_configuration(Bucket="locked", ObjectLockConfiguration=rule)
    storage = open_storage("s3://locked/state")
    storage.put("job/a", io.BytesIO(b"faces"))
    storage.delete_below("job")
    assert storage.get("job/a") is None
    assert "it still holds those below job" in caplog.text


def test_an_unchanged_object_is_read_whole_or_in_ranges_without_its_version_id(s3, sent, tmp_path):
    versioned(s3, "inputs")
    content, pins = bytes(range(256)) * 4_000, {}
    uri, anywhere = s3.put("s3://inputs/a", content), AllowedLocations((), (), ("s3://",), None, hub=False)
    first, second = (
        JobFiles(anywhere, Pins(pins, pins.__setitem__), tmp_path / name, tmp_path / f"{name}-cache", 2**20)
        for name in "ab"
    )
    assert first.stage(uri).read_bytes() == content
    whole = len(sent)
    with second.open(uri) as file:
        file.seek(-300_000, io.SEEK_END)
        assert file.read(100_000) == content[-300_000:-200_000]
    ranges = [request.headers["Range"].decode().removeprefix("bytes=").split("-") for request in sent[whole + 1 :]]
    assert 100_000 <= sum(int(last) - int(start) + 1 for start, last in ranges) < 300_000
    assert not any("versionId" in request.url for request in sent)
