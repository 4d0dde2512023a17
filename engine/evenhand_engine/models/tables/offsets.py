"""A booster that was trained on top of another score, which its file does not hold."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, cast

from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import TakesOffsets
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.tables.constraints import Constraints
from evenhand_engine.models.tables.table_model import LOST_OFFSET, TableModel
from evenhand_engine.models.tables.tuner import TermSize
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError


def takes_an_offset(model: Model) -> bool:
    return isinstance(model, TableModel) and isinstance(model, TakesOffsets) and model.width == 1


@dataclass(frozen=True, kw_only=True)
class OffsetModel(TableModel):
    """The last column of a batch is the offset, and the others are the booster's inputs."""

    booster: TableModel

    @classmethod
    def of(cls, model: Model, column: str) -> Self:
        if not takes_an_offset(model):
            raise InputError(
                "model.offset is for a LightGBM, XGBoost or CatBoost model of two classes or one quantity."
            )
        shared = {each.name: getattr(model, each.name) for each in fields(TableModel)}
        shared["guesses"] = [*(each for each in model.guesses if each != LOST_OFFSET), *as_list(shared["offset_guess"])]
        return cls(**shared | {"inputs": shared["inputs"].with_offset(column)}, booster=cast(TableModel, model))

    @property
    def why_not_tunable(self) -> str | None:
        return self.booster.why_not_tunable

    @cached_property
    def constraints(self) -> Constraints:
        return self.booster.constraints

    def input_importance(self) -> Floats | None:
        return self.booster.input_importance()

    def outputs(self, batch: Batch) -> Outputs:
        return cast(TakesOffsets, self.booster).outputs_from(self.raw_scores(batch))

    def raw_scores(self, batch: Batch) -> Floats:
        return cast(TakesOffsets, self.booster).raw_scores_over(batch[:, -1:], batch[:, :-1])

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> Any:
        return self.booster.fit_term(batch[:, :-1], targets, weights, size)

    def term_scores(self, term: Any, batch: Batch) -> Floats:
        return self.booster.term_scores(term, batch[:, :-1])

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        return self.booster.with_terms(terms, bias)
