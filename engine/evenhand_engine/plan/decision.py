"""The one rule by which a model's outputs, or a table's columns, become decisions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from evenhand_schemas.base import Label
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.dataset import DatasetSpec, OperatingPoint


@dataclass(frozen=True)
class Decision:
    made_by: Literal["model", "predictions", "scores"]
    score_of: Label | None
    threshold: float | None = None
    """The threshold that was given and that applies. A column of predictions takes none."""

    thresholds: Mapping[str, float] | list[float] | None = None
    top: float | None = None
    """The number or share of rows to select, which then decides in place of any threshold."""

    operating_point: OperatingPoint | None = None

    @classmethod
    def of(cls, model: ModelSpec | None, source: DatasetSpec) -> Self:
        if source.list is not None:
            # The task fills the top places of each list itself.
            return cls("predictions" if model is None else "model", None)
        if model is not None:
            return cls(
                "model", model.score_of, model.threshold, model.thresholds, source.select_top, source.operating_point
            )
        if source.prediction is not None or source.score is None:
            return cls("predictions", source.score_of)
        return cls(
            "scores", source.score_of, source.threshold, source.thresholds, source.select_top, source.operating_point
        )
