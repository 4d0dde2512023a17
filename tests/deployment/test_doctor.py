"""`evenhand doctor` on real servers."""

import json

import psycopg
import pytest
from typer.testing import CliRunner

from evenhand.cli.main import app
from evenhand_store import logs
from evenhand_store.files.s3 import s3_client
from tests.harness import backends
from tests.harness.api import free_port


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "configure_logging", lambda level: None)

    def run(env, *flags, command="doctor"):
        s3_client.cache_clear()
        done = CliRunner().invoke(app, [command, f"--home={tmp_path}", *flags], env=env)
        s3_client.cache_clear()
        lines = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
        failed = {name: finding for state, name, finding in lines if state != "ok"}
        assert (done.exit_code, len(lines)) == (bool(failed), 6 * (command == "doctor")), done.output
        return failed

    return run


def test_a_sound_cluster_passes_before_and_after_its_migration_and_is_left_as_it_was(doctor, broker, postgres, s3):
    env = backends.cluster_environment(broker, postgres, s3) | {"EVENHAND_ALLOW_BUCKETS": "s3://bucket/probe"}
    assert doctor(env) == {}
    with psycopg.connect(env["EVENHAND_DATABASE_URL"]) as connection:
        assert not connection.execute("SELECT * FROM pg_tables WHERE schemaname = 'public'").fetchall()
    doctor(env, command="migrate")
    assert (doctor(env), s3.keys(env["EVENHAND_STORAGE_URL"])) == ({}, [])


def test_each_fault_is_named_and_no_password_is_shown(doctor, broker, postgres, s3):
    env = s3.env | {
        "EVENHAND_DATABASE_URL": f"{postgres.new_database()}?options=-cdefault_transaction_read_only%3Don",
        "EVENHAND_BROKER_URL": broker.url.replace(broker.password, "mistyped"),
        "EVENHAND_STORAGE_URL": s3.new_prefix(),
        "EVENHAND_ALLOW_BUCKETS": "s3://absent",
        "AWS_ACCESS_KEY_ID": "reader",
    }
    failed = doctor(env)
    assert failed.keys() == {"database", "broker", "storage", "buckets"}
    assert "read-only" in failed["database"]
    assert "s3:PutObject" in failed["storage"]
    assert "s3://absent" in failed["buckets"]
    assert not any(secret in json.dumps(failed) for secret in ("mistyped", postgres.password))


def test_servers_that_do_not_answer_fail(doctor):
    address = f"127.0.0.1:{free_port()}"
    env = {"EVENHAND_DATABASE_URL": f"postgresql://evenhand@{address}/a", "EVENHAND_BROKER_URL": f"redis://{address}"}
    assert doctor(env).keys() == {"database", "broker"}
