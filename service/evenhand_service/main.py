"""Starting and stopping a gateway."""

import logging
import signal
import socket
import tempfile
import threading
from functools import partial
from types import FrameType

import uvicorn

from evenhand_service.app import create_app
from evenhand_service.auth import is_loopback
from evenhand_service.gateway import Gateway
from evenhand_service.rate_limit import RateLimiter
from evenhand_service.reports import ReportRenderer
from evenhand_service.request_log import RequestMetrics
from evenhand_service.waiting import Waiters
from evenhand_service.webhooks import WebhookSender
from evenhand_store.access.keys import DEFAULT_PROJECT, list_keys, register_key
from evenhand_store.database.connections import connect
from evenhand_store.errors import SetupError
from evenhand_store.files.storage import open_storage
from evenhand_store.maintenance import repeat
from evenhand_store.migrations import migrate
from evenhand_store.monitors.counting import count_all_ended
from evenhand_store.monitors.notices import announce_silences
from evenhand_store.queue.removal import empty_trash, remove_old, remove_old_inspections
from evenhand_store.queue.retries import Sweeper
from evenhand_store.queue.wakeups import open_waker
from evenhand_store.settings import Settings
from evenhand_store.webhooks.secrets import signing_key

log = logging.getLogger(__name__)

_GRACE_SECONDS = 20


class _Server(uvicorn.Server):
    def __init__(self, gateway: Gateway) -> None:
        app = create_app()
        app.state.gateway = gateway
        self._waiters = gateway.waiters
        config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, ws="none")
        # Longer than load balancers keep an idle connection, so that they never reuse one that is closing.
        config.timeout_keep_alive = 75
        config.timeout_graceful_shutdown = _GRACE_SECONDS
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._waiters.close()
        super().handle_exit(sig, frame)


def open_gateway(settings: Settings, host: str) -> Gateway:
    """Prepares the database, and refuses a set-up that is not safe to serve."""
    if settings.webhook_hosts:
        signing_key(settings, DEFAULT_PROJECT)
    database = connect(settings.database)
    migrate(database)
    if settings.bootstrap_key is not None:
        key = settings.bootstrap_key.get_secret_value()
        register_key(database, key, DEFAULT_PROJECT, name="bootstrap", granted=None)
    if not is_loopback(host) and all(key.revoked_at for key in list_keys(database)):
        raise SetupError(
            f"Listening on {host} needs an API key. Run `evenhand keys create`, or set EVENHAND_BOOTSTRAP_KEY."
        )
    return Gateway(
        settings=settings,
        database=database,
        storage=open_storage(settings.storage, settings.public_s3_url),
        waker=open_waker(settings),
        waiters=Waiters(database),
        rate_limiter=RateLimiter(settings.max_requests_per_minute),
        request_metrics=RequestMetrics(),
        on_loopback=is_loopback(host),
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
    # Accepted connections inherit it. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_maintenance(gateway: Gateway, stopping: threading.Event) -> None:
    settings, database, storage = gateway.settings, gateway.database, gateway.storage
    repeat("sweep leases", Sweeper(database, settings), 1, stopping)
    repeat("empty the trash", partial(empty_trash, database, storage), 2, stopping)
    repeat("count batches", partial(count_all_ended, database), 1, stopping)
    repeat("remove old inspections", partial(remove_old_inspections, database, storage), 60, stopping)
    repeat("store reports", ReportRenderer(gateway), 1, stopping)
    if settings.retention_days is not None:
        repeat("remove old jobs", partial(remove_old, database, storage, settings.retention_days), 5, stopping)
    if settings.webhook_hosts:
        repeat("announce silent monitors", partial(announce_silences, database), 1, stopping)
        repeat("send webhooks", WebhookSender(database, settings), 0.25, stopping)


def run_gateway(gateway: Gateway, listener: socket.socket) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way are answered."""
    # An upload is spooled to a temporary file, and /tmp is often held in memory.
    spool = gateway.settings.scratch_folder.with_name("spool")
    spool.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    spool.mkdir(exist_ok=True)
    tempfile.tempdir = str(spool)

    server = _Server(gateway)
    # uvicorn raises the signal again when it is done, which would skip the caller's own clean-up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    host, port = listener.getsockname()[:2]
    log.info("Gateway started", extra={"url": f"http://{f'[{host}]' if ':' in host else host}:{port}"})
    stopping = threading.Event()
    _start_maintenance(gateway, stopping)
    try:
        server.run([listener])
    finally:
        stopping.set()
