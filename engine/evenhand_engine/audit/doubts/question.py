"""Targets that a model could meet without being fair, because the question is empty or upside down."""

import re
from dataclasses import replace

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.doubts.bounds import review_bound, review_open_side
from evenhand_engine.audit.doubts.labels import review_labels
from evenhand_engine.audit.doubts.lists import review_lists
from evenhand_engine.audit.doubts.weights import review_light_rows, review_unnamed_count
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.data.arrays import BLANK, Floats
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import compare
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import meets
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.base import as_list
from evenhand_schemas.results.audit import AuditResult

# Under the first share, hardly anyone gets one of the two decisions. Under the second, few do.
_HARDLY_ANYONE, _FEW = 0.01, 0.03
# A decision is rare for good reason where its label is at most this many times as common.
_AS_RARE = 5
_OF_THE_SELECTED = {"selection_rate", "true_positive_rate", "false_positive_rate", "precision"}
_RANK = re.compile(r"(^|_)(rank(ing|ed)?|place(ment)?|position)(_|$)")
_RISING = re.compile(r"decile|percentile|quantile|quartile")
_ADVERSE = re.compile(r"(?<!not_)(?<!non_)(?<![a-z])(denied|denial|deny|reject|refus|declin)")


def review_question(audit: Audit, result: AuditResult) -> None:
    plan, whole, notes = audit.plan, audit.whole, audit.notes
    for target in plan.targets:
        review_bound(plan, target, whole, notes)
    _review_ranks(plan, whole, notes)
    standing = [judged for judged in JudgedTarget.all_of(plan, whole, result) if not judged.has_failed]
    review_unnamed_count(audit, standing)
    for judged in standing:
        review_open_side(plan, judged, notes)
        review_lists(judged, notes)
        review_labels(plan, judged, notes)
        review_light_rows(judged, notes)
        if judged.outcome.task.positive is not None:
            _review_selection(plan, judged, notes)
            info = judged.target.info
            if info.is_ratio and info.group_metrics == ("selection_rate",) and _is_adverse(plan, judged):
                _review_other_outcome(judged, notes)


def _review_ranks(plan: Plan, whole: MeasuredOutcome, notes: Notes) -> None:
    """Labels that rise with the scores settle which way they run, and so does `score_of`."""
    column, scores = plan.source.score, whole.predictions.scores
    if plan.decision.made_by != "scores" or plan.decision.score_of is not None:
        return
    if not isinstance(column, str) or scores is None or scores.ndim > 1:
        return
    task, auc = whole.sample.task, whole.everyone.estimates("roc_auc")
    is_named_so = _RANK.search(key := column_key(column)) and scores.max() > 1 and not _RISING.search(key)
    if (is_named_so or _are_places(scores)) and not auc.interval()[0][0] > 0.5:
        chosen = task.positive or 0
        notes.doubt(
            "rank_as_score",
            f'The column "{column}" looks like a rank, in which 1 is the best, but its highest values were selected.',
            f'If the lowest are the best, set dataset.score_of to "{task.classes[1 - chosen]}". '
            f'If the highest are, set it to "{task.classes[chosen]}".',
        )


def _are_places(scores: Floats) -> bool:
    """Every list has a first and a second place, and no place occurs more often than the one before it."""
    if scores.min() not in (0, 1) or scores.max() > len(scores) or (scores[:1000] % 1).any():
        return False
    counts = np.bincount(scores.astype(np.intp))[int(scores.min()) :]
    return len(counts) > 2 and counts[1] >= 0.99 * counts[0] and bool((np.diff(counts) <= 0).all())


def _review_selection(plan: Plan, judged: JudgedTarget, notes: Notes) -> None:
    """Where nearly everyone gets one decision, all groups are treated alike, whatever the model."""
    info, measured = judged.target.info, judged.measured
    of_decisions = (name for name in info.group_metrics if name != "base_rate")
    if info.figure != "flips" and not any(group_metrics()[name].reads is ClassCounts for name in of_decisions):
        return
    selected, positive = (float(measured.everyone.estimates(name).value[0]) for name in ("selection_rate", "base_rate"))
    rare, rare_label = (selected, positive) if selected < 0.5 else (1 - selected, 1 - positive)
    scores, threshold = measured.predictions.scores, plan.decision.threshold
    is_off_scale = (
        plan.decision.made_by == "scores"
        and scores is not None
        and 0 < (threshold or 0) < 1
        and scores.min() >= 0
        and np.mean(scores > 1) > 0.5
    )
    # A ratio is the right measure of a rare selection.
    is_measured = info.is_ratio and selected < 0.5 and set(info.group_metrics) <= _OF_THE_SELECTED
    is_too_rare = rare < _HARDLY_ANYONE and not rare_label < _AS_RARE * rare and len(measured.sample.task.classes) == 2
    # Among several labels, some are rare by nature, and the others still put the target to the test.
    is_excused = is_measured or (judged.outcome.name is not None and not rare_label > _AS_RARE * _HARDLY_ANYONE)
    if rare and (is_off_scale or (not is_excused and (is_too_rare or (rare < _FEW and _cannot_be_missed(judged))))):
        which = f' for the label "{judged.outcome.name}"' * bool(judged.outcome.name)
        scale = "" if scores is None else f" The scores run from {scores.min():.3g} to {scores.max():.3g}."
        notes.doubt(
            "constant_prediction",
            f"{selected:.2%} of the rows are selected{which}, so the {info.title} says little.{scale}",
            "Set a threshold on the scale of the scores. " * (scores is not None)
            + "If the rate is right, make the rarer decision the positive_label, and judge it with impact_ratio.",
        )


def _cannot_be_missed(judged: JudgedTarget) -> bool:
    """Whether a target on selection rates would be met even if the smallest group got all of the rarer decisions."""
    info = judged.target.info
    if info.group_metrics != ("selection_rate",) or info.standardized or not (info.is_gap or info.is_ratio):
        return False
    counts, grouping = judged.measured.by(judged.result.attributes).counts, judged.grouping
    assert counts is not None
    sizes, selected = (
        counts.sum(counts.weight * each)[grouping.judged] for each in (1, counts.prediction == counts.positive)
    )
    moved = min(1, min(selected.sum(), sizes.sum() - selected.sum()) / (sizes.min() or 1))
    if info.contrast is None:
        return meets(judged.target, compare(info.comparison, 1 - moved, 1))
    ends = (1 - moved, 1 / (1 - moved) if moved < 1 else np.inf) if info.is_ratio else (-moved, moved)
    return all(meets(judged.target, end) for end in ends)


def _is_adverse(plan: Plan, judged: JudgedTarget) -> bool:
    """The spec may say so. So may the name of the positive class, or that of a column in which it is a yes."""
    task = judged.outcome.task
    positive = column_key(task.classes[task.positive or 0])
    columns = [judged.outcome.name] if judged.outcome.name else as_list(plan.source.prediction or plan.source.label)
    names = map(column_key, columns) if positive in ("1", "true", "yes") else [positive]
    return plan.adverse or any(map(_ADVERSE.search, names))


def _review_other_outcome(judged: JudgedTarget, notes: Notes) -> None:
    """Refusing 85% and 98% looks close, though one group is accepted seven times as often."""
    sample, predictions = judged.measured.sample, judged.measured.predictions
    task = replace(sample.task, classes=("wanted", "adverse"), positive=0, labels=np.full(sample.size, BLANK, np.int32))
    answers = (predictions.answers == sample.task.positive).astype(np.int32)
    if judged.target.against:
        # At most twice as many refusals answers to at least half as many approvals.
        bounds = [min(each, 1 / each) for each in (judged.target.min, judged.target.max) if each]
        judged = judged.with_bounds(min(bounds, default=0), None)
        # The first value was on the other outcome, so one that meets the new bound stands in for it.
        judged = replace(judged, result=judged.result.model_copy(update={"value": 1.0}))
    other = judged.again(replace(sample, task=task), replace(predictions, answers=answers, scores=None))
    if other.value is not None and judged.is_worse(other):
        which = f' for the label "{judged.outcome.name}"' * bool(judged.outcome.name)
        notes.doubt(
            "adverse_ratio",
            f"The {judged.target.info.title}{which} was taken on the adverse outcome. On the outcome that people want, "
            f"it is {other.value:.3f} by {judged.grouping.title}, and does not pass.",
            "Make the outcome that people want the positive_label, and leave out adverse.",
        )
