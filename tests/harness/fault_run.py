"""Puts jobs through faults on real processes and servers, and counts what became of them.

The tests run it briefly on the scripted engine. `benchmarks/faults.py` runs it at length on the real one.
"""

import random
import signal
import time
from collections import Counter, deque
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from evenhand_store.queue.wakeups import open_waker
from evenhand_store.settings import Settings
from tests.harness.api import ACTIVE, eventually
from tests.harness.backends import lasting_ports
from tests.harness.disks import filled, small_disk
from tests.harness.processes import Node, is_gone

PROCESS_FAULTS = ["kill_worker", "kill_job_process", "kill_gateway", "terminate_worker", "duplicate_messages"]
# A frozen worker may hold SQLite's one write lock, so freezing is a fault for PostgreSQL alone.
SERVER_FAULTS = ["freeze_worker", "empty_broker", "broker_away", "database_away", "storage_away"]


class FaultRun(ExitStack):
    """Two gateways and two workers. `servers` maps broker, database and storage to what can be stopped and started."""

    def __init__(self, folder, env, *, lease, servers=None, worker_options=(), small_disks=False):
        super().__init__()
        self.folder, self.lease, self.servers = folder, lease, servers
        self.env = env | {"EVENHAND_LEASE_SECONDS": lease, "EVENHAND_ALLOW_PATHS": folder / "inputs"}
        self._worker_options, self._small_disks = worker_options, small_disks
        self._random = random.Random(0)
        self._first_seen = {}

    def __enter__(self):
        super().__enter__()
        with ExitStack() as stack:
            self.gateways = [
                stack.enter_context(Node(self.folder, "gateway", f"--port={port}", env=self.env))
                for port in lasting_ports(2)
            ]
            self.workers, self.disks = [], [self.folder / f"worker-{index}" for index in range(2)]
            for disk in self.disks:
                if self._small_disks:
                    stack.enter_context(small_disk(disk))
                home = [f"--home={disk}"] if self.servers else []
                worker = Node(self.folder, "worker", *home, *self._worker_options, env=self.env)
                self.workers.append(stack.enter_context(worker))
            self.clients = [stack.enter_context(gateway.api()) for gateway in self.gateways]
            self.push(stack.pop_all())
        return self

    def _call(self, method, path, **options):
        """None where neither gateway can answer, which is all that a fault may do to a request."""
        for client in self._random.sample(self.clients, 2):
            with suppress(httpx.TransportError):
                response = client.request(method, path, **options)
                if response.status_code != 503:
                    return response.raise_for_status()
        return None

    def _post(self, number, kind, spec):
        response = self._call("POST", f"/{kind}", json=spec, headers={"Idempotency-Key": f"job-{number}"})
        return response and response.headers["Location"]

    def _look(self, path, wait=0):
        job = eventually(lambda: self._call("GET", path, params={"wait": wait})).json()
        if job["status"] not in ACTIVE:
            self._first_seen.setdefault(path, job)
        return job

    def _busy_worker(self):
        """A worker in the middle of a step, where one can be caught."""
        deadline = time.monotonic() + 5 * self.lease
        while time.monotonic() < deadline:
            for worker in self._random.sample(self.workers, 2):
                if len(worker.entries("Step started", worker.log_start)) > len(
                    worker.entries("Step ended", worker.log_start)
                ):
                    return worker
            time.sleep(0.05)
        return self._random.choice(self.workers)

    @contextmanager
    def kill_worker(self, worker):
        orphans = worker.job_processes()
        worker.kill()
        yield
        eventually(lambda: all(map(is_gone, orphans)))
        worker.start()

    @contextmanager
    def kill_job_process(self, worker):
        for process in worker.job_processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        yield

    @contextmanager
    def kill_gateway(self, _):
        gateway = self._random.choice(self.gateways)
        gateway.kill()
        yield
        gateway.start()

    @contextmanager
    def terminate_worker(self, worker):
        worker.stop()
        yield
        worker.start()

    @contextmanager
    def freeze_worker(self, worker):
        worker.process.send_signal(signal.SIGSTOP)
        try:
            yield
            time.sleep(2 * self.lease)
        finally:
            worker.process.send_signal(signal.SIGCONT)

    @contextmanager
    def duplicate_messages(self, _):
        yield
        settings = Settings(home=self.folder / ".evenhand", broker_url=self.env.get("EVENHAND_BROKER_URL"))
        waker = open_waker(settings)
        for queue in ("light", "inference", "training") * 5:
            waker.wake(queue)

    @contextmanager
    def empty_broker(self, _):
        yield
        self.servers["broker"].stop()
        self.servers["broker"].start()

    @contextmanager
    def _away(self, name):
        self.servers[name].stop()
        try:
            yield
            time.sleep(1.5 * self.lease)
        finally:
            self.servers[name].start()

    def broker_away(self, _):
        return self._away("broker")

    def database_away(self, _):
        return self._away("database")

    def storage_away(self, _):
        return self._away("storage")

    @contextmanager
    def full_disk(self, _):
        with filled(self.disks[0]), filled(self.disks[1]):
            yield
            time.sleep(self.lease)

    def undisturbed(self, kind, spec):
        path = self.clients[0].submit(spec, kind)
        return self.clients[0].finish(path, 300), self._model(kind, path)

    def _model(self, kind, path):
        return eventually(lambda: self._call("GET", f"{path}/model")).content if kind == "remediations" else None

    def run(self, requests, faults, *, patience=300):
        """`requests` are each job's kind, spec, and what `undisturbed` gave for it. All but `retries` should be 0."""
        ended_before = self._ended()
        unsent, paths = deque(enumerate(requests)), {}

        def post(count):
            for _ in range(min(count, len(unsent))):
                number, (kind, spec, _) = unsent[0]
                if path := self._post(number, kind, spec):
                    paths[number] = path
                    unsent.popleft()

        for index, fault in enumerate(faults):
            share = len(unsent) // (len(faults) - index)
            post(share - 1)
            with getattr(self, fault)(self._busy_worker()):
                post(1)
            for path in paths.values() - self._first_seen.keys():
                self._look(path)
        eventually(lambda: post(len(unsent)) or not unsent)

        deadline = time.monotonic() + patience
        for path in paths.values():
            while path not in self._first_seen and time.monotonic() < deadline:
                self._look(path, wait=5)
        return self._count(requests, paths, ended_before)

    def _ended(self):
        families = text_string_to_metric_families(eventually(lambda: self._call("GET", "/metrics")).text)
        return sum(
            sample.value for family in families if family.name == "evenhand_jobs_ended" for sample in family.samples
        )

    def _count(self, requests, paths, ended_before):
        counts = Counter(stuck=0, failed=0, different=0, changed_after_ending=0, retries=0)
        for number, path in paths.items():
            kind, spec, (expected, model) = requests[number]
            job = self._look(path)
            counts["retries"] += job["retries"]
            if job["status"] != "succeeded":
                counts["stuck" if job["status"] in ACTIVE else "failed"] += 1
                continue
            counts["changed_after_ending"] += job != self._first_seen[path] or self._post(number, kind, spec) != path
            counts["different"] += _comparable(job) != _comparable(expected) or self._model(kind, path) != model

        entries = (entry for worker in self.workers for entry in worker.entries("Step ended"))
        successes = Counter(entry["job_id"] for entry in entries if entry["outcome"] == "succeeded")
        counts["finished_twice"] = sum(times > 1 for times in successes.values())
        counts["extra_endings"] = int(self._ended() - ended_before) - (len(requests) - counts["stuck"])
        return dict(counts)


def _comparable(job):
    """A repaired model's URI holds its job's id."""
    result = job["result"]
    return result | {"model": result["model"] | {"uri": None}} if "model" in result else result
