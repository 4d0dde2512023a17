"""The settings and connections that every route shares."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import Engine

from evenhand_service.rate_limit import RateLimiter
from evenhand_service.request_log import RequestMetrics
from evenhand_service.waiting import Waiters
from evenhand_store.files.storage import Storage
from evenhand_store.queue.wakeups import Waker
from evenhand_store.settings import Settings


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    database: Engine
    storage: Storage
    waker: Waker
    waiters: Waiters
    rate_limiter: RateLimiter
    request_metrics: RequestMetrics
    on_loopback: bool
    """Whether it listens only on loopback. Only such a gateway can be used without an API key."""


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


CurrentGateway = Annotated[Gateway, Depends(_gateway)]
