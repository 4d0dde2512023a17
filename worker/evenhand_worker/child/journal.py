"""Keeps a step's journal in the job's storage, where a later attempt on any worker finds it."""

from collections.abc import Iterator
from io import BytesIO

from evenhand_store.files.layout import journal_prefix
from evenhand_store.files.storage import Storage
from evenhand_store.queue.leases import Lease


class StoredJournal:
    """Entries are numbered files, since a bucket cannot append to one."""

    def __init__(self, storage: Storage, lease: Lease) -> None:
        self._storage, self._count = storage, 0
        self._prefix = journal_prefix(lease.project, lease.job_id, lease.step_id)

    def entries(self) -> Iterator[bytes]:
        self._count = 0
        while (entry := self._storage.get(f"{self._prefix}/{self._count}")) is not None:
            self._count += 1
            yield b"".join(entry.chunks)

    def append(self, entry: bytes) -> None:
        self._storage.put(f"{self._prefix}/{self._count}", BytesIO(entry))
        self._count += 1
