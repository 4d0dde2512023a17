"""The fields that every kind of job takes."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, JsonValue, StringConstraints

from evenhand_schemas.base import Name, Spec, Uri

TagKey = Annotated[str, StringConstraints(min_length=1, max_length=100, pattern=r"^[^\x00]*$")]
Tags = Annotated[list[Name], Field(max_length=20)] | Annotated[dict[TagKey, Name], Field(max_length=20)]


class JobSpec(Spec):
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same spec, files, seed and kind of device give the same result."""

    tags: Tags = Field(default_factory=list, examples=[["nightly"], {"model": "face-gender"}])
    """Free labels, to filter the job list by. Each entry of a mapping becomes the tag `key=value`."""

    timeout_seconds: float | None = Field(default=None, gt=0)
    """Fail the job this long after it first starts. The server's own time limit applies where it is shorter."""

    webhook_url: Uri | None = None
    """Gets a signed POST when the job ends. Its host must be one that the operator allows."""

    @property
    def tag_list(self) -> list[str]:
        tags = [f"{key}={value}" for key, value in self.tags.items()] if isinstance(self.tags, dict) else self.tags
        return list(dict.fromkeys(tags))

    def uris(self) -> dict[str, str]:
        """Every `uri` field that names a file, at any depth, by its dotted path."""
        return dict(_uris_within(self, ()))


def _uris_within(value: Spec | JsonValue, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    # Only a spec's own fields count: a tag or a label may be called "uri" too.
    if isinstance(value, Spec):
        for name, field in value:
            if name == "uri" and field is not None and not getattr(value, "is_endpoint", False):
                yield ".".join((*path, name)), field
            else:
                yield from _uris_within(field, (*path, name))
    elif isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _uris_within(item, (*path, str(key)))
