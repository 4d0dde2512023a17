"""Row weights that rise for the cells that a model under-serves, until the targets are met.

Weighting each (group, label) cell moves the decision boundary as the best classifier under the constraint would move
it, with no need for the group at inference. Raising the weights by the remaining gap is dual ascent.
"""

import numpy as np

from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions, MeasuredRows

_LIGHTEST, _HEAVIEST = 0.02, 10.0


class Multipliers:
    def __init__(self, evaluator: CandidateEvaluator, guide_rows: Rows, step_size: float) -> None:
        """The disparities are read from `guide_rows`."""
        self._evaluator, self._guide, self._step_size = evaluator, MeasuredRows(evaluator.rows, guide_rows), step_size
        self._extra = np.zeros(evaluator.rows.sample.size)

    def update(self, predictions: Predictions) -> None:
        """Adjust the weights, given the present predictions on the guide rows."""
        change = self._evaluator.row_weights(MeasuredPredictions(self._guide, predictions))
        self._extra = (self._extra + self._step_size * change.clip(-1, 1)).clip(_LIGHTEST - 1, _HEAVIEST - 1)
        if not change.any():
            # Going further inside the targets than is safe costs accuracy for nothing.
            self._extra *= 0.97

    def weights(self, rows: Rows) -> Floats:
        weights = self._evaluator.rows.weights[rows] * (1 + self._extra[rows])
        return weights / (weights.mean() or 1)
