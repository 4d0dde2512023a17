"""Sends wake-ups to workers as Celery messages, through Redis or Valkey."""

import logging
import threading
from contextlib import suppress
from queue import Full
from queue import Queue as Backlog
from typing import Any
from urllib.parse import parse_qsl, urlencode

import kombu
from celery import Celery

from evenhand_schemas.kinds import QUEUES, Queue
from evenhand_store.errors import SetupError

log = logging.getLogger(__name__)

RUN_STEPS = "evenhand.run_steps"


def celery_app(broker_url: str) -> Celery:
    app = Celery("evenhand", set_as_current=False)
    url, options = _connection_settings(broker_url)
    app.conf.update(
        broker_url=url,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options=options,
        task_queues=[kombu.Queue(name, routing_key=name) for name in QUEUES],
        task_default_queue=QUEUES[0],
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1},
        # A message reserves no job, so a worker may take any number of them.
        worker_prefetch_multiplier=0,
    )
    return app


def _connection_settings(broker_url: str) -> tuple[str, dict[str, object]]:
    """Gives the URL and the transport options for Celery, whose own defaults do not suit Sentinel or TLS."""
    address, _, query = broker_url.partition("?")
    fields, timeouts = dict(parse_qsl(query)), {"socket_connect_timeout": 3, "socket_timeout": 10}
    options: dict[str, object] = dict(timeouts)
    if address.startswith("rediss://"):
        fields.setdefault("ssl_cert_reqs", "required")
        fields.setdefault("ssl_check_hostname", str("required" in fields["ssl_cert_reqs"].lower()))
    if address.startswith("sentinel://"):
        if "master_name" not in fields:
            raise SetupError("A sentinel:// broker needs its master's name. End the URL with ?master_name=NAME.")
        options["master_name"] = fields.pop("master_name")
        options["sentinel_kwargs"] = timeouts | {"password": fields.pop("sentinel_password", None)}
    return f"{address}?{urlencode(fields)}" if fields else address, options


def check_broker(broker_url: str) -> None:
    """Raises `SetupError` for a broker that can never work, and `ConnectionError` for one that does not answer now."""
    try:
        with celery_app(broker_url).connection_for_write() as connection:
            channel: Any = connection.ensure_connection(max_retries=0).default_channel
            if connection.transport.driver_type == "redis" and channel.client.info("cluster").get("cluster_enabled"):
                raise SetupError(
                    "The broker runs in cluster mode, which Celery cannot use. Use one server or Sentinel."
                )
    except SetupError:
        raise
    except Exception as error:  # Each of kombu's transports has exceptions of its own.
        raise ConnectionError(str(error)) from error


class BrokerWaker:
    """Sends messages from a thread of its own, so that an unreachable broker delays no request."""

    def __init__(self, broker_url: str) -> None:
        self._app = celery_app(broker_url)
        self._backlog: Backlog[Queue] = Backlog(maxsize=100)
        threading.Thread(target=self._send_each, name="send wake-ups", daemon=True).start()

    def wake(self, queue: Queue, steps: int = 1) -> None:
        # Each message reaches one worker, so there is one for each step.
        with suppress(Full):
            for _ in range(steps):
                self._backlog.put_nowait(queue)

    def _send_each(self) -> None:
        while True:
            queue = self._backlog.get()
            try:
                self._app.send_task(RUN_STEPS, args=[queue], queue=queue, ignore_result=True)
            except Exception as error:
                log.warning("The broker took no message, so workers will find the job by polling: %s", error)
