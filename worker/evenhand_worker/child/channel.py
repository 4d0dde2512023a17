"""The job process's end of the pipes to its worker."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path
from queue import SimpleQueue

from evenhand_schemas.errors import InputError
from evenhand_schemas.resources.job import Progress
from evenhand_schemas.results.audit import AuditResult
from evenhand_worker.child.errors import storable_text
from evenhand_worker.messages import (
    Assignment,
    AuditRequest,
    EarlierAudit,
    Interrupt,
    Message,
    Pinned,
    Progressed,
    decode,
)

_PROGRESS_SECONDS = 0.1


class StepInterrupted(BaseException):
    """It is no `Exception`, so that the engine cannot mistake it for a fault of the model or the data."""


class Channel:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self.interrupted = threading.Event()
        self._sending = threading.Lock()
        self._output = os.fdopen(os.dup(1), "wb")
        # What a library prints must not end up among the messages.
        os.dup2(2, 1)
        threading.Thread(target=self._listen, name="read messages", daemon=True).start()

    def _listen(self) -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as lines:
                for line in lines:
                    message = decode(line)
                    if isinstance(message, Assignment):
                        self.interrupted.clear()
                    self.interrupted.set() if isinstance(message, Interrupt) else self._messages.put(message)
        finally:
            self._die_with_the_worker()

    def _die_with_the_worker(self) -> None:
        """Kills this process and its children. The pipes close however the worker ends, even by `kill -9`."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    def receive(self) -> Message:
        return self._messages.get()

    def send(self, message: Message) -> None:
        with self._sending:
            try:
                self._output.write(message.encode())
                self._output.flush()
            except BrokenPipeError:
                self._die_with_the_worker()

    def pin(self, subject: str, version: str) -> None:
        self.send(Pinned(subject=subject, version=version))

    def earlier_audit(self, audit_id: str) -> AuditResult:
        self.send(AuditRequest(audit_id=audit_id))
        answer = self.receive()
        assert isinstance(answer, EarlierAudit)
        if answer.result is None:
            raise InputError(f'This project has no succeeded audit "{audit_id}".')
        return AuditResult.model_validate_json(answer.result)


class ProgressReporter:
    """Passes on the engine's progress at a limited rate, with an estimate of the time left in the stage."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._stage = ""
        self._began = self._sent = 0.0
        self._first = self._last = 0

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        if self._channel.interrupted.is_set():
            raise StepInterrupted
        now = time.monotonic()
        if stage != self._stage or done < self._last:
            self._stage, self._began, self._first = stage, now, done
        elif now - self._sent < _PROGRESS_SECONDS and not 0 < total == done:
            return
        self._sent, self._last = now, done
        left = (now - self._began) * (total - done) / (done - self._first) if self._first < done <= total else None
        progress = Progress(stage=storable_text(stage), done=done, total=total, seconds_left=left)
        self._channel.send(Progressed(progress=progress))
