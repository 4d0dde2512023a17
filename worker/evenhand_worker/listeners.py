"""Receives wake-ups, from the broker or from a named pipe, and passes each queue's name to a callback."""

import logging
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from evenhand_store.errors import SetupError

log = logging.getLogger(__name__)


def listen_to_pipe(path: Path, wake: Callable[[str], None]) -> None:
    """Creates the pipe, and reads it in a thread for as long as the process lives."""
    try:
        os.mkfifo(path, 0o600)
    except OSError as error:
        log.warning("The home folder cannot hold a named pipe, so jobs are found by polling: %s", error)
        return
    # A pipe that is also open for writing does not reach its end when a sender closes it.
    descriptor = os.open(path, os.O_RDWR)

    def read() -> None:
        with os.fdopen(descriptor) as lines:
            for line in lines:
                wake(line.strip())

    threading.Thread(target=read, name="read wake-ups", daemon=True).start()


def run_celery_worker(
    broker_url: str, name: str, queues: Sequence[str], wake: Callable[[str], None], stopping: threading.Event
) -> None:
    """Consumes the broker's messages. It returns after SIGTERM or Ctrl-C."""
    # Celery is slow to import, and a worker without a broker does not need it.
    from celery import signals
    from celery.exceptions import SecurityWarning

    from evenhand_store.queue.broker import RUN_STEPS, celery_app, check_broker

    try:
        check_broker(broker_url)
    except ConnectionError as error:
        log.warning("The broker does not answer, so jobs are found by polling until it does: %s", error)
    app = celery_app(broker_url)
    app.task(name=RUN_STEPS)(wake)
    # Celery replaces the log handlers unless this signal has a receiver.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    # The warning is about pickled messages, and only JSON is accepted.
    warnings.simplefilter("ignore", SecurityWarning)
    # Celery announces its shutdown on standard output, and not as JSON.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    app.Worker(
        hostname=name,
        queues=list(queues),
        # The task only wakes the slots, so one thread is enough.
        pool="threads",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
    # Celery logs an error that it cannot get past, and then returns as if it had been asked to stop.
    if not stopping.is_set():
        raise SetupError("The worker cannot use its broker. `evenhand doctor` checks EVENHAND_BROKER_URL.")
