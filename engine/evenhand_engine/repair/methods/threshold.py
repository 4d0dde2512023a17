"""A decision rule on scores, for a model that cannot be trained."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.outcomes.tasks.classification import thresholded
from evenhand_engine.repair.certification.path import UNCHANGED, lay_out
from evenhand_engine.repair.job import Job
from evenhand_engine.repair.search.candidates import ORIGINAL, Origin, SearchLog
from evenhand_engine.repair.search.evaluator import CandidateEvaluator, Rank
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.sample.groups import require_one_group_a_row
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import RULE_METHOD
from evenhand_schemas.results.remediation import DecisionRule, GroupThreshold, SearchStep
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD

_MOST_GROUPS_TO_REFINE = 30
_ONE_THRESHOLD, _PER_GROUP = Origin(RULE_METHOD, "one threshold"), Origin(RULE_METHOD, "one threshold a group")


class ThresholdLine:
    """The line from the present threshold through the best thresholds that the search finds."""

    def __init__(self, job: Job, original: Predictions) -> None:
        """`original` covers the evaluation table."""
        task, self._grouping = job.rows.task, job.rows.breakdowns[-1]
        if job.settings.method.per_group:
            require_one_group_a_row(job.split.search.sample, job.settings.plan.attributes, "per_group")
        if len(task.classes) != 2 or task.scored_class is None:
            raise InputError(f"A threshold chooses between two classes, and there are {len(task.classes)}.")
        if original.scores is None:
            raise InputError("A threshold cuts a score, and this model gives only classes. Have it give probabilities.")
        job.context.progress(f"searching: {RULE_METHOD}")
        self._job, self._scored, self._search = job, task.scored_class, original.take(job.split.search.rows)
        self._groups, self.log = (
            self._grouping.codes[job.rows.search],
            SearchLog(CandidateEvaluator(job.settings, job.rows, self._search)),
        )
        self._present = np.full(
            self._grouping.count + 1, _present_threshold(task, original.take(job.split.evaluation_rows))
        )
        self._origin, self._cuts, self._step = self._best()
        self.line = UNCHANGED if self._origin is ORIGINAL else lay_out(self.log.evaluator, self.measured)
        # The repair's rows list the set-aside ones first, and the evaluation table has them in its own order.
        order = np.argsort(np.concatenate([job.split.search.rows, job.split.verification.rows]))
        groups = self._grouping.codes[np.concatenate([job.rows.held_out, job.rows.verification])[order]]
        evaluation = original.take(job.split.evaluation_rows)
        self.path = self.line.path(lambda share: self._decided(evaluation, self._cuts_at(share)[groups]))

    def rule(self, share: float) -> DecisionRule:
        cuts = self._cuts_at(share)
        rule = DecisionRule(positive_label=self._job.rows.task.classes[self._scored], threshold=cuts[-1])
        if self._origin is _PER_GROUP and share:
            own = zip(self._grouping.values, cuts[:-1], strict=True)
            rule.attributes, rule.groups = (
                self._grouping.attributes,
                [GroupThreshold(values=v, threshold=cut) for v, cut in own],
            )
        return rule

    def choose(self, share: float) -> None:
        self.log.choose(self._step, share, self.measured)
        if self._origin is _PER_GROUP and share:
            self.log.note("This rule treats people differently by group, and needs their group when it is used.")

    def measured(self, share: float) -> MeasuredPredictions:
        return self._measured(self._cuts_at(share))

    def _cuts_at(self, share: float) -> Floats:
        """Give a threshold for each group, then one for rows in none."""
        return np.asarray(self._present + share * (self._cuts - self._present))

    def _decided(self, original: Predictions, cuts: Floats) -> Predictions:
        assert original.scores is not None
        return replace(original, answers=thresholded(original.scores, cuts, self._scored))

    def _measured(self, cuts: Floats) -> MeasuredPredictions:
        return MeasuredPredictions(self.log.evaluator.search, self._decided(self._search, cuts[self._groups]))

    def _best(self) -> tuple[Origin, Floats, SearchStep]:
        job, log, scores = self._job, self.log, self._search.scores
        assert scores is not None

        def rank(cuts: Floats) -> Rank:
            return log.assess(self._measured(cuts)).rank

        options, tried = _between_scores(scores, 400), {ORIGINAL: self._present}
        if job.needs_repair:
            tried[_ONE_THRESHOLD] = max((np.full_like(self._present, cut) for cut in options), key=rank)
        if job.needs_repair and job.settings.method.per_group:
            selected = job.rows.labels[job.rows.search] == self._scored
            families = (
                _equalising(scores, self._groups, among, self._grouping.count, options)
                for among in (selected | True, selected)
            )
            tried[_PER_GROUP] = _refined(max(itertools.chain(*families), key=rank), options, rank)
        found = [
            log.describe(log.evaluator.original if origin is ORIGINAL else self._measured(cuts), origin)
            for origin, cuts in tried.items()
        ]
        log.search, log.candidates = [step for _, step in found], [step for _, step in found]
        place = max(range(len(found)), key=lambda at: found[at][0].rank)
        return *[*tried.items()][place], log.search[place]


def _present_threshold(task: Task, original: Predictions) -> float:
    """A model may keep a threshold in its own file, and a table may hold its decisions. Those show where it lies."""
    assert original.scores is not None
    chosen, given = original.answers == task.scored_class, USUAL_THRESHOLD if task.threshold is None else task.threshold
    below, above = (
        original.scores.max(where=~chosen, initial=-np.inf),
        original.scores.min(where=chosen, initial=np.inf),
    )
    is_elsewhere = task.threshold is None and below < above and not below <= given <= above
    return float(below + above) / 2 if is_elsewhere and np.isfinite([below, above]).all() else given


def _refined(cuts: Floats, options: Floats, rank: Callable[[Floats], Rank]) -> Floats:
    """Move each group's threshold alone. Free thresholds fit the search rows' noise, so they are a last resort."""
    for group in list(range(min(len(cuts) - 1, _MOST_GROUPS_TO_REFINE))) * 2:
        if not rank(cuts)[1]:
            own = np.arange(len(cuts)) == group
            cuts = max([cuts, *(np.where(own, cut, cuts) for cut in options[:: len(options) // 40 + 1])], key=rank)
    return cuts


def _between_scores(scores: Floats, most: int) -> Floats:
    """List thresholds halfway between neighbouring scores, where rounding cannot move a row across."""
    distinct = np.unique(np.quantile(scores, np.linspace(0, 1, most), method="nearest"))
    everything = np.unique(scores)
    below = everything[np.maximum(np.searchsorted(everything, distinct) - 1, 0)]
    return np.asarray((distinct + below) / 2)


def _equalising(scores: Floats, groups: Codes, among: Mask, count: int, options: Floats) -> list[Floats]:
    """From each common threshold, step toward the thresholds that select the same share in every group."""
    members = [scores[among & (groups == group)] for group in range(count)]
    family = []
    for cut in options[:: len(options) // 50 + 1] if among.any() else []:
        share = float((scores[among] < cut).mean())
        equal = np.array([*(np.quantile(own, share) if len(own) else cut for own in members), cut])
        family += [cut + step * (equal - cut) for step in np.linspace(0.1, 1.1, 21)]
    return family
