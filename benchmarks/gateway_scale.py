"""The gateway with 100,000 jobs stored, with 200 clients waiting, and with a 2 GB file passing through.

Each figure is taken beside its baseline, in turns, on SQLite and a folder and then on PostgreSQL and SeaweedFS.

    python -m benchmarks.gateway_scale
"""

import hashlib
import socket
import statistics
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from sqlalchemy import insert, select

from evenhand_schemas.kinds import QUEUES
from evenhand_store.database import tables
from evenhand_store.database.connections import connect
from evenhand_store.queue import completions, leases
from evenhand_store.settings import Settings
from tests.harness.backends import Postgres, Redis, Seaweed, cluster_environment
from tests.harness.processes import Node
from tests.harness.scripted_engine import scripted, scripted_repair

FILE_BYTES = 2 * 2**30
RARE = {"status": "failed", "verdict": "fail", "outcome": "fail", "policy": "rare@1"}


class Site:
    """A gateway with no worker. The benchmark ends jobs itself, through the store."""

    def __init__(self, stack, env):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.node = stack.enter_context(Node(self.folder, "gateway", "--port=0", env=env))
        self.api = stack.enter_context(self.node.api())
        settings = Settings(home=self.folder / ".evenhand", database_url=env.get("EVENHAND_DATABASE_URL"))
        self.database = connect(settings.database)

    def fill(self, count):
        """The oldest hundred are the same everywhere, so that each filter returns as much from a small table."""
        self.first = self.api.submit(scripted("a.csv"))
        lease = leases.claim(self.database, QUEUES, 60)
        completions.succeed(self.database, lease, [], f'{{"padding":"{"x" * 4_000}"}}', "pass", {})
        with self.database.begin() as connection:
            template = connection.execute(select(tables.jobs)).one()._asdict()
            del template["seq"]
            for start in range(1, count, 5_000):
                numbers = range(start, min(start + 5_000, count))
                rows = [template | {"id": uuid.uuid4().hex} | (RARE if n < 60 else {}) for n in numbers]
                connection.execute(insert(tables.jobs), rows)
                tags = [(tag, n + 1) for n in numbers for tag in (["common", "rare"] if n < 60 else ["common"])]
                connection.execute(
                    insert(tables.job_tags), [{"project": "default", "tag": t, "job_seq": s} for t, s in tags]
                )
                names = [{"job_seq": n + 1, "names": "common" + "\nrare" * (n < 60)} for n in numbers]
                connection.execute(insert(tables.job_names).values(project="default"), names)
            if self.database.dialect.name == "postgresql":
                # As autovacuum would have, long before a table grew this large.
                connection.exec_driver_sql("ANALYZE")


def medians(*calls, turns=60):
    times = [[] for _ in calls]
    for _ in range(turns):
        for call, taken in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken) * 1_000 for taken in times]


def show(what, baseline, loaded):
    print(f"  {what:38} {baseline:6.1f} ms -> {loaded:6.1f} ms  {loaded / baseline:.2f}x", flush=True)


@contextmanager
def waiting(site, clients):
    with ExitStack() as stack:
        for _ in range(clients):
            path = site.api.submit(scripted("a.csv"))
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(site.node.url).port)))
            connection.sendall(f"GET {path}?wait=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        time.sleep(2)
        yield


def added_memory(site):
    process, done = psutil.Process(site.node.process.pid), threading.Event()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryFile() as file:
        file.truncate(FILE_BYTES)
        upload = site.api.post("/uploads", files={"file": ("model", file)}, timeout=900).raise_for_status().json()

    # The upload stands in for a repaired model, so that the download is of the same 2 GB.
    path = site.api.submit(scripted_repair("a.csv"), "remediations")
    lease = leases.claim(site.database, ["training"], 60)
    completions.succeed(site.database, lease, [], '{"model":{"file_name":"model"}}', None, {})
    with site.database.begin() as connection:
        key = upload["uri"][upload["uri"].index("projects/") :]
        connection.execute(insert(tables.outputs).values(job_seq=lease.job_seq, name="model", key=key))
    digest = hashlib.sha256()
    with site.api.stream("GET", f"{path}/model") as download:
        for chunk in download.iter_bytes():
            digest.update(chunk)
    assert digest.hexdigest() == upload["sha256"]
    done.set()
    return (peak - before) / 1e6


def measure(name, environment):
    print(name)
    with ExitStack() as stack:
        small, large = Site(stack, environment()), Site(stack, environment())
        small.fill(100)
        large.fill(100_000)

        def getting(path):
            return [lambda site=site: site.api.get(path or site.first).raise_for_status() for site in (small, large)]

        show("poll, 100 -> 100,000 jobs", *medians(*getting(None)))
        for query in ("", "?status=failed", "?tags=common", "?tags=rare", "?tags=common&tags=rare", "?cursor=70"):
            show(f"list /audits{query}", *medians(*getting(f"/audits{query}")))
        for query in ("?outcome=fail", "?policy=rare@1", "?search=COMM", "?search=rar"):
            show(f"find /audits{query}", *medians(*getting(f"/audits{query}")))

        posts = [lambda site=site: site.api.submit(scripted("a.csv")) for site in (large, small)]
        with waiting(small, 200):
            show("submit, 0 -> 200 clients waiting", *medians(*posts))
        print(f"  2 GB up and down adds {added_memory(small):.0f} MB to the gateway", flush=True)


if __name__ == "__main__":
    measure("SQLite and a folder", dict)
    with Redis() as broker, Postgres() as postgres, Seaweed() as s3:
        measure("PostgreSQL, Redis and SeaweedFS", lambda: cluster_environment(broker, postgres, s3))
