"""Stores each report beside its result. A report is rendered after its job has ended, so it delays no result."""

import hashlib
import io
import posixpath
import time
from functools import cache
from pathlib import Path

import evenhand_report
import evenhand_schemas
from evenhand_report.pages import to_html
from evenhand_report.views import VIEWS, View
from evenhand_schemas.kinds import KINDS
from evenhand_service.gateway import Gateway
from evenhand_service.lookup import listed, result_or_409
from evenhand_store.files.layout import RESULT_FILE, job_prefix
from evenhand_store.queue.jobs import find_job, find_output, succeeded_after
from evenhand_store.queue.records import JobRecord

# Rendering shares the gateway's processor with requests, so a burst of jobs is worked off slowly.
_REPORTS_PER_CALL = 5


@cache
def _renderer_version() -> bytes:
    """Hashes the code and templates that render reports, so that any change to them counts as a new version."""
    folders = (Path(package.__file__ or "").parent for package in (evenhand_report, evenhand_schemas))
    paths = sorted(path for folder in folders for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.is_file())).digest()


def _stamp(report: bytes) -> bytes:
    """Ties a report to the renderer's version. It covers the bytes too, since another release may overwrite them."""
    return hashlib.sha256(_renderer_version() + report).hexdigest().encode()


def read_stored(gateway: Gateway, key: str) -> bytes:
    stored = gateway.storage.get(key)
    return b"".join(stored.chunks) if stored else b""


def stored_report(gateway: Gateway, job: JobRecord, view: View) -> bytes:
    """Returns the stored report. It is rendered first where it is missing, or where another version rendered it."""
    kind, result_json = KINDS[job.summary.kind], result_or_409(job)
    prefix = job_prefix(job.project, job.summary.id)
    result_key = find_output(gateway.database, job.seq, RESULT_FILE)
    key = f"{posixpath.dirname(result_key) if result_key else prefix}/report{view.suffix}"
    content = read_stored(gateway, key)
    if content and read_stored(gateway, f"{key}.stamp") == _stamp(content):
        return content
    result = kind.result.model_validate_json(result_json)
    is_page = view is VIEWS["html"]
    content = (to_html(result, served=True, offers=listed(job).offers) if is_page else view.render(result)).encode()
    gateway.storage.put(key, io.BytesIO(content))
    gateway.storage.put(f"{key}.stamp", io.BytesIO(_stamp(content)))
    # A job that was deleted meanwhile must leave nothing behind.
    if find_job(gateway.database, job.project, kind.name, job.summary.id) is None:
        gateway.storage.delete_below(prefix)
    return content


class ReportRenderer:
    """Stores the HTML reports of new jobs in the background. A report that it misses is rendered on request."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._done_until = time.time()

    def __call__(self) -> None:
        for ended_at, job in succeeded_after(self._gateway.database, self._done_until, _REPORTS_PER_CALL):
            self._done_until = ended_at
            stored_report(self._gateway, job, VIEWS["html"])
