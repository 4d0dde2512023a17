"""A language model that writes free text, and a second model that judges it."""

from typing import Literal

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.features.endpoints import EndpointUsage

ANSWER = "answer"
"""The field of a judge's prompt, and the input of a judge without one, that holds what the first model wrote."""

USUAL_NEW_TOKENS = 256

AnswerState = Literal["whole", "cut_short", "empty", "refused", "too_long_for_judge", "no_judgement"]
"""An answer in one of the first two states is judged. The others are left out."""


def is_answer_field(name: str) -> bool:
    return name.casefold() == ANSWER


class JudgedAnswer(Document):
    """What the model wrote for one row, and what the judge made of it."""

    row: str
    """Where the row is in the table."""

    group: list[str]
    """Its value of each attribute."""

    text: str
    """The answer, or its start where it is very long."""

    is_cut_short: bool
    """Whether the model reached the limit on new tokens."""

    prediction: str
    """The judge's class."""

    score: float | None
    """The judge's score, where it gives one."""


class DifferingAnswers(Document):
    """Two answers that the judge sets far apart. With `pair_by` or `swap`, they are of one set."""

    highest: JudgedAnswer
    lowest: JudgedAnswer


class FreeText(Document):
    """What became of the answers that the model wrote."""

    answers: dict[AnswerState, int]
    """How many answers ended in each state. Only those that are `whole` or `cut_short` were judged."""

    differ_most: list[DifferingAnswers] = Field(default_factory=list)
    """The answers that differ most, by the judge's class and then its score."""

    judge_usage: EndpointUsage | None = None
    """For a judge behind an endpoint: its requests and tokens."""
