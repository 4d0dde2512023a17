import subprocess
import sys

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import insert

from evenhand_store.database.connections import connect
from evenhand_store.database.tables import jobs, metadata, steps
from evenhand_store.errors import SetupError
from evenhand_store.migrations import migrate
from evenhand_store.queue.leases import claim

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
