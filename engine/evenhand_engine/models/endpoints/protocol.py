"""What every protocol does: write some rows as a request, and read the reply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from evenhand_engine.models.inputs.readers import Batch


class BadReply(Exception):
    """A reply does not answer its request, which another try may mend. The message says how, after "the reply"."""


@dataclass(frozen=True)
class Answer:
    """What one reply says about its rows. It has classes, or values, or both, or else free text."""

    classes: list[int] | None = None
    """Each row's class, or `BLANK` where the model gave none."""

    values: list[list[float]] | None = None
    """Each row's probability of each class or label, or its predicted quantity."""

    unreadable: str | None = None
    """The start of an answer that is none of the classes."""

    text: str | None = None
    """Free text, where the model was asked for that and did not refuse."""

    is_cut_short: bool = False
    served_model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class EndpointProtocol(ABC):
    @abstractmethod
    def request(self, batch: Batch, request_id: str) -> dict[str, Any]:
        """Give the body to send, as JSON."""

    @abstractmethod
    def read(self, reply: Any, rows: int, request_id: str) -> Answer:
        """Read a successful reply's JSON. It raises `BadReply`, or `InputError` where the spec must change."""

    def read_error(self, text: str, request: dict[str, Any]) -> Answer | None:
        """Read a reply that rejects the request, where the protocol gives it a meaning. It may raise `BadReply`."""
        return None
