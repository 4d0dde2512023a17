"""Turns a step's exception into a job error. The error's code decides whether and how the step is retried."""

import errno
import logging
import re
from collections.abc import Iterator

from evenhand_schemas.errors import InputError
from evenhand_schemas.resources.job import JobError
from evenhand_store.errors import StorageError
from evenhand_store.logs import redact

log = logging.getLogger(__name__)

_MAX_DETAIL_LENGTH = 4_000
# torch on the CPU, CUDA's libraries and ONNX Runtime raise plain errors that only their text tells apart.
_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|failed to allocate|alloc(ation)?_failed|bad_alloc"
    # cuDNN and cuBLAS say these when they find no room for their workspace.
    r"|status_not_initialized|unable to find (an engine|a valid cudnn algorithm)",
    re.IGNORECASE,
)
# A new process, or another worker's GPU, may well get past these.
_DEVICE_FAULT = re.compile(
    r"\bECC error|uncorrectable|unspecified launch failure|busy or unavailable|launch timed out"
    r"|cu(dnn|blas)_status_(internal_error|execution_failed)|CUDA error: unknown error",
    re.IGNORECASE,
)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _is_out_of_memory(error: BaseException) -> bool:
    # An `InputError` may quote the caller's text, which could contain these words.
    return isinstance(error, MemoryError) or (not isinstance(error, InputError) and bool(_NO_MEMORY.search(str(error))))


def _is_full_disk(error: BaseException) -> bool:
    # Writers in Rust and C++ pass on the system's message but not its error number.
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return not isinstance(error, InputError) and "No space left on device" in str(error)


def disk_is_full(error: BaseException) -> bool:
    return any(map(_is_full_disk, _with_causes(error)))


def storable_text(text: object) -> str:
    """Makes a message safe to store. PostgreSQL refuses NUL and broken characters, which can come from a file."""
    return redact(str(text)[:_MAX_DETAIL_LENGTH]).replace("\0", "\\0").encode(errors="backslashreplace").decode()


def classify_error(error: Exception) -> JobError:
    """Looks at the error and its causes, since a reader may blame its file when the disk has filled."""
    if disk_is_full(error):
        return JobError(code="unavailable", detail="the disk is full")
    for cause in _with_causes(error):
        if isinstance(cause, StorageError):
            return JobError(code="unavailable", detail=storable_text(cause))
        if _is_out_of_memory(cause):
            return JobError(code="out_of_memory", detail=storable_text(f"the job ran out of memory. {cause}".strip()))
        if not isinstance(cause, InputError) and _DEVICE_FAULT.search(str(cause)):
            return JobError(code="crashed", detail=storable_text(f"the GPU failed. {cause}"))
    if isinstance(error, ChildProcessError):
        return JobError(code="crashed", detail=storable_text(error))
    if isinstance(error, InputError):
        return JobError(code="bad_input", detail=storable_text(error))
    log.error("The engine failed", exc_info=error)
    return JobError(code="internal", detail=storable_text(f"{type(error).__name__}: {error}"))
