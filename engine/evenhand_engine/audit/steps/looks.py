"""Stopping early: an audit looks at more and more rows, in a seeded random order, until its verdict is decided."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.groups import Grouping, find_groupings
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.verdicts.gate import overall_verdict
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.audit import AuditResult, TargetResult
from evenhand_schemas.specs.audit import AuditSpec

# The early looks share this part of each target's chance of error, and the last look has the rest.
_EARLY_SHARE = 0.01
_USUAL_EARLY_LOOKS = 6
# No look has fewer rows or clusters than the first number. A large table gets more looks, down to the second.
_FEWEST_UNITS, _FEW_UNITS = 100, 1_000
_UNDECIDED = "The audit stopped before this target was decided. To decide it, leave out stop_early."


@dataclass(frozen=True)
class Look:
    rows: Rows
    """Its rows, ascending. They include those of every earlier look."""

    error_share: float = 1.0
    """The share of each target's chance of error that it may spend."""

    is_early: bool = False


def plan_looks(spec: AuditSpec, dataset: Dataset[Any], rows: Rows, notes: Notes) -> list[Look]:
    """Each look has twice the rows or clusters of the one before, and the last has all of `rows`."""
    if not spec.stop_early:
        return [Look(rows)]
    if reason := _why_all_rows(spec):
        notes.warn(f"stop_early had no effect, because {reason}.")
        return [Look(rows)]
    unit = np.arange(len(rows)) if dataset.clusters is None else np.unique_inverse(dataset.clusters[rows])[1]
    count = int(unit.max()) + 1
    place = np.random.default_rng(spec.seed).permutation(count)[unit]
    sizes: list[int] = []
    while (count := count // 2) >= (_FEWEST_UNITS if len(sizes) < _USUAL_EARLY_LOOKS else _FEW_UNITS):
        sizes.insert(0, count)
    early = [Look(rows[place < size], _EARLY_SHARE / len(sizes), is_early=True) for size in sizes]
    return [*early, Look(rows, 1 - _EARLY_SHARE * bool(early))]


def _why_all_rows(spec: AuditSpec) -> str | None:
    if all(target.advisory for target in spec.targets):
        return "there is no target to decide"
    if spec.dataset.select_top is not None:
        return "select_top needs every row's score"
    if spec.local_law_144 is not None:
        return "the tables of Local Law 144 count every row"
    return "amplification is judged after the audit" if spec.amplification is not None else None


def judged_by_intervals(spec: AuditSpec) -> AuditSpec:
    """The rule `point` asks about the whole table's estimate, which some of its rows can only bound."""
    targets = [target.model_copy(update={"rule": "interval"}) for target in spec.targets]
    return spec.model_copy(update={"fairness_target": targets})


def review_early_look(
    result: AuditResult, spec: AuditSpec, whole: Dataset[Any], seen: Dataset[Any], *, met_bad_rows: bool
) -> None:
    """Take back each verdict that the other rows could overturn in a way that no interval allows for."""
    groupings = {tuple(grouping.attributes): grouping for grouping in find_groupings(spec, whole)}
    unseen = {tuple(each.attributes): _unseen(groupings[tuple(each.attributes)], result) for each in result.breakdowns}
    lacks_a_class = _count_classes(seen) < _count_classes(whole)
    for target in result.targets:
        metric = METRICS[target.metric]
        needs_classes = target.metric == "prediction_ratio" or "balanced_accuracy" in metric.group_metrics
        if (
            target.verdict == "inconclusive"
            or (needs_classes and lacks_a_class)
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
    if METRICS[target.metric].higher_is_fairer:
        return target.min is not None and target.high is not None and target.high < target.min
    return target.max is not None and target.low is not None and target.low > target.max


def _count_classes(dataset: Dataset[Any]) -> int:
    task = dataset.task
    return len(np.unique(task.labels[task.labels != BLANK])) if isinstance(task, Classification) else 0
