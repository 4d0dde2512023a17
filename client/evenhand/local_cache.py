"""The cache of predictions for jobs that run with no server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MOST_BYTES = 2 * 2**30


@contextmanager
def local_cache(*, is_wanted: bool) -> Iterator[Path | None]:
    """Yields the user's own cache folder, and trims it afterwards. A job runs as well where there can be none."""
    from evenhand_worker.folders import trim_cache

    folder = None
    if is_wanted:
        with suppress(OSError, RuntimeError):
            path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "evenhand")
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = path
    try:
        yield folder
    finally:
        if folder is not None:
            with suppress(OSError):
                trim_cache(folder, _MOST_BYTES)
