"""What each target, and accuracy, would be at other thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Floats, Mask, blocks, divide
from evenhand_engine.figures.group_targets import bare_values
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.plan.decision import Decision
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_engine.sample.strata import stratify
from evenhand_engine.statistics.estimated_groups import FEWEST_KNOWN
from evenhand_engine.statistics.estimates import finite
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.standardised import Standardised
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import TargetCurve, ThresholdCurve
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD
from evenhand_schemas.specs.targets import FairnessTarget

# The audit's own threshold makes one point more.
_QUANTILES = 49
_SCORES_SAMPLED = 20_000
_SINGLE_PRECISION = float(np.finfo(np.float32).eps)


def _threshold_curve(audit: Audit, result: AuditResult) -> ThresholdCurve | None:
    plan, task, predictions = audit.plan, audit.sample.task, audit.predictions
    if predictions.scores is None or len(task.classes) != 2 or task.positive is None or task.scored_class is None:
        return None
    scores, chosen = predictions.scores, predictions.answers == task.scored_class
    used = _threshold_used(plan.decision, scores, chosen)
    sweep = _Sweep(audit.sample, scores, chosen, task.scored_class, used)
    judged = [
        (target, audit.whole.by(names).grouping) for target in plan.measured_targets for names in target.judged_on
    ]
    return ThresholdCurve(
        score_of=task.classes[task.scored_class],
        thresholds=sweep.thresholds.tolist(),
        threshold=used,
        selection_rate=[_shown(_values("selection_rate", counts)[0]) for counts in sweep.everyone],
        accuracy=[_shown(_values("accuracy", counts)[0]) for counts in sweep.everyone],
        targets=[
            TargetCurve(target=position, values=[_shown(value) for value in sweep.target_values(target, grouping)])
            for position, (target, grouping) in enumerate(judged)
            if _depends_on_threshold(target)
        ],
    )


class _Sweep:
    """Counts the rows once by the thresholds that they reach, from which each threshold's count table follows."""

    def __init__(self, sample: Sample, scores: Floats, chosen: Mask, scored_class: int, used: float | None) -> None:
        self._sample, self._scored_class = sample, scored_class
        some = scores[:: max(1, len(scores) // _SCORES_SAMPLED)]
        self.thresholds: Floats = np.unique(some)
        if len(self.thresholds) > _QUANTILES:
            self.thresholds = np.unique(np.quantile(some, np.arange(_QUANTILES) / _QUANTILES, method="lower"))
        if used is not None:
            self.thresholds = np.union1d(self.thresholds, [used])
        self._reached = np.empty(len(scores), np.int8)
        for at in blocks(len(scores)):
            self._reached[at] = np.searchsorted(self.thresholds, scores[at], "right")
        if used is not None:
            # A score that equals the threshold, or was rounded from it, falls on the side that the audit gave it.
            place = np.searchsorted(self.thresholds, used)
            np.maximum(self._reached, place + 1, out=self._reached, where=chosen, casting="unsafe")
            np.minimum(self._reached, place, out=self._reached, where=~chosen, casting="unsafe")
        self.everyone = list(self._tables(group_by(sample, [])))

    def target_values(self, target: FairnessTarget, grouping: Grouping) -> list[float]:
        info = target.info
        if target.info.figure == "class_balance":
            balance = wanted_balance(target, self._sample.task.classes)
            points = (PredictionRatio(balance, counts).point.value for counts in self.everyone)
            return [np.nan if value is None else value for value in points]
        if grouping.judged.sum() < 2:
            return [np.nan] * len(self.thresholds)
        if target.controls:
            stratified = stratify(grouping, self._sample, target.controls)
            found = [
                [Standardised(group_metrics()[name], *tables, grouping.judged).values for name in info.group_metrics]
                for tables in zip(self._tables(stratified.cells), self._tables(stratified.pooled), strict=True)
            ]
        else:
            found = self._group_values(info.group_metrics, grouping)
        return list(bare_values(target, np.array(found), grouping))

    def _group_values(self, names: tuple[str, ...], grouping: Grouping) -> list[list[Floats]]:
        """Give each metric's value in each group, at each threshold."""
        if grouping.shares is None:
            return [[_values(name, counts) for name in names] for counts in self._tables(grouping)]
        tables = zip(self._tables(grouping), self._tables(replace(grouping, shares=None)), strict=True)
        return [[_estimated_values(name, *pair) for name in names] for pair in tables]

    def _tables(self, grouping: Grouping) -> Iterator[ClassCounts]:
        """Yield a count table for each threshold. They give values, but no intervals."""
        rows: Any = slice(None)
        groups, weights = grouping.codes, self._sample.weights
        if (matrix := grouping.overlap if grouping.shares is None else grouping.shares) is not None:
            entries = matrix.tocoo()
            rows, groups = entries.row, entries.col
            weights = entries.data if weights is None else entries.data * weights[rows]
        task, steps = self._sample.task, len(self.thresholds) + 1
        labels, reached, possible = task.labels[rows], self._reached[rows], (grouping.count + 1) * 3 * steps
        sizes, weight = np.zeros(possible, np.int64), np.zeros(possible)
        for at in blocks(len(groups)):
            keys = ((groups[at] + np.int64(1)) * 3 + labels[at] + 1) * steps + reached[at]
            sizes += np.bincount(keys, minlength=possible)
            weight += np.bincount(keys, None if weights is None else weights[at], possible)
        cells = np.flatnonzero(sizes)
        counts = ClassCounts(
            group=cells // (3 * steps) + BLANK,
            group_count=grouping.count,
            weight=weight[cells],
            squared_weight=None,
            cluster=None,
            label=cells // steps % 3 + BLANK,
            prediction=cells,
            rows=sizes[cells],
            positive=task.positive,
        )
        for step in range(1, steps):
            yield replace(
                counts, prediction=np.where(cells % steps >= step, self._scored_class, 1 - self._scored_class)
            )


def _values(name: str, counts: ClassCounts) -> Floats:
    metric = group_metrics()[name]
    if metric.terms is None:
        return metric.estimate(counts).value
    rows, hit = metric.terms(counts)
    return divide(rows.sum(rows.weight * hit), rows.sum(rows.weight)).clip(0, 1)


def _estimated_values(name: str, by_shares: ClassCounts, known: ClassCounts) -> Floats:
    """Follow the audit, which uses a group's known rows alone where they are too few to correct the probabilities."""
    terms = group_metrics()[name].terms
    if terms is None:
        return _values(name, known)
    counted = terms(known)[0].weight > 0
    enough = (known.sum(known.rows * counted) >= FEWEST_KNOWN) | (known.group == BLANK).all()
    return np.where(enough, _values(name, by_shares), _values(name, known))


def _depends_on_threshold(target: FairnessTarget) -> bool:
    names = target.info.group_metrics
    return group_metrics()[names[0]].reads is ClassCounts if names else target.info.figure == "class_balance"


def _threshold_used(decision: Decision, scores: Floats, chosen: Mask) -> float | None:
    """Find the threshold that gives the audit's predictions. A column of decisions, or a model's own rule, has none."""
    lowest_chosen, highest_other = scores.min(where=chosen, initial=np.inf), scores.max(where=~chosen, initial=-np.inf)
    if decision.top is not None or decision.operating_point is not None:
        return finite(lowest_chosen)
    if decision.made_by == "predictions":
        return None
    threshold = USUAL_THRESHOLD if decision.threshold is None else decision.threshold
    slack = _SINGLE_PRECISION * abs(threshold)
    return threshold if highest_other - slack <= threshold <= lowest_chosen + slack else None


def _shown(value: float) -> float | None:
    return finite(round(float(value), 6))


SECTIONS = [
    Section("threshold_curve", Audit, _threshold_curve, lambda plan: plan.options.threshold_curve and plan.targets)
]
