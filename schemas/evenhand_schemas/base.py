"""What every spec and result has in common."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StringConstraints

Item = TypeVar("Item")

Name = Annotated[str, StringConstraints(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]
Uri = Annotated[str, StringConstraints(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
MOST_LABELS = 1_000
# A class or group as a caller writes it. It is matched to the table's cells by meaning: 1, 1.0 and true are one label.
Label = StrictBool | StrictInt | StrictFloat | Name
PositiveLabel = Label | Annotated[list[Label], Field(min_length=1, max_length=MOST_LABELS)]


class Spec(BaseModel):
    """Input from a caller. A misspelt field must not be ignored, so unknown ones are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Document(BaseModel):
    """Output to a caller. Unknown fields are ignored, so that an older client reads a newer result."""

    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


def as_list(value: Item | list[Item] | None) -> list[Item]:
    """The items of a field that takes one value or several."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def folded(names: list[str]) -> set[str]:
    """Column names match whatever their letter case."""
    return {name.casefold() for name in names}
