"""What release 0.1.0 stored opens whole under today's server."""

import csv
import hashlib
import io
import re
from xml.etree import ElementTree

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select

from evenhand import Client
from evenhand_report.pages import to_html
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.remediation import DecisionRule
from evenhand_store.database.connections import connect
from evenhand_store.settings import Settings
from tests.compatibility.homes import assert_contains
from tests.compatibility.release_0_1_0.write_home import KEY
from tests.harness.processes import Node

# The outcome that each succeeded job should have today.
OUTCOMES = {
    "audit": "fail",
    "amplification": None,
    "repair_met": "pass",
    "repair_missed": "missed",
    "rule": "pass",
    "study": None,
}
REPAIRS = ["repair_met", "repair_missed", "rule"]


def route_of(job):
    return f"/{KINDS[job['kind']].plural}"


def path_of(job):
    return f"{route_of(job)}/{job['id']}"


def assert_served_as_before(api, name, old):
    outcome = OUTCOMES.get(name)
    corrected = {"outcome": outcome, "verdict": "fail" if outcome == "missed" else old["verdict"]}
    job = api.job(path_of(old))
    assert_contains(job, old | corrected)
    assert job["result"] == old["result"]
    assert api.get(route_of(old), params={"tags": name}).json()["items"] == [job]


def selection_rates(audit):
    return [group["metrics"]["selection_rate"]["value"] for group in audit["breakdowns"][0]["groups"]]


@pytest.mark.parametrize("name", [*OUTCOMES, "failed"])
def test_each_job_is_served_and_listed_as_before(upgraded_api, old_jobs, name):
    assert_served_as_before(upgraded_api, name, old_jobs[name])


def test_a_missed_repair_that_the_release_showed_as_a_pass_is_a_miss(upgraded_api, old_jobs):
    old = old_jobs["repair_missed"]
    assert (old["verdict"], old["result"]["target_met"]) == ("pass", False)
    listed = upgraded_api.get("/remediations", params={"outcome": "missed"}).json()["items"]
    # Other tests send repairs of their own to this server.
    assert {job["id"] for job in listed} & {job["id"] for job in old_jobs.values()} == {old["id"]}


def test_each_job_is_found_by_a_part_of_its_tag_and_by_its_outcome(upgraded_api, old_jobs):
    for name, old in old_jobs.items():
        filters = {"search": name[1:].upper()} | ({"outcome": OUTCOMES[name]} if OUTCOMES.get(name) else {})
        assert old["id"] in [job["id"] for job in upgraded_api.get(route_of(old), params=filters).json()["items"]]


def test_each_job_has_a_page(upgraded_api, old_jobs):
    for old in old_jobs.values():
        assert old["id"] in upgraded_api.get(f"{path_of(old)}/page").raise_for_status().text


def test_the_job_list_shows_every_job(upgraded_api, old_jobs):
    page = upgraded_api.get("/").raise_for_status().text
    assert [name for name, job in old_jobs.items() if job["id"][:8] not in page] == []


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_client_reads_every_field_of_each_result(upgraded_server, old_jobs, name):
    with Client(upgraded_server.url, KEY) as client:
        result = client.job(old_jobs[name]["id"]).wait()
    assert_contains(result.model_dump(mode="json", by_alias=True), old_jobs[name]["result"])
    assert result.headline


@pytest.mark.parametrize("name", OUTCOMES)
def test_each_report_is_rendered_by_todays_code(upgraded_server, upgraded_api, old_jobs, name):
    with Client(upgraded_server.url, KEY) as client:
        result = client.job(old_jobs[name]["id"]).wait()
    reports = {
        view: upgraded_api.get(f"{path_of(old_jobs[name])}/report", params={"format": view}).raise_for_status().text
        for view in ("html", "markdown", "junit", "csv")
    }
    # The buttons for the next steps depend on the job, and not on its result alone.
    reports["html"] = re.sub(r'  <nav class="offers">.*?</nav>\n', "", reports["html"], flags=re.S)
    assert reports == {view: result.render(view) for view in reports} | {"html": to_html(result, served=True)}
    assert len(list(csv.reader(io.StringIO(reports["csv"])))) > 1
    failures = ElementTree.fromstring(reports["junit"]).findall(".//failure")
    assert bool(failures) == (OUTCOMES[name] in ("fail", "missed"))


@pytest.mark.parametrize("name", REPAIRS)
def test_each_repaired_model_downloads_with_its_card(upgraded_api, old_jobs, name):
    path, result = path_of(old_jobs[name]), old_jobs[name]["result"]
    content = upgraded_api.get(f"{path}/model").content
    assert hashlib.sha256(content).hexdigest() == result["model"]["sha256"]
    assert upgraded_api.get(f"{path}/model-card").raise_for_status().text.startswith("#")
    if result["rule"] is not None:
        assert_contains(DecisionRule.model_validate_json(content).model_dump(mode="json"), result["rule"])


def test_a_repaired_model_can_be_audited_against_an_old_baseline(upgraded_api, old_jobs):
    repair, baseline = old_jobs["repair_met"], old_jobs["audit"]
    model = {"uri": repair["result"]["model"]["uri"], "architecture": "mlp"}
    audit = upgraded_api.result(repair["spec"] | {"model": model, "baseline": baseline["id"], "tags": []})
    assert audit["verdict"] == "pass"
    assert audit["baseline"] is not None


def test_a_job_that_was_queued_before_the_upgrade_runs(upgraded_api, old_jobs):
    result = upgraded_api.finish(path_of(old_jobs["queued"]))["result"]
    assert result["verdict"] == "fail"
    assert selection_rates(result) == selection_rates(old_jobs["audit"]["result"])


def test_a_study_that_the_upgrade_interrupted_starts_again_and_succeeds(upgraded_api, old_jobs):
    old = old_jobs["interrupted"]
    assert 0 < old["progress"]["done"] < old["progress"]["total"]
    job = upgraded_api.finish(path_of(old))
    assert (job["status"], job["retries"]) == ("succeeded", 0), job["error"]


def test_api_keys_and_idempotency_keys_still_hold(upgraded_server, upgraded_api, old_jobs):
    with upgraded_server.api() as without_key:
        assert without_key.get("/audits").status_code == 401
    # The release stored this idempotency key with another spec.
    answer = upgraded_api.post("/audits", json=old_jobs["failed"]["spec"], headers={"Idempotency-Key": "audit"})
    assert answer.status_code == 409


def test_the_same_rows_in_postgresql_are_migrated_and_served(restore_home, postgres):
    root, jobs = restore_home()
    url = postgres.new_database()
    source, target = (connect(Settings(home=root / "home", database_url=each).database) for each in (None, url))
    with source.connect() as rows, target.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "evenhand_store:migrations")
        command.upgrade(config, "0001")
        layout = MetaData()
        layout.reflect(rows, only=lambda name, _: name != "alembic_version")
        for table in layout.sorted_tables:
            for row in rows.execute(select(table)):
                connection.execute(table.insert(), row._asdict())
    target.dispose()

    env = {"EVENHAND_DATABASE_URL": url}
    with Node(root, "gateway", "--port=0", "--home=home", env=env) as gateway, gateway.api(KEY) as api:
        for name in [*OUTCOMES, "failed"]:
            assert_served_as_before(api, name, jobs[name])
        assert api.job(path_of(jobs["interrupted"]))["progress"]["done"] == 0
        assert api.get(f"{path_of(jobs['rule'])}/model").json() == jobs["rule"]["result"]["rule"]
