"""How to estimate race and ethnicity from a surname and a place."""

from pydantic import Field

from evenhand_schemas.base import Name, Spec
from evenhand_schemas.specs.dataset import TableFile


class BisgSpec(Spec):
    """Bayesian Improved Surname Geocoding, from two tables of the US Census."""

    surname: Name = Field(examples=["last_name"])
    """The dataset's column of surnames."""

    zcta: Name = Field(examples=["zip"])
    """The dataset's column of ZCTAs, the Census's five-digit ZIP code areas."""

    surname_table: TableFile
    """A table with the columns `name` and `count`, and each race's share of the people who have that name."""

    zcta_table: TableFile
    """A table with the column `zcta5`, and each race's share of the people who live there."""

    groups: dict[Name, Name] = Field(default_factory=dict, max_length=50, examples=[{"api": "Asian"}])
    """Renames the tables' races to the values of `group_attribute`. Races that get one name are added together."""
