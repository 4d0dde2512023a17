"""Select the rows with the best scores, for `select_top`."""

from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.outcomes.predictions import Predictions, ScoredPredictions, TiedPredictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.sample import Dataset
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.findings import TopSelection


def select_top(top: float, dataset: Dataset[Any], predictions: Predictions) -> tuple[ScoredPredictions, TopSelection]:
    """Predict the positive label for a number of rows or, where `top` is below 1, for that share of the weight."""
    task = dataset.task
    if not isinstance(task, Classification) or not isinstance(predictions, ScoredPredictions) or task.positive is None:
        raise InputError("select_top needs scores, and this model gives only classes.")
    merit = predictions.scores if task.scored_class == task.positive else -predictions.scores
    weights: Floats = np.ones(dataset.size) if dataset.weights is None or top >= 1 else dataset.weights
    if not weights.any():
        raise InputError("select_top takes a share of the weight, and every row's weight is 0.")
    # Twelve digits drop the rounding error of a product such as 0.07 * 100.
    places = min(top, dataset.size) if top >= 1 else float(f"{top * weights.sum():.12g}")
    order = np.argsort(-merit)
    last = order[min(int(np.searchsorted(np.cumsum(weights[order]), places * (1 - 1e-12))), dataset.size - 1)]
    above, tied = merit > merit[last], merit == merit[last]
    share = float((places - weights[above].sum()) / weights[tied].sum())
    classes = np.where(above | tied, task.positive, 1 - task.positive).astype(np.int32)
    cut_off = float(predictions.scores[last])
    if share > 1 - 1e-9:
        selected = int((above | tied).sum())
        return ScoredPredictions(classes, predictions.scores), TopSelection(selected=selected, cut_off=cut_off)
    found = TopSelection(
        selected=round(above.sum() + share * tied.sum(), 9),
        cut_off=cut_off,
        tied_rows=int(tied.sum()),
        tied_share=share,
    )
    return TiedPredictions(classes, predictions.scores, tied, share), found


def describe_top(top: float, found: TopSelection, task: Classification) -> str:
    assert task.scored_class is not None
    amount = f"The {min(top, found.selected):,.0f} rows" if top >= 1 else f"The {100 * top:g}% of rows"
    end, way = ("highest", "down") if task.scored_class == task.positive else ("lowest", "up")
    sentence = (
        f'{amount} with the {end} scores for "{task.classes[task.scored_class]}" count as selected '
        f'("{task.positive_label}"), {way} to a score of {found.cut_off:g}.'
    )
    if found.tied_share is None:
        return sentence
    who = (
        "One row has that score, and"
        if found.tied_rows == 1
        else f"{found.tied_rows:,} rows tie at that score, and each"
    )
    return f"{sentence} {who} counts as {found.tied_share:.3g} of a selection."
