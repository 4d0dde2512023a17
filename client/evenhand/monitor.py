"""A monitor on a server."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from evenhand.connection import Connection
from evenhand.documents import as_json
from evenhand.errors import EvenhandError
from evenhand.job import Job
from evenhand.results import Audit
from evenhand.specs import NamedFile
from evenhand_schemas.resources import monitor as documents
from evenhand_schemas.resources.job import ACTIVE

_SECONDS_A_POLL = 25


class Monitor:
    """A monitor on a server. `summary` is its state as last seen, and `refresh` brings that up to date."""

    def __init__(self, connection: Connection, document: dict[str, Any], upload: Callable[[Path], str]) -> None:
        self._connection, self._upload = connection, upload
        self.summary = documents.Monitor.model_validate(document)

    def __repr__(self) -> str:
        return f"<Monitor {self.id}: {self.state}>"

    @property
    def id(self) -> str:
        """The monitor's id on the server."""
        return self.summary.id

    @property
    def state(self) -> documents.MonitorState:
        """Its state as last seen."""
        return self.summary.state

    @property
    def report_url(self) -> str:
        """Where a browser can open its page."""
        return f"{self._connection.url}/monitors/{self.id}/report"

    def refresh(self) -> None:
        """Asks the server for its state."""
        self._update("GET", "")

    def send(self, batch: Any, *, idempotency_key: str | None = None) -> Job[Audit]:
        """Starts the audit of a batch. A URI is read by the server, and a path or a pandas frame is uploaded."""
        body = {"uri": self._uri_of(batch)}
        return Job(self._connection, self._connection.create(f"/monitors/{self.id}/batches", body, idempotency_key))

    def send_labels(self, labels: Any, *, batch: int, idempotency_key: str | None = None) -> Job[Audit]:
        """Starts the audit of an earlier batch with its labels. Batches count from 1."""
        body = {"uri": self._uri_of(labels), "batch": batch}
        return Job(self._connection, self._connection.create(f"/monitors/{self.id}/labels", body, idempotency_key))

    def wait(self, job: Job[Audit]) -> documents.Batch:
        """Waits until the monitor has counted a batch, and so every earlier one. A failed audit raises nothing here."""
        while job.status in ACTIVE:
            job.refresh(_SECONDS_A_POLL)
        while (
            batch := next((each for each in self.batches() if each.audit_id == job.id), None)
        ) and batch.status == "pending":
            time.sleep(1)
        if batch is None:
            raise EvenhandError(f"The audit {job.id} is not a batch of this monitor.")
        self.refresh()
        return batch

    def batches(self) -> Iterator[documents.Batch]:
        """The batches and their labels, newest first."""
        return map(documents.Batch.model_validate, self._connection.items(f"/monitors/{self.id}/batches", {}))

    def acknowledge(self, note: str = "", *, alarm: str | None = None) -> None:
        """Closes the alarm with this id, by default the one in `summary`, and the batches that could not be judged.

        If another alarm is open by now, it closes nothing and raises `ApiError`.
        """
        seen = alarm or (self.summary.alarm and self.summary.alarm.id)
        self._update("POST", "/acknowledge", json={"note": note, "alarm": seen})

    def delete(self) -> None:
        """Removes the monitor. The audits of its batches stay."""
        self._connection.request("DELETE", f"/monitors/{self.id}")

    def _update(self, method: str, action: str, **options: Any) -> None:
        response = self._connection.request(method, f"/monitors/{self.id}{action}", **options)
        self.summary = documents.Monitor.model_validate_json(response.content)

    def _uri_of(self, table: Any) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            file = NamedFile({"uri": as_json(table, Path(scratch))}, is_table=True)
            return self._upload(file.path) if file.is_local else str(file.part["uri"])
