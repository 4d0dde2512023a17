"""Sends HTTP requests and retries them, so each request must be safe to send twice."""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from evenhand.errors import ApiError, EvenhandError
from evenhand_schemas.resources.problem import Problem

Value = TypeVar("Value")

_RETRIED_STATUSES = (429, 502, 503, 504)
_LONGEST_PAUSE = 60
_BACKOFF = wait_exponential(multiplier=0.25, max=_LONGEST_PAUSE)


def _api_error(response: httpx.Response) -> ApiError:
    try:
        detail = Problem.model_validate_json(response.content).detail
    except ValidationError:
        detail = f"{response.url.host} answered {response.status_code} {response.reason_phrase}."
    return ApiError(response.status_code, detail)


def _raise_unless_success(response: httpx.Response) -> None:
    if not response.is_success:
        response.read()
        response.raise_for_status()


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _RETRIED_STATUSES
    return isinstance(error, httpx.TransportError)


def _pause(state: RetryCallState) -> float:
    """The seconds that the server asked for in `Retry-After`, or else an exponential backoff."""
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else _BACKOFF(state)


class Connection:
    def __init__(self, url: str, api_key: str | None, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise EvenhandError("The server's address must start with http:// or https://.")
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise EvenhandError("The API key holds characters that no key has.")
        self._retries = retries
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # A large upload is answered only once it has been stored.
            timeout=httpx.Timeout(600, connect=10),
            # A proxy cannot reach this machine's loopback.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def _with_retries(self, attempt: Callable[[], Value]) -> Value:
        retrying = Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(self._retries + 1),
            wait=_pause,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except httpx.HTTPStatusError as error:
            raise _api_error(error.response) from None
        except httpx.TransportError as error:
            raise EvenhandError(f"No whole answer came from {self.url}: {error}") from error

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        def attempt() -> httpx.Response:
            response = self._http.request(method, path, **options)
            _raise_unless_success(response)
            return response

        return self._with_retries(attempt)

    def create(self, path: str, document: Any, idempotency_key: str | None) -> Any:
        """Every retry carries the same idempotency key, so a lost answer never makes a second job or monitor."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        return self.request("POST", path, json=document, headers=headers).json()

    def items(self, path: str, filters: dict[str, Any]) -> Iterator[Any]:
        """Yields the items of a list, and fetches its pages as they are needed."""
        while True:
            page = self.request("GET", path, params=filters).json()
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            filters = filters | {"cursor": page["next_cursor"]}

    def download(self, path: str, target: Path) -> str:
        """Saves a file and returns its SHA-256. httpx drops the API key when a redirect leaves the server."""

        def attempt() -> str:
            digest = hashlib.sha256()
            with self._http.stream("GET", path, follow_redirects=True) as response, target.open("wb") as file:
                _raise_unless_success(response)
                for chunk in response.iter_bytes():
                    digest.update(chunk)
                    file.write(chunk)
            return digest.hexdigest()

        return self._with_retries(attempt)
