import json
import subprocess
import sys

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import insert, select, text

from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_store.access.keys import Caller
from evenhand_store.database.connections import connect
from evenhand_store.database.tables import batches, jobs, metadata, monitors, steps
from evenhand_store.errors import SetupError
from evenhand_store.migrations import migrate
from evenhand_store.monitors.comparisons import GroupRate
from evenhand_store.monitors.coverage import Coverage
from evenhand_store.monitors.notices import announce_silences
from evenhand_store.policies import find_policy, list_policies, retire_version
from evenhand_store.queue.leases import claim
from evenhand_store.webhooks.deliveries import take_due

# Each waits for a line before it starts, so that all start together.
REPLICA = """
import sys
from sqlalchemy import make_url
from evenhand_store.database.connections import connect
from evenhand_store.migrations import migrate
database = connect(make_url(sys.argv[1]))
database.connect().close()
print(flush=True)
input()
migrate(database)
"""


def test_replicas_that_start_together_build_the_layout_that_the_code_expects(settings):
    arguments = [sys.executable, "-c", REPLICA, settings.database.render_as_string(hide_password=False)]
    replicas = [subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
    assert [replica.communicate() and replica.returncode for replica in replicas] == [0, 0, 0]
    with connect(settings.database).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_older_release_refuses_a_newer_database(table):
    with table.database.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer release"):
        migrate(table.database)


def test_a_job_that_was_queued_before_projects_took_turns_still_runs(settings):
    database, config = connect(settings.database), Config()
    config.set_main_option("script_location", "evenhand_store:migrations")
    job = dict.fromkeys(["id", "project", "request_hash", "stage"], "old") | {"spec": "{}", "tags": [], "seq": 1}
    job |= {"kind": "audit", "queue": "light", "status": "queued", "created_at": 0, "turn_at": 0, "time_limit": 60}
    step = {"job_seq": 1, "name": "start", "arguments": {}, "units": 1, "is_part": False, "state": "ready"}
    with database.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0005")
        connection.execute(insert(jobs).values(job))
        connection.execute(insert(steps).values(step | {"ready_at": 0}))
    migrate(database)
    assert claim(database, ["light"], 60, only_short=True) is None
    assert claim(database, ["light"], 60).job_id == "old"
    database.dispose()


def test_an_older_policy_can_be_retired_and_an_older_monitor_keeps_its_groups_and_batches(settings):
    database, config = connect(settings.database), Config()
    config.set_main_option("script_location", "evenhand_store:migrations")
    women, version = GroupRate(["sex"], ["women"], "").name, PolicyVersion(name="p", version=1)
    policy = {"project": "old", "name": "p", "version": 1, "created_at": 0}
    policy["spec"] = json.dumps({"fairness_target": {"metric": "impact_ratio", "min": 0.8}})
    monitor = dict.fromkeys(["id", "project", "name", "request_hash", "webhook_url"], "old") | {"seq": 1, "spec": "{}"}
    monitor |= {"created_at": 0, "alpha": 0.05, "quiet_after": 1, "counted": 1, "unmeasured": "[]", "unrecovered": "[]"}
    monitor |= {"group_shares": json.dumps({women: 0.4}), "e_process": "{}"}
    batch = {"monitor_seq": 1, "number": 1, "is_labels": False, "job_id": "old", "uri": "old", "created_at": 0}
    batch |= {"status": "judged", "detail": "", "awaits_labels": True, "is_cleared": True}
    with database.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0006")
        for name, row in (("policies", policy), ("monitors", monitor), ("batches", batch)):
            connection.execute(text(f"INSERT INTO {name} ({', '.join(row)}) VALUES (:{', :'.join(row)})"), row)
    migrate(database)

    assert find_policy(database, "old", version).retired_at is None
    assert retire_version(database, Caller("old", "admin"), version).retired_by == "admin"
    assert [each.retired_by for each in list_policies(database, "old")] == ["admin"]
    with database.connect() as connection:
        assert connection.execute(select(*batches.c["job_id", "labels_waived"])).all() == [("old", True)]
        coverage = Coverage.model_validate_json(connection.scalar(select(monitors.c.coverage)))
    assert (coverage.add_groups({}, 40), len(coverage.add_groups({}, 40))) == ([], 1)
    for _ in range(2):
        announce_silences(database)
    assert (json.loads(take_due(database).body)["state"], take_due(database)) == ("quiet", None)
    database.dispose()
