"""A file that a caller has sent."""

from pydantic import Field

from evenhand_schemas.base import Document


class Upload(Document):
    """A stored file, which only its own project can read."""

    id: str
    """Names the upload in `DELETE /uploads/{id}`."""

    uri: str = Field(examples=["s3://evenhand/projects/default/uploads/5f0c2a/val.csv"])
    """Names the file in a spec."""

    sha256: str
    """The hash of the bytes received."""

    size_bytes: int
    """Their length."""
