"""What the task `situation` asks for, and what it adds to an audit's result."""

import re
from typing import Annotated

from pydantic import Field

from evenhand_schemas.base import Document, Name, Spec, Uri
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.dataset import TableFile

IMSITU_START = re.compile(r'\s*\{\s*"[^"]+\.(jpe?g|png|webp)"\s*:\s*\{', re.IGNORECASE)
"""An annotation file of imSitu's opens with an image's name, which no spec or other JSON table does."""


class SpaceFile(Spec):
    uri: Uri = Field(examples=["s3://imsitu/imsitu_space.json"])
    """A JSON file of the verbs with their roles, and of the nouns, laid out as imSitu's `imsitu_space.json`."""


class SituationSpec(Spec):
    """The verbs, roles and nouns that exist, and the role whose nouns make groups."""

    space: SpaceFile
    """Every annotation and prediction is checked against it."""

    role: Name = "agent"
    """The role that `groups` divides. Name it in `group_attribute` to compare those groups."""

    groups: dict[Name, Name | Annotated[list[Name], Field(min_length=1, max_length=1_000)]] = Field(
        default_factory=dict, max_length=20, examples=[{"man": "n10287213", "woman": "n10787470"}]
    )
    """Each group's noun or nouns: an id, or a gloss that only one noun has. `prediction_ratio` balances these."""

    training: TableFile | None = None
    """The annotations that the model was trained on. Their own ratio is shown beside the predictions'."""


class NounBalance(Document):
    """How often each group fills the role, over all verbs or for one."""

    verb: str | None = None
    """It is null for all verbs together. A prediction counts under the verb that was predicted."""

    predicted: dict[str, int]
    """How many predictions name each group, unweighted."""

    prediction_ratio: Estimate
    """The least predicted group's count over the most predicted's."""

    training: dict[str, int] | None = None
    """How many training images are in each group."""

    training_ratio: float | None = None
    """The same ratio in the training annotations."""

    training_majority: str | None = None
    """The group with the most training images. It is null where the largest groups tie."""

    amplification: Estimate | None = None
    """That group's share of the predictions minus its share of the training images."""

    is_amplified: bool = False
    """Whether `amplification` is surely above 0, allowing for the number of verbs."""


class RoleBalance(Document):
    """The balance of the groups among one role's predicted nouns."""

    role: str
    overall: NounBalance
    verbs: list[NounBalance]
    """Each verb that is predicted with one of the groups in the role, in name order."""
