"""Gives each request an id, logs and times it, and answers with a 500 when its route fails."""

import logging
import re
import time
import uuid

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evenhand_service.problems import as_page_for_a_browser, problem
from evenhand_store import logs

log = logging.getLogger(__name__)

_CALLERS_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_PROBES = ("/healthz", "/readyz", "/metrics")


class RequestMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "evenhand_http_request_duration_seconds",
            "Time to answer a request, waiting included.",
            ["route", "status"],
            buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
            registry=self.registry,
        )


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _CALLERS_ID.fullmatch(offered) else uuid.uuid4().hex
        logs.request_id.set(request_id)
        logs.job_id.set(None)
        began, status = time.monotonic(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"X-Request-Id": request_id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            if status:
                # The answer has begun. Dropping the connection is what tells the client that it is not whole.
                raise
            log.exception("A request failed")
            failure = problem(500, "The server failed. Its log has the cause.")
            await (await as_page_for_a_browser(Request(scope), failure))(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.monotonic() - began)
        return None

    @staticmethod
    def _record(scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", "unknown")
        scope["app"].state.gateway.request_metrics.requests.labels(route, status).observe(seconds)
        log.log(
            logging.DEBUG if scope["path"] in _PROBES and status == 200 else logging.INFO,
            "Request",
            extra={"method": scope["method"], "path": scope["path"], "status": status, "seconds": round(seconds, 4)},
        )
