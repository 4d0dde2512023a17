"""Wakes idle workers when a step is ready: through the broker where there is one, and otherwise through named pipes.

A wake-up names only a queue. Workers also poll the job table, so a lost wake-up delays a job but never loses it.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from evenhand_schemas.kinds import Queue
from evenhand_store.settings import Settings

# Each worker without a broker keeps a pipe of this name in its own scratch folder.
PIPE_NAME = "wakeups"


class Waker(Protocol):
    def wake(self, queue: Queue, steps: int = 1) -> None:
        """Tells workers that this many steps are ready on the queue. It never blocks and never raises."""


class PipeWaker:
    """Wakes every worker that shares the home folder."""

    def __init__(self, scratch_folder: Path) -> None:
        self._scratch_folder = scratch_folder

    def wake(self, queue: Queue, steps: int = 1) -> None:
        with suppress(OSError):
            for worker_folder in self._scratch_folder.iterdir():
                path = worker_folder / PIPE_NAME
                # The pipe of a dead worker cannot be opened, and that of a frozen worker fills up.
                with suppress(OSError), os.fdopen(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                    pipe.write(f"{queue}\n".encode())


def open_waker(settings: Settings) -> Waker:
    if settings.broker is None:
        return PipeWaker(settings.scratch_folder)
    # Celery is slow to import, and a server without a broker does not need it.
    from evenhand_store.queue.broker import BrokerWaker

    return BrokerWaker(settings.broker)
