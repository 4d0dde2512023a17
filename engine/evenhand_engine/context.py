"""What the engine needs from whoever runs it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.audit import AuditResult


class Files(Protocol):
    """Opens the caller's URIs, and enforces the allowed locations.

    A missing or forbidden file raises `InputError`. Any other exception is the store's fault, and may pass.
    """

    def stage(self, uri: str) -> Path:
        """A local path to the file, or to the folder with all below it. The engine never writes there."""

    def open(self, uri: str) -> BinaryIO:
        """The file, opened so that only the parts which are read are fetched."""

    def list(self, uri: str) -> list[str] | None:
        """The sorted, relative paths of all files below a folder, or None where the URI is a file."""

    def resolve(self, folder_uri: str, reference: str) -> str:
        """The URI of a relative path below a folder. A reference that is already absolute stays as it is."""

    def read_each(self, uris: Iterable[str]) -> Iterator[bytes | InputError]:
        """Each file's bytes in order, read ahead within a bound. A bad URI yields its error, so a row can be named."""


class ReportProgress(Protocol):
    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Say what is being done. `total` is 0 where it is unknown. It is cheap enough to call for every batch."""


class Reply(NamedTuple):
    status: int
    retry_after: str | None
    body: bytes


SendRequest = Callable[[bytes], Reply]
"""POSTs JSON to one endpoint, from any thread. A fault that may pass raises `ConnectionError` or `TimeoutError`."""


class Journal(Protocol):
    """What a step has paid for so far. A later attempt at the same step finds it, and no other step or job does."""

    def entries(self) -> Iterator[bytes]:
        """The entries of earlier attempts, in order. Read them all before adding one."""

    def append(self, entry: bytes) -> None: ...


class _NoJournal:
    """For callers that never retry a step."""

    def entries(self) -> Iterator[bytes]:
        return iter(())

    def append(self, entry: bytes) -> None:
        pass


def _no_endpoints(model: ModelSpec) -> AbstractContextManager[SendRequest]:
    raise InputError("No endpoint may be called from here.")


def _ignore_progress(stage: str, done: int = 0, total: int = 0) -> None:
    """For callers that show no progress."""


def _no_earlier_audits(audit_id: str) -> AuditResult:
    raise InputError(f'There is no earlier audit "{audit_id}".')


@dataclass(frozen=True)
class Limits:
    """Input past one of these is refused."""

    image_pixels: int = 100_000_000
    unpacked_bytes: int = 50 * 2**30
    archive_members: int = 2_000_000
    model_bytes: int = 20 * 2**30
    groups: int = 1_000


@dataclass(frozen=True)
class Context:
    """One step's view of the world."""

    files: Files
    scratch: Path
    """An empty folder, removed when the step ends."""

    outputs: Path
    """An empty folder. Files written here are kept with the job, under names that are unique within it."""

    earlier_output: Callable[[str], Path]
    """A local path to a file that an earlier step of this job left in its `outputs`."""

    progress: ReportProgress = _ignore_progress
    earlier_audit: Callable[[str], AuditResult] = _no_earlier_audits
    """The result of a succeeded audit in the same project. Raises `InputError` where there is none."""

    cache: Path | None = None
    """A folder for this project alone that outlives the job. Its files may vanish at any time."""

    limits: Limits = Limits()
    live_model: object = None
    """For the architecture `live`: the caller's own model. Only a caller in the same process can give one."""

    connect: Callable[[ModelSpec], AbstractContextManager[SendRequest]] = _no_endpoints
    """Opens a model's endpoint. It holds the allowed hosts and the credentials, and raises `InputError` for others."""

    journal: Journal = field(default_factory=_NoJournal)
    batch_scale: float = 1.0
    """Below 1 after running out of memory: the share of the usual batch size to run at once."""

    table_hashes: Mapping[str, str] = field(default_factory=dict)
    """The hashes that an earlier step took, by URI. Of such a Parquet table, only the parts needed are read."""
