"""Holds `?wait` requests open. One query watches all their jobs, so a waiting client needs no thread."""

import asyncio
import contextvars
import logging
import time
from contextlib import suppress

from sqlalchemy import Engine

from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.queue.jobs import still_active

log = logging.getLogger(__name__)

_MIN_PAUSE = 0.004
_MAX_PAUSE = 0.1
# The pause between queries is this share of the newest request's wait, so a quick job gets a quick answer.
_PAUSE_SHARE = 0.05


class Waiters:
    def __init__(self, database: Engine) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, int] = {}
        self._arrived = asyncio.Event()
        self._arrived_at = 0.0
        self._watcher: asyncio.Task[None] | None = None
        self._closed = False

    async def until_ended(self, job_seq: int, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiting[ended] = job_seq
        self._arrived_at = time.monotonic()
        self._arrived.set()
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch(), context=contextvars.Context())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    def close(self) -> None:
        """Ends every wait now, so that the gateway can stop. It is safe to call in a signal handler."""
        self._closed = True

    async def _watch(self) -> None:
        while self._waiting:
            await asyncio.sleep(_MIN_PAUSE)
            self._arrived.clear()
            watched = dict(self._waiting)
            try:
                job_seqs = set() if self._closed else set(watched.values())
                active = await asyncio.to_thread(still_active, self._database, job_seqs) if job_seqs else job_seqs
            except DATABASE_OUTAGE as error:
                log.warning("Could not watch the awaited jobs: %s", error)
                await asyncio.sleep(0.5)
                continue
            for ended, job_seq in watched.items():
                if job_seq not in active:
                    ended.set()
            pause = min((time.monotonic() - self._arrived_at) * _PAUSE_SHARE, _MAX_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), pause)
