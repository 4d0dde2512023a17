"""Remember predictions by the content of the model and the data, so that a second audit runs no model."""

import gc
import hashlib
import io
import zipfile
from contextlib import suppress
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter, ValidationError

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.row_faults import RowFindings
from evenhand_engine.data.table import Table
from evenhand_engine.models.cache_files import CacheFiles, can_be_cached, model_key
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.lower_precision import RoundingPredictor, near_threshold, run_again, with_rows
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import files_of
from evenhand_engine.models.predictor import ModelInfo, Predictor
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.model_spec import ModelSpec

_HOW_INPUTS_ARE_READ = {
    "table",
    "sheet",
    "columns",
    "delimiter",
    "decimal",
    "encoding",
    "input",
    "count",
    "join",
    "swap",
    "label_from_folder",
    "on_bad_row",
}
_INFO, _FINDINGS = TypeAdapter(ModelInfo), TypeAdapter(RowFindings)
# The model that this process keeps between the shards of one audit, with its key.
_loaded: list[tuple[object, Model]] = []


def release_loaded_model() -> None:
    if _loaded:
        _loaded.clear()
        # A network's layers may refer to themselves, and the next model needs their memory.
        gc.collect()


class CachedModel:
    """A predictor that loads its model only if the project's cache lacks what is asked of it."""

    def __init__(
        self, spec: ModelSpec, columns: list[str], task: str, context: Context, *, may_round: bool = False
    ) -> None:
        """With `may_round`, only the classes need be those of single precision, and not the scores."""
        self._spec, self._columns, self._task, self._context = spec, columns, task, context
        # The caller's own code, in a plug-in or a live module, may depend on its precision.
        self._may_round = may_round and spec.precision == "auto" and can_be_cached(spec)
        self._files = files_of(spec, context)
        self._cache = CacheFiles(context.cache if all(map(can_be_cached, spec.parts.values())) else None)
        self._key = [*model_key(spec, self._files), spec.threshold is None, columns, task, context.limits.image_pixels]
        if spec.judge and self._files.judge:
            self._key.append(model_key(spec.judge, self._files.judge))

    @cached_property
    def info(self) -> ModelInfo:
        with suppress(ValidationError):
            return _INFO.validate_json(self._cache.read(self._key))
        self._cache.write(self._key, _INFO.dump_json(self.model))
        return self.model

    @cached_property
    def model(self) -> Model:
        model = next((model for key, model in _loaded if key == self._identity), None)
        if model is None:
            release_loaded_model()
            model = load_model(self._spec, self._columns, self._context, task=self._task, files=self._files)
        if model.sha256 != self._files.sha256:
            # Its weights lie in other files, which the key does not cover.
            self._cache = CacheFiles(None)
        return model

    @property
    def uncached(self) -> Predictor:
        return RoundingPredictor(self.model) if self._may_round else self.model

    @property
    def _identity(self) -> object:
        return self._key, self._spec, self._context.cache, id(self._context.live_model)

    def keep_loaded(self) -> None:
        """Hold the model in this process, so that the audit's next shard need not load it again."""
        _loaded[:] = [(self._identity, self.model)] if self.model.sha256 == self._files.sha256 else []

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        if (predictions := self.recall(table, task, rows, context)) is None:
            noticed = table.faults.findings(table.notes)
            predictions = self.uncached.predict(table, task, rows, context)
            self.remember(table, task, rows, predictions, noticed)
        return predictions

    def recall(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions | None:
        content, found = self._cache.read(self._key_of(table, task, rows)), None
        with suppress(EOFError, KeyError, ValueError, zipfile.BadZipFile), np.load(io.BytesIO(content)) as stored:
            arrays = {name: stored[name] for name in stored.files if name not in ("images", "findings")}
            if not self._may_round and "rounding_errors" in arrays and arrays["rounding_errors"].any():
                return None
            # The table's hash does not cover the image files that it names.
            images = stored["images"].item() or None
            if not images or images == ImageReader(table, self._columns, np.asarray, context).files_sha256(rows):
                findings = _FINDINGS.validate_json(stored["findings"].item())
                table.faults.add(findings)
                table.notes += findings.notes
                found = task.with_threshold(Predictions(**arrays))
        if found is not None and len(close := rows[near_threshold(found, task)[rows]]):
            return with_rows(found, close, run_again(self.model, table, task, close, context))
        return found

    def remember(self, table: Table, task: Task, rows: Rows, predictions: Predictions, noticed: RowFindings) -> None:
        """`noticed` holds the table's findings from before these rows were predicted."""
        findings = table.faults.findings(table.notes).since(noticed)
        # A bad row or a note must be reported again next time. Of a text, that depends on nothing but the key.
        if self.info.reads_text or (not table.bad[rows].any() and findings.notes == Notes()):
            content, images = io.BytesIO(), table.images_sha256(rows) or ""
            np.savez(content, images=images, findings=_FINDINGS.dump_json(findings), **predictions.arrays())
            self._cache.write(self._key_of(table, task, rows), content.getvalue())

    def has_passed(self, check: object, table: Table, task: Task, rows: Rows) -> bool:
        """Whether an earlier job found nothing wrong when it tried the model on the same rows."""
        return bool(self._cache.read([self._key_of(table, task, rows), check]))

    def note_passed(self, check: object, table: Table, task: Task, rows: Rows) -> None:
        self._cache.write([self._key_of(table, task, rows), check], b"passed")

    def _key_of(self, table: Table, task: Task, rows: Rows) -> object:
        reading = table.spec.model_dump(mode="json", include=_HOW_INPUTS_ARE_READ)
        chosen = hashlib.sha256(table.stored_rows.tobytes() + rows.tobytes()).hexdigest()
        # An output with no threshold keeps its stored predictions, so they must be the model's own.
        is_cut = {"is_cut": [outcome.task.threshold is not None for outcome in task.outcomes()]}
        return [*self._key, list(table.file_hashes.values()), reading, chosen, task.positive, task.classes, is_cut]


def model_of(predictor: Predictor) -> Model:
    model = predictor.model if isinstance(predictor, CachedModel) else predictor
    assert isinstance(model, Model)
    return model
