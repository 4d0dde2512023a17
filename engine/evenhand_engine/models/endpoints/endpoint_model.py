"""`endpoint`: a model that someone else serves."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import BLANK, Rows
from evenhand_engine.data.names import as_text
from evenhand_engine.models.answers import allowed_answers
from evenhand_engine.models.endpoints.calls import Calls
from evenhand_engine.models.endpoints.chat_protocol import ChatCompletions
from evenhand_engine.models.endpoints.protocol import Answer, EndpointProtocol
from evenhand_engine.models.endpoints.tensor_protocols import KserveV2, Mlflow
from evenhand_engine.models.endpoints.values import ValueReader
from evenhand_engine.models.inputs.kinds import Images, InputKind
from evenhand_engine.models.inputs.preprocessing import complete_preprocess, resizing_of
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_engine.outcomes.tasks.classification import likeliest
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.prompts import Prompt

_MOST_NUMBERS_A_REQUEST = 2**20
_NEARLY_ALL = 0.9
# A batch ends only when its slowest request does, so it holds many requests for each thread.
REQUESTS_A_THREAD, _MOST_NUMBERS_A_BATCH = 256, 2**25


@dataclass
class _Replies:
    """What the replies so far have shown."""

    have_scores: bool | None = None
    """The first batch settles this, so that all of a job's predictions have one type."""


@dataclass(frozen=True, kw_only=True)
class EndpointModel(Model):
    calls: Calls
    rows_a_request: int
    needs_scores: bool
    context: Context
    replies: _Replies = field(default_factory=_Replies)
    device: str = "endpoint"

    @property
    def is_worth_splitting(self) -> bool:
        """Its limits on requests hold for the whole job, and one worker can reach them."""
        return False

    @property
    def is_free_to_run(self) -> bool:
        return False

    @property
    def why_not_tunable(self) -> str:
        return "it is behind an endpoint"

    def count_outputs(self, columns: int) -> int:
        return len(self.classes) or 1

    def batch_size(self, context: Context) -> int:
        """It ignores `batch_scale`, so that a retried job makes the same requests and finds their answers."""
        most = _MOST_NUMBERS_A_BATCH // (self.inputs.example(1)[0].size * self.rows_a_request)
        return self.rows_a_request * max(1, min(REQUESTS_A_THREAD * self.calls.limits.concurrency, most))

    def expect(self, rows: int) -> None:
        self.calls.check_cap(math.ceil(rows / self.rows_a_request))

    def run(self, batches: Iterator[tuple[Rows, Batch]], rows: int, keep: Callable[[Rows, Outputs], None]) -> None:
        self.expect(rows)
        done = 0
        for batch_rows, batch in batches:
            keep(batch_rows, self._outputs(batch, done, rows))
            done += len(batch)

    def outputs(self, batch: Batch) -> Outputs:
        return self._outputs(batch, 0, len(batch))

    def _outputs(self, batch: Batch, done: int, total: int) -> Outputs:
        parts = [batch[start : start + self.rows_a_request] for start in range(0, len(batch), self.rows_a_request)]
        keys = [json.dumps(part.tolist()).encode() if part.dtype == object else part.tobytes() for part in parts]
        answers = self.calls.ask(parts, keys, lambda rows: self.context.progress("predicting", done + rows, total))
        values = np.concatenate([self._values(answer) for answer in answers])
        if self.task != "classification":
            return Outputs(values, "probabilities")
        classes = np.concatenate(
            [likeliest(np.array(each.values)) if each.classes is None else each.classes for each in answers]
        ).astype(np.int32)
        is_scored = np.repeat([answer.values is not None for answer in answers], [len(part) for part in parts])
        if self.replies.have_scores is None and (classes != BLANK).any():
            share = np.mean(is_scored[classes != BLANK])
            self.replies.have_scores = bool(
                share > _NEARLY_ALL * (isinstance(self.inputs, Prompts) and not self.needs_scores)
            )
        if self.needs_scores and self.replies.have_scores is False:
            raise InputError("model.threshold cuts a score, and the endpoint gives only classes.")
        unreadable = next((answer.unreadable for answer in answers if answer.unreadable is not None), None)
        # Among scores, a bare answer would count as certain. Whole numbers from a table model are just that.
        if self.replies.have_scores and isinstance(self.inputs, Prompts) and (classes[~is_scored] != BLANK).any():
            classes, unreadable = np.where(is_scored, classes, BLANK), unreadable or "(with no log-probabilities)"
        kind: Any = "probabilities" if self.replies.have_scores else "classes"
        return Outputs(values, kind, classes.clip(min=0), unanswered=classes == BLANK, unreadable=unreadable)

    def _values(self, answer: Answer) -> Batch:
        if answer.values is not None:
            return np.array(answer.values, np.float64)
        return np.array(np.array(answer.classes)[:, None] == np.arange(len(self.classes)), np.float64)


def load_endpoint(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context, task: str) -> Model:
    with context.connect(spec):
        """A host or a credential that is not allowed is refused before any table is read."""
    classes = tuple(map(as_text, spec.classes or (0, 1))) if task != "regression" else ()
    inputs: InputKind = RawColumns.of([Feature(name, "any") for name in columns], spec, columns)
    preprocess = complete_preprocess(spec.preprocess, None, "endpoint") if spec.preprocess else None
    if spec.prompt is not None:
        classes, inputs = allowed_answers(spec), Prompts(Prompt.parse(spec.prompt), spec.system_prompt)
    elif preprocess is not None:
        inputs = Images(resizing_of(preprocess))
    protocol: EndpointProtocol
    if isinstance(inputs, Prompts) and spec.protocol == "openai":
        protocol = ChatCompletions(spec, inputs, classes)
    else:
        kind = Mlflow if spec.protocol == "mlflow" else KserveV2
        protocol = kind(spec, inputs, preprocess, ValueReader(spec, task, classes))
    calls = Calls(spec, protocol, context)
    most_rows = 1 if spec.protocol == "openai" else max(1, _MOST_NUMBERS_A_REQUEST // inputs.example(1)[0].size)
    return EndpointModel(
        inputs=inputs,
        classes=classes,
        task=task,
        preprocess=preprocess,
        usage=calls.usage,
        calls=calls,
        rows_a_request=min(calls.limits.batch_size, most_rows),
        needs_scores=spec.threshold is not None,
        context=context,
    )
