import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.settings import Settings


@pytest.fixture
def root(tmp_path):
    (tmp_path / "data" / "inner").mkdir(parents=True)
    (tmp_path / "data-secret").mkdir()
    (tmp_path / "data" / "out").symlink_to(tmp_path / "data-secret")
    (tmp_path / "data" / "in").symlink_to(tmp_path / "data" / "inner")
    return tmp_path


def locations(root, granted=None, **fields):
    return AllowedLocations.of(
        Settings(home=root / "data" / "home", allow_paths=[root / "data"], **fields), "ours", granted
    )


@pytest.mark.parametrize(
    "path",
    [
        "data-secret/a.csv",
        "data/../data-secret/a.csv",
        "data/%2e%2e/data-secret/a.csv",
        "data/out/a.csv",
        "data/home/databases/jobs.sqlite",
        "data/home/work/cache/theirs/file",
        "data/home/storage/projects/ours-too/uploads/1/a.csv",
        "data/home/storage/projects/ours/../theirs/uploads/1/a.csv",
    ],
)
def test_paths_outside_are_refused(root, path):
    with pytest.raises(InputError, match="outside the allowed locations"):
        locations(root).check(f"file://{root}/{path}")


@examples(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["..", ".", "", "in", "out", "inner", "data", "data-secret"]), max_size=6))
def test_a_path_is_allowed_exactly_when_it_really_leads_below_an_allowed_folder(root, segments):
    path = "/".join([str(root / "data"), *segments])
    try:
        allowed = bool(locations(root).check(path))
    except InputError:
        allowed = False
    assert allowed == (root / path).resolve().is_relative_to(root / "data")


@pytest.mark.parametrize(
    "uri",
    [
        "s3://store/app/projects/theirs/uploads/1/a.csv",
        "s3://store/app//projects/theirs/a.csv",
        "s3://store/app/./projects/theirs/a.csv",
        "s3://store/app\\projects/theirs/a.csv",
        "s3://store/app/projects/ours/../theirs/a.csv",
        "s3://STORE/app/projects/theirs/a.csv",
    ],
)
def test_no_spelling_reaches_another_projects_objects(root, uri):
    with pytest.raises(InputError):
        locations(root, storage_url="s3://store/app").check(uri)


def test_a_key_reads_only_what_both_it_and_the_server_are_allowed(root):
    ours = locations(root, ["s3://data/team", "s3://closed"], allow_buckets=["s3://data"], storage_url="s3://store")
    wanted = {
        "s3://data/team/a.csv": True,
        "s3://store/projects/ours/uploads/1/a.csv": True,
        "s3://data/team-b/a.csv": False,
        "s3://closed/a.csv": False,
        str(root / "data" / "a.csv"): False,
    }
    assert {location: ours.permits(location) for location in wanted} == wanted


def test_other_schemes_are_refused_without_repeating_their_secrets(root):
    with pytest.raises(InputError, match=r"^https:// cannot be read") as refusal:
        locations(root).check("https://user:hunter2@127.0.0.1/a.csv")
    assert "hunter2" not in str(refusal.value)


def test_the_operator_can_turn_the_hub_off(root):
    locations(root).check_spec_uri("hf://owner/name")
    with pytest.raises(InputError, match="fetches no models from the hub"):
        locations(root, allow_hub=False).check_spec_uri("hf://owner/name")
