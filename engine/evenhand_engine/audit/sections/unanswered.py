"""Rows that a model refused, or answered in words that are no class. They are left out, unless that could mislead."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.outcomes import judge
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Codes, Mask, row_counts
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target
from evenhand_engine.sample.groups import Grouping, find_groupings, group_by, group_name
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.estimates import estimate_rates
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.features.endpoints import UnansweredGroup
from evenhand_schemas.results.audit import AuditResult, TargetResult

_MOST_TRIES = 200


def _unanswered(audit: TableAudit, result: AuditResult) -> list[UnansweredGroup]:
    plan, notes, table, sample = audit.plan, audit.notes, audit.predicted.table, audit.predicted.sample
    asked, unanswered = table.faults.asked, table.faults.unanswered
    if not len(unanswered):
        return []
    groups = _by_group(plan, sample.take(asked), np.isin(asked, unanswered))
    rates = [
        f"{group_name(group.values)} {group.rate.value:.1%}"
        for group in sorted(groups, key=lambda group: -(group.rate.value or 0))
        if group.attributes == plan.attributes[:1] and group.rate.value is not None
    ]
    example = f' One reply was "{table.faults.unreadable_answer}".' * bool(table.faults.unreadable_answer)
    detail = (
        f"The model gave none of the allowed answers for {len(unanswered):,} of {len(asked):,} rows, "
        f"which were left out. By {plan.attributes[0]}, the rates are {listed(rates)}.{example}"
    )
    both = np.union1d(audit.rows, unanswered)
    if could_change_a_verdict(
        plan, sample.take(both), audit.predicted.predictions.take(both), np.isin(both, unanswered)
    ):
        notes.doubt(
            "unanswered_rows",
            f"{detail} Their answers could change the verdict.",
            "Change the prompt so that the model answers with one of model.classes and nothing else.",
        )
    else:
        notes.warn(detail)
    return groups


def _by_group(plan: Plan, sample: Sample, unanswered: Mask) -> list[UnansweredGroup]:
    found = []
    for grouping in find_groupings(plan, sample):
        at, entries = grouping.entries(sample)
        rates = estimate_rates(entries, unanswered[at], "no row is known to be in this group").estimates()
        rows, members = grouping.members()
        asked, missing = (row_counts(each, grouping.count).tolist() for each in (members, members[unanswered[rows]]))
        found += [
            UnansweredGroup(attributes=grouping.attributes, values=values, asked=size, unanswered=count, rate=rate)
            for values, size, count, rate in zip(grouping.values, asked, missing, rates, strict=True)
        ]
    return found


def could_change_a_verdict(plan: Plan, sample: Sample, predictions: Predictions, unanswered: Mask) -> bool:
    """Judge each target again with the missing answers filled in, in the ways that move it furthest."""
    answered = np.flatnonzero(~unanswered)
    for gate in (gate for gate in Gate.all_of(plan) if not gate.target.advisory):
        if plan.decision.top is not None:
            return True
        for names in gate.target.judged_on:
            now = _judge(plan, gate, names, sample.take(answered), predictions.take(answered))
            fillings = _fillings(gate.target, sample, group_by(sample, names), predictions.answers, unanswered)
            for classes in islice(fillings, _MOST_TRIES):
                then = _judge(plan, gate, names, sample, _filled(predictions, classes, unanswered, sample.task))
                # Where the two groups change places, some answers in between would have closed their gap.
                crossed = now.verdict == "fail" and now.highest != now.lowest == then.highest
                if then.verdict != now.verdict or (crossed and then.lowest == now.highest):
                    return True
            if now.verdict == "pass" and next(fillings, None) is not None:
                return True
    return False


def _judge(plan: Plan, gate: Gate, names: list[str], sample: Sample, predictions: Predictions) -> TargetResult:
    grouping, earlier = group_by(sample, names, min_size=plan.min_group_size), plan.baseline and plan.baseline.result
    gate = replace(gate, target=gate.target.model_copy(update={"judged_on": [names]}), advises=False)
    return judge(plan, gate, MeasuredOutcome(sample, predictions, [grouping], earlier), Notes())[0]


def _fillings(target: Target, sample: Sample, grouping: Grouping, classes: Codes, unanswered: Mask) -> Iterator[Codes]:
    """Yield classes for the unanswered rows. A gap is widest where one group gets the best and all others the worst."""
    task, count = sample.task, len(sample.task.classes)
    if target.info.figure == "flips" and sample.sets is not None:
        # The first filling agrees with each set's own answers. In the second, one row of each set differs.
        usual = np.zeros(sample.sets.max() + 2, np.int32)
        usual[sample.sets[~unanswered]] = classes[~unanswered]
        yield usual[sample.sets]
        yield (usual[sample.sets] + _first_in_set(sample.sets, unanswered)) % count
        return
    best = [np.full(sample.size, task.positive if task.positive is not None else count - 1, np.int32)]
    best += [task.labels.clip(min=0)] if task.has_labels else []
    yield from (np.full(sample.size, index, np.int32) for index in range(count))
    for good in best:
        bad = (good + 1) % count
        yield from (good, bad) if good is not best[0] else ()
        for member in _members(grouping, unanswered):
            yield from (np.where(member, good, bad), np.where(member, bad, good))


def _members(grouping: Grouping, unanswered: Mask) -> Iterator[Mask]:
    """Mark the rows of each group that has an unanswered one."""
    rows, groups = grouping.members()
    for group in np.unique(groups[unanswered[rows]]):
        yield np.bincount(rows[groups == group], minlength=len(unanswered)) > 0


def _first_in_set(sets: Codes, unanswered: Mask) -> Mask:
    rows = np.flatnonzero(unanswered & (sets != BLANK))
    return np.bincount(rows[np.unique(sets[rows], return_index=True)[1]], minlength=len(sets)) > 0


def _filled(predictions: Predictions, classes: Codes, unanswered: Mask, task: Task) -> Predictions:
    scores = predictions.scores
    return Predictions(
        np.where(unanswered, classes, predictions.answers).astype(np.int32),
        None if scores is None else np.where(unanswered, classes == task.scored_class, scores),
    )


SECTIONS = [Section("unanswered", TableAudit, _unanswered, lambda plan: plan.model)]
