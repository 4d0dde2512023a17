import hashlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.harness.scripted_engine import scripted, scripted_repair


def test_a_job_is_accepted_awaited_and_returned_with_its_spec(scripted_api, table):
    response = scripted_api.post("/audits", json=scripted(table))
    accepted = response.json()
    assert (response.status_code, response.headers["Location"]) == (202, f"/audits/{accepted['id']}")
    assert (accepted["status"], accepted["result"], accepted["error"]) == ("queued", None, None)

    job = scripted_api.finish(response.headers["Location"])
    assert (job["status"], job["verdict"], job["spec"]) == ("succeeded", "pass", scripted(table))
    assert job["result"]["warnings"] == [hashlib.sha256(table.read_bytes()).hexdigest()]
    assert scripted_api.get(f"/remediations/{job['id']}").status_code == 404


def test_a_wait_that_runs_out_returns_the_job_as_it_is(lone_api):
    path = lone_api.submit(scripted("a.csv"))
    response = lone_api.get(path, params={"wait": 0.3})
    assert response.json()["status"] == "queued"
    assert response.elapsed.total_seconds() >= 0.3


def test_more_waiters_than_threads_hold_up_no_other_request(lone_api):
    path = lone_api.submit(scripted("a.csv"))
    with ThreadPoolExecutor(60) as pool:
        waiters = [pool.submit(lone_api.finish, path) for _ in range(60)]
        lone_api.get(path, params={"wait": 0.5})
        assert not any(waiter.done() for waiter in waiters)
        lone_api.post(f"{path}/cancel")
        assert {waiter.result()["status"] for waiter in waiters} == {"cancelled"}


def test_an_idempotency_key_returns_the_first_job_and_refuses_another_body(lone_api):
    def post(spec, kind="audits"):
        return lone_api.post(f"/{kind}", json=spec, headers={"Idempotency-Key": "release-7"})

    spec = scripted("a.csv")
    first, reordered = post(spec), post(dict(reversed(spec.items())))
    assert (reordered.status_code, reordered.json()["id"]) == (202, first.json()["id"])
    assert post(spec | {"seed": 1}).status_code == post(scripted_repair("a.csv"), "remediations").status_code == 409


def test_the_list_is_paged_and_filtered(lone_api):
    tag = "it's 100% <odd>, é"
    paths = [lone_api.submit(scripted("a.csv") | {"tags": tags}) for tags in ([f"m={tag}"], {"m": tag}, [f"m={tag}"])]
    lone_api.post(f"{paths[1]}/cancel")

    def listed(**params):
        page = lone_api.get("/audits", params={"tags": f"m={tag}", **params}).json()
        return [f"/audits/{job['id']}" for job in page["items"]], page["next_cursor"]

    first, cursor = listed(limit=2)
    assert first == [paths[2], paths[1]]
    assert listed(limit=2, cursor=cursor) == ([paths[0]], None)
    assert listed(status="cancelled") == ([paths[1]], None)


def test_cancelling_a_job_that_has_ended_changes_nothing(scripted_api, table):
    job = scripted_api.run(scripted(table))
    assert scripted_api.post(f"/audits/{job['id']}/cancel").json() == job


@pytest.mark.parametrize("name", ["model.safetensors", 'mo"dèle 100%41 #1.pt'])
def test_an_upload_goes_through_a_repair_and_comes_back_as_a_download(scripted_api, name):
    content = bytes(range(256)) * 9_000
    uri = scripted_api.upload(name.replace('"', ""), content)
    job = scripted_api.run(scripted_repair(uri, file_name=name), "remediations")
    download = scripted_api.get(f"/remediations/{job['id']}/model")

    assert download.content == content
    assert download.headers["Content-Disposition"].removesuffix('"').endswith(quote(name, safe=""))
    assert scripted_api.get(f"/remediations/{job['id']}/model-card").text.startswith("# Model card\n")
    # The repaired model can be named in a later job.
    assert scripted_api.result(scripted(job["result"]["model"]["uri"]))["warnings"] == [
        job["result"]["model"]["sha256"]
    ]


def test_no_model_is_served_before_the_job_has_succeeded(lone_api):
    path = lone_api.submit(scripted_repair("a.csv"), "remediations")
    assert [lone_api.get(f"{path}/{file}").status_code for file in ("model", "model-card")] == [409, 409]


def test_deleting_removes_a_job_and_an_upload_with_their_files(scripted_server, scripted_api):
    upload = scripted_api.post("/uploads", files={"file": ("a.csv", b"x")}).json()
    job = scripted_api.run(scripted_repair(upload["uri"]), "remediations")
    for path, name in [(f"/remediations/{job['id']}", job["id"]), (f"/uploads/{upload['id']}", upload["id"])]:
        assert list(scripted_server.folder.rglob(name))
        assert [scripted_api.delete(path).status_code for _ in "12"] == [204, 404]
        assert not list(scripted_server.folder.rglob(name))


def test_metrics_count_endings_and_show_a_tags_latest_disparity(scripted_api, table):
    def sample(name, **labels):
        families = text_string_to_metric_families(scripted_api.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    counted = ("evenhand_job_duration_seconds_count", "evenhand_job_failures_total")
    before = [sample(name, kind="audit") for name in counted]
    model = 'a "quoted"\nname'
    for script in ({"ratio": 0.5}, {"ratio": 0.75}, {"refuse": "no"}):
        scripted_api.run(scripted(table, model=model, **script))

    assert [sample(name, kind="audit") for name in counted] == [before[0] + 2, before[1] + 1]
    assert sample("evenhand_disparity", tag=f"model={model}", metric="impact_ratio", attributes="g") == 0.75
    assert sample("evenhand_workers_live", queue="training") == 1


def test_metrics_show_what_is_waiting(lone_api):
    def gauges():
        families = text_string_to_metric_families(lone_api.get("/metrics").text)
        return {s.name: s.value for family in families for s in family.samples if s.labels == {"queue": "training"}}

    before = gauges()
    lone_api.get(lone_api.submit(scripted_repair("a.csv"), "remediations"), params={"wait": 0.1})
    assert gauges()["evenhand_queue_depth"] == before["evenhand_queue_depth"] + 1
    assert gauges()["evenhand_queue_age_seconds"] >= 0.09
    assert gauges()["evenhand_workers_live"] == 0


def test_the_log_ties_a_request_to_its_job(scripted_server, scripted_api, table):
    response = scripted_api.post("/audits", json=scripted(table), headers={"X-Request-Id": "build-41"})
    job = scripted_api.finish(response.headers["Location"])
    assert response.headers["X-Request-Id"] == "build-41"
    for message in ("Request", "Step started"):
        entries = scripted_server.entries(message)
        assert [entry["job_id"] for entry in entries if entry.get("request_id") == "build-41"] == [job["id"]]


def test_a_repair_that_missed_is_a_miss_in_the_job_the_list_and_the_metrics(scripted_api, table):
    def misses():
        families = text_string_to_metric_families(scripted_api.get("/metrics").text)
        labels = {"kind": "remediation", "outcome": "missed"}
        [count] = [sample.value for family in families for sample in family.samples if sample.labels == labels]
        return count

    def listed(outcome):
        page = scripted_api.get("/remediations", params={"tags": "model=m", "outcome": outcome, "results": False})
        return [(job["id"], job["verdict"], job["outcome"]) for job in page.json()["items"]]

    before = misses()
    met = scripted_api.run(scripted_repair(table, model="m"), "remediations")
    missed = scripted_api.run(scripted_repair(table, model="m", miss=1), "remediations")

    assert (missed["result"]["after"]["verdict"], missed["verdict"], missed["outcome"]) == ("pass", "fail", "missed")
    assert listed("missed") == [(missed["id"], "fail", "missed")]
    assert listed("pass") == [(met["id"], "pass", "pass")]
    assert misses() == before + 1
