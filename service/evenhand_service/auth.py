"""Identifies the caller. Add `CurrentCaller` to a route's parameters, and limit every query to its project."""

import base64
import ipaddress
import math
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from evenhand_service.browsers import is_from_own_page, opens_a_page
from evenhand_service.gateway import CurrentGateway, Gateway
from evenhand_service.problems import problem_responses
from evenhand_store.access.keys import Caller, identify
from evenhand_store.access.sign_ins import signed_in_caller

SIGN_IN_COOKIE = "evenhand_session"

_BEARER = HTTPBearer(
    auto_error=False,
    scheme_name="ApiKey",
    description="From `evenhand keys create`. A server on loopback needs none until its first key is made.",
)

COMMON_PROBLEMS = problem_responses(
    {
        401: "The API key is missing, unknown or revoked.",
        403: "This needs an admin's key. Or a server without keys was called by another site, or not as localhost.",
        429: "The key has passed a limit. `Retry-After` says when to try again.",
        503: "The database or the storage is unavailable. Try again.",
    }
)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _password(request: Request) -> str | None:
    """Returns a key that a browser sent as a password. Other sites can trigger that, so it counts only for GET."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and request.method == "GET":
        with suppress(ValueError):
            return base64.b64decode(encoded).decode().partition(":")[2]
    return None


def _signed_in(request: Request, gateway: Gateway) -> Caller | None:
    """Other sites' pages can make a browser send its cookie, so only our own pages may change anything with it."""
    token = request.cookies.get(SIGN_IN_COOKIE)
    if token is None or not (request.method == "GET" or is_from_own_page(request)):
        return None
    return signed_in_caller(gateway.database, token)


def _is_from_this_machine(request: Request) -> bool:
    """Checks Host and Origin, so that other sites' pages cannot post jobs or read them by rebinding DNS."""
    with suppress(ValueError):
        is_local = is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or "")
        return is_local and ("origin" not in request.headers or is_from_own_page(request))
    return False


def _caller(
    request: Request, gateway: CurrentGateway, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Caller:
    key = bearer.credentials if bearer else _password(request)
    caller = identify(gateway.database, key, open_without_keys=gateway.on_loopback)
    if caller is None and key is None:
        caller = _signed_in(request, gateway)
    if caller is None:
        # This challenge makes a browser ask for a password, so one that opens a page gets the sign-in page instead.
        wants_basic = "text/html" in request.headers.get("accept", "") and not opens_a_page(request)
        detail = "This API key is unknown or revoked." if key else "Send an API key as `Authorization: Bearer KEY`."
        raise HTTPException(401, detail, {"WWW-Authenticate": 'Basic realm="Evenhand"' if wants_basic else "Bearer"})
    if caller.key_id is None:
        if not _is_from_this_machine(request):
            raise HTTPException(
                403, "A server without API keys answers only to localhost, and to no other site's page."
            )
    elif seconds := gateway.rate_limiter.seconds_to_wait(caller.key_id):
        detail = f"This key has passed its limit of {gateway.settings.max_requests_per_minute:,} requests a minute."
        raise HTTPException(429, detail, {"Retry-After": str(math.ceil(seconds))})
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]


def require_admin(caller: Caller, action: str) -> None:
    if not caller.is_admin:
        raise HTTPException(403, f"Only an admin's key can {action}. `evenhand keys create --admin` makes one.")
