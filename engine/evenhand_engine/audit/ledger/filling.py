"""Fill in what some rows lack, in the ways that are least fair by one target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.ledger.entries import Entry
from evenhand_engine.data.arrays import BLANK, Categories, Codes, Floats, Matrix, Numbers, Rows, divide, totals
from evenhand_engine.figures.group_targets import compared_metrics
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Sample
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.grouped_rows import GroupedRows

# With more classes, each row is tried as right, as wrong, and as the positive class.
_MOST_CLASSES_TRIED = 4


def could_worsen(entry: Entry, judged: JudgedTarget) -> bool:
    """Whether the target would fare worse under some way to fill in these rows."""
    info, measured = judged.target.info, judged.measured
    needs_labels = any(group_metrics()[name].needs_labels for name in info.group_metrics)
    needs_labels |= info.figure == "drop" or judged.target.shares == "labels"
    is_grouped = entry.lacks_group in judged.result.attributes and not info.is_overall
    if entry.label not in (None, judged.outcome.name):
        return False
    if entry.lacks_weight and (weights := measured.sample.weights) is not None:
        usual = replace(measured.sample, weights=np.where(weights > 0, weights, weights[weights > 0].mean()))
        return judged.is_worse(judged.again(usual, measured.predictions))
    if not (entry.lacks_prediction or is_grouped or (entry.lacks_label and needs_labels)):
        return False
    # Where a task's answers have no extremes, nothing bounds what the rows could do.
    if measured.sample.task.extreme_answers(measured.predictions) is None and not is_grouped:
        return True
    filler = _Filler(entry, judged)
    return any(judged.is_worse(judged.again(*filled)) for filled in filler.fillings())


class _Filler:
    """The measured rows, followed by those of the entry that are not among them."""

    def __init__(self, entry: Entry, judged: JudgedTarget) -> None:
        self._entry, self._judged = entry, judged
        sample, predictions, grouping = judged.measured.sample, judged.measured.predictions, judged.grouping
        self._rows = entry.rows
        self._groups: Codes = grouping.codes[entry.rows]
        if entry.lacks_group is not None and grouping.overlap is not None:
            self._groups = np.full(len(entry.rows), BLANK, np.int32)
        if (outside := entry.outside) is not None:
            task = next(each.task for each in outside.task.outcomes() if each.column == judged.outcome.column)
            self._rows, self._groups = sample.size + np.arange(outside.size), _codes_in(grouping, outside)
            padded = np.append(np.arange(sample.size), np.zeros(outside.size, np.intp))
            sample, predictions, grouping = (
                _joined(sample, replace(outside, task=task), padded),
                predictions.take(padded),
                grouping.take(padded),
            )
        self._sample, self._predictions, self._grouping = sample, predictions, grouping
        # A row whose group is blank for another reason is in no figure, whatever its label or prediction.
        self._is_free = (self._groups == BLANK) & (entry.lacks_group is not None or entry.outside is not None)

    def fillings(self) -> Iterator[tuple[Sample, Predictions, Grouping]]:
        target, size = self._judged.target, len(self._rows)
        if self._entry.lacks_group is None:
            yield from (self._filled(np.full(size, way), self._groups) for way in range(len(self._ways)))
        if target.info.figure == "flips" and self._sample.sets is not None:
            yield self._filled(self._unlike_their_sets(self._sample.sets), self._groups)
        own = self._judged.measured.everyone.metric_names
        others = ("accuracy",) if target.info.figure == "drop" else ("selection_rate", "mean_prediction")
        for name in (
            name for name in compared_metrics(target, self._judged.measured.everyone) or others if name in own
        ):
            metric = group_metrics()[name]
            for mean in [name] if metric.terms else metric.moves_with:
                yield from self._pulling_two_groups_apart(group_metrics()[mean])

    @cached_property
    def _ways(self) -> list[tuple[Numbers, Numbers]]:
        """List the labels and the predictions that the rows could have."""
        task, entry, rows = self._sample.task, self._entry, self._rows
        labels, answers = task.labels[rows], self._predictions.answers[rows]
        extremes = task.extreme_answers(self._judged.measured.predictions) or []
        constant = [np.full(len(rows), each, answers.dtype) for each in extremes]

        def beside(known: Numbers) -> list[Numbers]:
            if len(task.classes) <= _MOST_CLASSES_TRIED:
                return constant if task.classes else [*constant, np.nan_to_num(known)]
            return [*constant, known.clip(min=0), (known + 1) % len(task.classes)]

        if entry.lacks_label and task.has_labels:
            return [
                (label, each) for each in (constant if entry.lacks_prediction else [answers]) for label in beside(each)
            ]
        return [(labels, each) for each in (beside(labels) if entry.lacks_prediction else [answers])]

    def _pulling_two_groups_apart(self, metric: GroupMetric[Any]) -> Iterator[tuple[Sample, Predictions, Grouping]]:
        """Find how high and how low the rows could take each group, and take the pair that ends furthest apart."""
        grouping, size = self._judged.grouping, len(self._rows)
        terms = np.array([self._terms(metric, np.full(size, way)) for way in range(len(self._ways))])
        weights, sums = self._group_totals(metric)
        centre = sums.sum() / (weights.sum() or 1)
        pulls = terms[:, 1] - centre * terms[:, 0]
        ends = []
        for sign, ways in ((1, pulls.argmax(axis=0)), (-1, pulls.argmin(axis=0))):
            pulled = self._is_free & (sign * pulls[ways, np.arange(size)] > 0)
            added = [
                totals(self._groups, grouping.count, each) + each @ pulled for each in terms[ways, :, np.arange(size)].T
            ]
            ends.append((ways, pulled, np.where(grouping.judged, divide(sums + added[1], weights + added[0]), np.nan)))
        (up, rises, highest), (down, falls, lowest) = ends
        with np.errstate(invalid="ignore", divide="ignore"):
            is_ratio = self._judged.target.info.is_ratio
            apart = 1 - lowest / highest[:, None] if is_ratio else highest[:, None] - lowest
        np.fill_diagonal(apart, np.nan)
        for high, low in self._furthest_pairs(apart, highest, lowest):
            # A row that could pull either way is tried in each of the two groups.
            for to_high in [rises, rises & ~falls][: 1 + (rises & falls).any()]:
                groups = np.where(to_high, high, np.where(falls, low, self._groups)).astype(np.int32)
                yield self._filled(np.where(groups == high, up, down), groups)

    def _furthest_pairs(self, apart: Floats, highest: Floats, lowest: Floats) -> Iterator[tuple[int, int]]:
        """Give the group to raise and the group to lower, for each side of the target."""
        grouping = self._judged.grouping
        place = np.arange(grouping.count)
        for info in (side.info for side in self._judged.target.sides if not np.isnan(apart).all()):
            allowed = np.ones(1, bool)
            if info.contrast:
                allowed = (place[:, None] if info.higher_is_fairer else place) == grouping.reference_index
            elif info.group_metrics and info.comparison == "lowest":
                allowed = place == np.nanargmin(lowest)
            elif info.group_metrics and info.comparison == "highest":
                allowed = place[:, None] == np.nanargmax(highest)
            if not np.isnan(kept := np.where(allowed, apart, np.nan)).all():
                yield divmod(int(np.nanargmax(kept)), grouping.count)

    def _terms(self, metric: GroupMetric[Any], ways: Rows) -> Floats:
        """Give each row's weight in the metric's mean, and its weighted value."""
        sample, predictions = self._answered(ways)
        sample = replace(sample, attributes={}, clusters=None, partners=None).take(self._rows)
        alone = sample.grouped(np.arange(sample.size, dtype=np.int32), sample.size)
        return _sums_of(metric, sample.task.sums(alone, predictions.take(self._rows)))

    def _group_totals(self, metric: GroupMetric[Any]) -> Floats:
        """Give the same for each group's other rows."""
        others = np.setdiff1d(np.arange(self._sample.size), self._rows, assume_unique=True)
        grouping = replace(self._grouping, shares=None).take(others)
        return _sums_of(
            metric, MeasuredGroups(grouping, self._sample.take(others), self._predictions.take(others)).sums
        )

    def _unlike_their_sets(self, sets: Codes) -> Rows:
        """Give each row another answer than the rest of its set has, and than the row before it."""
        answers, known = self._predictions.answers, np.ones(len(sets), bool)
        known[self._rows] = False
        usual = np.full(sets.max() + 2, BLANK)
        usual[sets[known]] = answers[known]
        own = usual[sets[self._rows]]
        is_first = np.isin(np.arange(len(own)), np.unique(sets[self._rows], return_index=True)[1])
        differs = np.array([each != own for _, each in self._ways]).argmax(axis=0)
        return np.asarray(np.where(own == BLANK, is_first % len(self._ways), differs))

    def _answered(self, ways: Rows) -> tuple[Sample, Predictions]:
        task, before, rows = self._sample.task, self._predictions, self._rows
        labels, answers, scores, tied = task.labels.copy(), before.answers.copy(), before.scores, before.tied
        labels[rows], answers[rows] = (
            np.array(each)[ways, np.arange(len(rows))] for each in zip(*self._ways, strict=True)
        )
        if self._entry.lacks_prediction and scores is not None:
            scores = scores.copy()
            scores[rows] = np.where(answers[rows] == task.scored_class, scores.max(), scores.min())
        if self._entry.lacks_prediction and tied is not None:
            tied = tied & ~np.isin(np.arange(len(tied)), rows)
        predictions = replace(before, answers=answers, scores=scores, tied=tied)
        return replace(self._sample, task=replace(task, labels=labels)), predictions

    def _filled(self, ways: Rows, groups: Codes) -> tuple[Sample, Predictions, Grouping]:
        grouping, rows = self._grouping, self._rows
        moved = rows if self._entry.outside is not None else rows[self._is_free & (groups != BLANK)]
        codes = grouping.codes.copy()
        codes[moved] = groups[np.isin(rows, moved)]

        def placed(matrix: "Matrix | None") -> "Matrix | None":
            if matrix is None:
                return None
            grouped = moved[codes[moved] != BLANK]
            added = sparse.csr_array((np.ones(len(grouped)), (grouped, codes[grouped])), shape=matrix.shape)
            kept = sparse.diags_array(1.0 * ~np.isin(np.arange(len(codes)), moved)) @ matrix
            return sparse.csr_array(kept + added)

        grouping = replace(grouping, codes=codes, overlap=placed(grouping.overlap), shares=placed(grouping.shares))
        return *self._answered(ways), grouping


def _sums_of(metric: GroupMetric[Any], sums: list[GroupedRows]) -> Floats:
    assert metric.terms is not None
    rows, values = metric.terms(next(each for each in sums if metric.can_read(each)))
    return np.array([rows.sum(rows.weight), rows.sum(rows.weight * values)])


def _codes_in(grouping: Grouping, rows: Sample) -> Codes:
    """Find each row's group among those that were measured."""
    columns = {name: Categories(column.names, column.codes) for name, column in rows.attributes.items()}
    own = group_by(replace(rows, attributes=columns), grouping.attributes)
    index = {tuple(values): code for code, values in enumerate(grouping.values)}
    return np.array([*(index.get(tuple(values), BLANK) for values in own.values), BLANK], np.int32)[own.codes]


def _joined(sample: Sample, outside: Sample, padded: Rows) -> Sample:
    """A row that could not be read is given the mean weight, and a cluster of its own."""
    both, new = sample.take(padded), slice(sample.size, None)
    both.task.labels[new] = outside.task.labels
    for name, column in both.attributes.items():
        column.codes[new] = outside.attributes[name].codes
    if both.weights is not None and sample.weights is not None:
        own = np.nan if outside.weights is None else outside.weights
        both.weights[new] = np.where(np.greater_equal(own, 0), own, sample.weights.mean())
    if both.clusters is not None:
        own_clusters = both.clusters.max() + 1 + np.arange(outside.size)
        if both.partners is not None:
            own_clusters += both.partners.max()
            both.partners[new] = own_clusters if outside.partners is None else outside.partners
        both.clusters[new] = own_clusters if outside.clusters is None else outside.clusters
    if both.sets is not None:
        both.sets[new] = BLANK if outside.sets is None else outside.sets
    if both.repeats is not None:
        both.repeats[new] = 1 if outside.repeats is None else outside.repeats
    return both
