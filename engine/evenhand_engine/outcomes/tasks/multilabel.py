"""The task of saying which of several labels apply to a row. Each label is a binary classification."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Floats, Mask
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.numbers import as_stored
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.class_doubts import review_scores
from evenhand_engine.outcomes.columns.label_columns import (
    Answers,
    AnswersInOrder,
    find_classes,
    read_answers,
    read_label_scores,
)
from evenhand_engine.outcomes.columns.label_names import name_labels, review_order
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Outcome, Task, find_outcomes
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD, DatasetSpec


@dataclass(frozen=True, kw_only=True)
class Multilabel(Task):
    classes: tuple[str, str] = ("0", "1")
    """The table's words for no and yes."""

    positive: int = 1
    labels: Answers
    thresholds: tuple[float | None, ...]
    """The threshold that the spec gives for each label."""

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        labels, predictions = (read_answers(table, is_prediction=each) for each in (False, True))
        # Columns of labels name the labels, whether or not they have come yet.
        awaited = AnswersInOrder([], tuple(plan.pending_labels)) if isinstance(plan.pending_labels, list) else None
        names = name_labels(table, labels or awaited, predictions, model_classes)
        columns = [
            column for each in (labels, predictions) if isinstance(each, AnswersInOrder) for column in each.columns
        ]
        classes = find_classes(columns, plan.positive_label)
        if model_classes is not None and predictions is not None:
            # A prediction that cannot be read is refused now, and not after the model has run.
            predictions.matrix(table, names, classes)
        return cls(
            names=names,
            labels=labels.matrix(table, names, classes)
            if labels
            else np.full((table.size, len(names)), BLANK, np.int8),
            has_labels=labels is not None,
            classes=classes,
            thresholds=_each_threshold(plan.decision.thresholds, plan.decision.threshold, names),
        )

    def outcomes(self) -> Iterator[Outcome]:
        for column, (name, threshold) in enumerate(zip(self.names, self.thresholds, strict=True)):
            task = Classification(
                labels=self.labels[:, column].astype(np.int32),
                has_labels=self.has_labels,
                classes=self.classes,
                positive=self.positive,
                threshold=threshold,
            )
            yield Outcome(task, name, column)

    @property
    def labelled(self) -> Mask:
        return np.asarray((self.labels != BLANK).any(axis=1))

    def read_predictions(self, table: Table) -> Predictions:
        answers = read_answers(table, is_prediction=True)
        applies = answers.matrix(table, self.names, self.classes) if answers else None
        if applies is not None:
            table.leave_out_unpredicted((applies == BLANK).any(axis=1), self._first_blank_column(table, applies))
            if table.spec.score is None:
                return Predictions(applies == 1)
        scores, columns = read_label_scores(table, self.names)
        if applies is not None:
            predictions = Predictions(applies == 1, scores)
            for outcome, name in zip(self.outcomes(), self.names, strict=True):
                review_scores(outcome.predictions_in(predictions), 1, (f"not {name}", name), table.notes)
            return predictions
        self._review_default_threshold(scores, table.notes)
        cuts = (USUAL_THRESHOLD if cut is None else cut for cut in self.thresholds)
        return Predictions(scores >= np.array(list(map(as_stored, cuts, columns))), scores)

    def predictions_from(self, outputs: Outputs) -> Predictions:
        values = outputs.values.astype(np.float64)
        scores = special.expit(values) if outputs.kind == "logits" else values.clip(0, 1)
        # With no threshold, a tie is a no, as in the libraries' own `predict`.
        applies = scores > USUAL_THRESHOLD if outputs.own_classes is None else outputs.own_classes == 1
        return self.with_threshold(Predictions(applies, scores))

    def with_threshold(self, predictions: Predictions) -> Predictions:
        assert predictions.scores is not None
        # Models compute in single precision, where 0.7 lies just below the double 0.7.
        scores, cuts = predictions.scores.astype(np.float32), np.array(self.thresholds, np.float32)
        return replace(predictions, answers=np.where(np.isnan(cuts), predictions.answers, scores >= cuts))

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        """Pool the labels. A row's answers together count as one row, so the intervals hold however alike they are."""
        cells = 2 * (self.labels - BLANK) + predictions.answers
        counts = np.column_stack([(cells == cell).sum(axis=1) for cell in range(6)])
        row, cell = np.nonzero(counts)
        entries, share = rows.take(row), counts[row, cell] / len(self.names)
        squares = None if entries.squared_weight is None else entries.squared_weight * share
        entries = replace(entries, weight=entries.weight * share, squared_weight=squares)
        label, prediction = cell // 2 + BLANK, cell % 2
        return [ClassCounts(**vars(entries), label=label, prediction=prediction, rows=counts[row, cell], positive=1)]

    def review(self, predictions: Predictions, notes: Notes) -> None:
        blanks = (self.labels == BLANK).sum(axis=0) - (~self.labelled).sum()
        if partly := [name for name, count in zip(self.names, blanks, strict=True) if count]:
            notes.warn(
                f"These labels are blank in some rows, which count only where no label is needed: {listed(partly)}."
            )
        review_order(self.names, self.labels, predictions, notes)

    def describe_selection(self, decision: Decision, source: DatasetSpec) -> str:
        has_model = decision.made_by == "model"
        selected = "For each label, a row counts as selected where that label is predicted"
        cuts = {USUAL_THRESHOLD if cut is None and not has_model else cut for cut in self.thresholds}
        if cuts == {None} or decision.made_by == "predictions":
            return f"{selected}."
        cut = f"{cuts.pop():g}" if len(cuts) == 1 else "the label's own threshold"
        return f"{selected}, which is where {'its probability' if has_model else 'its score'} is {cut} or more."

    def _first_blank_column(self, table: Table, answers: Answers) -> str:
        columns, first_blank = as_list(table.spec.prediction), int((answers == BLANK).argmax()) % len(self.names)
        return columns[first_blank % len(columns)]

    def _review_default_threshold(self, scores: Floats, notes: Notes) -> None:
        beyond = ((scores < 0) | (scores > 1)).any(axis=0) & np.array([cut is None for cut in self.thresholds])
        if beyond.any():
            names = listed([self.names[index] for index in np.flatnonzero(beyond)])
            detail = f"The scores of {names} run beyond 0 to 1, and were cut at the default of 0.5."
            notes.doubt("default_threshold", detail, "Set dataset.threshold, or dataset.thresholds.")


TASK = Multilabel


def _each_threshold(
    given: Mapping[str, float] | list[float] | None, otherwise: float | None, names: Sequence[str]
) -> tuple[float | None, ...]:
    if isinstance(given, list):
        if len(given) != len(names):
            raise InputError(f"There are {len(names):,} labels ({listed(names)}), but {len(given):,} thresholds.")
        return tuple(given)
    own = dict(zip(find_outcomes([*given], names, "thresholds"), given.values(), strict=True)) if given else {}
    return tuple(own.get(index, otherwise) for index in range(len(names)))
