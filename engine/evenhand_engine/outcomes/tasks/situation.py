"""The task of naming what happens in an image: a verb, and a noun for each of the verb's roles."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Categories, Codes, Mask, Numbers
from evenhand_engine.data.cells import Column, texts
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.situations import Situation, Space
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.situations import SituationSpec


@dataclass(frozen=True)
class NounGroups:
    """The groups that one role's nouns fall into."""

    role: str
    names: tuple[str, ...]
    of_noun: Mapping[str, int]

    @classmethod
    def read(cls, spec: SituationSpec, space: Space) -> Self:
        roles = sorted({role for own in space.roles.values() for role in own})
        if spec.groups and spec.role not in roles:
            raise InputError(f'No verb of {space.name} has the role "{spec.role}". The roles are {listed(roles)}.')
        of_noun: dict[str, int] = {}
        for index, nouns in enumerate(spec.groups.values()):
            for noun in as_list(nouns):
                if of_noun.setdefault(space.find_noun(noun), index) != index:
                    raise InputError(f'situation.groups puts the noun "{noun}" in two groups.')
        return cls(spec.role, tuple(spec.groups), of_noun)

    def of(self, situation: Situation | None) -> int:
        """A situation is in a group if some frame names that group, and no frame names another."""
        nouns = [frame.get(self.role, "") for frame in situation.frames] if situation else []
        found = {self.of_noun[noun] for noun in nouns if noun in self.of_noun}
        return found.pop() if len(found) == 1 else BLANK

    def codes(self, situations: Sequence[Situation | None] | Numbers) -> Codes:
        return np.array([self.of(situation) for situation in situations], np.int32)


@dataclass(frozen=True, kw_only=True)
class SituationRecognition(Task):
    labels: Numbers
    """Each row's annotated `Situation`, or None."""

    space: Space
    groups: NounGroups
    training: Counter[tuple[str, int]] | None = None
    """How many training images have each verb and group."""

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        assert plan.situation is not None
        uri, column = plan.situation.space.uri, str(table.spec.label_column)
        space = Space.parse(table.read_other_file(uri), uri.rpartition("/")[2])
        groups, training = NounGroups.read(plan.situation, space), None
        if plan.situation.training is not None:
            cells = table.read_other_column(plan.situation.training, column)
            situations, faults = _parse(cells, space)
            if faults:
                raise InputError(f"{cells}, row {min(faults) + 1}: {faults[min(faults)]}")
            _review_nouns(situations, space, cells.table, table.notes)
            training = Counter((each.verb, groups.of(each)) for each in situations if each)
        labels = _read(table, column, space, is_prediction=False)
        return cls(labels=labels, has_labels=True, space=space, groups=groups, training=training)

    @property
    def labelled(self) -> Mask:
        return self.labels.astype(bool)

    @property
    def balanced_classes(self) -> tuple[str, ...]:
        return self.groups.names

    @property
    def true_classes(self) -> Codes:
        return self.groups.codes(self.labels)

    def groups_in_labels(self, other_labels: Column | None = None) -> Categories:
        if other_labels is not None:
            return Categories(self.groups.names, self.groups.codes(_parse(other_labels, self.space)[0]))
        codes = self.true_classes
        if absent := [name for index, name in enumerate(self.groups.names) if index not in codes]:
            raise InputError(f'No annotation has {listed(absent)} as its "{self.groups.role}". Check situation.groups.')
        return Categories(self.groups.names, codes)

    def read_predictions(self, table: Table) -> Predictions:
        column = str(table.spec.prediction_column)
        situations = _read(table, column, self.space, is_prediction=True)
        table.leave_out_unpredicted(~situations.astype(bool), column)
        return Predictions(np.array([each.text() if each else "" for each in situations]))

    def predictions_from(self, outputs: Outputs) -> Predictions:
        assert outputs.situations is not None
        return Predictions(outputs.situations)

    def sums(self, rows: GroupedRows, predictions: Predictions) -> list[GroupedRows]:
        scores = np.array(list(map(_scores, self.labels, situations_in(predictions)))).reshape(-1, 3)
        return [self.row_scores(rows, scores)]

    def balanced_counts(
        self, rows: GroupedRows, predictions: Predictions, sums: list[GroupedRows]
    ) -> ClassCounts | None:
        """Give each row's annotated and predicted group. Either is `BLANK` where the role has another noun."""
        if not self.groups.names:
            return None
        label, prediction = (
            self.groups.codes(each).astype(np.int64) for each in (self.labels, situations_in(predictions))
        )
        return ClassCounts(**vars(rows), label=label, prediction=prediction, rows=np.ones(len(label)), positive=None)

    def review(self, predictions: Predictions, notes: Notes) -> None:
        """Check that the predictions have only the verbs, roles and nouns of the space."""
        situations = situations_in(predictions)
        for situation in situations:
            try:
                self.space.check(situation)
            except InputError as error:
                raise InputError(f"The model was built for other verbs or roles: {error}") from error
        _review_nouns(situations, self.space, "the predictions", notes)


TASK = SituationRecognition
# Every breakdown reads the same predictions again.
_parse_prediction = lru_cache(maxsize=2**17)(Situation.parse)


def situations_in(predictions: Predictions) -> list[Situation]:
    """An answer is a situation as JSON, which needs no vocabulary to be read and no pickle to be stored."""
    return list(map(_parse_prediction, predictions.answers.tolist()))


def _review_nouns(situations: Sequence[Situation | None] | Numbers, space: Space, source: str, notes: Notes) -> None:
    """A noun that the space lacks is in no group, and equals no other spelling of itself."""
    if unknown := sorted({noun for each in situations if each for noun in space.unknown_nouns(each)}):
        notes.doubt(
            "unknown_noun",
            f"These nouns are in {source}, but not in {space.name}: {listed(unknown)}.",
            "Write each noun as its id in that file, and an empty role as an empty text.",
        )


def _scores(label: Situation | None, prediction: Situation) -> tuple[float, float, float]:
    """Say whether the verb is right, for what share of its roles some annotator gave the noun, and whether for all."""
    if label is None or label.verb != prediction.verb:
        return 0.0, 0.0, 0.0
    (frame,) = prediction.frames
    right = sum(any(given.get(role) == noun for given in label.frames) for role, noun in frame.items())
    return 1.0, right / len(label.frames[0]), right == len(label.frames[0])


def _read(table: Table, name: str, space: Space, *, is_prediction: bool) -> Numbers:
    column = table.column(name, prefer_joined=is_prediction)
    situations, faults = _parse(column, space, is_prediction=is_prediction)
    table.reject(np.array(list(faults), np.intp), name, faults.__getitem__, prefer_joined=is_prediction)
    if not is_prediction:
        _review_nouns(situations, space, column.table, table.notes)
    return situations


def _parse(column: Column, space: Space, *, is_prediction: bool = False) -> tuple[Numbers, dict[int, str]]:
    """Return each cell's situation or None, and what is wrong with each cell that cannot be read."""
    if column.cells.type.num_fields:
        raise InputError(f"{column} holds nested values. Write each situation as JSON text.")
    situations, faults = np.full(len(column.cells), None, object), {}
    for row, text in enumerate(texts(column).to_pylist()):
        if text is None:
            continue
        try:
            situation = Situation.parse(text)
            space.check(situation)
            if is_prediction and len(situation.frames) > 1:
                raise InputError(f"a prediction has one frame, and this has {len(situation.frames)}.")
            situations[row] = situation
        except InputError as error:
            faults[row] = str(error)
    return situations, faults
