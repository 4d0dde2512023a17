"""Remember predictions by the content of the model and the data, so that a second audit runs no model."""

import hashlib
import io
import json
import os
import pkgutil
import tempfile
import zipfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.loading import find_loader, load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import files_of
from evenhand_engine.models.predictor import ModelInfo, Predictor
from evenhand_engine.models.versions import library_versions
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
}
_INFO = TypeAdapter(ModelInfo)
# The model that this process keeps between the shards of one audit, with its key.
_loaded: list[tuple[object, Model]] = []


def release_loaded_model() -> None:
    _loaded.clear()


class CachedModel:
    """A predictor that loads its model only if the project's cache lacks what is asked of it."""

    def __init__(self, spec: ModelSpec, columns: list[str], task: str, context: Context) -> None:
        self._spec, self._columns, self._task, self._context = spec, columns, task, context
        self._files = files_of(spec, context)
        loader = find_loader(spec.architecture)
        # A plug-in's code may change under the same name, as may an endpoint, so their predictions are never kept.
        self._folder = context.cache if loader and spec.uri and not spec.is_endpoint else None
        # Thresholds are applied again to stored scores, so their values are no part of the key.
        settings = spec.model_dump(mode="json", exclude={"uri", "threshold", "thresholds", "adapter"})
        settings["adapter"] = self._files.adapter and self._files.adapter.sha256
        settings["binary"] = spec.threshold is not None
        self._key: list[object] = [
            self._files.sha256,
            self._files.name,
            settings,
            columns,
            task,
            context.limits.image_pixels,
        ]
        if loader and self._folder:
            self._key.append(library_versions(loader.libraries))
            if "torch" in loader.libraries:
                self._key.append(pkgutil.resolve_name("evenhand_engine.models.networks.running.device:device_name")())

    @cached_property
    def info(self) -> ModelInfo:
        with suppress(ValidationError):
            return _INFO.validate_json(self._read(self._key))
        self._write(self._key, _INFO.dump_json(self.model))
        return self.model

    @cached_property
    def model(self) -> Model:
        model = next((model for key, model in _loaded if key == self._identity), None)
        if model is None:
            release_loaded_model()
            model = load_model(self._spec, self._columns, self._context, task=self._task, files=self._files)
        if model.sha256 != self._files.sha256:
            # Its weights lie in other files, which the key does not cover.
            self._folder = None
        return model

    @property
    def _identity(self) -> object:
        return self._key, self._spec, self._context.cache, id(self._context.live_model)

    def keep_loaded(self) -> None:
        """Hold the model in this process, so that the audit's next shard need not load it again."""
        _loaded[:] = [(self._identity, self.model)] if self.model.sha256 == self._files.sha256 else []

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        if (predictions := self.recall(table, task, rows, context)) is None:
            noticed = table.notes + Notes()
            predictions = self.model.predict(table, task, rows, context)
            self.remember(table, task, rows, predictions, noticed)
        return predictions

    def recall(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions | None:
        content = self._read(self._key_of(table, task, rows))
        with suppress(EOFError, ValueError, zipfile.BadZipFile), np.load(io.BytesIO(content)) as stored:
            arrays = {name: stored[name] for name in stored.files if name != "images"}
            # The table's hash does not cover the image files that it names.
            images = stored["images"].item() or None
            if not images or images == ImageReader(table, self._columns, np.asarray, context).files_sha256(rows):
                return task.with_threshold(Predictions(**arrays))
        return None

    def remember(self, table: Table, task: Task, rows: Rows, predictions: Predictions, noticed: Notes) -> None:
        """`noticed` is a copy of the table's notes from before these rows were predicted."""
        # A bad row or a note must be reported again next time.
        if not table.bad[rows].any() and table.notes == noticed:
            content, images = io.BytesIO(), table.images_sha256(rows) or ""
            np.savez(content, images=images, **predictions.arrays())
            self._write(self._key_of(table, task, rows), content.getvalue())

    def has_passed(self, check: object, table: Table, task: Task, rows: Rows) -> bool:
        """Whether an earlier job found nothing wrong when it tried the model on the same rows."""
        return bool(self._read([self._key_of(table, task, rows), check]))

    def note_passed(self, check: object, table: Table, task: Task, rows: Rows) -> None:
        self._write([self._key_of(table, task, rows), check], b"passed")

    def _key_of(self, table: Table, task: Task, rows: Rows) -> object:
        reading = table.spec.model_dump(mode="json", include=_HOW_INPUTS_ARE_READ)
        chosen = hashlib.sha256(table.stored_rows.tobytes() + rows.tobytes()).hexdigest()
        # An output with no threshold keeps its stored predictions, so they must be the model's own.
        is_cut = {"is_cut": [outcome.task.threshold is not None for outcome in task.outcomes()]}
        return [*self._key, list(table.file_hashes.values()), reading, chosen, task.positive, task.classes, is_cut]

    def _path(self, key: object) -> Path | None:
        return self._folder and self._folder / f"predictions-{hashlib.sha256(json.dumps(key).encode()).hexdigest()}"

    def _read(self, key: object) -> bytes:
        with suppress(OSError):
            if path := self._path(key):
                os.utime(path)
                return path.read_bytes()
        return b""

    def _write(self, key: object, content: bytes) -> None:
        """A full disk costs the next audit time, never this one its result."""
        with suppress(OSError):
            if path := self._path(key):
                with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                    file.write(content)
                Path(file.name).replace(path)


def model_of(predictor: Predictor) -> Model:
    model = predictor.model if isinstance(predictor, CachedModel) else predictor
    assert isinstance(model, Model)
    return model
