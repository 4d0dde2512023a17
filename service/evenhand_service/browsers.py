"""What the routes that serve a browser share."""

from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse
from starlette.datastructures import Headers

MAX_FORM_BYTES = 2**20
PAGE_HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


def opens_a_page(request: Request) -> bool:
    """Whether a browser will show the answer. Browsers send this header with such requests, and with no others."""
    return "upgrade-insecure-requests" in request.headers


def asks_for_html(headers: Headers) -> bool:
    # Java's own HTTP client names HTML first unless it is told otherwise.
    return "text/html" in headers.get("accept", "") and not headers.get("user-agent", "").startswith("Java/")


def is_from_own_page(request: Request) -> bool:
    """Browsers name the page's site in `Origin` on every request that can change something."""
    with suppress(ValueError):
        return urlsplit(request.headers.get("origin", "")).netloc == request.headers.get("host")
    return False


async def unsent_form(request: Request) -> str:
    """The body of a form that one of our pages sent, so that signing in again does not lose it."""
    is_plain = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    # It is encoded once more in the sign-in form, which must keep within the same limit.
    fits = 0 < int(request.headers.get("content-length", 0)) <= MAX_FORM_BYTES // 4
    return (await request.body()).decode("ascii", "replace") if is_plain and fits and is_from_own_page(request) else ""


def root_of(request: Request) -> str:
    """The job list's address. Links are relative, so that they hold behind a proxy's prefix."""
    return "../" * (request.url.path.count("/") - 1) or "./"


def page_response(html: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(html, status, PAGE_HEADERS)
