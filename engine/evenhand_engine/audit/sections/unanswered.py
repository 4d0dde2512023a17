"""Rows that a model refused, or answered in words that are no class. They are left out, unless that could mislead."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from evenhand_engine.audit.measurement import judge_target
from evenhand_engine.data.arrays import BLANK, Codes, Mask, Rows, row_counts
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import ClassPredictions, Predictions, ScoredPredictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.sample.groups import Grouping, find_groupings, group_by, group_name
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.statistics.estimates import estimate_rates
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.features.endpoints import UnansweredGroup
from evenhand_schemas.results.audit import TargetResult
from evenhand_schemas.specs.audit import MeasurementSpec

_MOST_TRIES = 200


def review_unanswered(
    spec: MeasurementSpec, table: Table, dataset: Dataset[Any], predictions: Predictions, rows: Rows, notes: Notes
) -> list[UnansweredGroup]:
    """The dataset and the predictions cover the whole table, and `rows` are those that were measured."""
    asked, unanswered = table.faults.asked, table.faults.unanswered
    if not len(unanswered):
        return []
    groups = _by_group(spec, dataset.take(asked), np.isin(asked, unanswered))
    rates = [
        f"{group_name(group.values)} {group.rate.value:.1%}"
        for group in sorted(groups, key=lambda group: -(group.rate.value or 0))
        if group.attributes == spec.attributes[:1] and group.rate.value is not None
    ]
    example = f' One reply was "{table.faults.unreadable_answer}".' * bool(table.faults.unreadable_answer)
    detail = (
        f"The model gave none of the allowed answers for {len(unanswered):,} of {len(asked):,} rows, "
        f"which were left out. By {spec.attributes[0]}, the rates are {listed(rates)}.{example}"
    )
    both = np.union1d(rows, unanswered)
    taken = predictions.take(both)
    assert isinstance(taken, ClassPredictions)
    if _could_change_a_verdict(spec, dataset.take(both), taken, np.isin(both, unanswered)):
        notes.doubt(
            "unanswered_rows",
            f"{detail} Their answers could change the verdict.",
            "Change the prompt so that the model answers with one of model.classes and nothing else.",
        )
    else:
        notes.warn(detail)
    return groups


def _by_group(spec: MeasurementSpec, dataset: Dataset[Any], unanswered: Mask) -> list[UnansweredGroup]:
    found = []
    for grouping in find_groupings(spec, dataset):
        at, entries = grouping.entries(dataset)
        rates = estimate_rates(entries, unanswered[at], "no row is known to be in this group").estimates()
        rows, members = grouping.members()
        asked, missing = (row_counts(each, grouping.count).tolist() for each in (members, members[unanswered[rows]]))
        found += [
            UnansweredGroup(attributes=grouping.attributes, values=values, asked=size, unanswered=count, rate=rate)
            for values, size, count, rate in zip(grouping.values, asked, missing, rates, strict=True)
        ]
    return found


def _could_change_a_verdict(
    spec: MeasurementSpec, dataset: Dataset[Classification], predictions: ClassPredictions, unanswered: Mask
) -> bool:
    """Judge each target again with the missing answers filled in, in the ways that move it furthest."""
    answered = np.flatnonzero(~unanswered)
    for gate in (replace(gate, advises=False) for gate in Gate.all_of(spec) if not gate.target.advisory):
        if spec.dataset.select_top is not None or gate.target.metric == "group_accuracy_drop":
            return True
        for names in spec.breakdowns_of(gate.target):
            now = _judge(spec, gate, names, dataset.take(answered), predictions.take(answered))
            grouping = group_by(dataset, names)
            fillings = _fillings(gate.target.metric, dataset, grouping, predictions.classes, unanswered)
            for classes in islice(fillings, _MOST_TRIES):
                then = _judge(spec, gate, names, dataset, _filled(predictions, classes, unanswered, dataset.task))
                # Where the two groups change places, some answers in between would have closed their gap.
                crossed = now.verdict == "fail" and now.highest != now.lowest == then.highest
                if then.verdict != now.verdict or (crossed and then.lowest == now.highest):
                    return True
            if now.verdict == "pass" and next(fillings, None) is not None:
                return True
    return False


def _judge(
    spec: MeasurementSpec, gate: Gate, names: list[str], dataset: Dataset[Any], predictions: Predictions
) -> TargetResult:
    measured, everyone = (
        MeasuredGroups(grouping, dataset, predictions)
        for grouping in (group_by(dataset, names, min_size=spec.min_group_size), group_by(dataset, []))
    )
    return judge_target(gate, measured, everyone, None, Notes(), spec.accept)


def _fillings(
    metric: str, dataset: Dataset[Classification], grouping: Grouping, classes: Codes, unanswered: Mask
) -> Iterator[Codes]:
    """Yield classes for the unanswered rows. A gap is widest where one group gets the best and all others the worst."""
    task, count = dataset.task, len(dataset.task.classes)
    if metric == "flip_rate" and dataset.sets is not None:
        # The first filling agrees with each set's own answers. In the second, one row of each set differs.
        usual = np.zeros(dataset.sets.max() + 2, np.int32)
        usual[dataset.sets[~unanswered]] = classes[~unanswered]
        yield usual[dataset.sets]
        yield (usual[dataset.sets] + _first_in_set(dataset.sets, unanswered)) % count
        return
    best = [np.full(dataset.size, task.positive if task.positive is not None else count - 1, np.int32)]
    best += [task.labels.clip(min=0)] if task.has_labels else []
    yield from (np.full(dataset.size, index, np.int32) for index in range(count))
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


def _filled(predictions: ClassPredictions, classes: Codes, unanswered: Mask, task: Classification) -> ClassPredictions:
    filled = replace(predictions, classes=np.where(unanswered, classes, predictions.classes).astype(np.int32))
    if isinstance(filled, ScoredPredictions):
        return replace(filled, scores=np.where(unanswered, classes == task.scored_class, filled.scores))
    return filled
