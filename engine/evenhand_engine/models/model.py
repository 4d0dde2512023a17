"""A predictor that computes its predictions. A new kind of model extends `Model`, and implements `outputs`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.abilities import Tuner
from evenhand_engine.models.inputs.kinds import Images, InputKind, Texts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.remediation import Method

_ROWS_OF_NUMBERS, _MOST_IMAGES, _BYTES_OF_IMAGES = 16_384, 1024, 2**24
_MOST_UNLIKELY = 0.01
_FEW_ROWS = 20
# About 600 trees of 31 leaves.
_BYTES_WORTH_SPLITTING = 2**21


class PrecisionTooLowError(Exception):
    """A rounded model's output is not a number. That may be the precision's fault, and not the row's."""


@dataclass(frozen=True, kw_only=True)
class Model(ModelInfo, ABC):
    inputs: InputKind
    source: Path | None = None
    """The model's file, where it is a single file."""

    file_bytes: int = 0
    """The size of that file."""

    task: str | None = None
    """The task that it was trained for, where its file says."""

    is_backbone: bool = False
    """Whether its outputs are features, because it has no head."""

    is_rounded: bool = False
    """Whether it is one of another model's `in_lower_precisions`."""

    @abstractmethod
    def outputs(self, batch: Batch) -> Outputs:
        """Run the model on one batch."""

    @property
    def info(self) -> ModelInfo:
        return self

    def count_outputs(self, columns: int) -> int:
        """Running the model once also shows whether it fits its inputs, before any data is read."""
        return int(self.outputs(self.inputs.example(columns)).values.shape[1])

    def input_importance(self) -> Floats | None:
        """Say how much the model relies on each input, on any scale, where its file tells."""
        return None

    @property
    def is_free_to_run(self) -> bool:
        """Whether it may be tried on many made-up rows."""
        return True

    def batch_size(self, context: Context) -> int:
        """The size never depends on how much memory is free just now, so that results repeat."""
        size = _ROWS_OF_NUMBERS
        if isinstance(self.inputs, Images):
            size = min(_BYTES_OF_IMAGES // (4 * self.inputs.example(1)[0].size), _MOST_IMAGES)
        return max(1, int(size * context.batch_scale))

    @property
    def is_worth_splitting(self) -> bool:
        """Whether several workers should share its rows. A small model of a table is as quick as reading it."""
        return isinstance(self.inputs, Images | Texts) or self.file_bytes >= _BYTES_WORTH_SPLITTING

    @property
    def in_lower_precisions(self) -> Sequence["Model"]:
        """The same model in each precision that is quicker on its device, the most exact first."""
        return []

    def expect(self, rows: int) -> None:
        """Refuse, before any is paid for, more rows than the spec allows."""

    def run(self, batches: Iterator[tuple[Rows, Batch]], rows: int, keep: Callable[[Rows, Outputs], None]) -> None:
        """Pass each batch's outputs to `keep`. The batches hold `rows` rows in all."""
        for batch_rows, batch in batches:
            keep(batch_rows, self.outputs(batch))

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> Tuner[Any]:
        """Prepare to repair the model. This is called only where `why_not_tunable` is None."""
        raise NotImplementedError

    @property
    def why_not_tunable(self) -> str | None:
        """Say in a clause why no repair can change the model. It is None where one can."""
        return "there is no way to train a model of its kind"

    def _batches(self, table: Table, rows: Rows, context: Context) -> Generator[tuple[Rows, Batch], None, None]:
        yield from self.inputs.reader(table, context).batches(rows, self.batch_size(context))

    def predict(
        self, table: Table, task: Task, rows: Rows, context: Context, *, with_margins: bool = False
    ) -> Predictions:
        parts: list[Predictions] = []
        position, done, unlikely = np.zeros(table.size, np.intp), 0, 0
        look_like_probabilities: list[bool] = []

        def keep(batch_rows: Rows, outputs: Outputs) -> None:
            nonlocal done, unlikely
            broken = batch_rows[~np.isfinite(outputs.values).all(axis=1)]
            if self.is_rounded and len(broken):
                raise PrecisionTooLowError
            table.reject(broken, as_list(table.spec.input)[0], lambda row: "the model's output is not a number")
            if outputs.unanswered is not None:
                table.faults.note_answers(batch_rows, outputs.unanswered, outputs.unreadable)
            unlikely += 0 if outputs.unlikely is None else int(outputs.unlikely.sum())
            look_like_probabilities.append(outputs.look_like_probabilities)
            found = replace(task.predictions_from(outputs), texts=outputs.texts, text_states=outputs.text_states)
            parts.append(replace(found, margins=outputs.margins()) if with_margins else found)
            position[batch_rows] = done + np.arange(len(batch_rows))
            done += len(batch_rows)
            context.progress("predicting", done, len(rows))

        # A reader may hold processes, and a caller may hold an error's traceback for long.
        with closing(self._batches(table, rows, context)) as batches:
            self.run(batches, len(rows), keep)
        if not parts:
            raise InputError("None of the rows needed has a readable input.")
        if unlikely > _MOST_UNLIKELY * done:
            table.notes.doubt(
                "answers_unlikely",
                "For more than 1% of the rows, the model is very unlikely to begin its reply with any of the classes, "
                "so their scores may not be what it would decide.",
                "Name the answers in the prompt, and end it where the answer should begin.",
            )
        if done > _FEW_ROWS and all(look_like_probabilities):
            table.notes.doubt(
                "model_guessed",
                "The model's outputs were taken as logits, but they all lie from 0 to 1, as probabilities do.",
                'Set model.output_kind to "probabilities" or to "logits".',
            )
        return Predictions.merged(parts).take(position)
