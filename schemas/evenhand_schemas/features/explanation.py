"""Which inputs make the gap between two groups: the request, and the answer."""

from typing import Annotated, Literal

from pydantic import Field

from evenhand_schemas.base import Document, Label, Name, Spec
from evenhand_schemas.results.estimate import Estimate


class ExplainSpec(Spec):
    """Split the gap between two groups among the model's inputs."""

    attribute: Name | None = None
    """Which of the group attributes to explain. The default is the breakdown that decides the verdict."""

    groups: Annotated[list[Label], Field(min_length=2, max_length=2)] | None = None
    """The two groups. Default: the pair that decides the verdict, or else the two large groups furthest apart."""

    max_rows: int = Field(default=2_000, ge=50, le=100_000)
    """The most rows of each group to compute Shapley values for. More rows give narrower intervals.

    Where the values are sampled and two rows differ in over 30 inputs, proportionally fewer rows are used.
    """


class FeatureContribution(Document):
    """One input's part in the gap."""

    name: str
    """The input's column."""

    contribution: Estimate
    """How much of the gap it makes. Below 0, it narrows the gap."""

    proxy_strength: Estimate
    """How well this input alone tells the two groups apart, as an AUC. At 0.5 it says nothing about the group."""

    is_proxy: bool = False
    """Whether it surely reveals the group, with an AUC above 0.6."""


class Explanation(Document):
    """The gap in mean model output between two groups, split among the inputs by Shapley values."""

    attribute: str
    """The attribute that the two groups belong to."""

    groups: list[str]
    """The group with the higher mean output, then the one with the lower."""

    scale: str = Field(examples=['log-odds of ">50K"'])
    """What the gap and the contributions are measured in."""

    method: Literal["trees", "sampled"]
    """Whether the Shapley values are the tree library's own, or were estimated by sampling."""

    gap: Estimate
    """The first group's mean output minus the second's. The contributions sum to it."""

    features: list[FeatureContribution]
    """Every input, with the largest contribution first."""
