"""The `live` loader, for an object in the caller's own process. It is never available on a server."""

import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import cloudpickle
import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes, Numbers
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import as_text, find_name, listed
from evenhand_engine.models.fairlearn_models import is_mitigator, mitigator_model
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.table_model import TableModel
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec


@dataclass(frozen=True)
class LiveModel:
    """The value of `Context.live_model`."""

    model: Any
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    """The types of the caller's categorical columns, so that the model gets frames like those that it was fitted on."""

    classes: tuple[str, ...] = ()
    """The labels in the caller's frame, with the positive one last, for a model that names no classes itself."""

    is_multilabel: bool = False
    """Whether `classes` are the names of several labels."""

    sensitive_features: tuple[str, ...] = ()
    """The columns of groups, for a model that takes them beside its inputs."""

    inputs: tuple[str, ...] = ()
    """Its inputs without those columns, where the caller listed them."""

    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class FunctionModel(Model):
    """A function from a frame to probabilities, to classes or, for regression, to quantities."""

    inputs: RawColumns
    live: LiveModel
    knows_class_order: bool

    def count_outputs(self, columns: int) -> int:
        return len(self.classes) if len(self.classes) > 2 or self.task == "multilabel" else 1

    def outputs(self, batch: Batch) -> Outputs:
        frame = self.inputs.frame(batch)
        answer = self.live.model(frame.astype({name: kind for name, kind in self.live.dtypes.items() if name in frame}))
        values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        if values.ndim not in (1, 2) or len(values) != len(batch):
            raise InputError(
                f"The function was given {len(batch):,} rows, and returned an answer of shape {values.shape}."
            )
        values = values.reshape(len(batch), -1)
        if hasattr(answer, "columns") and self.classes:
            values = values[:, _class_order(list(answer.columns), self.classes)]
        if self.task == "regression":
            return Outputs(values.astype(np.float64))
        if self.task == "multilabel":
            return self._of_labels(values)
        if values.dtype.kind != "f":
            return Outputs(np.eye(len(self.classes))[self._codes(values[:, 0])], "probabilities")
        if values.shape[1] > 2 and not self.knows_class_order:
            raise InputError("Name the classes of the function's columns, in order, with classes=[...].")
        if values.shape[1] not in (self.count_outputs(0), len(self.classes)) or ((values < 0) | (values > 1)).any():
            raise InputError(
                f"The function must return classes or probabilities. The classes are {listed(self.classes)}."
            )
        return Outputs(values, "probabilities")

    def _of_labels(self, values: Numbers) -> Outputs:
        if (
            values.shape[1] != len(self.classes)
            or values.dtype.kind not in "biuf"
            or ((values < 0) | (values > 1)).any()
        ):
            raise InputError(f"The function must return a probability, or 0 or 1, for each of {listed(self.classes)}.")
        return Outputs(values.astype(np.float64), "probabilities")

    def _codes(self, answers: Numbers) -> Codes:
        distinct, codes = np.unique(answers.astype(str), return_inverse=True)
        found = [find_name(name, self.classes) for name in distinct.tolist()]
        if None in found:
            raise InputError(f'The function returned "{distinct[found.index(None)]}". Name the classes in `classes`.')
        return np.array(found, np.int32)[codes]


def _class_order(columns: list[Any], classes: tuple[str, ...]) -> list[int]:
    """Find each class among a frame's columns. Columns with other names, or with none, are taken as they come."""
    as_given, names = list(range(len(columns))), list(map(str, columns))
    if columns == as_given or len(columns) != len(classes):
        return as_given
    order = [at for name in classes if (at := find_name(name, names)) is not None]
    if len(order) == len(classes):
        return order
    # A column such as "p_spam" is probably for the class "spam".
    words = [f"_{column_key(name)}_" for name in names]
    named = [[at for at in as_given if f"_{column_key(name)}_" in words[at]] for name in classes]
    if any(places and at not in places for at, places in enumerate(named)):
        raise InputError(f"The function returns the columns {listed(names)}, but the order is {listed(classes)}.")
    return as_given


def load_live(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    live = context.live_model
    if not isinstance(live, LiveModel):
        raise InputError('The architecture "live" is for evenhand.audit and evenhand.remediate, which take an object.')
    # The only file that can come here is the one that this very repair has just written.
    given = read_repaired(files.path) if spec.uri is None and files.path.is_file() else live.model
    if "torch" in sys.modules and isinstance(given, sys.modules["torch"].nn.Module):
        model = pkgutil.resolve_name("evenhand_engine.models.networks.architectures.live_network:live_network")(
            given, spec, columns, _write
        )
    elif is_mitigator(given):
        model = mitigator_model(
            given, spec, list(live.inputs or columns), live.dtypes, list(live.sensitive_features), live.seed
        )
    elif callable(given):
        classes = tuple(map(as_text, spec.classes or live.classes))
        inputs = RawColumns.of([Feature(name, "any") for name in columns], spec, columns)
        if live.is_multilabel and not classes:
            raise InputError("Name the labels of the function's columns, in order, with classes=[...].")
        task = "multilabel" if live.is_multilabel else "classification" if classes else "regression"
        return FunctionModel(inputs=inputs, classes=classes, task=task, live=live, knows_class_order=bool(spec.classes))
    else:
        model = pkgutil.resolve_name("evenhand_engine.models.tables.sklearn_models:estimator_model")(
            given, spec, columns, _write, live.dtypes
        )
    # A model that was trained on 0 and 1 is taken to score the positive label. Were that wrong, a doubt would say so.
    is_unnamed = len(live.classes) == 2 and not spec.classes and model.classes in ((), ("0", "1"), ("false", "true"))
    is_unnamed = is_unnamed and not (isinstance(model, TableModel) and model.width > 2)
    return cast(Model, replace(model, classes=live.classes) if is_unnamed else model)


def read_repaired(path: Path) -> Any:
    return cloudpickle.loads(path.read_bytes())


def _write(model: Any, folder: Path) -> Path:
    (folder / "model.pkl").write_bytes(cloudpickle.dumps(model))
    return folder / "model.pkl"
