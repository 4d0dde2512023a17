"""What a repair keeps as high as its targets allow: accuracy, with each error weighted by what it costs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from evenhand_engine.data.arrays import BLANK, Floats, Numbers
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.search.limits import accuracy_metric, asks_for_balance
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.repair.settings import Settings
from evenhand_engine.statistics.group_metric import GroupMetric
from evenhand_engine.statistics.sums import ClassCounts, RowScores
from evenhand_schemas.metrics import metric_words

_RARE = 0.2


@dataclass(frozen=True)
class Objective:
    labels: Numbers
    shares: Floats
    """Each search row's share of the weight of the labelled rows."""

    costs: Floats
    """The same, scaled by what an error on that row costs."""

    metric: GroupMetric[Any]
    """The task's measure of accuracy."""

    description: str
    cost_of_label: Floats | None = None
    """What an error costs on a row of each class, where that differs."""

    @property
    def is_weighted(self) -> bool:
        return self.cost_of_label is not None

    def costs_of(self, outcome: MeasuredOutcome) -> Floats:
        """Give what the errors cost on each of some other rows."""
        task, weights = outcome.sample.task, outcome.sample.weights
        costs = task.labelled * (1.0 if weights is None else weights)
        if self.cost_of_label is not None:
            costs = costs * self.cost_of_label[task.labels]
        row_scores = next((each for each in outcome.everyone.sums if isinstance(each, RowScores)), None)
        return np.asarray(costs * replace(self, labels=task.labels)._losses(task, outcome.predictions, row_scores))

    def accuracy(self, measured: MeasuredPredictions) -> float:
        return 1 - float(self.shares @ self.losses(measured))

    def value(self, measured: MeasuredPredictions) -> float:
        return 1 - float(self.costs @ self.losses(measured))

    def losses(self, measured: MeasuredPredictions) -> Floats:
        everyone = measured.rows.whole.everyone
        row_scores = measured.sums(everyone, RowScores) if self.metric.reads is RowScores else None
        return self._losses(measured.rows.sample.task, measured.predictions, row_scores)

    def _losses(self, task: Task, predictions: Predictions, row_scores: RowScores | None) -> Floats:
        """Give each row 1 for a wrong class, what its score lacks of 1, or its squared error."""
        if (own := task.losses(predictions)) is not None:
            return own
        if row_scores is not None:
            return 1 - row_scores.of(self.metric.name)
        if self.metric.reads is not ClassCounts:
            return self.squared_errors(predictions)
        wrong = np.asarray(predictions.answers != self.labels, np.float64)
        if predictions.tied is None:
            return wrong
        return np.where(predictions.tied, np.abs(wrong - (1 - predictions.tied_share)), wrong)

    def squared_errors(self, predictions: Predictions) -> Floats:
        """They are shares of the labels' variance."""
        return np.asarray(np.nan_to_num(((predictions.answers - self.labels) / self.unit) ** 2, posinf=1e12))

    @cached_property
    def unit(self) -> float:
        """The size of a large disparity: 1 for rates, and the labels' standard deviation for quantities."""
        return float(np.nanstd(self.labels)) or 1.0 if self.labels.dtype.kind == "f" else 1.0


def objective_of(settings: Settings, rows: RepairRows, original: Predictions) -> Objective:
    """`original` holds the unchanged model's predictions on the search rows."""
    labels, weights = rows.labels[rows.search], rows.search_weights * rows.task.labelled[rows.search]
    shares, task, metric = weights / weights.sum(), rows.task, accuracy_metric(settings)
    found = _cost_of_a_false_alarm(settings, task, labels, original)
    if found is None or found[0] == 0.5:
        kept = "the squared error as low" if metric.better < 0 else f"{metric_words(metric.name)} as high"
        return Objective(labels, shares, shares, metric, f"The search kept {kept} as the targets allow.")
    (false_alarm, source), scored = found, cast(int, task.scored_class)
    cost_of_label = np.where(np.arange(2) == scored, 1 - false_alarm, false_alarm)
    costs = shares * cost_of_label[labels]
    dear, ratio = (scored, 1 / false_alarm - 1) if false_alarm < 0.5 else (1 - scored, 1 / (1 / false_alarm - 1))
    description = (
        f'The search counted an error on a row labelled "{task.classes[dear]}" as {ratio:,.3g} times as costly as '
        f"one on any other row, as {source}."
    )
    return Objective(labels, shares, costs / costs.sum(), metric, description, cost_of_label)


def _cost_of_a_false_alarm(
    settings: Settings, task: Task, labels: Numbers, original: Predictions
) -> tuple[float, str] | None:
    """Give the cost of wrongly predicting the scored class, where missing it costs the rest of 1, and its source."""
    # Under a quota, each false alarm comes with a miss, so their costs cannot change the choice.
    if len(task.classes) != 2 or settings.plan.decision.top is not None:
        return None
    if settings.costs is not None:
        share = settings.costs.false_positive / (settings.costs.false_positive + settings.costs.false_negative)
        return share if task.scored_class == task.positive else 1 - share, "the spec's costs say"
    if original.scores is None:
        return None
    threshold = task.threshold
    scores, is_scored = original.scores[labels != BLANK], labels[labels != BLANK] == task.scored_class
    if threshold is not None and scores.min() >= 0 and scores.max() <= 1:
        return float(np.clip(threshold, 1e-3, 1 - 1e-3)), f"the threshold of {threshold:g} implies"
    is_rare = min(is_scored.mean(), 1 - is_scored.mean()) < _RARE
    if (threshold is None and not is_rare) or asks_for_balance(settings.plan.targets):
        return None
    # A score on another scale, or a model trained with class weights, shows its costs by who lies at its cut-off.
    ranked = is_scored[np.argsort(scores, kind="stable")]
    cut, count = int((scores < (0.5 if threshold is None else threshold)).sum()), int(len(scores) ** 0.6)
    count = min(count, cut, len(scores) - cut)
    share = (ranked[cut - count : cut + count].sum() + 1) / (2 * count + 2)
    is_clear = abs(share - 0.5) > 3 * np.sqrt(0.25 / (2 * count + 2))
    return (float(share), "the model's present cut-off implies") if is_clear else None
