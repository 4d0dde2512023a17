"""Fetches many small files at once, so that the model does not wait for each request to S3."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from evenhand_schemas.errors import InputError
from evenhand_store.access.locations import S3
from evenhand_store.files.s3 import CONNECTIONS

# A URI, its bytes or why there are none, and its version.
Fetched = tuple[str, bytes | InputError, str]

_FIRST_WINDOW = 8
_MAX_WINDOW = 512
_WINDOW_BYTES = 128 * 2**20


def read_ahead(uris: Iterable[str], fetch: Callable[[str], Fetched]) -> Iterator[Fetched]:
    """Yields the files in order. It fetches fewer ahead when they are large, so memory use stays bounded."""
    window, largest = _FIRST_WINDOW, 1
    pending: deque[Future[Fetched] | str] = deque()

    def take() -> Fetched:
        nonlocal window, largest
        oldest = pending.popleft()
        fetched = fetch(oldest) if isinstance(oldest, str) else oldest.result()
        if isinstance(fetched[1], bytes):
            largest = max(largest, len(fetched[1]))
        window = max(2, min(window + _FIRST_WINDOW, _MAX_WINDOW, _WINDOW_BYTES // largest))
        return fetched

    pool = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="read-ahead")
    try:
        for uri in uris:
            # A local file is read sooner than a thread could be handed it.
            pending.append(pool.submit(fetch, uri) if uri.startswith(S3) else uri)
            while len(pending) >= window:
                yield take()
        while pending:
            yield take()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
