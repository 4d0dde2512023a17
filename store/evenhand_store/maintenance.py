"""Repeats background tasks, such as removing old jobs, and keeps them running through outages."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.errors import StorageError

log = logging.getLogger(__name__)


@contextmanager
def log_failures(action: str) -> Iterator[None]:
    """Logs any exception instead of raising it, so that the caller's loop carries on."""
    try:
        yield
    except (*DATABASE_OUTAGE, StorageError, OSError) as error:
        log.warning("Could not %s: %s", action, error)
    except Exception:
        log.exception("Could not %s", action)


def repeat(action: str, task: Callable[[], object], seconds: float, stopping: threading.Event) -> None:
    """Runs the task now and after each pause, in a thread of its own, until `stopping` is set."""

    def loop() -> None:
        while not stopping.is_set():
            with log_failures(action):
                task()
            stopping.wait(seconds)

    threading.Thread(target=loop, name=action, daemon=True).start()
