import html
import uuid
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest

from evenhand import ApiError, Client, EvenhandError, JobFailedError
from tests.harness.scripted_engine import scripted
from tests.report.examples import people


@pytest.fixture
def client(server):
    with Client(server.url, retries=3) as connected:
        yield connected


@pytest.fixture
def tamper(monkeypatch):
    """The server acts on each request. Its next answers for a path are then replaced, by one function each."""
    send, faults = httpx.HTTPTransport.handle_request, {}

    def handle_request(transport, request):
        response = send(transport, request)
        pending = faults.get(request.url.path.rpartition("/")[2])
        if not pending:
            return response
        response.read()
        return pending.pop(0)(response)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)
    return faults


def lost(_):
    raise httpx.ReadError("connection reset")


def busy(_):
    return httpx.Response(503, headers={"Retry-After": "0"})


def audit_of(frame, **fields):
    return {"dataset": {"uri": frame, "label": "y", "prediction": "y_hat"}, "group_attribute": "group"} | fields


def test_a_frame_goes_in_and_the_same_figures_come_out_as_one(client):
    frame = people(["a", "<b>"], 50)
    frame["band"] = pd.cut(frame.x0, [-9, 0, 9])
    frame["notes"] = [1, "late"] * 50
    result = client.audit(audit_of(frame.set_index("group"), group_attribute=["group", "band"])).wait()
    rates = result.to_frame().query("level == 'group' and metric == 'selection_rate'").set_index("group").value
    for column in ("group", "band"):
        for group, rate in frame.groupby(column).y_hat.mean().items():
            assert rates[str(group)] == pytest.approx(rate)
    notebook = result._repr_html_()
    assert result.render() in html.unescape(notebook)
    assert notebook.count("<") == 2


def test_lost_answers_start_one_job(client, tamper):
    tag = uuid.uuid4().hex
    tamper |= {"uploads": [lost], "audits": [lost, busy, busy]}
    job = client.audit(audit_of(people(["a", "b"], 10), tags=[tag]))
    assert not any(tamper.values())
    assert [each.id for each in client.jobs(tags=[tag])] == [job.id]
    assert client.job(job.id).wait().overall.n == 20


def test_retries_end_and_a_refusal_gets_none(client, tamper):
    tamper["audits"] = [busy] * 5
    with pytest.raises(ApiError, match="503"):
        list(client.jobs("audit"))
    assert len(tamper.pop("audits")) == 1
    tamper["audits"] = [lambda response: response, lost]
    with pytest.raises(ApiError) as refusal:
        client.audit(audit_of("file:///outside/t.csv"))
    assert (refusal.value.status, len(tamper["audits"])) == (422, 1)


def test_a_retry_waits_as_long_as_the_server_asks_up_to_a_minute(client, tamper, monkeypatch):
    def asking(seconds):
        return lambda _: httpx.Response(429, headers={"Retry-After": seconds})

    pauses = []
    tamper["audits"] = [asking("7"), lost, asking("3600")]
    with monkeypatch.context() as patch:
        patch.setattr("tenacity.nap.time", SimpleNamespace(sleep=pauses.append))
        list(client.jobs("audit"))
    assert pauses == [7, 0.5, 60]


def test_a_damaged_upload_is_noticed(client, tamper):
    tamper["uploads"] = [lambda response: httpx.Response(201, json=response.json() | {"sha256": "0" * 64})]
    with pytest.raises(EvenhandError, match="arrived with the SHA-256"):
        client.audit(audit_of(people(["a", "b"], 10)))


def test_a_damaged_download_is_not_kept_and_a_lost_one_is_fetched_again(client, tamper, tmp_path):
    dataset = {"uri": people(["a", "b"], 200), "label": "y", "score": "score"}
    target = {"metric": "impact_ratio", "min": 0.8}
    job = client.remediate(audit_of(None, dataset=dataset, fairness_target=target, method={"name": "threshold"}))
    (path := tmp_path / "rule.json").write_text("earlier")
    tamper["model"] = [lambda response: httpx.Response(200, content=response.content[:-1]), lost]
    with pytest.raises(EvenhandError, match="not kept"):
        job.download_model(path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    assert job.download_model(path, overwrite=True).stat().st_size == job.wait().model.size_bytes


def test_waiting_can_time_out_and_a_cancelled_job_has_no_result(scripted_server, tmp_path):
    (table := tmp_path / "t.csv").write_text("p,g\n1,a\n")
    with Client(scripted_server.url) as client:
        job = client.audit(scripted(table, gate=tmp_path / "never"))
        with pytest.raises(TimeoutError):
            job.wait(timeout=0)
        job.cancel()
        with pytest.raises(JobFailedError, match="was cancelled"):
            job.wait()
        job.delete()
        with pytest.raises(ApiError, match="no job"):
            client.job(job.id)


def test_jobs_are_found_by_the_mapping_that_tagged_them(client):
    tags = {"model": uuid.uuid4().hex}
    job = client.audit(audit_of(people(["a", "b"], 5), tags=tags))
    assert [found.id for found in client.jobs(tags=tags)] == [job.id]
