"""A figure and how sure it is."""

from evenhand_schemas.base import Document


class Estimate(Document):
    """A figure with its interval, or null with the reason."""

    value: float | None
    """The estimate. Null where it cannot be computed."""

    low: float | None = None
    """The interval's lower end."""

    high: float | None = None
    """The interval's upper end."""

    reason: str | None = None
    """Why the value or its interval is missing."""
