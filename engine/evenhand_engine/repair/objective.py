"""What a repair keeps as high as its targets allow: accuracy, with each error weighted by what it costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Numbers
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.repair.repair_rows import RepairRows
from evenhand_schemas.specs.remediation import RemediationSpec

_RARE = 0.2


@dataclass(frozen=True)
class Objective:
    labels: Numbers
    shares: Floats
    """Each search row's share of the weight of the labelled rows."""

    costs: Floats
    """The same, scaled by what an error on that row costs."""

    description: str
    is_weighted: bool = False

    def accuracy(self, predictions: Predictions) -> float:
        return 1 - float(self.shares @ self.losses(predictions))

    def value(self, predictions: Predictions) -> float:
        return 1 - float(self.costs @ self.losses(predictions))

    def losses(self, predictions: Predictions) -> Floats:
        """Give each row 1 for a wrong class, or its squared error over the variance of the labels."""
        if self.labels.dtype.kind != "f":
            return np.asarray(predictions.answers != self.labels, np.float64)
        return np.nan_to_num(((predictions.answers - self.labels) / self.unit) ** 2, posinf=1e12)

    @cached_property
    def unit(self) -> float:
        """The size of a large disparity: 1 for rates, and the labels' standard deviation for quantities."""
        return float(np.nanstd(self.labels)) or 1.0 if self.labels.dtype.kind == "f" else 1.0


def objective_of(spec: RemediationSpec, rows: RepairRows, original: Predictions, threshold: float | None) -> Objective:
    """`original` holds the unchanged model's predictions on the search rows, which were cut at `threshold`."""
    labels, weights = rows.labels[rows.search], rows.search_weights * rows.task.labelled[rows.search]
    shares, task = weights / weights.sum(), rows.task
    if not isinstance(task, Classification):
        return Objective(labels, shares, shares, "The search kept the squared error as low as the targets allow.")
    found = _cost_of_a_false_alarm(spec, task, labels, original, threshold)
    if found is None or found[0] == 0.5:
        return Objective(labels, shares, shares, "The search kept accuracy as high as the targets allow.")
    (false_alarm, source), scored = found, cast(int, task.scored_class)
    costs = shares * np.where(labels == scored, 1 - false_alarm, false_alarm)
    dear, ratio = (scored, 1 / false_alarm - 1) if false_alarm < 0.5 else (1 - scored, 1 / (1 / false_alarm - 1))
    description = (
        f'The search counted an error on a row labelled "{task.classes[dear]}" as {ratio:,.3g} times as costly as '
        f"one on any other row, as {source}."
    )
    return Objective(labels, shares, costs / costs.sum(), description, is_weighted=True)


def _cost_of_a_false_alarm(
    spec: RemediationSpec, task: Classification, labels: Numbers, original: Predictions, threshold: float | None
) -> tuple[float, str] | None:
    """Give the cost of wrongly predicting the scored class, where missing it costs the rest of 1, and its source."""
    if len(task.classes) != 2:
        return None
    if spec.costs is not None:
        share = spec.costs.false_positive / (spec.costs.false_positive + spec.costs.false_negative)
        return share if task.scored_class == task.positive else 1 - share, "the spec's costs say"
    if original.scores is None:
        return None
    scores, is_scored = original.scores[labels != BLANK], labels[labels != BLANK] == task.scored_class
    if threshold is not None and scores.min() >= 0 and scores.max() <= 1:
        return float(np.clip(threshold, 1e-3, 1 - 1e-3)), f"the threshold of {threshold:g} implies"
    is_rare = min(is_scored.mean(), 1 - is_scored.mean()) < _RARE
    if (threshold is None and not is_rare) or any(target.metric == "prediction_ratio" for target in spec.targets):
        return None
    # A score on another scale, or a model trained with class weights, shows its costs by who lies at its cut-off.
    ranked = is_scored[np.argsort(scores, kind="stable")]
    cut, count = int((scores < (0.5 if threshold is None else threshold)).sum()), int(len(scores) ** 0.6)
    count = min(count, cut, len(scores) - cut)
    share = (ranked[cut - count : cut + count].sum() + 1) / (2 * count + 2)
    is_clear = abs(share - 0.5) > 3 * np.sqrt(0.25 / (2 * count + 2))
    return (float(share), "the model's present cut-off implies") if is_clear else None
