"""A warm server, and the stopwatch on its jobs."""

import shutil
import statistics
import time
from pathlib import Path

from benchmarks.speed.rivals import timed
from tests.harness.api import eventually
from tests.harness.processes import serve

# The tests turn the slot for short jobs off. An empty value gives the default again.
DEFAULTS = {"EVENHAND_SHORT_JOB_SECONDS": ""}


class Site:
    def __init__(self, folder, *allowed, env=None):
        self.node = serve(folder, *allowed, env=DEFAULTS | (env or {}))
        self.api, self.has_run = self.node.api(), False

    def __enter__(self):
        self.node.until_logged("Worker started")
        return self

    def __exit__(self, *_):
        self.api.close()
        self.node.stop()

    def once(self, spec, kind="audits", *, cached=False):
        """Seconds from POST to result, and the result. Unless `cached`, the worker remembers no earlier job."""
        if not cached and self.has_run:
            shutil.rmtree(self.node.folder / "home/work/cache")
        self.has_run = True
        seconds, job = timed(lambda: self.api.finish(self.api.submit(spec, kind), seconds=900))
        assert job["status"] == "succeeded", job["error"]
        # The report is drawn after the result, and must not be charged to whatever is timed next.
        eventually(lambda: self.api.get(f"/{kind}/{job['id']}/report").is_success)
        return seconds, job["result"]

    def until_warm(self):
        """After a worker's first model, its spare slot imports torch too, which takes a core for some seconds."""

        def is_idle():
            processes = self.node.job_processes()
            before = sum(sum(process.cpu_times()[:2]) for process in processes)
            time.sleep(0.5)
            return sum(sum(process.cpu_times()[:2]) for process in processes) - before < 0.05

        eventually(is_idle)

    def median(self, spec, kind="audits", *, turns=3, cached=False):
        runs = [self.once(spec, kind, cached=cached) for _ in range(turns)]
        return statistics.median(seconds for seconds, _ in runs), runs[-1][1]

    def peak_bytes(self):
        """The most memory that any of its job processes has held."""
        lines = [Path(f"/proc/{job.pid}/status").read_text() for job in self.node.job_processes()]
        return 1024 * max(int(text.split("VmHWM:")[1].split()[0]) for text in lines)
