"""What a predictor says about each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask, Numbers, RowArrays


@dataclass(frozen=True)
class Predictions(RowArrays):
    """Only the task knows what the answers mean. So any task's predictions can be cached, split and joined."""

    answers: Numbers
    """Each row's answer: its index among the classes, a quantity, a yes or a no for each label, or a text."""

    scores: Floats | None = None
    """The score for the task's scored class, or for each label. A table's scores may be on any scale."""

    tied: Mask | None = None
    """Marks the rows that tie for the last places of a quota. Their answer is the selected class."""

    tied_share: float = 1.0
    """The fraction of each tied row that is selected."""

    near_threshold: Mask | None = None
    """Where the threshold was chosen on these rows: marks those whose scores lie within its 95% interval."""

    fixed_rate: str | None = None
    """The rate that it was chosen to fix."""

    texts: Numbers | None = None
    """Where a judge made the predictions: the free text that each is about, in UTF-8."""

    text_states: Numbers | None = None
    """The `AnswerState` of each of those texts, in ASCII."""

    margins: Floats | None = None
    """Where they were asked for: the log-odds of each row's likeliest class against the next."""

    rounding_errors: Floats | None = None
    """How far a lower precision may have moved each row's log-odds. It is 0 for a row run in the stored one."""

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """A part in which no row got an answer has no scores, and one in the stored precision has no errors."""
        for name in ("scores", "rounding_errors"):
            if any(getattr(part, name) is not None for part in parts):
                parts = [part._with_zeros(name) if getattr(part, name) is None else part for part in parts]
        return super().merged(parts)

    def _with_zeros(self, name: str) -> Self:
        zeros: dict[str, Any] = {name: np.zeros(self.answers.shape)}
        return replace(self, **zeros)


@dataclass(frozen=True)
class Outputs:
    """What a model computes for a batch of rows, before a task gives it a meaning."""

    values: Numbers
    """One row for each input, and one column for each of the model's outputs."""

    kind: Literal["logits", "probabilities", "classes"] = "logits"
    """With `classes`, the model gives no scores, and the values only mark its choice."""

    own_classes: Codes | None = None
    """The class that the model itself chose for each row, where that need not be its most probable one.

    A multi-label model gives a column of 0 and 1 for each label.
    """

    situations: Numbers | None = None
    """A model of situations gives each row's most probable one, as JSON."""

    unanswered: Mask | None = None
    """Marks the rows that the model refused, or gave no class for. Their other entries mean nothing."""

    unreadable: str | None = None
    """An example of what it said for one of those."""

    unlikely: Mask | None = None
    """Marks the rows for which a language model would hardly give any of the answers that it was scored on."""

    texts: Numbers | None = None
    text_states: Numbers | None = None
    """Where a judge computed the values, these two go into the predictions as they are."""

    look_like_probabilities: bool = False
    """Whether the values were only assumed to be logits, and all lie from 0 to 1."""

    def margins(self) -> Floats:
        """Give the log-odds of each row's likeliest class against the next."""
        values = self.values.astype(np.float64)
        logits = values if self.kind == "logits" else np.log(values.clip(min=1e-300))
        if logits.shape[1] == 1:
            return np.abs(logits[:, 0])
        return np.asarray(np.diff(np.partition(logits, -2, axis=1)[:, -2:])[:, 0])
