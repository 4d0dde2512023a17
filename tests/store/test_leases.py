import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st
from sqlalchemy import delete, func, select

from evenhand_schemas.resources.job import JobError
from evenhand_store.database import tables
from evenhand_store.database.connections import DATABASE_OUTAGE, connect
from evenhand_store.queue import completions, jobs, leases, retries
from evenhand_store.queue.leases import LeaseLostError, PinConflictError

OVERDUE = -1
CRASH = JobError(code="crashed", detail="it died.")


def test_racing_workers_each_get_a_different_step(table):
    posted = {table.post().summary.id for _ in range(30)}

    def drain(_):
        return [lease.job_id for lease in iter(table.claim, None)]

    with ThreadPoolExecutor(6) as pool:
        claimed = [job_id for job_ids in pool.map(drain, range(6)) for job_id in job_ids]
    assert sorted(claimed) == sorted(posted)


def test_workers_that_race_for_the_parts_of_one_job_all_get_one(table):
    table.post()
    table.fan_out(table.claim(), 30)
    with ThreadPoolExecutor(6) as pool:
        claimed = list(pool.map(lambda _: table.claim(), range(30)))
    assert len({lease.step_id for lease in claimed if lease}) == 30


def test_a_worker_takes_only_from_its_own_queues(table):
    table.post()
    assert leases.claim(table.database, ["inference", "training"], 60) is None
    assert leases.claim(table.database, ["light"], 60).queue == "light"


def test_a_worker_that_wakes_after_its_lease_changes_nothing(table):
    job = table.post()
    frozen = table.claim(OVERDUE)
    retries.expire_leases(table.database, table.settings)
    successor = table.claim()
    assert successor.prefix != frozen.prefix

    for late in (
        lambda: leases.renew(table.database, frozen, 60, None, {}),
        lambda: table.succeed(frozen, '{"by": "stale"}'),
        lambda: table.fan_out(frozen, 2),
        lambda: completions.fail(table.database, frozen, CRASH),
        lambda: retries.hand_back(table.database, frozen),
    ):
        with pytest.raises(LeaseLostError):
            late()
    table.succeed(successor, '{"by": "fresh"}')
    assert table.find(job).result_json == '{"by": "fresh"}'


def test_a_renewed_lease_is_not_taken_back(table):
    table.post()
    leases.renew(table.database, table.claim(OVERDUE), 600, None, {})
    retries.expire_leases(table.database, table.settings)
    assert table.claim() is None


def test_only_lost_leases_count_toward_the_bound(table):
    job = table.post()
    for _ in range(5):
        retries.hand_back(table.database, table.claim())
    for expected in ("queued", "queued", "failed"):
        table.claim(OVERDUE)
        retries.expire_leases(table.database, table.settings)
        assert table.summary(job).status == expected
    assert table.summary(job).error.detail.startswith("Gave up after 3 attempts. In the last, the worker died")


@pytest.mark.parametrize(("code", "scales"), [("out_of_memory", [1, 1 / 4, 1 / 16]), ("crashed", [1, 1, 1 / 4])])
def test_the_batch_shrinks_for_lack_of_memory_and_for_the_last_try(table, code, scales):
    table.post()
    for scale in scales:
        lease = table.claim()
        assert lease.batch_scale == scale
        retries.count_failed_attempt(table.database, table.settings, lease, JobError(code=code, detail=""))


def test_an_outage_postpones_a_job_but_not_for_ever(table):
    waiting, hopeless = table.post(), table.post()
    retries.postpone(table.database, table.settings, table.claim(), "the disk is full")
    impatient = table.settings.model_copy(update={"outage_seconds": 0})
    retries.postpone(table.database, impatient, table.claim(), "the disk is full")

    assert table.summary(waiting).progress.stage == "waiting to try again: the disk is full"
    assert (table.summary(waiting).status, table.summary(waiting).retries) == ("queued", 0)
    assert table.summary(hopeless).error.code == "unavailable"


def test_leases_get_time_to_be_renewed_after_the_database_was_away(table, monkeypatch):
    job = table.post()
    table.claim(OVERDUE)
    sweeper = retries.Sweeper(table.database, table.settings)
    away = connect(table.settings.database.set(drivername="postgresql", host="127.0.0.1", port=1, database="none"))
    with monkeypatch.context() as patch:
        patch.setattr(sweeper, "_database", away)
        with pytest.raises(DATABASE_OUTAGE):
            sweeper()
    sweeper()
    assert table.summary(job).status == "running"
    retries.Sweeper(table.database, table.settings)()
    assert table.summary(job).status == "queued"


def test_the_merge_waits_for_the_last_part_and_progress_counts_units(table):
    job = table.post()
    table.fan_out(table.claim(), 2)
    first, second = table.claim(), table.claim()
    completions.finish_part(table.database, second, ["b"], {})
    assert table.claim() is None
    progress = table.summary(job).progress
    assert (progress.done, progress.total) == (5, 10)
    assert progress.seconds_left >= 0

    completions.finish_part(table.database, first, ["a"], {})
    merge = table.claim()
    assert (merge.name, merge.outputs) == ("merge", {"a": f"{first.prefix}/a", "b": f"{second.prefix}/b"})


def test_a_fan_out_with_no_parts_goes_straight_on(table):
    table.post()
    table.fan_out(table.claim(), 0)
    assert table.claim().name == "merge"


def test_parts_that_read_different_versions_of_a_file_are_caught(table):
    table.post()
    table.fan_out(table.claim(), 2)
    first, second = table.claim(), table.claim()
    completions.finish_part(table.database, first, [], {"table": "v1"})
    with pytest.raises(PinConflictError):
        completions.finish_part(table.database, second, [], {"table": "v2"})


ACTIONS = st.sampled_from(["claim", "claim", "finish", "finish", "fan out", "crash", "hand back", "sweep", "cancel"])


@examples(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(ACTIONS, st.integers(0, 50)), min_size=15, max_size=30))
def test_any_order_of_events_ends_each_job_exactly_once(table, events):
    database = table.database
    with database.begin() as connection:
        connection.execute(delete(tables.tallies))
    posted = [table.post() for _ in range(3)]
    ever_held, endings = [], {}

    def finish(lease):
        if lease.is_part:
            completions.finish_part(database, lease, [], {})
        else:
            table.succeed(lease, json.dumps({"by": lease.prefix}))

    on_a_lease = {
        "finish": finish,
        "fan out": lambda lease: lease.is_part or table.fan_out(lease, 2),
        "crash": lambda lease: retries.count_failed_attempt(database, table.settings, lease, CRASH),
        "hand back": lambda lease: retries.hand_back(database, lease),
    }
    for action, pick in events:
        if action == "claim":
            ever_held += filter(None, [table.claim(OVERDUE)])
        elif action == "sweep":
            retries.expire_leases(database, table.settings)
        elif action == "cancel":
            jobs.cancel_job(database, posted[pick % 3].seq)
        elif ever_held:
            with suppress(LeaseLostError):
                on_a_lease[action](ever_held[pick % len(ever_held)])
        for job in map(table.find, posted):
            if job.summary.ended_at or job.seq in endings:
                assert endings.setdefault(job.seq, job) == job

    retries.expire_leases(database, table.settings)
    for lease in iter(table.claim, None):
        finish(lease)
    assert all(table.summary(job).ended_at for job in posted)
    with database.connect() as connection:
        assert connection.scalar(select(func.sum(tables.tallies.c.jobs))) == 3
        assert connection.scalar(select(func.count()).select_from(tables.steps)) == 0
