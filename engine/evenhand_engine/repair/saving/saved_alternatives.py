"""Put the alternatives in order on the search rows, and save the one that is certified."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.tables.table_model import TableModel
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import thresholded
from evenhand_engine.repair.certification.judge import Judged
from evenhand_engine.repair.certification.path import ModelPath
from evenhand_engine.repair.job import Extras, Job, Repair
from evenhand_engine.repair.methods.alternatives import Recipe, train, trained
from evenhand_engine.repair.saving.saved_model import save_and_load
from evenhand_engine.repair.search.candidates import ORIGINAL, Origin, SearchLog
from evenhand_engine.repair.search.evaluator import CandidateEvaluator
from evenhand_engine.repair.search.held_rate import HeldRate
from evenhand_engine.repair.search.limits import accuracy_metric
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.sample.selection_rates import are_alike, cut_at_rates, selection_rates
from evenhand_engine.statistics.estimates import finite
from evenhand_schemas.features.comparison import AUDITED
from evenhand_schemas.results.alternatives import Alternative, Alternatives
from evenhand_schemas.results.remediation import SearchStep

# The models share no line, so a second start is one of many tests.
_SHARE_OF_OTHERS = 0.2


@dataclass(frozen=True)
class _Trained:
    recipe: Recipe
    entry: Alternative
    predictions: Predictions
    """What its saved file would predict for the evaluation rows."""

    shift: float
    """What its saved file adds to the scored class's logit, so that the team's own threshold selects as the cut did."""

    step: SearchStep
    margin: float
    objective: float


class RetrainedModel:
    def __init__(self, job: Job, model: TableModel, original: PredictedTable, recipes: list[Recipe]) -> None:
        self._job, self._model, rows = job, model, job.split.evaluation_rows
        self._sample, self._search = original.sample.take(rows), np.searchsorted(rows, job.split.search.rows)
        self._original = original.predictions.take(rows)
        self._log = log = SearchLog(CandidateEvaluator(job.settings, job.rows, self._original.take(self._search)))
        log.search.append(log.describe(log.evaluator.original, ORIGINAL)[1])
        self._entries, found = [self._entry(Alternative(name=AUDITED), job.judge.original)], []
        for recipe, predictions in zip(recipes, trained(len(recipes), job.context), strict=True):
            entry = Alternative(name=recipe.name, dropped=recipe.dropped, settings=recipe.settings)
            self._entries.append(entry)
            if isinstance(predictions, str):
                entry.failure = predictions
            else:
                found.append(self._measure(recipe, entry, predictions.take(rows)))
        log.candidates = [*log.search]
        self._order = _frontier(found, log.evaluator.margin(log.evaluator.original)) if job.needs_repair else []
        models = [*(each.predictions for each in self._order), self._original]
        others = tuple(range(1, len(self._order)))
        shares = 1 - _SHARE_OF_OTHERS * bool(others), _SHARE_OF_OTHERS / (len(others) or 1)
        self.logs, self.paths = [log], [ModelPath(len(models), models.__getitem__, 0, others, shares)]

    def save(self, places: list[int]) -> Repair:
        chosen = self._chosen(places)
        write = partial(self._write, chosen)
        return save_and_load(write, self._model, self._job, self._job.split, is_changed=chosen is not None)

    def finish(self, places: list[int]) -> Extras:
        chosen = self._chosen(places)
        (chosen.step if chosen else self._log.search[0]).chosen = True
        (chosen.entry if chosen else self._entries[0]).chosen = True
        settings, assumed = self._model.training_settings()
        return Extras(alternatives=Alternatives(settings=settings, assumed=assumed, models=self._entries))

    def _chosen(self, places: list[int]) -> _Trained | None:
        return [*self._order, None][places[0]]

    def _measure(self, recipe: Recipe, entry: Alternative, own: Predictions) -> _Trained:
        """A model that only selects more people would look fairer, so each is cut to select as many as the original."""
        job, matched, rates = self._job, own, selection_rates(self._sample, self._original)
        cut = None if job.settings.plan.decision.top else cut_at_rates(self._sample, own, rates)
        if cut is not None and own.scores is not None and (scored := self._sample.task.scored_class) is not None:
            entry.threshold = _just_below(cut.thresholds[0], own.scores)
            matched = replace(own, answers=thresholded(own.scores, entry.threshold, scored))
        self._entry(entry, job.judge(matched))
        is_kept = self._model.why_not_tunable or (
            not self._model.shifts_in_kind and are_alike(selection_rates(self._sample, own), rates)
        )
        saved, shift = own, 0.0
        if entry.threshold is not None and own.scores is not None and not is_kept:
            shift = self._shift(own.scores, entry.threshold)
            logits = _logit(own.scores) + shift
            saved = Predictions(thresholded(logits, self._boundary, int(self._sign > 0)), special.expit(logits))
        entry.exceeded_limits = list(dict.fromkeys(limit.metric for limit in job.judge(saved).exceeded))
        measured = MeasuredPredictions(self._log.evaluator.search, saved.take(self._search))
        assessment, step = self._log.describe(measured, Origin(job.settings.method.name, recipe.name))
        self._log.search.append(step)
        return _Trained(recipe, entry, saved, shift, step, self._log.evaluator.margin(measured), assessment.objective)

    def _shift(self, scores: Floats, cut: float) -> float:
        """Move the cut to the team's threshold, or as near to it as keeps the mean score within its limit."""
        shift, limit, weights = (
            self._boundary - _logit(cut),
            self._job.settings.max_selection_rate_change,
            self._sample.weights,
        )
        if limit is None or self._original.scores is None:
            return float(shift)

        def logits(of: Floats, shift: float = 0) -> Floats:
            return np.column_stack([np.zeros(len(of)), _logit(of) + shift])

        weights = np.ones(len(scores)) if weights is None else weights
        held = HeldRate(limit, 1, logits(self._original.scores), weights, lambda each: each - [0, self._boundary])
        return float(shift + held.shift(logits(scores, shift))[1])

    def _entry(self, entry: Alternative, judged: Judged) -> Alternative:
        names = ("selection_rate", accuracy_metric(self._job.settings).name, "roc_auc")
        known = judged.outcome.everyone.metric_names
        entry.selection_rate, entry.accuracy, entry.roc_auc = (
            finite(judged.overall(name)) if name in known else None for name in names
        )
        entry.targets = [figure.estimate() for _, _, figure in judged.figures]
        entry.meets_targets = judged.meets
        return entry

    def _write(self, chosen: _Trained | None, folder: Path) -> Path:
        new = self._model if chosen is None else train(chosen.recipe, self._model, self._job.split, self._job.context)
        bias = np.zeros(new.width)
        bias[-1] = self._sign * chosen.shift if chosen else 0
        return new.write(new.with_terms([], bias), folder)

    @property
    def _sign(self) -> int:
        """A raw score is the logit of the second class, which need not be the scored one."""
        return 1 if self._sample.task.scored_class else -1

    @property
    def _boundary(self) -> float:
        """The scored class's logit at the team's threshold."""
        threshold = self._sample.task.threshold
        return self._sign * self._model.own_cut if threshold is None else float(_logit(threshold))


def _logit(scores: Floats | float) -> Any:
    return special.logit(np.clip(scores, 1e-12, 1 - 1e-12))


def _just_below(cut: float, scores: Floats) -> float:
    """Halfway to the next lower score, a threshold survives rounding."""
    lowest_above = scores.min(where=scores >= cut, initial=np.inf)
    return cut if np.isinf(lowest_above) else float(lowest_above + scores.max(where=scores < cut, initial=0)) / 2


def _frontier(found: list[_Trained], margin_of_original: float) -> list[_Trained]:
    """List the models that are fairer than the original, fairest first, and each more accurate than the one before."""
    order: list[_Trained] = []
    for each in sorted(found, key=lambda each: -each.margin):
        if each.margin > margin_of_original and (not order or each.objective > order[-1].objective):
            order.append(each)
    return order
