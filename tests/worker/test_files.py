import os
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.errors import StorageError
from evenhand_store.files.s3 import s3_client
from evenhand_store.settings import Settings
from evenhand_worker.inputs.files import JobFiles
from evenhand_worker.inputs.pins import Pins
from evenhand_worker.inputs.read_ahead import read_ahead
from tests.harness.processes import NO_S3


class Place:
    """A folder of inputs under one kind of URI, and the attempts of one job that read it."""

    def __init__(self, tmp_path, uri, write):
        self.tmp_path, self.uri, self.write, self.pins = tmp_path, uri, write, {}

    def attempt(self, **limits):
        settings = Settings(
            home=self.tmp_path / "home", allow_paths=[self.tmp_path / "data"], allow_buckets=["s3://bucket"]
        )
        return JobFiles(
            AllowedLocations.of(settings, "default", None),
            Pins(self.pins, self.pins.__setitem__),
            staging=self.tmp_path / os.urandom(4).hex(),
            cache=self.tmp_path / "cache",
            **{"max_bytes": 2**20} | limits,
        )


def use_s3(monkeypatch, env):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    s3_client.cache_clear()


@pytest.fixture
def on_disk(tmp_path):
    def write(name, content):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    return Place(tmp_path, str(tmp_path / "data"), write)


@pytest.fixture
def in_bucket(tmp_path, s3, monkeypatch):
    use_s3(monkeypatch, s3.env)
    prefix = s3.new_prefix()
    return Place(tmp_path, prefix, lambda name, content: s3.put(f"{prefix}/{name}", content))


@pytest.fixture(params=["path", "file", pytest.param("s3", marks=pytest.mark.slow)])
def place(request):
    place = request.getfixturevalue("in_bucket" if request.param == "s3" else "on_disk")
    if request.param == "file":
        place.uri = Path(place.uri).as_uri()
    return place


@examples(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(" %#?&+=;'é顔a41", min_size=1, max_size=8))
@example("100%41 #1")
def test_any_name_is_listed_staged_and_read(place, stem):
    folder, name = os.urandom(4).hex(), f"{stem}.csv"
    place.write(f"{folder}/sub/{name}", stem.encode())
    files, folder_uri = place.attempt(), f"{place.uri}/{folder}"
    uri = files.resolve(folder_uri, f"sub/{name}")

    assert files.list(folder_uri) == [f"sub/{name}"]
    assert files.list(uri) is None
    assert (files.stage(uri).name, files.stage(uri).read_bytes()) == (name, stem.encode())
    assert (files.stage(folder_uri) / "sub" / name).read_bytes() == stem.encode()
    assert list(files.read_each([uri])) == [stem.encode()]


def test_read_each_keeps_the_order_and_yields_each_fault_in_place(place):
    for number in range(40):
        place.write(f"images/{number}", b"%d" % number)
    files = place.attempt()
    uris = [files.resolve(f"{place.uri}/tables", f"../images/{number}") for number in range(41)]
    place.write("tables/a.csv", b"x")
    *contents, missing, outside = files.read_each([*uris, "/etc/hostname"])
    assert contents == [b"%d" % number for number in range(40)]
    assert str(missing).endswith("images/40 does not exist.")
    assert "outside the allowed locations" in str(outside)


def test_a_missing_file_is_named(place):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        place.attempt().stage(f"{place.uri}/absent.csv")


def test_a_file_past_its_limit_is_refused_before_it_is_fetched(place):
    place.write("model.pt", bytes(11))
    uri = f"{place.uri}/model.pt"
    files = place.attempt(max_bytes_of={uri: 10})
    with pytest.raises(InputError, match="has 11 bytes, past the limit of 10"):
        files.stage(uri)
    assert not files.staging.exists()


@pytest.mark.parametrize(
    "read",
    [
        lambda files, uri: files.stage(f"{uri}/a"),
        lambda files, uri: files.list(uri),
        lambda files, uri: next(files.read_each([f"{uri}/a"])),
    ],
    ids=["file", "folder", "image"],
)
def test_a_retry_refuses_an_input_that_has_changed(place, read):
    place.write("a", b"first")
    read(place.attempt(), place.uri)
    read(place.attempt(), place.uri)
    place.write("a", b"the second")
    with pytest.raises(InputError, match="changed after this job first read it"):
        read(place.attempt(), place.uri)


def test_a_retry_reads_the_pinned_version_where_the_bucket_keeps_versions(in_bucket, s3):
    s3.client.create_bucket(Bucket="versioned")
    s3.client.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
    uri = s3.put("s3://versioned/a", b"first")
    first = in_bucket.attempt()
    anywhere = AllowedLocations((), (), ("s3://",), None, hub=False)
    first.locations = anywhere
    first.list(uri)
    s3.put(uri, b"the second")
    retry = in_bucket.attempt()
    retry.locations = anywhere
    assert retry.stage(uri).read_bytes() == b"first"


def test_an_object_is_fetched_once_and_survives_the_cache_being_emptied(in_bucket):
    in_bucket.write("a", b"bytes")
    first, second = (in_bucket.attempt().stage(f"{in_bucket.uri}/a") for _ in "12")
    assert first.samefile(second)
    [cached] = (in_bucket.tmp_path / "cache").iterdir()
    cached.unlink()
    assert second.read_bytes() == b"bytes"


def test_an_outage_is_not_the_callers_fault(on_disk, monkeypatch):
    use_s3(monkeypatch, NO_S3)
    with pytest.raises(StorageError):
        list(on_disk.attempt().read_each(["s3://bucket/a"]))


def test_a_file_rewritten_during_a_step_is_caught(on_disk):
    on_disk.write("a", b"first")
    files = on_disk.attempt()
    files.stage(f"{on_disk.uri}/a")
    files.check_unchanged()
    on_disk.write("a", b"the second")
    with pytest.raises(InputError, match="changed after"):
        files.check_unchanged()


@pytest.mark.parametrize("target", ["secret", "."])
def test_a_link_out_of_a_folder_refuses_the_folder(on_disk, tmp_path, target):
    (tmp_path / "secret").write_text("secret")
    on_disk.write("deep/a", b"x")
    (tmp_path / "data" / "deep" / "link").symlink_to(tmp_path / target)
    for use in (on_disk.attempt().list, on_disk.attempt().stage):
        with pytest.raises(InputError, match="holds deep/link, which is outside"):
            use(on_disk.uri)


def test_an_allowed_link_is_followed_and_keeps_its_own_name(on_disk, tmp_path):
    on_disk.write("blobs/5f0c", b"weights")
    (tmp_path / "data" / "model.pt").symlink_to("blobs/5f0c")
    staged = on_disk.attempt().stage(f"{on_disk.uri}/model.pt")
    assert (staged.name, staged.read_bytes()) == ("model.pt", b"weights")


def test_pipes_and_loops_are_refused_rather_than_read_for_ever(on_disk, tmp_path):
    on_disk.write("deep/a", b"x")
    os.mkfifo(tmp_path / "data" / "pipe")
    (tmp_path / "data" / "deep" / "up").symlink_to(tmp_path / "data")
    assert "neither a file nor a folder" in str(next(on_disk.attempt().read_each([f"{on_disk.uri}/pipe"])))
    with pytest.raises(InputError, match="link to a folder above itself"):
        on_disk.attempt().list(on_disk.uri)


def test_objects_are_fetched_side_by_side():
    together = threading.Barrier(8, timeout=60)
    fetched = read_ahead([f"s3://bucket/{n}" for n in range(8)], lambda uri: (uri, b"%d" % together.wait(), ""))
    assert len({content for _, content, _ in fetched}) == 8


def test_large_objects_are_read_only_a_little_ahead():
    large, asked = bytes(64 * 2**20), []
    uris = (asked.append(n) or f"s3://bucket/{n}" for n in range(100))
    ahead = [len(asked) - taken for taken, _ in enumerate(read_ahead(uris, lambda uri: (uri, large, "")))]
    assert max(ahead[8:]) == 2
