"""Sends the webhooks of jobs and monitors, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

import httpx
from sqlalchemy import Engine

from evenhand_schemas.errors import InputError
from evenhand_store.database.connections import DATABASE_OUTAGE
from evenhand_store.settings import Settings
from evenhand_store.webhooks.deliveries import Delivery, close_delivery, retry_later, take_due
from evenhand_store.webhooks.secrets import signing_key

log = logging.getLogger(__name__)

RETRY_PAUSES = (1, 5, 30, 120, 600, 1_800, 3_600, 4 * 3_600, 18 * 3_600)
_CONCURRENT_SENDS = 8
_TIMEOUT_SECONDS = 10


def check_webhook_url(url: str, settings: Settings) -> None:
    """Refuses a host that is not allowed. It parses with httpx, which also sends, so both see the same host."""
    if not settings.webhook_hosts:
        raise InputError("This server sends no webhooks. The operator turns them on with EVENHAND_WEBHOOK_HOSTS.")
    try:
        parsed = httpx.URL(url)
        address = parsed.netloc.decode()
    except (httpx.InvalidURL, ValueError) as error:
        raise InputError("It is not a valid URL.") from error
    if parsed.scheme not in ("http", "https") or parsed.userinfo:
        raise InputError("It must be an http or https URL, with no user name or password.")
    with_port = address if parsed.port else f"{address}:{443 if parsed.scheme == 'https' else 80}"
    if not {address, with_port} & {host.lower() for host in settings.webhook_hosts}:
        raise InputError(f"{address} is not among the hosts that this server sends webhooks to.")


class WebhookSender:
    def __init__(self, database: Engine, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._pool = ThreadPoolExecutor(_CONCURRENT_SENDS, thread_name_prefix="webhook")
        self._sending: list[Future[None]] = []

    def __call__(self) -> None:
        """Starts sending the webhooks that are due. A slow receiver blocks only one of the threads."""
        self._sending = [send for send in self._sending if not send.done()]
        while len(self._sending) < _CONCURRENT_SENDS and (delivery := take_due(self._database)):
            self._sending.append(self._pool.submit(self._deliver, delivery))

    def _deliver(self, delivery: Delivery) -> None:
        about = {"job_id": delivery.job_id, "try": delivery.tries}
        try:
            failure = self._post(delivery)
            if failure is not None and delivery.tries <= len(RETRY_PAUSES):
                log.warning("A webhook will be tried again: %s", failure, extra=about)
                retry_later(self._database, delivery, RETRY_PAUSES[delivery.tries - 1])
                return
            if failure is None:
                log.info("Webhook delivered", extra=about)
            else:
                log.error("Gave up on a webhook: %s", failure, extra=about)
            close_delivery(self._database, delivery)
        except DATABASE_OUTAGE as error:
            log.warning("Could not record a webhook, so it will be sent again: %s", error, extra=about)

    def _post(self, delivery: Delivery) -> str | None:
        """Sends one webhook. Returns None on success, or else the cause, without the URL's path and query."""
        timestamp = str(int(time.time()))
        signed = f"{delivery.job_id}.{timestamp}.{delivery.body}".encode()
        signature = hmac.digest(signing_key(self._settings, delivery.project), signed, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": delivery.job_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            # The operator may have withdrawn the host since the job was posted.
            check_webhook_url(delivery.url, self._settings)
            # A redirect could lead anywhere, and the answer's body could be endless: neither is followed.
            with httpx.stream(
                "POST", delivery.url, content=delivery.body, headers=headers, timeout=_TIMEOUT_SECONDS
            ) as answer:
                return None if answer.is_success else f"the receiver answered {answer.status_code}"
        except InputError as error:
            return str(error)
        except httpx.HTTPError as error:
            return type(error).__name__
