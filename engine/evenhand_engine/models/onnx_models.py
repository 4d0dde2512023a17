"""Run an ONNX graph: a network, or an export from scikit-learn or XGBoost."""

import pkgutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Inapplicable, Tuner
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.tables.tuner import Write
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import Preprocess
from evenhand_schemas.specs.remediation import Method

_DTYPES = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "int64": np.int64,
    "int32": np.int32,
    "bool": np.bool_,
    "string": object,
}
# One ONNX file holds less than 2 GiB, and a repair adds to it.
_MOST_BYTES_TO_REPAIR = 2 * 10**9


@dataclass(frozen=True, kw_only=True)
class OnnxModel(Model):
    session: Any
    own_classes: tuple[str, ...]
    """The classes as the graph names them. The spec may rename them in `classes`."""

    scores_output: str
    label_output: str | None
    gives_probabilities: bool
    joins_sigmoids: bool
    """Whether it has a sigmoid head for each output. For several labels, those outputs are probabilities too."""

    assumes_logits: bool
    """Whether neither the spec nor the graph says what its scores are."""

    has_threshold: bool
    path: Path
    """A copy of the graph, in a folder that holds only it and its weight files."""

    has_encoder: bool
    write: Write

    @property
    def why_not_tunable(self) -> str | None:
        return str(self._repair) if isinstance(self._repair, Inapplicable) else None

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> Tuner[Any]:
        return cast(Tuner[Any], self._repair.tuner(method, search_inputs, context))

    @cached_property
    def _repair(self) -> Any:
        """Imported by name, since an audit needs neither scikit-learn's trees nor torch."""
        if sum(file.stat().st_size for file in self.path.parent.iterdir()) > _MOST_BYTES_TO_REPAIR:
            return Inapplicable("its weights are too large for one ONNX file")
        name = "new_head:NewHead" if self.preprocess else "added_trees:AddedTrees"
        try:
            return pkgutil.resolve_name(f"evenhand_engine.models.onnx_repair.{name}")(self)
        except Inapplicable as reason:
            return reason

    def read_graph(self) -> Any:
        """Load a new copy of the model, with all of its weights."""
        return require("onnx", "onnx").load(self.path, format="protobuf")

    @property
    def text_columns(self) -> dict[int, list[str]]:
        """The categories met so far in each column that the graph takes as text."""
        if not isinstance(self.inputs, RawColumns):
            return {}
        features, entries = self.inputs.features, self.session.get_inputs()
        return {
            at: each.categories for at, each in enumerate(features) if input_dtype(entries[at % len(entries)]) is object
        }

    def count_outputs(self, columns: int) -> int:
        """An encoder may refuse every value that it was not fitted on, so it is not tried on made-up rows."""
        name = self.label_output if self.task == "multilabel" else self.scores_output
        shape = next(entry.shape for entry in self.session.get_outputs() if entry.name == name)
        stated = shape[1] if len(shape) == 2 and isinstance(shape[1], int) else 0
        count = stated if self.task == "multilabel" else len(self.own_classes) or stated
        return count if self.has_encoder and count else super().count_outputs(columns)

    def outputs_in_batches(self, inputs: Batch, size: int) -> Floats:
        return np.concatenate([self.outputs(inputs[at : at + size]).values for at in range(0, len(inputs), size)])

    def outputs(self, batch: Batch) -> Outputs:
        scores, labels = self._run(batch if self.preprocess is None else self._normalised(batch, self.preprocess))
        are_probabilities = self.gives_probabilities or (self.joins_sigmoids and self.task == "multilabel")
        if are_probabilities and self.classes:
            self._check_probabilities(scores)
        own_classes = None
        if self.task == "multilabel":
            own_classes = np.reshape(labels, scores.shape).astype(np.int32) if labels else None
        elif labels and self.own_classes:
            # A support-vector machine's own label need not be its most probable class.
            index = {name: code for code, name in enumerate(self.own_classes)}
            own_classes = np.array([index[str(label)] for label in labels], np.int32)
        if are_probabilities:
            return Outputs(scores, "probabilities", own_classes)
        # The likeliest of several classes is the same on either scale, but logits would not sum to 1.
        scale_matters = self.task == "multilabel" or scores.shape[1] == 1 or self.has_threshold
        scale_matters = scale_matters or np.allclose(scores.sum(1), 1, atol=1e-3)
        is_doubtful = self.assumes_logits and bool(self.classes) and scale_matters
        return Outputs(
            scores,
            "logits",
            own_classes,
            look_like_probabilities=is_doubtful and bool(((scores >= 0) & (scores <= 1)).all()),
        )

    def _check_probabilities(self, scores: Floats) -> None:
        name = self.scores_output
        if ((scores < -1e-3) | (scores > 1.001)).any():
            raise InputError(f'The output "{name}" holds no probabilities. Set model.output_kind to "logits".')
        if self.task != "multilabel" and scores.shape[1] > 1 and (np.abs(scores.sum(1) - 1) > 0.02).any():
            raise InputError(f'The probabilities in "{name}" do not sum to 1. For labels, set task to "multilabel".')
        if self.task == "multilabel" and len(scores) > 20 and np.allclose(scores.sum(1), 1, atol=1e-4):
            raise InputError(f'The probabilities in "{name}" sum to 1, so this model picks one class a row.')

    def _normalised(self, pixels: Batch, preprocess: Preprocess) -> Batch:
        mean, std = (np.array(values, np.float32).reshape(-1, 1, 1) for values in (preprocess.mean, preprocess.std))
        values, shape = (pixels.astype(np.float32) / 255 - mean) / std, self.session.get_inputs()[0].shape
        return np.asarray(values.transpose(0, 2, 3, 1) if shape[-1] == 3 and shape[1] != 3 else values)

    def _run(self, values: Batch) -> tuple[Floats, list[Any]]:
        shape = self.session.get_inputs()[0].shape
        fixed = shape[0] if shape and isinstance(shape[0], int) else len(values)
        scores, labels = [], []
        for start in range(0, len(values), fixed):
            part = values[start : start + fixed]
            padded = part if len(part) == fixed else np.resize(part, (fixed, *part.shape[1:]))
            found, *label = self._run_session(self._by_input(padded))
            if np.ndim(found) == 3 and np.shape(found)[1:] == (fixed, 2) and label:
                # scikit-learn's multi-output classifiers give the chances of no and yes, label by label.
                found = np.asarray(found)[..., 1].T
            elif isinstance(found, list):
                by_name = [{str(name): value for name, value in row.items()} for row in found]
                found = [[row[name] for name in self.own_classes or row] for row in by_name]
            scores.append(np.asarray(found, np.float64).reshape(fixed, -1)[: len(part)])
            labels += np.reshape(label, (fixed, -1))[: len(part)].ravel().tolist() if label else []
        return np.concatenate(scores), labels

    def _run_session(self, inputs: dict[str, NDArray[Any]]) -> list[Any]:
        try:
            return list(self.session.run([self.scores_output, *as_list(self.label_output)], inputs))
        except Exception as error:  # ONNX Runtime tells its errors apart only by their text.
            if "Unknown Category" not in str(error):
                raise
            raise InputError(
                "The model's one-hot encoder refuses a value in these rows, because it was not fitted on it. Filter "
                'such rows out, or export the model with OneHotEncoder(handle_unknown="ignore").'
            ) from error

    def _by_input(self, values: Batch) -> dict[str, NDArray[Any]]:
        inputs = self.session.get_inputs()
        if isinstance(self.inputs, RawColumns):
            texts = self.text_columns
            columns = [
                np.array(texts[at], object)[column.astype(int)] if at in texts else column
                for at, column in enumerate(values.T)
            ]
            parts = [np.column_stack(columns)] if len(inputs) == 1 else columns
        else:
            parts = [values]
        return {
            entry.name: np.ascontiguousarray(part, input_dtype(entry)).reshape(
                len(values), *(part.shape[1:] if part.size > len(part) else [1] * (len(entry.shape) - 1))
            )
            for entry, part in zip(inputs, parts, strict=True)
        }


def input_dtype(entry: Any) -> Any:
    dtype = _DTYPES.get(entry.type.removeprefix("tensor(").removesuffix(")"))
    if dtype is None:
        raise InputError(
            f'The ONNX input "{entry.name}" is a {entry.type}. Only numbers, text and images are supported.'
        )
    return dtype
