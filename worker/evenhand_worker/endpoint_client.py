"""Sends the engine's requests to an endpoint. The secret is added here, and removed from all that comes back."""

import json
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx

from evenhand_engine.context import Reply, SendRequest
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.endpoints import RequestLimits
from evenhand_schemas.model_spec import ModelSpec
from evenhand_store.access.endpoints import AllowedEndpoints


@contextmanager
def connect(allowed: AllowedEndpoints, model: ModelSpec) -> Iterator[SendRequest]:
    url, limits = allowed.check_host(model), model.requests or RequestLimits()
    allowed.check_credential(model)
    # A compressed reply could unpack to far more than the limit.
    headers, secret = {"Content-Type": "application/json", "Accept-Encoding": "identity"}, ""
    if (credential := allowed.secret_of(model)) is not None:
        header, secret = credential.header, credential.value
        headers[header] = f"Bearer {secret}" if header.lower() == "authorization" else secret
    # Reading the trusted certificates is slow, and plain HTTP needs none.
    trusted = httpx.create_ssl_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    own = threading.local()

    def send(body: bytes) -> Reply:
        # A client that threads share checks all of its connections, under a lock, for every request.
        if not hasattr(own, "client"):
            client = httpx.Client(headers=headers, timeout=limits.timeout_seconds, verify=trusted)
            own.client = clients.enter_context(client)
        return _send(own.client, url, limits, secret, body)

    with ExitStack() as clients:
        yield send


def _send(client: httpx.Client, url: httpx.URL, limits: RequestLimits, secret: str, body: bytes) -> Reply:
    deadline, content = time.monotonic() + limits.timeout_seconds, bytearray()
    too_slow = TimeoutError(f"no reply came within the {limits.timeout_seconds:g} seconds of timeout_seconds")
    try:
        with client.stream("POST", url, content=body, follow_redirects=False) as response:
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > limits.max_reply_bytes:
                    raise InputError(
                        f"The endpoint's reply is longer than the {limits.max_reply_bytes:,} bytes of "
                        "model.requests.max_reply_bytes. Raise that, or lower batch_size."
                    )
                # httpx limits only the silence between two chunks.
                if time.monotonic() > deadline:
                    raise too_slow
    except httpx.TimeoutException:
        raise too_slow from None
    except httpx.ConnectError as error:
        raise ConnectionError(f"no connection could be made ({error})") from None
    except httpx.HTTPError as error:
        # Its message may quote what the server sent.
        raise ConnectionError(f"the connection broke ({type(error).__name__})") from None
    escaped = json.dumps(secret)[1:-1]
    for spelling in (secret, escaped, escaped.replace("/", "\\/")) if secret else ():
        content = content.replace(spelling.encode(), b"***")
    return Reply(response.status_code, response.headers.get("Retry-After"), bytes(content))
