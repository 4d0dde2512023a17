"""A refused request, in the form of RFC 9457."""

from pydantic import Field

from evenhand_schemas.base import Document


class FieldError(Document):
    """One thing wrong with a request."""

    field: str = Field(examples=["dataset.lable"])
    """The dotted path of the field, or the name of the parameter. Empty for the spec as a whole."""

    detail: str = Field(examples=["unknown field (did you mean label?)"])
    """What is wrong with it."""


class Problem(Document):
    """Why a request was refused."""

    type: str = "about:blank"
    """Always `about:blank`: the status says what kind of problem it is."""

    title: str = Field(examples=["Not Found"])
    """The name of the status."""

    status: int = Field(examples=[404])
    """The HTTP status."""

    detail: str = Field(examples=['There is no audit "5f0c2a".'])
    """The cause, for a person to read."""

    errors: list[FieldError] = Field(default_factory=list)
    """Each field at fault, where the request was not valid."""

    request_id: str | None = None
    """Finds the request in the server's log."""
