"""The task of choosing one class for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Codes, Floats, Mask, Numbers, blocks, recode
from evenhand_engine.data.names import as_text, listed
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.columns.class_columns import (
    ClassColumn,
    class_codes,
    class_key,
    classes_of_table,
    find_class,
    find_positive,
    label_column,
    prediction_column,
    refuse_boxes,
)
from evenhand_engine.outcomes.columns.class_doubts import review_classes, review_scores
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import ComparedValues, Task, read_scores
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import AllScores, ClassCounts, ScoredRows, count_classes
from evenhand_schemas.base import Label
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import USUAL_THRESHOLD, DatasetSpec


@dataclass(frozen=True, kw_only=True)
class Classification(Task):
    labels: Codes
    """Each row's index among the classes, or `BLANK`."""

    score_of: int | None = None
    """The class that the spec says the scores are for."""

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> "Classification":
        task = cls._read_classes(plan, table, model_classes)
        return MergedClasses.of(task, table, plan.positive_labels) if len(plan.positive_labels) > 1 else task

    @classmethod
    def _read_classes(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        if table.spec.label_threshold is None:
            refuse_boxes(table)
        predictions = prediction_column(table)
        named = model_classes or (list(table.spec.score) if isinstance(table.spec.score, dict) else None)
        labels = label_column(table, named or (predictions.values.names if predictions else ()), plan.positive_label)
        classes = tuple(named or _classes_in(table, labels, predictions, plan.positive_label))
        whose = "the table's" if model_classes is None else "the model's"
        codes = class_codes(table, labels, classes, whose) if labels else np.full(table.size, BLANK, np.int32)
        if model_classes is not None and predictions is not None:
            # A prediction that is no class is refused now, and not after the model has run.
            class_codes(table, predictions, classes, whose)
        positive, score_of = find_positive(table, classes, plan.positive_label), plan.decision.score_of
        task = cls(
            labels=codes,
            has_labels=labels is not None,
            classes=classes,
            positive=positive,
            score_of=None if score_of is None else find_class(table, classes, score_of, "score_of"),
            threshold=plan.decision.threshold,
        )
        if plan.model and task.threshold is not None and positive is None and score_of is None and len(classes) == 2:
            table.notes.warn(f"With no positive_label, model.threshold was applied to {classes[1]}.")
        return task

    @property
    def name(self) -> str:
        return "classification"

    @property
    def labelled(self) -> Mask:
        return np.asarray(self.labels != BLANK)

    @property
    def scored_class(self) -> int | None:
        """The class that a row's score is for."""
        if self.score_of is not None:
            return self.score_of
        return 1 if self.positive is None and len(self.classes) == 2 else self.positive

    def read_predictions(self, table: Table) -> Predictions:
        column, score = prediction_column(table), table.spec.score
        assert not isinstance(score, list)
        if isinstance(score, dict):
            score = _in_class_order(table, score, self.classes)
        if column is None and isinstance(score, dict):
            return self._from_score_columns(table, list(score.values()))
        if column is None:
            return self._from_scores(table, str(score))
        classes = class_codes(table, column, self.classes, "the table's")
        table.leave_out_unpredicted(column.values.codes == BLANK, column.name)
        if isinstance(score, dict):
            score = None if self.scored_class is None else list(score.values())[self.scored_class]
        elif score is not None:
            self._require_scored_class(score)
        if score is None or self.scored_class is None:
            return Predictions(classes)
        predictions = Predictions(classes, read_scores(table, score))
        review_scores(predictions, self.scored_class, self.classes, table.notes)
        return predictions

    def describe_selection(self, decision: Decision, source: DatasetSpec) -> str | None:
        if self.positive is None:
            return None
        selected = f'A row counts as selected where it is predicted as "{self.positive_label}"'
        cuts_one_score = decision.made_by == "scores" and isinstance(source.score, str)
        threshold = USUAL_THRESHOLD if self.threshold is None and cuts_one_score else self.threshold
        if threshold is None or self.scored_class is None:
            return f"{selected}."
        score = "the model's probability of" if decision.made_by == "model" else "its score for"
        side = f"{threshold:g} or more" if self.scored_class == self.positive else f"below {threshold:g}"
        return f'{selected}, which is where {score} "{self.classes[self.scored_class]}" is {side}.'

    def predictions_from(self, outputs: Outputs) -> Predictions:
        values, scored = outputs.values, self.scored_class
        if values.shape[1] == 1:
            # A single output stands for the second class against the first.
            values = np.hstack([np.zeros_like(values) if outputs.kind == "logits" else 1 - values, values])
        classes = likeliest(values) if outputs.own_classes is None else outputs.own_classes
        if scored is None or outputs.kind == "classes":
            return Predictions(classes)
        values = values.astype(np.float64)
        with np.errstate(invalid="ignore"):
            scores = _chance_of(values, scored) if outputs.kind == "logits" else values[:, scored].clip(0, 1)
        return self.with_threshold(Predictions(classes, scores))

    def with_threshold(self, predictions: Predictions) -> Predictions:
        if self.threshold is None or self.scored_class is None or predictions.scores is None:
            return predictions
        # Models compute in single precision, where 0.7 lies just below the double 0.7.
        scores = predictions.scores.astype(np.float32)
        return replace(predictions, answers=thresholded(scores, self.threshold, self.scored_class))

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        if predictions.tied is not None:
            counts = self._count_with_ties(rows, predictions, predictions.tied)
        else:
            counts = self.count(rows, predictions.answers)
        if predictions.scores is None:
            return [counts]
        labelled = rows if rows.is_plain and self.labelled.all() else rows.scaled(self.labelled)
        return [
            counts,
            ScoredRows(**vars(labelled), scores=predictions.scores, positive=self.labels == self.scored_class),
            AllScores(**vars(rows), scores=predictions.scores),
        ]

    def residuals(self, predictions: Predictions) -> Floats | None:
        if predictions.scores is None:
            return None
        return np.where(self.labelled, predictions.scores - (self.labels == self.scored_class), np.nan)

    def extreme_answers(self, predictions: Predictions) -> list[float]:
        return [*dict.fromkeys([*range(min(len(self.classes), 4)), self.positive or 0])]

    def decisions(self, predictions: Predictions) -> Codes:
        """A tie for the last places is a lottery, which is a decision of its own."""
        answers = predictions.answers
        return answers if predictions.tied is None else np.where(predictions.tied, BLANK, answers)

    def compared_values(self, predictions: Predictions) -> ComparedValues | None:
        if self.scored_class is None:
            return None
        name, scores = self.classes[self.scored_class], predictions.scores
        if scores is None:
            return ComparedValues(1.0 * (predictions.answers == self.scored_class), f'rate of "{name}"', True)
        return ComparedValues(scores, f'score for "{name}"', bool(scores.min() >= 0 and scores.max() <= 1))

    def describe_constant(self, predictions: Predictions) -> str | None:
        answers = predictions.answers
        if predictions.tied is not None:
            return "Every row has the same score." if predictions.tied.all() else None
        if answers.min() == answers.max():
            return f'Every prediction is "{self.classes[answers[0]]}".'
        if self.positive is not None and not (answers == self.positive).any():
            return f'No row is predicted as "{self.positive_label}".'
        return None

    def count(self, rows: GroupedRows, predicted: Codes) -> ClassCounts:
        if rows.partner is not None:
            # Each block would repeat most of the people.
            return count_classes(rows, self.labels, predicted, len(self.classes), self.positive)
        return ClassCounts.merged(
            [
                count_classes(rows.take(block), self.labels[block], predicted[block], len(self.classes), self.positive)
                for block in blocks(len(predicted))
            ]
        )

    def _count_with_ties(self, rows: GroupedRows, predictions: Predictions, tied: Mask) -> ClassCounts:
        """Count each tied row partly as selected and partly as not, as a lottery would on average."""
        classes = predictions.answers
        parts = []
        for chosen, predicted, share in (
            (~tied, classes, 1.0),
            (tied, classes, predictions.tied_share),
            (tied, 1 - classes, 1 - predictions.tied_share),
        ):
            at = np.flatnonzero(chosen)
            counts = self.take(at).count(rows.take(at), predicted[at])
            squares = None if counts.squared_weight is None else counts.squared_weight * share
            parts.append(
                replace(counts, weight=counts.weight * share, squared_weight=squares, rows=counts.rows * share)
            )
        return ClassCounts.merged(parts)

    def _require_scored_class(self, column: str) -> int:
        if self.scored_class is None or (self.positive is None and self.score_of is None):
            raise InputError(
                f'Set positive_label to the class that "{column}" scores. The labels are {listed(self.classes)}.'
            )
        return self.scored_class

    def _from_scores(self, table: Table, column: str) -> Predictions:
        scored, scores = self._require_scored_class(column), read_scores(table, column)
        if len(self.classes) > 2:
            raise InputError(
                f"One score cannot choose among the classes {listed(self.classes)}. Give dataset.prediction too, or "
                "map each class to its column in dataset.score. If a label means that there is none, list it in "
                "dataset.unknown."
            )
        low, high = np.nanmin(scores), np.nanmax(scores)
        is_cut_later = table.spec.select_top or table.spec.operating_point
        if self.threshold is None and not is_cut_later and (low < 0 or high > 1):
            detail = f"Scores run from {low:g} to {high:g}, and were cut at the default of 0.5."
            table.notes.doubt("default_threshold", detail, "Set dataset.threshold.")
        cut = USUAL_THRESHOLD if self.threshold is None else self.threshold
        threshold = table.as_stored(cut, column, prefer_joined=True)
        return Predictions(thresholded(scores, threshold, scored), scores)

    def _from_score_columns(self, table: Table, columns: list[str]) -> Predictions:
        """The class with the highest score wins, unless a threshold is given for one of two classes."""
        if self.threshold is not None:
            return self._from_scores(table, columns[self._require_scored_class(columns[0])])
        scores = np.column_stack([read_scores(table, column) for column in columns])
        if self.scored_class is None:
            return Predictions(likeliest(scores))
        return Predictions(likeliest(scores), scores[:, self.scored_class].copy())


@dataclass(frozen=True, kw_only=True)
class MergedClasses(Classification):
    """Several positive labels as one class, and all the others as another. A row's score is the sum of theirs."""

    original: tuple[str, ...]
    sides: tuple[int, ...]
    """For each original class: 1 if it is positive, and otherwise 0."""

    @classmethod
    def of(cls, task: Classification, table: Table, positive_labels: list[Label]) -> Classification:
        chosen = {find_class(table, task.classes, each, "positive_label") for each in positive_labels}
        if len(chosen) == 1:
            return replace(task, positive=min(chosen))
        if len(chosen) == len(task.classes):
            raise InputError(f"positive_label names every class ({listed(task.classes)}), so every row is selected.")
        sides = tuple(int(code in chosen) for code in range(len(task.classes)))
        name = " or ".join(task.classes[code] for code in sorted(chosen))
        return cls(
            labels=recode(task.labels, list(sides)),
            has_labels=task.has_labels,
            classes=(f"not {name}", name),
            positive=1,
            threshold=task.threshold,
            original=task.classes,
            sides=sides,
        )

    def read_predictions(self, table: Table) -> Predictions:
        column, score = prediction_column(table), table.spec.score
        if column is None and isinstance(score, str):
            return self._from_scores(table, score)
        scores = read_scores(table, score) if isinstance(score, str) else None
        if isinstance(score, dict):
            columns = _in_class_order(table, score, self.original).values()
            each = np.column_stack([read_scores(table, name) for name in columns])
            found = self._merged(likeliest(each), each)
            if column is None:
                return self.with_threshold(found)
            scores = found.scores
        assert column is not None
        answers = recode(class_codes(table, column, self.original, "the table's"), list(self.sides))
        table.leave_out_unpredicted(column.values.codes == BLANK, column.name)
        if scores is not None:
            review_scores(Predictions(answers, scores), 1, self.classes, table.notes)
        return Predictions(answers, scores)

    def predictions_from(self, outputs: Outputs) -> Predictions:
        classes = likeliest(outputs.values) if outputs.own_classes is None else outputs.own_classes
        if outputs.kind == "classes":
            return self._merged(classes, None)
        values = outputs.values.astype(np.float64)
        with np.errstate(invalid="ignore"):
            return self._merged(classes, special.softmax(values, 1) if outputs.kind == "logits" else values.clip(0, 1))

    def _merged(self, classes: Codes, scores: Floats | None) -> Predictions:
        if scores is None:
            return Predictions(recode(classes, list(self.sides)))
        total = scores @ np.array(self.sides)
        # Rounding can carry a sum of probabilities just past 1.
        return Predictions(recode(classes, list(self.sides)), np.where(np.isclose(total, 1), total.clip(max=1), total))


TASK = Classification


def _in_class_order(table: Table, score: dict[str, str], classes: tuple[str, ...]) -> dict[str, str]:
    """Beside a model, the classes are in the model's order."""
    if tuple(score) == classes:
        return score
    places = {find_class(table, classes, name, "dataset.score"): name for name in score}
    if len(places) < len(classes):
        raise InputError(f"dataset.score must name a column for each of {listed(classes)}.")
    return {places[at]: score[places[at]] for at in sorted(places)}


def likeliest(values: Numbers) -> Codes:
    """Pick each row's highest column. Two columns are compared directly, which is several times quicker."""
    return np.asarray(values[:, 1] > values[:, 0] if values.shape[1] == 2 else values.argmax(1), np.int32)


def _chance_of(logits: Floats, column: int) -> Floats:
    """Take one column of the softmax. With two columns, the logistic function is the same and much quicker."""
    if logits.shape[1] == 2:
        return special.expit(logits[:, column] - logits[:, 1 - column])
    return special.softmax(logits, axis=1)[:, column].copy()


def thresholded(scores: Numbers, threshold: float | Floats, scored_class: int) -> Codes:
    """Choose between two classes: the scored one from the threshold up, and the other below it."""
    return np.where(scores >= threshold, np.int32(scored_class), np.int32(1 - scored_class))


def _classes_in(
    table: Table, labels: ClassColumn | None, predictions: ClassColumn | None, positive_label: Label | None
) -> tuple[str, ...]:
    """Find the classes in the table. With scores alone, the spec may have to name one of the two."""
    named = [as_text(name) for name in (table.spec.score_of, positive_label) if name is not None]
    classes = (
        tuple({class_key(name): name for name in named}.values()) if labels is None and predictions is None else ()
    )
    if len(classes) == 1 and positive_label is None and class_key(classes[0]) in ("0", "1"):
        return "0", "1"
    if len(classes) == 1:
        return f"not {classes[0]}", classes[0]
    classes = classes or classes_of_table(table, labels, predictions)
    review_classes(labels, predictions, table.notes)
    return (*classes, f"not {classes[0]}") if len(classes) == 1 and predictions is None else classes
