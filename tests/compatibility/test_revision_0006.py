"""What the release with job-table revision 0006 stored opens whole under today's server.

These tests use only HTTP, the client and the command line, so they hold however the packages are arranged inside.
"""

import csv
import hashlib
import io
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pandas as pd
import pytest

import evenhand
from tests.compatibility.homes import assert_contains, unpack_home
from tests.compatibility.release_0_1_0.write_home import KEY
from tests.compatibility.release_revision_0006.write_home import DRIFTING_GAP, EVIDENCE, batch_of, labels_of, send
from tests.harness import processes

RELEASE = Path(__file__).with_name("release_revision_0006")
AUDITS, REPAIRS = ["earlier", "binary", "multilabel", "regression"], ["checkpoint", "rule"]
MONITORS = ["alarmed", "drifting", "late"]


def opened(root, node):
    served = json.loads((root / "served.json").read_text())
    with node, node.api(KEY) as api, evenhand.Client(node.url, KEY) as client:
        old_jobs = {name: served["answers"][path] for name, path in served["jobs"].items()}
        yield SimpleNamespace(root=root, url=node.url, api=api, client=client, old_jobs=old_jobs, **served)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A gateway on the home, byte for byte as it was stored. It has no worker, and the tests only read from it."""
    root = tmp_path_factory.mktemp("stored")
    unpack_home(RELEASE, root, "0006", rewrite_uris=False)
    yield from opened(root, processes.Node(root, "gateway", "--port=0", "--home=home"))


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """A whole server on another copy of the home, which goes on where the release stopped."""
    root = tmp_path_factory.mktemp("resumed")
    unpack_home(RELEASE, root, "0006")
    yield from opened(root, processes.serve(root))


def stored_fields(answer):
    """A monitor's `reason` is worded anew for each request, so another release may word it differently."""
    return {name: value for name, value in answer.items() if name != "reason"} if "reason" in answer else answer


def selection_rates(audit):
    return [group["metrics"]["selection_rate"]["value"] for group in audit["breakdowns"][0]["groups"]]


def test_every_job_policy_monitor_and_batch_is_served_as_before(stored):
    for path, old in stored.answers.items():
        assert_contains(stored.api.get(path).raise_for_status().json(), stored_fields(old), path)


@pytest.mark.parametrize("name", [*AUDITS, *REPAIRS, "failed", "queued"])
def test_each_job_is_listed_by_its_tag(stored, name):
    listed = stored.api.get(stored.jobs[name].rpartition("/")[0], params={"tags": name}).json()["items"]
    assert_contains(listed, [stored.old_jobs[name]])


@pytest.mark.parametrize("name", AUDITS + REPAIRS)
def test_the_client_reads_every_field_of_each_result(stored, name):
    result = stored.client.job(stored.old_jobs[name]["id"]).wait()
    assert_contains(result.model_dump(mode="json", by_alias=True), stored.old_jobs[name]["result"])
    assert result.headline


def test_the_client_raises_the_error_of_the_failed_job(stored):
    old = stored.old_jobs["failed"]
    with pytest.raises(evenhand.JobFailedError) as raised:
        stored.client.job(old["id"]).wait()
    assert_contains({"code": raised.value.code, "detail": raised.value.detail}, old["error"])


@pytest.mark.parametrize("name", AUDITS + REPAIRS)
def test_each_report_is_rendered(stored, name):
    reports = {
        view: stored.api.get(f"{stored.jobs[name]}/report", params={"format": view}).raise_for_status().text
        for view in ("html", "markdown", "junit", "csv")
    }
    assert [view for view in ("html", "markdown", "csv") if "South" not in reports[view]] == []
    assert len(list(csv.reader(io.StringIO(reports["csv"])))) > 1
    failures = ElementTree.fromstring(reports["junit"]).findall(".//failure")
    assert bool(failures) == (stored.old_jobs[name]["outcome"] != "pass")


@pytest.mark.parametrize("name", REPAIRS)
def test_each_repair_downloads_with_its_card_and_files(stored, name):
    path, result = stored.jobs[name], stored.old_jobs[name]["result"]
    assert hashlib.sha256(stored.api.get(f"{path}/model").content).hexdigest() == result["model"]["sha256"]
    assert stored.api.get(f"{path}/model-card").raise_for_status().text.startswith("#")
    for file in result["files"]:
        assert len(pd.read_parquet(io.BytesIO(stored.api.get(f"{path}/files/{file}").content)))


@pytest.mark.parametrize("name", EVIDENCE)
def test_old_evidence_holds_and_agrees_with_the_server(stored, name):
    found = evenhand.verify(stored.root / f"evidence/{name}.zip", client=stored.client)
    assert (found.faults, found.manifest.outcome) == ([], stored.old_jobs[name]["outcome"])


@pytest.mark.parametrize("name", ["binary", "multilabel", "regression", "rule"])
def test_the_figures_of_old_evidence_are_repeated_from_its_table(stored, name):
    found = evenhand.verify(stored.root / f"evidence/{name}.zip", [stored.root / "people.csv"])
    assert found.faults == []
    assert (found.figures_repeated > 0) == (name != "rule")


def test_the_command_line_verifies_old_evidence(stored):
    done = processes.command("verify", stored.root / "evidence/binary.zip")
    # The code 3 says that all holds, but that another release drew the report.
    assert done.returncode in (0, 3), done.stdout + done.stderr
    assert "lending@1" in done.stdout


@pytest.mark.parametrize("name", EVIDENCE)
def test_new_evidence_of_an_old_job_holds_all_that_the_old_evidence_did(stored, name, tmp_path):
    path = stored.client.job(stored.old_jobs[name]["id"]).download_evidence(tmp_path / "evidence.zip")
    found = evenhand.verify(path)
    assert (found.faults, found.report_confirmed) == ([], True)
    with zipfile.ZipFile(path) as new, zipfile.ZipFile(stored.root / f"evidence/{name}.zip") as old:
        assert set(new.namelist()) >= set(old.namelist())
        for member in {"spec.json", "result.json", "policy.json", "baseline.json"} & set(old.namelist()):
            assert_contains(json.loads(new.read(member)), json.loads(old.read(member)), member)


@pytest.mark.parametrize("name", MONITORS)
def test_each_monitor_opens_in_the_client_and_in_a_browser(stored, name):
    path, monitor = stored.monitors[name], stored.client.monitor(name)
    assert_contains(monitor.summary.model_dump(mode="json"), stored_fields(stored.answers[path]))
    batches = [batch.model_dump(mode="json") for batch in monitor.batches()]
    assert_contains(batches, stored.answers[f"{path}/batches"]["items"])
    assert name in stored.api.get(f"{path}/report").raise_for_status().text
    assert monitor.id in stored.api.get("/").raise_for_status().text


def test_the_queued_job_runs_at_the_default_threshold(resumed):
    old = resumed.old_jobs["queued"]
    assert (old["status"], "threshold" in old["spec"]["dataset"]) == ("queued", False)
    job = resumed.api.finish(resumed.jobs["queued"])
    assert (job["status"], job["verdict"], job["doubt_codes"]) == ("succeeded", "fail", []), job["error"]
    assert selection_rates(job["result"]) == pytest.approx(selection_rates(resumed.old_jobs["binary"]["result"]))


def test_a_request_that_is_sent_again_with_its_idempotency_key_finds_its_job(stored):
    old = stored.old_jobs["earlier"]
    answer = stored.api.post("/audits", json=old["spec"], headers={"Idempotency-Key": "earlier"})
    assert answer.raise_for_status().json()["id"] == old["id"]


@pytest.mark.parametrize("name", ["earlier", "multilabel", "regression"])
def test_a_stored_audit_serves_as_a_baseline(resumed, name):
    old = resumed.old_jobs[name]
    audit = resumed.api.result(old["spec"] | {"baseline": old["id"], "tags": []})
    for part in audit["labels"] or [audit]:
        changes = [change["change"]["value"] for change in part["baseline"]["changes"]]
        assert changes
        assert changes == pytest.approx([0] * len(changes), abs=1e-9)


def test_the_repaired_checkpoint_passes_the_stored_policy(resumed):
    repair = resumed.old_jobs["checkpoint"]
    model = {"uri": repair["result"]["model"]["uri"], "architecture": "mlp"}
    audit = resumed.api.result({"model": model, "dataset": repair["spec"]["dataset"], "policy": "lending@1"})
    assert (audit["verdict"], audit["policy"]["version"]) == ("pass", 1)


def test_a_stored_policy_takes_a_third_version(resumed):
    policy = {"fairness_target": [{"metric": "impact_ratio", "min": 0.9}]}
    with evenhand.Client(resumed.url, resumed.admin_key) as admin:
        assert admin.put_policy("lending", policy).version == 3
    for path in ("/policies/lending@1", "/policies/lending@2"):
        assert_contains(resumed.api.get(path).json(), resumed.answers[path])


def test_a_monitor_keeps_its_alarms_through_a_new_batch(resumed):
    path = resumed.monitors["alarmed"]
    old, new = resumed.answers[path], send(resumed.api, path, batch_of(4, gap=0))
    assert (new["state"], new["batches"]) == ("alarm", old["batches"] + 1)
    assert_contains(new, {name: old[name] for name in ("alarm", "earlier_alarms", "unjudged", "policy")})

    resumed.api.post(f"{path}/acknowledge", json={"alarm": old["alarm"]["id"]}).raise_for_status()
    closed = [alarm["id"] for alarm in resumed.api.get(path).json()["earlier_alarms"]]
    assert closed == [old["alarm"]["id"], old["earlier_alarms"][0]["id"]]


def test_a_monitor_adds_a_new_batch_to_the_comparisons_that_it_stored(resumed):
    path, batch = resumed.monitors["drifting"], batch_of(3, DRIFTING_GAP)
    without_history = resumed.client.create_monitor(resumed.answers[path]["spec"] | {"name": "without history"})
    assert send(resumed.api, f"/monitors/{without_history.id}", batch)["state"] == "ok"

    monitor = send(resumed.api, path, batch)
    assert monitor["state"] == "alarm"
    (breach,) = monitor["alarm"]["breaches"]
    assert (breach["began_at_batch"], breach["highest"], breach["lowest"]) == (1, ["North"], ["South"])
    assert (breach["highest_rate"], breach["lowest_rate"]) == pytest.approx((0.5, 0.5 - DRIFTING_GAP))


def test_a_monitor_takes_late_labels_for_a_new_batch_and_for_a_stored_one(resumed):
    path = resumed.monitors["late"]
    old = {(each["number"], each["is_labels"]): each["status"] for each in resumed.answers[f"{path}/batches"]["items"]}
    assert (old[2, False], (2, True) in old) == ("awaiting_labels", False)

    send(resumed.api, path, batch_of(3, gap=0))
    assert send(resumed.api, path, labels_of(batch_of(3, gap=0)), labels_of_batch=3)["state"] == "ok"
    monitor = send(resumed.api, path, labels_of(batch_of(2, gap=0), errors_in_south=200), labels_of_batch=2)
    assert (monitor["state"], monitor["batches"]) == ("alarm", 3)
    assert [(breach["metric"], breach["lowest"]) for breach in monitor["alarm"]["breaches"]] == [
        ("accuracy_gap", ["South"])
    ]
    assert {batch["status"] for batch in resumed.api.get(f"{path}/batches").json()["items"]} == {"judged"}
