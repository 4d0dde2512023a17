import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from sqlalchemy import update

from evenhand_store.access.locations import locate
from evenhand_store.database import tables
from evenhand_store.errors import StorageError
from evenhand_store.files.uploads import save_upload
from evenhand_store.queue import jobs, monitoring, removal
from evenhand_store.webhooks import deliveries as webhook_deliveries


def test_racing_posts_with_one_idempotency_key_make_one_job(table):
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: table.post(idempotency_key="k").summary.id, range(12)))
    assert len(ids) == 1
    assert table.post(idempotency_key="k", project="other").summary.id not in ids
    with pytest.raises(jobs.IdempotencyConflictError):
        table.post(idempotency_key="k", seed=1)


def test_a_full_queue_refuses_that_key_alone_and_still_answers_a_repeat(table):
    table.settings.max_queued_jobs = 2
    first, _ = table.post(key_id="a", idempotency_key="k"), table.post(key_id="a")
    with pytest.raises(jobs.QueueFullError):
        table.post(key_id="a")
    assert table.post(key_id="a", idempotency_key="k").seq == first.seq
    table.post(key_id="b")
    jobs.cancel_job(table.database, first.seq)
    table.post(key_id="a")
    assert len(jobs.list_jobs(table.database, "default")[0]) == 4


@pytest.mark.parametrize("wanted", [[], ["even"], ["third", "even"]])
def test_pages_hold_each_matching_job_once_newest_first(table, wanted):
    posted = [table.post(tags=["even"] * (n % 2 == 0) + ["third"] * (n % 3 == 0)).summary for n in range(19)]
    table.post(tags=["even", "third"], project="other")
    listed, before = [], None
    while not listed or before:
        page, before = jobs.list_jobs(table.database, "default", kind="audit", tags=wanted, before=before, limit=3)
        listed += [job.summary.id for job in page]
    assert listed == [job.id for job in reversed(posted) if set(wanted) <= set(job.tags)]


def test_the_rarest_tag_leads_the_search(table):
    for tags in (["common"], ["common", "rare"]):
        table.post(tags=tags)
    assert jobs._rarest_first(table.database, "default", ["common", "rare", "absent"]) == ["absent", "rare", "common"]


def test_a_page_of_large_results_ends_early_and_the_next_goes_on(table, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_PAGE_BYTES", 15_000)
    for _ in range(3):
        table.post()
        table.succeed(table.claim(), json.dumps({"padding": "x" * 10_000}))
    first, before = jobs.list_jobs(table.database, "default")
    second, end = jobs.list_jobs(table.database, "default", before=before)
    assert ([job.seq for job in first], [job.seq for job in second], end) == ([3, 2], [1], None)


def test_a_result_is_served_as_stored_whatever_its_format(table):
    job, stored = table.post(), '{"format_version":99,"later_field":[1.10,"é"]}'
    table.succeed(table.claim(), stored)
    served = table.find(job).to_json()
    assert stored in served
    assert json.loads(served)["result"]["format_version"] == 99


def _finished_with_a_file(table):
    job, lease = table.post(), table.claim()
    table.storage.put(f"{lease.prefix}/model", BytesIO(b"weights"))
    table.succeed(lease, files=["model"])
    return job, lease


def test_retention_removes_old_jobs_and_uploads_with_their_files(table):
    (old, old_lease), (recent, recent_lease) = _finished_with_a_file(table), _finished_with_a_file(table)
    unused, needed = (save_upload(table.database, table.storage, "default", "a.csv", BytesIO(b"x")) for _ in "12")
    waiting = table.post(dataset={"uri": needed.uri, "prediction": "p"})
    month = 30 * 86_400
    with table.database.begin() as connection:
        connection.execute(update(tables.jobs).values(created_at=tables.jobs.c.created_at - month))
        connection.execute(update(tables.jobs).filter_by(seq=old.seq).values(ended_at=tables.jobs.c.ended_at - month))
        connection.execute(update(tables.uploads).values(created_at=tables.uploads.c.created_at - month))

    removal.remove_old(table.database, table.storage, days=7)
    assert [table.find(job) is not None for job in (old, recent, waiting)] == [False, True, True]
    left = {str(path) for path in table.settings.home.glob("storage/**/*") if path.is_file()}
    assert left == {locate(needed.uri), locate(table.storage.uri(f"{recent_lease.prefix}/model"))}
    assert unused.id not in str(left)
    assert table.storage.get(f"{old_lease.prefix}/model") is None


def test_files_of_a_job_deleted_during_an_outage_go_once_it_is_over(table, monkeypatch):
    job, lease = _finished_with_a_file(table)

    def away(_):
        raise StorageError

    with monkeypatch.context() as patch:
        patch.setattr(table.storage, "delete_below", away)
        removal.delete_job(table.database, table.storage, job.seq)
    assert table.find(job) is None
    assert table.storage.get(f"{lease.prefix}/model") is not None
    removal.empty_trash(table.database, table.storage)
    assert table.storage.get(f"{lease.prefix}/model") is None


def test_a_worker_unsure_of_its_commit_discards_only_what_was_not_recorded(table):
    _, recorded = _finished_with_a_file(table)
    table.post()
    dropped = table.claim()
    table.storage.put(f"{dropped.prefix}/model", BytesIO(b"half"))
    for lease in (recorded, dropped):
        removal.discard_attempt(table.database, lease)
    removal.empty_trash(table.database, table.storage)
    assert table.storage.get(f"{recorded.prefix}/model").size_bytes == 7
    assert table.storage.get(f"{dropped.prefix}/model") is None


def test_latest_disparities_follow_the_newest_succeeded_audit_of_the_project(table):
    for project, value in [("default", 0.1), ("default", 0.2), ("other", 0.3)]:
        table.post(project=project, tags=["m"])
        table.succeed(table.claim(), disparities={"g": {"accuracy_gap": value}})
    table.post(tags=["m", "unfinished"])
    with table.database.connect() as connection:
        assert monitoring.latest_disparities(connection, "default", max_tags=9) == {"m": {"g": {"accuracy_gap": 0.2}}}


def test_the_webhook_of_a_repair_that_missed_says_so(table):
    table.post(kind="remediation", webhook_url="http://127.0.0.1:1/hook")
    table.succeed(table.claim(), outcome="missed")
    body = json.loads(webhook_deliveries.take_due(table.database).body)
    assert (body["verdict"], body["outcome"]) == ("fail", "missed")


@pytest.mark.parametrize(
    ("kind", "result", "verdict", "outcome"),
    [
        ("remediation", '{"format_version":1,"target_met":false,"reason":""}', "fail", "missed"),
        ("remediation", '{"format_version":1,"target_met":true,"reason":null}', "pass", "pass"),
        ("audit", '{"format_version":1,"verdict":"pass"}', "pass", "pass"),
    ],
)
def test_a_job_that_a_worker_of_the_first_release_ends_gets_its_outcome(table, kind, result, verdict, outcome):
    job = table.post(kind=kind)
    with table.database.begin() as connection:
        connection.execute(update(tables.jobs).values(status="succeeded", verdict="pass", result=result))
    assert (table.summary(job).verdict, table.summary(job).outcome) == (verdict, outcome)
    assert len(jobs.list_jobs(table.database, "default", outcome=outcome, results=False)[0]) == 1
