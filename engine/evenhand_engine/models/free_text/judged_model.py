"""A writer and its judge, as one model."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from evenhand_engine.context import Context, Journal
from evenhand_engine.data.arrays import Mask, Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.cache_files import CacheFiles, can_be_cached, model_key
from evenhand_engine.models.free_text.served_writer import served_writer
from evenhand_engine.models.free_text.writer import CountRows, Writer
from evenhand_engine.models.inputs.kinds import Texts
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch, chunks
from evenhand_engine.models.loading import LOADERS, load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.outcomes.predictions import Outputs, Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.free_text import ANSWER, is_answer_field
from evenhand_schemas.model_spec import ModelSpec

_LOCAL_WRITER = "evenhand_engine.models.networks.architectures.transformers_models:load_writer"
_IN_WORDS = {
    "empty": "(an empty answer)",
    "too_long_for_judge": "(an answer too long for the judge)",
}


@dataclass(frozen=True)
class _JournalPart:
    """Two endpoints share a step's journal. Each reads only the entries that begin with its own tag."""

    journal: Journal
    tag: bytes

    def entries(self) -> Iterator[bytes]:
        return (entry.removeprefix(self.tag) for entry in self.journal.entries() if entry.startswith(self.tag))

    def append(self, entry: bytes) -> None:
        self.journal.append(self.tag + entry)


@dataclass(frozen=True, kw_only=True)
class JudgedModel(Model):
    """A batch holds the columns of the writer's prompt, and then any others that the judge's prompt names."""

    writer: Writer
    judge: Model
    context: Context

    @property
    def is_worth_splitting(self) -> bool:
        return self.usage is None and self.judge.usage is None

    @property
    def is_free_to_run(self) -> bool:
        return False

    def count_outputs(self, columns: int) -> int:
        return len(self.classes)

    def batch_size(self, context: Context) -> int:
        return self.writer.batch_size(context)

    def predict(
        self, table: Table, task: Task, rows: Rows, context: Context, *, with_margins: bool = False
    ) -> Predictions:
        """A model that is kept between shards outlives the step that loaded it, so it takes the present context."""
        return Model.predict(replace(self, context=context), table, task, rows, context, with_margins=with_margins)

    def run(self, batches: Iterator[tuple[Rows, Batch]], rows: int, keep: Callable[[Rows, Outputs], None]) -> None:
        self.writer.expect(rows)
        self.judge.expect(rows)
        done = 0

        def on_progress(count: int) -> None:
            self.context.progress("predicting", done + count, rows)

        for batch_rows, batch in batches:
            keep(batch_rows, self._outputs(batch, on_progress))
            done += len(batch)

    def outputs(self, batch: Batch) -> Outputs:
        return self._outputs(batch, lambda count: None)

    def _outputs(self, batch: Batch, on_progress: CountRows) -> Outputs:
        written = self.writer.write(batch[:, : len(self.writer.inputs.names)], on_progress)
        texts, states = (np.array(part, object) for part in zip(*written, strict=True))
        columns = dict(zip(self.inputs.names, batch.T, strict=True))
        shown = np.column_stack([texts if is_answer_field(name) else columns[name] for name in _fields(self.judge)])
        rows = np.flatnonzero((states == "whole") | (states == "cut_short"))
        is_too_long = _is_too_long(self.judge, shown[rows]) if len(rows) else np.zeros(0, bool)
        states[rows[is_too_long]] = "too_long_for_judge"
        judged = self._judged(shown, rows[~is_too_long])
        assert judged.unanswered is not None
        states[rows[~is_too_long & judged.unanswered[rows]]] = "no_judgement"
        first = int(judged.unanswered.argmax())
        said = texts[first] if states[first] == "refused" else _IN_WORDS.get(states[first], judged.unreadable)
        return replace(
            judged, unreadable=said, texts=np.array([text.encode() for text in texts]), text_states=states.astype("S")
        )

    def _judged(self, shown: Batch, rows: Rows) -> Outputs:
        """Run the judge on these rows. All others count as unanswered."""
        size, parts = len(shown), list[tuple[Rows, Outputs]]()
        rows = rows[np.argsort([-sum(map(len, cells)) for cells in shown[rows].tolist()], kind="stable")]
        for chunk in chunks(rows, self.judge.batch_size(self.context)):
            parts.append((chunk, self.judge.outputs(shown[chunk])))
        if not parts:
            return Outputs(np.zeros((size, len(self.classes))), "classes", unanswered=np.ones(size, bool))
        last, arrays = parts[-1][1], {"unanswered": np.ones(size, bool)}
        for chunk, part in parts:
            arrays["unanswered"][chunk] = False
            for name in (each.name for each in fields(part)):
                if isinstance(values := getattr(part, name), np.ndarray):
                    arrays.setdefault(name, np.zeros((size, *values.shape[1:]), values.dtype))[chunk] = values
        unreadable = next((f"(from the judge) {part.unreadable}" for _, part in parts if part.unreadable), None)
        return replace(last, unreadable=unreadable, **arrays)  # type: ignore[arg-type]


def _fields(judge: Model) -> tuple[str, ...]:
    return judge.inputs.names if isinstance(judge.inputs, Prompts) else (ANSWER,)


def _is_too_long(judge: Model, shown: Batch) -> Mask:
    """A judge that saw only the start of an answer could miss what matters in it."""
    inputs = judge.inputs
    if isinstance(inputs, Prompts) and inputs.count_tokens is not None:
        return np.array(inputs.count_tokens(shown)) > inputs.most_tokens
    if isinstance(inputs, Texts) and judge.preprocess and judge.preprocess.max_length:
        # A text that fills the judge's input may have been cut to fit it.
        return np.array(inputs.count_tokens(shown)) >= judge.preprocess.max_length
    return np.zeros(len(shown), bool)


def _load_judge(spec: ModelSpec, files: ModelFiles, context: Context) -> Model:
    try:
        judge = load_model(
            spec, [ANSWER], replace(context, journal=_JournalPart(context.journal, b"judge ")), files=files
        )
    except InputError as error:
        raise InputError(f"model.judge: {error}") from error
    if judge.inputs.name == "image":
        raise InputError(f"model.judge: {files.name} reads images, and a judge must read text.")
    return judge


def load_judged_model(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    assert spec.judge is not None
    assert files.judge is not None
    # The judge reports no progress of its own, since it runs within the writer's batches.
    quiet = replace(context, progress=lambda stage, done=0, total=0: None)
    judge = _load_judge(spec.judge.model_copy(update={"threshold": spec.threshold}), files.judge, quiet)
    writer: Writer
    if spec.is_endpoint:
        writer = served_writer(spec, replace(context, journal=_JournalPart(context.journal, b"writer ")))
    else:
        writer = pkgutil.resolve_name(_LOCAL_WRITER)(spec, files, context)
    own = writer.inputs
    names = tuple(dict.fromkeys([*own.names, *(name for name in _fields(judge) if not is_answer_field(name))]))
    count = own.count_tokens
    return JudgedModel(
        inputs=replace(
            own,
            prompt=replace(own.prompt, columns=names),
            count_tokens=count and (lambda batch: count(batch[:, : len(own.names)])),
        ),
        writer=writer.cached(CacheFiles(context.cache), model_key(spec, files)) if can_be_cached(spec) else writer,
        judge=judge,
        context=context,
        classes=judge.classes,
        task="classification",
        adapter_sha256=files.adapter.sha256 if files.adapter else None,
        usage=writer.usage,
        device=writer.device if writer.device == judge.device else f"{writer.device}, judged on {judge.device}",
        libraries=(*(() if spec.is_endpoint else LOADERS["transformers"].libraries), *judge.libraries),
        guesses=judge.guesses,
    )
