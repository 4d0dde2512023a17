"""Counterfactual pairs: how Evenhand makes them, and what an audit finds in them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from evenhand_schemas.base import Document, Label, Name, Spec
from evenhand_schemas.results.estimate import Estimate

_MOST_GROUPS = 200
Terms = Annotated[list[Name], Field(min_length=1, max_length=200)]


class Swap(Spec):
    """Copy each row once for each group of the first attribute, changing one column. A row's copies form a set."""

    column: Name = Field(examples=["text"])
    """The column to change. Without `terms`, it is the first attribute, and it is set to each of its values."""

    terms: (
        Annotated[list[Name], Field(min_length=2, max_length=_MOST_GROUPS)]
        | Annotated[dict[Name, Terms], Field(min_length=2, max_length=_MOST_GROUPS)]
        | None
    ) = Field(default=None, examples=[{"female": ["she", "woman"], "male": ["he", "man"]}])
    """The words to swap in a text: one for each group, or each group's words in matching order."""

    values: list[Label] | None = Field(default=None, min_length=2, max_length=_MOST_GROUPS)
    """Without `terms`: the values to set the column to. The default is all that it holds."""

    @property
    def terms_by_group(self) -> dict[str, list[str]]:
        return self.terms if isinstance(self.terms, dict) else {term: [term] for term in self.terms or []}

    @model_validator(mode="after")
    def _terms_match(self) -> Self:
        if self.terms and self.values:
            raise ValueError("give either terms, to swap within a text, or values, to set the whole cell")
        lists = [tuple(term.strip().casefold() for term in terms) for terms in self.terms_by_group.values()]
        if len({len(terms) for terms in lists}) > 1:
            raise ValueError("each group needs as many terms as the others, since they are matched by their order")
        if len(set(lists)) < len(self.terms or []):
            raise ValueError("two groups have the same terms, so their copies would not differ")
        if not all(all(terms) for terms in lists):
            raise ValueError("a term is blank")
        return self


class PairedRow(Document):
    """One row of a set."""

    row: str
    """Where it is in its file. For a copy, this is the row that it was made from."""

    group: list[str]
    """Its value of each attribute."""

    prediction: str | None = None
    """Its predicted class. It is null in a regression."""

    score: float | None = None
    """Its score or its predicted quantity, where there is one."""

    text: str | None = None
    """The start of its text, where the model reads one column of text."""


class MovedPair(Document):
    """The two rows of one set whose results lie furthest apart."""

    highest: PairedRow
    lowest: PairedRow

    set: dict[str, str] = Field(default_factory=dict)
    """The set's value in each column of `pair_by`."""


class FlipsBetween(Document):
    """The two groups whose predictions differ in the most sets."""

    prediction: str
    """The class that they differ in."""

    highest: list[str]
    """The values of the group that gets it more often."""

    lowest: list[str]

    highest_only: int
    """The sets in which the first group gets that class more often than the second."""

    lowest_only: int


class PairedBreakdown(Document):
    """The comparison within sets, for one breakdown."""

    attributes: list[str]
    """The columns that define the groups."""

    flip_rate_alone: Estimate
    """The flip rate among rows that share a set and every other attribute, so that only these attributes differ."""


class PairedSets(Document):
    """The sets of rows that differ only in the group. Their targets' figures are among the `disparities`."""

    sets: int
    """How many sets hold at least two groups."""

    unpaired_rows: int
    """Measured rows that are in no such set."""

    compared: str
    """What `counterfactual_gap` is a difference in, such as the score for a class."""

    breakdowns: list[PairedBreakdown] = Field(default_factory=list)
    """With several attributes: what each does alone."""

    flips_most: FlipsBetween | None = None
    """Present where some prediction flips."""

    moved_most: list[MovedPair] = Field(default_factory=list)
    """The pairs that lie furthest apart, at most one from a set. Changed predictions come first."""
