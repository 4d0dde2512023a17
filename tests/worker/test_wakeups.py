import os
import re
from queue import SimpleQueue

from typer.testing import CliRunner

from evenhand.cli.main import app
from evenhand_store.queue.wakeups import PIPE_NAME, open_waker
from evenhand_store.settings import Settings
from evenhand_worker.listeners import listen_to_pipe
from tests.harness.api import eventually
from tests.harness.processes import SCRIPTED, Node
from tests.harness.scripted_engine import scripted


def pipe_of(settings, worker):
    (settings.scratch_folder / worker).mkdir(parents=True)
    return settings.scratch_folder / worker / PIPE_NAME


def test_a_sqlite_broker_is_refused_with_the_fix(tmp_path):
    env = {"EVENHAND_BROKER_URL": "sqla+sqlite:///queue.sqlite", "EVENHAND_HOME": str(tmp_path)}
    refused = CliRunner().invoke(app, ["migrate"], env=env)
    assert refused.exit_code == 1
    assert re.search("EVENHAND_BROKER_URL: .*a SQLite file cannot be the broker. Unset this variable", refused.stderr)


def test_every_live_worker_is_woken_and_a_dead_or_frozen_one_blocks_nobody(tmp_path):
    settings = Settings(home=tmp_path)
    waker = open_waker(settings)
    waker.wake("light")

    os.mkfifo(pipe_of(settings, "dead"))
    os.mkfifo(frozen := pipe_of(settings, "frozen"))
    with os.fdopen(os.open(frozen, os.O_RDWR | os.O_NONBLOCK), "wb", 0) as unread:
        while unread.write(bytes(4096)):
            pass
        received = {worker: SimpleQueue() for worker in "ab"}
        for worker, names in received.items():
            listen_to_pipe(pipe_of(settings, worker), names.put)
        waker.wake("training")
        waker.wake("light")
    for names in received.values():
        assert [names.get(timeout=60), names.get(timeout=60)] == ["training", "light"]


def test_a_worker_that_never_polls_is_woken_through_the_broker(tmp_path, broker):
    env = SCRIPTED | {"EVENHAND_BROKER_URL": broker.url, "EVENHAND_POLL_SECONDS": 3600}
    with (
        Node(tmp_path, "worker", env=env) as worker,
        Node(tmp_path, "gateway", "--port=0", env=env) as gateway,
        gateway.api() as api,
    ):
        spec = scripted(api.upload("a.csv", b"x"))
        for ended in (1, 2, 3):
            assert api.run(spec)["status"] == "succeeded"
            eventually(lambda ended=ended: len(worker.entries("Step ended")) == ended)
        assert worker.stop() == 0
