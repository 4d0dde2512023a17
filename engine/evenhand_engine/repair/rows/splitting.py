"""Give each row one use: training, the search, or certifying what the search found."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import open_sample
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Mask, Rows
from evenhand_engine.data.cells import keys
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.inputs.readers import InputReader
from evenhand_engine.models.model import Model
from evenhand_engine.models.predictor import ModelInfo, Predictor
from evenhand_engine.outcomes.task import Outcome, Task
from evenhand_engine.plan.plan import Plan
from evenhand_engine.repair.rows.copies import Copies, find_copies, input_columns
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.errors import InputError

_TRAIN, _VERIFY, _SEARCH = range(3)
_CARVED = [_VERIFY, _TRAIN, _SEARCH, _TRAIN, _VERIFY, _TRAIN]
# A third of the evaluation rows are set aside for the search, and not many more than this.
_ENOUGH_TO_SEARCH = 20_000


@dataclass(frozen=True)
class Part:
    """Some of a table's rows, in ascending order."""

    table: Table
    sample: Sample
    """This covers the whole table."""

    reader: InputReader | None
    rows: Rows

    @property
    def inputs(self) -> InputReader:
        assert self.reader is not None
        return self.reader

    def where(self, kept: Mask | Rows) -> Self:
        return replace(self, rows=self.rows[kept])

    def good(self) -> Self:
        return self.where(~self.table.bad[self.rows])

    def labelled(self) -> Self:
        return self.where(self.sample.task.labelled[self.rows])

    def of(self, outcome: Outcome) -> Self:
        task = next(own.task for own in self.sample.task.outcomes() if own.column == outcome.column)
        return replace(self, sample=replace(self.sample, task=task))


@dataclass(frozen=True)
class LentRows:
    """Training rows that the search uses, so that no evaluation row need be set aside for it."""

    positions: Rows
    """Their places among the training part's rows."""

    unseen_shift: Floats
    """What to add to the model's logits on them, to make those what they would be had it never seen these rows."""


@dataclass(frozen=True)
class DataSplit:
    training: Part
    extra: Part | None
    search: Part
    """The evaluation rows that are set aside for the search. There are none where training rows were lent to it."""

    verification: Part
    """The other evaluation rows. They play no part in choosing the path, so they can certify a point on it."""

    also_in_training: int
    notes: Notes
    lent: LentRows | None = None

    @property
    def evaluation_rows(self) -> Rows:
        return np.union1d(self.search.rows, self.verification.rows)

    def of(self, outcome: Outcome) -> Self:
        """Keep one outcome's labels, and the training rows that have one."""
        training, search, verification = (part.of(outcome) for part in (self.training, self.search, self.verification))
        if self.lent is None and not len(search.labelled().rows):
            which = "" if outcome.name is None else f' for the label "{outcome.name}"'
            raise InputError(f"There are too few labelled rows{which} to both search for a repair and verify it.")
        return replace(self, training=training.labelled(), search=search, verification=verification)

    def predicted(self, predictor: Predictor, rows: Rows, context: Context) -> PredictedTable:
        """Run a predictor on these rows of the evaluation table."""
        table, sample = self.search.table, self.search.sample
        return PredictedTable(table, sample, predictor.predict(table, sample.task, rows, context), predictor)


def split_rows(settings: Settings, model: Model | None, trains: bool, context: Context) -> DataSplit:
    def whole(plan: Plan) -> Part:
        table, sample = open_sample(plan, model or ModelInfo(), context)
        return Part(table, sample, model.inputs.reader(table, context) if model else None, table.good_rows)

    evaluation = whole(settings.plan)
    check_measurable(settings.plan, evaluation.sample)
    # Quantiles of another table would be other groups.
    same_bins = replace(settings.plan, bins=dict(evaluation.table.cut_points))
    training, extra = (
        whole(replace(same_bins, source=source)) if source else None
        for source in (settings.training, settings.method.dataset)
    )
    if training and training.sample.task.names != evaluation.sample.task.names:
        raise InputError("dataset and evaluation_dataset must name the same labels, in the same order.")
    context.progress("splitting the rows")
    marks, notes = _identity_marks(evaluation), Notes()
    unseen = _unseen(evaluation, marks, [part for part in (training, extra) if part], notes)
    repeated = int((~unseen).sum())
    evaluation, marks = evaluation.where(unseen), [row for row, kept in zip(marks, unseen, strict=True) if kept]

    set_aside = [_VERIFY, _SEARCH, *[_VERIFY] * max(1, len(marks) // _ENOUGH_TO_SEARCH - 2)]
    uses = _deal(
        evaluation.sample.take(evaluation.rows),
        settings.plan.attributes,
        marks,
        _CARVED if training is None and trains else set_aside,
        np.random.default_rng(settings.plan.seed),
    )
    if training is None and model is not None:
        notes.doubt(
            "no_evaluation_dataset",
            "With no evaluation_dataset, the repair was verified on rows carved from dataset. "
            "If the model was trained on them, every figure here is too hopeful.",
            "Unless the model never saw these rows, give others as evaluation_dataset.",
        )
    search, verification = evaluation.where(uses == _SEARCH), evaluation.where(uses == _VERIFY)
    if not len(search.labelled().rows):
        raise InputError("There are too few labelled rows, or clusters, to both search for a repair and verify it.")
    training = (training or evaluation.where(uses == _TRAIN)).labelled()
    return DataSplit(training, extra and extra.labelled(), search, verification, repeated, notes)


def _unseen(evaluation: Part, marks: list[list[Hashable]], trained_on: list[Part], notes: Notes) -> Mask:
    """Mark the evaluation rows that are not also training rows."""
    # Rows of two files can share only an id or an image.
    related = [
        part
        for part in trained_on
        if part.table.source.sha256 == evaluation.table.source.sha256
        or part.table.spec.id
        or isinstance(part.reader, ImageReader)
    ]
    seen = {mark for part in related for row in _identity_marks(part) for mark in row}
    unseen = np.array([seen.isdisjoint(row) for row in marks], bool)
    for part in trained_on:
        if (copies := _copies(part, evaluation.where(unseen))) is None:
            continue
        unseen[np.flatnonzero(unseen)[copies.certain]] = False
        if copies.unidentified:
            notes.doubt(
                "evaluation_in_training",
                f"About {copies.unidentified:,} of the {unseen.sum():,} evaluation rows seem to be training rows, "
                "since far more share their inputs with a training row than chance allows.",
                "Give rows that the model never saw.",
            )
    if not unseen.any():
        raise InputError(
            "Every row of evaluation_dataset is also in the training data, so none can verify a repair. "
            "Give rows that the model never saw."
        )
    if not unseen.all():
        notes.warn(f"{(~unseen).sum():,} evaluation rows also occur in the training data, and were left out.")
    return unseen


def _copies(training: Part, evaluation: Part) -> Copies | None:
    """Images are identified by their bytes, so their inputs need no comparing."""
    if isinstance(training.reader, ImageReader) or not (len(training.rows) and len(evaluation.rows)):
        return None
    first, second = (input_columns(part.table, part.reader, part.rows) for part in (training, evaluation))
    return find_copies(first, second) if first and len(first) == len(second) else None


def has_one_class_a_row(task: Task) -> bool:
    return bool(task.classes) and not task.names


def _identity_marks(part: Part) -> list[list[Hashable]]:
    """List what proves that two rows are one: their place in a file, their id or their image."""
    table = part.table
    marks: list[Sequence[Hashable]] = [[(table.source.sha256, row) for row in table.stored_rows[part.rows].tolist()]]
    if table.spec.id is not None:
        marks.append(keys(table.column(table.spec.id)).take(part.rows).to_pylist())
    if isinstance(part.reader, ImageReader):
        marks.append(part.reader.fingerprints(part.rows))
    return [[mark for mark in row if mark is not None] for row in zip(*marks, strict=True)]


def _deal(
    sample: Sample,
    attributes: list[str],
    marks: list[list[Hashable]],
    pattern: list[int],
    random: np.random.Generator,
) -> Rows:
    """Give each row its use, in turn within each group and label. Copies and clusters stay together."""
    if sample.clusters is not None:
        marks = [[*row, cluster] for row, cluster in zip(marks, sample.clusters.tolist(), strict=True)]
    first_row: dict[Hashable, int] = {}
    links = np.array([(row, first_row.setdefault(mark, row)) for row, found in enumerate(marks) for mark in found])
    graph = sparse.coo_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(sample.size,) * 2)
    _, unit_of_row = sparse.csgraph.connected_components(graph, directed=False)
    _, leaders = np.unique(unit_of_row, return_index=True)

    groups = group_by(sample, attributes).codes[leaders]
    # Quantities are dealt at random. Sorting them would make the parts more alike than the margin assumes.
    labels = sample.task.labels[leaders] if has_one_class_a_row(sample.task) else sample.task.labelled[leaders]
    order = np.lexsort((random.random(len(leaders)), labels, groups))
    # Each group starts the pattern afresh, so that even a group of one is verified.
    turn = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    uses = np.empty(len(order), np.intp)
    uses[order] = np.array(pattern)[turn % len(pattern)]
    return uses[unit_of_row]
