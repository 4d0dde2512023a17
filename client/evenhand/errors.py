"""What the client raises."""


class EvenhandError(Exception):
    """A spec, a file or the server is at fault. The message says which."""


class ApiError(EvenhandError):
    """The server refused a request. The error has its `status` and `detail`."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return self.detail


class JobFailedError(EvenhandError):
    """A job ended with no result, for the `code` and `detail` given.

    An unfair model does not raise this: its job succeeds with `fail`.
    """

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail
