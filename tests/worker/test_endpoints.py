"""Endpoints through a real server: who may call what, where secrets go, and what a retried job pays."""

import json
import threading
from collections import Counter

import pytest

from tests.harness import processes
from tests.harness.api import eventually
from tests.harness.endpoints import ModelServer, completion, predictions, rows_of

SECRET = "the-secret-of-red"


def parity(request):
    return predictions(request, [int(row[0]) % 2 for row in rows_of(request)])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("endpoints")
    (folder / "table.csv").write_text("n,group,label\n" + "".join(f"{n},{n % 3},{n % 2}\n" for n in range(40)))
    with ModelServer(parity) as endpoint:
        credentials = {"scoring": {"secret": SECRET, "origin": endpoint.origin, "project": "red", "header": "X-Key"}}
        credentials["judging"] = credentials["scoring"] | {"secret": "the-secret-of-the-judge"}
        env = {
            "EVENHAND_HOME": folder / "home",
            "EVENHAND_LOG_LEVEL": "DEBUG",
            "EVENHAND_ENDPOINT_HOSTS": endpoint.origin.removeprefix("http://"),
            "EVENHAND_ENDPOINT_CREDENTIALS": json.dumps(credentials),
        }
        with processes.serve(folder, env=env) as node:
            keys = [
                processes.command("keys", "create", "--project", name, "--allow", folder, env=env).stdout.strip()
                for name in ("red", "blue")
            ]
            with node.api(keys[0]) as red, node.api(keys[1]) as blue:
                yield node, endpoint, red, blue


def spec(node, endpoint, **model):
    return {
        "model": endpoint.model("mlflow", requests={"batch_size": 4, "concurrency": 1}) | model,
        "dataset": {"uri": str(node.folder / "table.csv"), "input": "n", "label": "label"},
        "group_attribute": "group",
    }


@pytest.mark.slow
def test_a_project_uses_only_listed_hosts_and_its_own_credentials(site):
    node, endpoint, red, blue = site
    for api, model, field in (
        (red, {"uri": "http://127.0.0.1:1/predict"}, "model.uri"),
        (blue, {"credential": "scoring"}, "model.credential"),
    ):
        refusal = api.post("/audits", json=spec(node, endpoint, **model))
        assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)
    job = red.run(spec(node, endpoint, credential="scoring"))
    assert (job["result"]["overall"]["metrics"]["accuracy"]["value"], endpoint.headers[-1]["X-Key"]) == (1, SECRET)
    assert blue.result(spec(node, endpoint))["usage"]["requests"] == 10
    assert "X-Key" not in endpoint.headers[-1]
    assert [path for path in node.folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


@pytest.mark.slow
def test_a_retried_job_keeps_its_answers_and_another_job_does_not(site):
    node, endpoint, red, _ = site
    asked, killed = Counter(), threading.Event()

    def hold_the_seventh(request):
        asked[first := int(rows_of(request)[0][0])] += 1
        if first == 24:
            killed.wait(60)
        return parity(request)

    endpoint.answer = hold_the_seventh
    path = red.submit(spec(node, endpoint))
    journal = node.folder / "home/storage/projects/red/jobs" / path.rpartition("/")[2]
    eventually(lambda: any(b'"requests": 7' in entry.read_bytes() for entry in journal.glob("*-journal/[0-9]*")))
    for process in node.job_processes():
        process.kill()
    killed.set()
    result = red.finish(path)["result"]
    assert asked == dict.fromkeys(range(0, 40, 4), 1) | {24: 2}
    assert (result["usage"]["requests"], result["usage"]["reused"]) == (11, 6)
    assert result["overall"]["metrics"]["accuracy"]["value"] == 1
    assert red.result(spec(node, endpoint))["usage"]["reused"] == 0
    assert asked.total() == 21


@pytest.mark.slow
def test_a_judge_uses_only_listed_hosts_and_its_own_credential(site):
    node, endpoint, red, blue = site
    endpoint.answer = lambda request: completion("1")

    def judged(credential=None, **judge):
        judge = endpoint.model("openai", name="judge", prompt="{answer}", classes=[0, 1], credential="judging") | judge
        return spec(node, endpoint, protocol="openai", name="writer", prompt="{n}", credential=credential, judge=judge)

    for api, judge, field in (
        (red, {"uri": f"http://localhost:{endpoint.server_port}"}, "uri"),
        (blue, {}, "credential"),
    ):
        refusal = api.post("/audits", json=judged(**judge))
        assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, f"model.judge.{field}")
    assert red.result(judged("scoring"))["free_text"]["answers"]["whole"] == 40
    sent = {
        (body["model"], own["X-Key"]) for body, own in zip(endpoint.requests[-80:], endpoint.headers[-80:], strict=True)
    }
    assert sent == {("writer", SECRET), ("judge", "the-secret-of-the-judge")}
