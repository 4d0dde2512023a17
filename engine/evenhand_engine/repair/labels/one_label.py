"""One output of a multi-label model, as a binary model whose repair leaves the other outputs as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import FineTunes, Inapplicable, Logits, Randomness, TrainingSample
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.tables.table_model import TableModel
from evenhand_engine.models.tables.tuner import Addition, AdditiveTuner, TakesTerms
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_engine.repair.labels.linear_head import HeadChange, LinearHead
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.remediation import Method


class OneLabelTuner(AdditiveTuner):
    """Its updates are those of the whole model, and are 0 for every other label."""

    def __init__(self, model: TakesTerms, search_inputs: Batch, index: int) -> None:
        super().__init__(model, search_inputs)
        self._index, self._own = index, np.arange(model.width) == index

    def _per_score(self, change: Logits) -> Floats:
        return np.asarray((change[:, 1:] - change[:, :1]) * self._own, np.float64)

    def _logits(self, scores: Floats, update: Addition, term_scores: Callable[[Any], Floats]) -> Logits:
        terms = (scale * term_scores(term)[:, self._index] for term, scale in update.scales.items())
        own = sum(terms, scores[:, self._index] + update.bias[self._index])
        return np.column_stack([np.zeros_like(own), own])


class HeadRowTuner(OneLabelTuner):
    """Changes one row of a network's last layer."""

    _model: LinearHead

    def augment(self, inputs: Batch, random: np.random.Generator) -> Batch:
        return cast(FineTunes, self._model.tuner).augment(inputs, random)

    def fine_tunings(self, *, by_class: bool) -> list[str]:
        return ["the label's row of the head"]

    def fine_tune(
        self, start: Addition, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Addition, int]:
        """Solving for a row of the head takes no training steps."""
        return super().fine_tune(start, sample, way, random)[0], 0

    def head(self) -> tuple[Logits, Logits]:
        return self._model.weights[self._own], self._model.bias[self._own]

    def features(self, inputs: Batch | None) -> Logits:
        return self._model.features(self._search_inputs if inputs is None else inputs)

    def with_head(self, weights: Logits, bias: Logits) -> Addition:
        old_weights, old_bias = self.head()
        change = HeadChange((weights - old_weights) * self._own[:, None], (bias - old_bias) * self._own)
        return self._with_fitted(self.unchanged, change)


@dataclass(frozen=True, kw_only=True)
class OneLabel(Model):
    whole: Model
    index: int

    def outputs(self, batch: Batch) -> Outputs:
        outputs = self.whole.outputs(batch)
        return Outputs(outputs.values[:, [self.index]], outputs.kind)

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> OneLabelTuner:
        if isinstance(self.whole, TableModel):
            return OneLabelTuner(self.whole, search_inputs, self.index)
        try:
            return HeadRowTuner(LinearHead(self.whole.tuner(method, search_inputs, context)), search_inputs, self.index)
        except Inapplicable as reason:
            raise InputError(
                f"One label cannot be changed alone, because {reason}. Give the model without its sigmoid, if it has "
                'one, or use the method "threshold".'
            ) from reason


def together(updates: Sequence[Addition]) -> Addition:
    """Join the updates of different labels."""
    scales = {term: scale for update in updates for term, scale in update.scales.items()}
    return Addition(scales, np.sum([update.bias for update in updates], axis=0))
