"""Whose step runs next."""

import time

from evenhand_schemas.kinds import QUEUES
from evenhand_store.queue import leases, retries, turns
from tests.harness.api import eventually


def test_projects_take_turns_on_one_slot_however_many_jobs_one_has_posted(table):
    for project in "aaaaabbc":
        table.post(project=project)
    order = ""
    while lease := table.claim():
        order += lease.project
        # SQLite's clock counts milliseconds.
        time.sleep(0.002)
        table.succeed(lease)
    assert order == "abcabaaa"


def test_a_free_slot_goes_to_the_project_that_holds_fewest(table):
    for project in "aaabbb":
        table.post(project=project)
    held, order = table.claim(), ""
    for _ in range(4):
        table.succeed(lease := table.claim())
        order += lease.project
    assert (held.project, order) == ("a", "bbba")


def test_only_audits_that_cost_nothing_to_interrupt_go_ahead_and_the_untried_go_first(table):
    def claim_short():
        return leases.claim(table.database, QUEUES, 600, only_short=True)

    endpoint = {"architecture": "endpoint", "uri": "http://127.0.0.1:1/", "protocol": "mlflow", "classes": ["a", "b"]}
    table.post(kind="remediation")
    table.post(model=endpoint, dataset={"uri": "table.csv", "input": ["x"]})
    first, second = table.post(), table.post()
    retries.give_way(table.database, eventually(claim_short), may_be_short=True)
    assert (table.summary(first).status, table.summary(first).started_at) == ("queued", None)
    time.sleep(0.3)
    assert turns.untried_step_waits(table.database, ["light"])

    lease = claim_short()
    assert lease.job_id == second.summary.id
    assert not turns.untried_step_waits(table.database, QUEUES)
    retries.give_way(table.database, lease, may_be_short=False)
    time.sleep(0.3)
    assert (claim_short().job_id, claim_short()) == (first.summary.id, None)
