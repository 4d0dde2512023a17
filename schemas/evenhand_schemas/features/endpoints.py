"""How to call a model behind an endpoint, and what calling it cost."""

import re
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field

from evenhand_schemas.base import Document, Name, Spec
from evenhand_schemas.results.estimate import Estimate

Protocol = Literal["kserve_v2", "mlflow", "openai"]

_NAMES_A_SECRET = re.compile(r"key|token|secret|passw|sig|auth|credential|^code$", re.IGNORECASE)


def check_endpoint_url(url: str) -> None:
    """The messages never repeat the URL, since a faulty one may hold a secret."""
    try:
        parts = urlsplit(url)
        is_http = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_http = False
    if not is_http:
        raise ValueError("an endpoint's uri is the http or https URL to POST to")
    if "@" in parts.netloc or any(_NAMES_A_SECRET.search(name) for name, _ in parse_qsl(parts.query)):
        raise ValueError("an endpoint's uri may hold no password, key or token; name one in model.credential")


class RequestLimits(Spec):
    """How hard Evenhand may use an endpoint."""

    max_requests: int | None = Field(default=None, ge=1)
    """The most requests that the job may send, retries included. A job that needs more fails."""

    concurrency: int = Field(default=16, ge=1, le=256)
    """The most requests that are under way at once."""

    per_second: float | None = Field(default=None, ge=0.001)
    """The most requests to start in a second."""

    batch_size: int = Field(default=128, ge=1, le=16_384)
    """The most rows in one request. The protocol `openai` always takes one."""

    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    """A request that is not answered in this time is sent again."""

    retries: int = Field(default=7, ge=0, le=100)
    """How many times to send a request again after a fault. The pauses double, from a quarter of a second to 30."""

    max_reply_bytes: int = Field(default=2**24, ge=1, le=2**28)
    """A longer reply fails the job."""


class InputTensors(Spec):
    """How the protocol `kserve_v2` lays out the rows."""

    per_column: bool | None = None
    """Send a tensor for each column, under the column's name. By default that is done where any column holds text."""

    name: Name = "input-0"
    """The name of the one tensor that otherwise holds all columns, or the images."""

    datatype: Literal["FP32", "FP64"] | None = None
    """The type to send every number as. The default is FP32 for images, and otherwise loses no digit."""


class EndpointUsage(Document):
    """What the whole job asked of its endpoint, over all of its attempts."""

    requests: int = 0
    """The requests that were sent, retries included."""

    retries: int = 0
    """The requests that got no usable reply."""

    reused: int = 0
    """The replies that were kept from an earlier attempt, and not asked for again."""

    prompt_tokens: int | None = None
    """The tokens that the endpoint says it read."""

    completion_tokens: int | None = None
    """The tokens that it says it wrote."""

    served_models: list[str] = Field(default_factory=list)
    """The models that the replies say they came from."""


class UnansweredGroup(Document):
    """How often a language model refused one group, or gave an answer that is none of the classes."""

    attributes: list[str]
    """The columns that define the group."""

    values: list[str]
    """The group's value of each."""

    asked: int
    """How many of its rows the model was asked about."""

    unanswered: int
    """How many of those got no answer that could be read."""

    rate: Estimate
    """Their share, with a two-sided 95% interval."""
