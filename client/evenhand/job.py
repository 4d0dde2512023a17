"""A job on a server."""

import math
import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar, cast
from urllib.parse import quote

from evenhand.connection import Connection
from evenhand.errors import EvenhandError, JobFailedError
from evenhand.results import RESULTS, AnyResult, Audit, Remediation
from evenhand.saving import saving
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.resources.job import ACTIVE, JobSummary, Progress, Status

ResultT = TypeVar("ResultT", bound=AnyResult, covariant=True)

_SECONDS_A_POLL = 25
_SECONDS_A_PROGRESS_POLL = 0.5


def job_path(kind: str, job_id: str) -> str:
    return f"/{KINDS[kind].plural}/{quote(job_id, safe='')}"


class Job(Generic[ResultT]):
    """A job on a server. `summary` is its state as last seen. `refresh` and `wait` bring it up to date."""

    def __init__(self, connection: Connection, document: dict[str, Any]) -> None:
        self._connection = connection
        self._update(document)

    def _update(self, document: dict[str, Any]) -> None:
        self.summary = JobSummary.model_validate(document)
        self._result = document["result"]

    def __repr__(self) -> str:
        return f"<Job {self.summary.kind} {self.id}: {self.status}>"

    @property
    def id(self) -> str:
        """The job's id on the server."""
        return self.summary.id

    @property
    def status(self) -> Status:
        """Its status as last seen."""
        return self.summary.status

    @property
    def _path(self) -> str:
        return job_path(self.summary.kind, self.id)

    @property
    def report_url(self) -> str:
        """Where a browser can open its report."""
        return f"{self._connection.url}{self._path}/report"

    def refresh(self, wait: float = 0) -> None:
        """Asks the server for its state. The answer is held for up to `wait` seconds, until the job ends."""
        self._update(self._connection.request("GET", self._path, params={"wait": wait}, timeout=wait + 60).json())

    def wait(self, timeout: float | None = None, on_progress: Callable[[Progress], None] | None = None) -> ResultT:
        """Waits for the result. Past `timeout` seconds this raises `TimeoutError`, and the job carries on."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.status in ACTIVE:
            if on_progress is not None:
                on_progress(self.summary.progress)
            left = max(deadline - time.monotonic(), 0)
            self.refresh(min(left, _SECONDS_A_PROGRESS_POLL if on_progress else _SECONDS_A_POLL))
            if self.status in ACTIVE and time.monotonic() >= deadline:
                raise TimeoutError(f"The {self.summary.kind} {self.id} is still {self.status}.")
        if (error := self.summary.error) is not None:
            raise JobFailedError(error.code, error.detail)
        if self.status == "cancelled":
            raise JobFailedError("cancelled", f"The {self.summary.kind} {self.id} was cancelled.")
        if self._result is None:
            self.refresh()
        return cast(ResultT, RESULTS[self.summary.kind].model_validate(self._result))

    def download_model(self, path: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Waits for a repair, and saves its model once the checksum matches."""
        result = self._repair()
        result.check_model_path(Path(path))
        with saving(Path(path), overwrite=overwrite) as partial:
            found = self._connection.download(f"{self._path}/model", partial)
            if found != result.model.sha256:
                raise EvenhandError(f"The download's SHA-256 is {found}, not {result.model.sha256}. It was not kept.")
        return Path(path)

    def download_file(self, name: str, path: str | PathLike[str] | None = None, *, overwrite: bool = False) -> Path:
        """Waits for the job, and saves one of its result's `files`. With no `path`, the file keeps its name."""
        if self.summary.kind == "study":
            raise EvenhandError(f"Only an audit or a remediation has files, and {self.id} is a study.")
        cast(Audit | Remediation, self.wait()).check_has_file(name)
        target = Path(Path(name).name if path is None else path)
        with saving(target, overwrite=overwrite) as partial:
            self._connection.download(f"{self._path}/files/{quote(name, safe='')}", partial)
        return target

    def download_evidence(self, path: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Waits for the job, and saves one zip with its spec, result, report, policy and hashes."""
        self.wait()
        with saving(Path(path), overwrite=overwrite) as partial:
            self._connection.download(f"{self._path}/evidence", partial)
        return Path(path)

    def _repair(self) -> Remediation:
        if self.summary.kind != "remediation":
            raise EvenhandError(f"Only a remediation has a model, and {self.id} is of the kind {self.summary.kind}.")
        return cast(Remediation, self.wait())

    def cancel(self) -> None:
        """Stops the job."""
        self._update(self._connection.request("POST", f"{self._path}/cancel").json())

    def delete(self) -> None:
        """Removes the job and its files from the server."""
        self._connection.request("DELETE", self._path)
