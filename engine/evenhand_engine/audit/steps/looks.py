"""Stopping early: an audit looks at more and more rows, in a seeded random order, until its verdict is decided."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.outcomes import gates_by_outcome, judge
from evenhand_engine.audit.requirements import check_request
from evenhand_engine.audit.sections.section import sections_of
from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import Grouping, find_groupings
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.deciding import overall_verdict
from evenhand_schemas.results.targets import TargetResult

# The early looks share this part of each target's chance of error, and the last look has the rest.
_EARLY_SHARE = 0.01
_USUAL_EARLY_LOOKS = 6
# No look has fewer rows or clusters than the first number. A large table gets more looks, down to the second.
_FEWEST_UNITS, _FEW_UNITS = 100, 1_000
_UNDECIDED = "The audit stopped before this target was decided. To decide it, leave out stop_early."


class Look(NamedTuple):
    rows: Rows
    """Its rows, ascending. They include those of every earlier look."""

    plan: Plan


def plan_looks(plan: Plan, sample: Sample, rows: Rows, notes: Notes) -> list[Look]:
    """Each look has twice the rows or clusters of the one before, and the last has all of `rows`."""
    if not plan.stops_early:
        return [Look(rows, plan)]
    if reason := _why_all_rows(plan):
        notes.warn(f"stop_early had no effect, because {reason}.")
        return [Look(rows, plan)]
    unit = np.arange(len(rows)) if sample.clusters is None else np.unique_inverse(sample.clusters[rows])[1]
    count = int(unit.max()) + 1
    place = np.random.default_rng(plan.seed).permutation(count)[unit]
    sizes: list[int] = []
    while (count := count // 2) >= (_FEWEST_UNITS if len(sizes) < _USUAL_EARLY_LOOKS else _FEW_UNITS):
        sizes.insert(0, count)
    # The rule `point` asks about the whole table's estimate, which some of its rows can only bound.
    targets = [target.model_copy(update={"rule": "interval"}) for target in plan.targets]
    early = replace(plan, targets=targets, error_share=_EARLY_SHARE / max(len(sizes), 1), is_early=True)
    last = replace(plan, error_share=1 - _EARLY_SHARE * bool(sizes))
    return [*(Look(rows[place < size], early) for size in sizes), Look(rows, last)]


def _why_all_rows(plan: Plan) -> str | None:
    if not plan.counting_targets:
        return "there is no target to decide"
    if plan.trains_models:
        return "amplification is judged after the audit"
    return next((section.why_all_rows for section in sections_of(plan) if section.why_all_rows), None)


def gates_decide(audit: Audit) -> bool:
    """Judge the targets alone. Doubts only take verdicts back, so a look that these leave open needs no more work."""
    plan, sample = audit.plan, audit.sample
    check_request(plan, sample)
    targets: list[TargetResult] = []
    for outcome, gates in gates_by_outcome(plan, sample.task):
        measured = audit.whole.of(outcome)
        targets += [target for gate in gates for target in judge(plan, gate, measured, Notes())]
    return overall_verdict(targets) != "inconclusive"


def review_early_look(result: AuditResult, plan: Plan, whole: Sample, seen: Sample, *, met_bad_rows: bool) -> None:
    """Take back each verdict that the other rows could overturn in a way that no interval allows for."""
    groupings = {tuple(grouping.attributes): grouping for grouping in find_groupings(plan, whole)}
    unseen = {tuple(each.attributes): _unseen(groupings[tuple(each.attributes)], result) for each in result.breakdowns}
    classes_seen, classes = _count_classes(seen), _count_classes(whole)
    for target in result.targets:
        metric = target.info
        needs_classes = metric.figure == "class_balance" or "balanced_accuracy" in metric.group_metrics
        if (
            target.verdict == "inconclusive"
            or (needs_classes and classes_seen[target.label] < classes[target.label])
            or (unseen[tuple(target.attributes)] and not _is_too_unfair(target))
            # Only the whole table shows whether bad rows are enough to raise a doubt.
            or (met_bad_rows and target.verdict == "pass")
        ):
            target.verdict, target.advice = "inconclusive", _UNDECIDED
    result.verdict = overall_verdict(result.targets)
    for label in result.labels:
        label.verdict = overall_verdict(target for target in result.targets if target.label == label.name)
    result.rows.not_needed = whole.size - seen.size
    result.warnings += [
        f"By {groupings[names].title}, the audit stopped before it had enough rows to judge {groups}."
        for names, groups in unseen.items()
        if groups
    ]


def _unseen(grouping: Grouping, result: AuditResult) -> str:
    """Name the groups that the whole table would judge, and this look did not."""
    groups = next(each.groups for each in result.breakdowns if each.attributes == grouping.attributes)
    judged = {tuple(group.values) for group in groups if group.judged}
    lacking = grouping.judged & np.array([tuple(values) not in judged for values in grouping.values], bool)
    return grouping.named(lacking) if lacking.any() else ""


def _is_too_unfair(target: TargetResult) -> bool:
    """Whether it failed on the side that one more group could only make worse."""
    info = target.info
    is_low = target.min is not None and target.high is not None and target.high < target.min
    is_high = target.max is not None and target.low is not None and target.low > target.max
    return (is_low or is_high) if info.follows_bounds else is_low if info.higher_is_fairer else is_high


def _count_classes(sample: Sample) -> dict[str | None, int]:
    """Count the true classes that occur in each outcome."""
    found = {outcome.name: np.unique(outcome.task.true_classes) for outcome in sample.task.outcomes()}
    return {name: int((classes != BLANK).sum()) for name, classes in found.items()}
