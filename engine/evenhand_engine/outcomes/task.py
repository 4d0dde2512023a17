"""The interface of a task, such as classification or regression."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evenhand_engine.data.arrays import Categories, Codes, Floats, Mask, Numbers, RowArrays
from evenhand_engine.data.cells import Column
from evenhand_engine.data.names import find_name, listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import JOINED, Table
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts, RowScores
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import DatasetSpec
from evenhand_schemas.specs.targets import FairnessTarget
from evenhand_schemas.tasks import TASKS


class ComparedValues(NamedTuple):
    """One number for each row, on which two rows can be compared."""

    values: Floats
    name: str
    are_shares: bool
    """Whether they could only lie between 0 and 1."""


@dataclass(frozen=True, kw_only=True)
class Task(RowArrays, ABC):
    """A task holds the rows' labels. It knows how to read predictions, and how to compare them with those labels.

    A task must implement the abstract methods. Each of the others opens a feature to it, or words a message.
    """

    labels: Numbers
    has_labels: bool
    """Whether the spec names labels at all. Single rows may still lack one."""

    classes: tuple[str, ...] = ()
    positive: int | None = None
    """The index of the class that counts as selected, where that is known."""

    threshold: float | None = None
    """The scored class is predicted from this score up, where the spec gives one."""

    names: tuple[str, ...] = ()
    """The names of its outcomes, where it decides several things about a row."""

    @classmethod
    @abstractmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        """Read the labels. `model_classes` is None where no model runs."""

    @property
    @abstractmethod
    def labelled(self) -> Mask:
        """Mark the rows that have a label."""

    @abstractmethod
    def read_predictions(self, table: Table) -> Predictions:
        """Read the predictions that the table holds, and leave out the rows that lack one."""

    @abstractmethod
    def predictions_from(self, outputs: Outputs) -> Predictions:
        """Turn a model's outputs into predictions."""

    @abstractmethod
    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        """Reduce labels and predictions to the sums that the task's metrics read."""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def scored_class(self) -> int | None:
        """The class that a row's one score is for."""
        return None

    @property
    def clusters(self) -> Codes | None:
        """Number the sets of rows that are decided together, and so are not independent."""
        return None

    @property
    def borrowed_metrics(self) -> tuple[str, ...]:
        """The metrics of other tasks that its sums give too."""
        return ()

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the rows of several tables into one task, which is otherwise the last one's."""
        return replace(parts[-1], labels=np.concatenate([part.labels for part in parts]))

    def decide(self, predictions: Predictions) -> Predictions:
        """Settle the answers that depend on other rows. It is given whole `clusters`."""
        return predictions

    def losses(self, predictions: Predictions) -> Floats | None:
        """Give what each row costs in accuracy, where that is no wrong class, squared error or row score."""
        return None

    def outcomes(self) -> Iterator["Outcome"]:
        yield Outcome(self)

    def row_scores(self, rows: GroupedRows, scores: Floats) -> RowScores:
        """`scores` has a column for each of the `row_scores` that the table of tasks names."""
        names = TASKS[self.name].row_scores
        return RowScores(**vars(rows.scaled(self.labelled)), names=names, scores=np.nan_to_num(scores))

    def with_threshold(self, predictions: Predictions) -> Predictions:
        """Apply the spec's threshold to a model's predictions, where the task has one."""
        return predictions

    def agree(self, ours: Numbers, theirs: Numbers) -> Mask:
        """Mark the rows on which two sets of answers are the same, apart from rounding."""
        if ours.dtype.kind == "f":
            return np.isclose(ours, theirs, rtol=1e-4, atol=1e-3 * float(np.std(theirs)))
        return np.asarray((ours == theirs).reshape(len(ours), -1).all(axis=1))

    def residuals(self, predictions: Predictions) -> Floats | None:
        """Give each row's score less its label, or NaN. They average to 0 where the model fits the labels."""
        return None

    def extreme_answers(self, predictions: Predictions) -> list[float] | None:
        """List the answers that take a figure furthest, to fill in for rows that lack a label or a prediction."""
        return None

    def decisions(self, predictions: Predictions) -> Codes | None:
        """Number each row's decision, so that `flip_rate` can tell whether two rows got the same."""
        return None

    def compared_values(self, predictions: Predictions) -> ComparedValues | None:
        """Give what `counterfactual_gap` compares."""
        return None

    @property
    def balanced_classes(self) -> tuple[str, ...]:
        """The classes that `prediction_ratio` is taken over."""
        return self.classes

    @property
    def true_classes(self) -> Numbers:
        """Each label's index among the `balanced_classes`, or `BLANK`."""
        return self.labels if self.classes else np.arange(0)

    def balanced_counts(
        self, rows: GroupedRows, predictions: Predictions, sums: list[GroupedRows]
    ) -> ClassCounts | None:
        """Count the `balanced_classes` in rows whose `sums` have been taken."""
        return next((found for found in sums if isinstance(found, ClassCounts)), None)

    def groups_in_labels(self, other_labels: Column | None = None) -> Categories:
        """Give the groups that the labels name, of its own rows or of others."""
        raise InputError(f'The labels of the task "{self.name}" name no groups.')

    def review(self, predictions: Predictions, notes: Notes) -> None:
        """Note what only this task can see to be odd."""

    @property
    def constant_remedy(self) -> str:
        return "Check the threshold, positive_label and the column or model that gives the predictions."

    def describe_constant(self, predictions: Predictions) -> str | None:
        """Say in a sentence that the predictions tell no rows apart, if that is so."""
        answers = predictions.answers
        return "Every row has the same prediction." if (answers == answers[0]).all() else None

    def describe_selection(self, decision: Decision, source: DatasetSpec) -> str | None:
        """Say in a sentence who counts as selected, where the task selects anyone."""
        return None


class Outcome(NamedTuple):
    """One thing that is decided about a row. A classifier has one, and a multi-label model has one for each label."""

    task: Task
    name: str | None = None
    """It has none where it is the task's only one."""

    column: int | None = None

    def predictions_in(self, whole: Predictions) -> Predictions:
        if self.column is None:
            return whole
        scores = None if whole.scores is None else whole.scores[:, self.column].copy()
        return Predictions(whole.answers[:, self.column].astype(np.int32), scores)


def find_task(name: str) -> type[Task]:
    task: type[Task] = importlib.import_module(f"evenhand_engine.outcomes.tasks.{name}").TASK
    return task


def judged_columns(target: FairnessTarget, task: Task) -> Sequence[int | None]:
    """List the `column` of each outcome that a target is judged for."""
    if target.labels:
        return find_outcomes(target.labels, task.names, "A target")
    return range(len(task.names)) or [None]


def find_outcomes(wanted: Sequence[str], names: Sequence[str], asker: str) -> list[int]:
    found = [find_name(name.removeprefix(JOINED), names) for name in wanted]
    if None in found:
        raise InputError(f'{asker} names the label "{wanted[found.index(None)]}". The labels are {listed(names)}.')
    if len(set(found)) < len(found):
        raise InputError(f"{asker} names a label twice: {listed(wanted)}.")
    return [index for index in found if index is not None]


def read_scores(table: Table, column: str) -> Floats:
    """Read a column of predicted numbers, and leave out the rows that have none."""
    scores = table.numbers(column, blanks=True, prefer_joined=True, unknown=table.spec.unknown)
    table.leave_out_unpredicted(np.isnan(scores), column)
    return scores
