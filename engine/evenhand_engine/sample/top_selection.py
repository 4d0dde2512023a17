"""Select the rows with the best scores, for `select_top`."""

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.findings import TopSelection


def select_top(top: float, sample: Sample, predictions: Predictions) -> tuple[Predictions, TopSelection]:
    """Predict the positive label for a number of rows or, where `top` is below 1, for that share of the weight."""
    task = sample.task
    if predictions.scores is None or task.positive is None:
        raise InputError("select_top needs scores, and this model gives only classes.")
    merit = predictions.scores if task.scored_class == task.positive else -predictions.scores
    weights: Floats = np.ones(sample.size) if sample.weights is None or top >= 1 else sample.weights
    if not weights.any():
        raise InputError("select_top takes a share of the weight, and every row's weight is 0.")
    # Twelve digits drop the rounding error of a product such as 0.07 * 100.
    places = min(top, sample.size) if top >= 1 else float(f"{top * weights.sum():.12g}")
    order = np.argsort(-merit)
    last = order[min(int(np.searchsorted(np.cumsum(weights[order]), places * (1 - 1e-12))), sample.size - 1)]
    above, tied = merit > merit[last], merit == merit[last]
    share = float((places - weights[above].sum()) / weights[tied].sum())
    classes = np.where(above | tied, task.positive, 1 - task.positive).astype(np.int32)
    cut_off = float(predictions.scores[last])
    if share > 1 - 1e-9:
        selected = int((above | tied).sum())
        return Predictions(classes, predictions.scores), TopSelection(selected=selected, cut_off=cut_off)
    found = TopSelection(
        selected=round(above.sum() + share * tied.sum(), 9),
        cut_off=cut_off,
        tied_rows=int(tied.sum()),
        tied_share=share,
    )
    return Predictions(classes, predictions.scores, tied, share), found
