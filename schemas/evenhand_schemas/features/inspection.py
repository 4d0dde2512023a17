"""A first look at a table and a model. It fills in the site's form, and is no part of the API."""

from typing import Literal

from pydantic import Field, JsonValue

from evenhand_schemas.base import Document, Name, Spec, Uri
from evenhand_schemas.specs.dataset import TableFile
from evenhand_schemas.specs.job import JobSpec

ColumnKind = Literal["images", "numbers", "text", "words"]


class ModelFile(Spec):
    uri: Uri


class InspectionSpec(JobSpec):
    dataset: TableFile
    model: ModelFile | None = None
    earlier: Name | None = None
    """The id of the audit whose settings fill in the form."""


class InspectedColumn(Document):
    name: str
    kind: ColumnKind
    values: list[str]
    """Its distinct values, where they are few enough to be classes or groups."""

    first_cells: list[str]


class InspectionResult(Document):
    rows: int
    column_count: int
    columns: list[InspectedColumn]
    """The first columns of a very wide table, and all of any other."""

    draft: dict[str, JsonValue]
    """The spec that `evenhand inspect` drafts, without the lines that it leaves as comments."""

    warnings: list[str] = Field(default_factory=list)

    @property
    def outcome(self) -> None:
        return None
