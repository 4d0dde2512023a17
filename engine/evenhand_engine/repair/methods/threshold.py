"""A decision rule on scores, for a model that cannot be trained."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import thresholded
from evenhand_engine.repair.job import Job
from evenhand_engine.repair.search.candidates import ORIGINAL, Origin, SearchLog
from evenhand_engine.repair.search.evaluator import CandidateEvaluator, Rank
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.sample.groups import require_one_group_a_row
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import RULE_METHOD
from evenhand_schemas.results.remediation import DecisionRule, GroupThreshold
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD

_MOST_GROUPS_TO_REFINE = 30
_PER_GROUP = Origin(RULE_METHOD, "one threshold a group")


def threshold(job: Job, original: Predictions) -> tuple[DecisionRule, SearchLog]:
    """`original` covers the evaluation table. If nothing beats its present threshold, the rule holds that one."""
    task, grouping, search = job.rows.task, job.rows.breakdowns[-1], original.take(job.split.search.rows)
    if job.settings.method.per_group:
        require_one_group_a_row(job.split.search.sample, job.settings.plan.attributes, "per_group")
    if len(task.classes) != 2 or (scored := task.scored_class) is None:
        raise InputError(f"A threshold chooses between two classes, and there are {len(task.classes)}.")
    if (scores := search.scores) is None:
        raise InputError("A threshold cuts a score, and this model gives only classes. Have it give probabilities.")
    job.context.progress(f"searching: {RULE_METHOD}")
    log, groups = SearchLog(CandidateEvaluator(job.settings, job.rows, search)), grouping.codes[job.rows.search]

    def decided(cuts: Floats) -> MeasuredPredictions:
        """`cuts` has a threshold for each group, then one for rows in none."""
        answers = thresholded(scores, cuts[groups], scored)
        return MeasuredPredictions(log.evaluator.search, replace(search, answers=answers))

    def rank(cuts: Floats) -> Rank:
        return log.assess(decided(cuts)).rank

    present = np.full(grouping.count + 1, USUAL_THRESHOLD if task.threshold is None else task.threshold)
    options, tried = _between_scores(scores, 400), {ORIGINAL: present}
    if job.needs_repair:
        single = max((np.full_like(present, cut) for cut in options), key=rank)
        tried[Origin(RULE_METHOD, f"one threshold, {single[0]:g}")] = single
    if job.needs_repair and job.settings.method.per_group:
        selected = job.rows.labels[job.rows.search] == scored
        families = (
            _equalising(scores, groups, among, grouping.count, options) for among in (selected | True, selected)
        )
        tried[_PER_GROUP] = _refined(max(itertools.chain(*families), key=rank), options, rank)
    ranks = []
    for origin, cuts in tried.items():
        assessment, step = log.describe(log.evaluator.original if origin is ORIGINAL else decided(cuts), origin)
        ranks.append(assessment.rank)
        log.search.append(step)
    place = ranks.index(max(ranks))
    (origin, cuts), log.search[place].chosen, log.candidates = [*tried.items()][place], True, [*log.search]
    if origin is not ORIGINAL:
        log.trace_frontier(RULE_METHOD, lambda alpha: decided(present + alpha * (cuts - present)))
    rule = DecisionRule(positive_label=task.classes[scored], threshold=cuts[-1])
    if origin is _PER_GROUP:
        own = zip(grouping.values, cuts[:-1], strict=True)
        rule.attributes, rule.groups = grouping.attributes, [GroupThreshold(values=v, threshold=cut) for v, cut in own]
        log.note("This rule treats people differently by group, and needs their group when it is used.")
    return rule, log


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
