"""The threshold of an operating point, and how each group trades one kind of error for the other."""

from collections.abc import Iterator

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.populations import MAX_GROUPS_IN_DETAIL
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import Floats, Numbers, totals
from evenhand_engine.data.names import listed
from evenhand_engine.figures.kinds import Asker
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.operating_point import score_sign
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import metric_words
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import ErrorCurve, FoundOperatingPoint

_THRESHOLDS_A_SIDE = 40
_NEAR_ENOUGH = 0.2


def _check(plan: Plan, sample: Sample) -> None:
    assert plan.decision.operating_point is not None
    Asker("operating_point", plan, sample.task).needs_metric(plan.decision.operating_point.wanted[0])
    if len(sample.task.classes) != 2:
        raise InputError(f"operating_point chooses between two classes, and there are {listed(sample.task.classes)}.")


def _operating_point(audit: Audit, result: AuditResult) -> FoundOperatingPoint:
    (predictions, found), task = audit.decided, audit.sample.task
    assert isinstance(found, FoundOperatingPoint)
    assert predictions.scores is not None
    if abs(found.achieved - found.wanted) > _NEAR_ENOUGH * min(found.wanted, 1 - found.wanted):
        audit.notes.doubt(
            "operating_point_missed",
            f"No threshold gives a {metric_words(found.metric)} of {found.wanted:g}, so the groups were compared at "
            f"{found.achieved:.3g}.",
            "Give more rows, or scores with fewer ties. Or ask for the rate that was reached.",
        )
    sign, positive = score_sign(task), task.labels == task.positive
    merit, negative = sign * predictions.scores, task.labelled & ~positive
    if not (positive.any() and negative.any()):
        return found
    tails = [_tail(merit, negative), -_tail(-merit, positive)]
    thresholds = np.unique(np.concatenate([*tails, [sign * found.threshold]]))
    cells = np.searchsorted(thresholds, merit, "right") + positive * (len(thresholds) + 1)
    weights = task.labelled if audit.sample.weights is None else task.labelled * audit.sample.weights
    groupings = (each for each in audit.whole.groupings if len(each.attributes) == 1 and each.shares is None)
    curves = [curve for each in groupings for curve in _curves(each, cells, weights, len(thresholds) + 1)]
    return found.model_copy(update={"curve_thresholds": (sign * thresholds).tolist(), "curves": curves})


def _tail(scores: Floats, among: Numbers) -> Floats:
    """Give the scores that ever smaller shares of these rows reach, down to a single row."""
    scores = scores[among]
    scores.sort()
    return np.asarray(scores[-np.rint(np.geomspace(1, len(scores), _THRESHOLDS_A_SIDE)).astype(np.intp)])


def _curves(grouping: Grouping, cells: Numbers, weights: Numbers, steps: int) -> Iterator[ErrorCurve]:
    """`cells` says how many thresholds each row reaches, and adds `steps` for a positive one."""
    if grouping.count > MAX_GROUPS_IN_DETAIL:
        return
    rows, groups = (slice(None), grouping.codes) if grouping.overlap is None else grouping.members()
    # The rows of no group come first, and are left out.
    counts = totals((groups + 1) * 2 * steps + cells[rows], (grouping.count + 1) * 2 * steps, weights[rows])
    for values, (negatives, positives) in zip(grouping.values, counts.reshape(-1, 2, steps)[1:], strict=True):
        if negatives.any() and positives.any():
            yield ErrorCurve(
                attributes=grouping.attributes,
                values=values,
                false_positive_rate=(np.cumsum(negatives[::-1])[-2::-1] / negatives.sum()).tolist(),
                false_negative_rate=(np.cumsum(positives)[:-1] / positives.sum()).tolist(),
            )


SECTIONS = [
    Section(
        "operating_point",
        Audit,
        _operating_point,
        lambda plan: plan.decision.operating_point,
        _check,
        why_all_rows="operating_point needs every row's score",
    )
]
