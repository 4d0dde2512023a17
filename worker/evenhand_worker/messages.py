"""The messages between a worker and its job process. Each is one line: the message's name, then its fields as JSON."""

from pathlib import Path

from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from evenhand_engine.context import Limits
from evenhand_engine.steps import Step
from evenhand_schemas.resources.job import JobError, Progress
from evenhand_schemas.results.audit import Outcome
from evenhand_store.access.endpoints import AllowedEndpoints
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.queue.leases import Lease
from evenhand_store.queue.records import Disparities


class Message(BaseModel):
    @classmethod
    def name(cls) -> str:
        return to_snake(cls.__name__)

    def encode(self) -> bytes:
        return f"{self.name()} {self.model_dump_json()}\n".encode()


class Assignment(Message):
    lease: Lease
    locations: AllowedLocations
    endpoints: AllowedEndpoints
    limits: Limits
    max_staged_bytes: int
    storage: str
    folder: Path
    """A folder for this attempt's files, which is removed when the attempt ends."""

    cache: Path


class EarlierAudit(Message):
    result: str | None


class Interrupt(Message):
    """Asks the job process to abandon its step when the engine next reports progress."""


class Interrupted(Message):
    """The job process has abandoned its step, and can take another."""


class Ready(Message):
    """The job process has loaded the engine."""


class Progressed(Message):
    progress: Progress


class Pinned(Message):
    subject: str
    version: str


class AuditRequest(Message):
    audit_id: str


class Succeeded(Message):
    files: list[str]
    result: str
    outcome: Outcome | None
    disparities: Disparities
    doubt_codes: list[str]


class FannedOut(Message):
    files: list[str]
    parts: list[Step]
    then: Step


class PartDone(Message):
    files: list[str]


class Failed(Message):
    """The step did not run to its end. The error's code decides whether it is tried again."""

    error: JobError


Ending = Succeeded | FannedOut | PartDone | Failed
_BY_NAME = {message.name().encode(): message for message in Message.__subclasses__()}


def decode(line: bytes) -> Message:
    name, fields = line.split(b" ", 1)
    return _BY_NAME[name].model_validate_json(fields)
