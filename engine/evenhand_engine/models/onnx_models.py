"""The `onnx` loader, for networks and for exports from scikit-learn and XGBoost."""

import pkgutil
import posixpath
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.files.hashes import files_sha256
from evenhand_engine.models.abilities import Inapplicable, Tuner
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.kinds import Images, InputKind, NumberColumns
from evenhand_engine.models.inputs.preprocessing import complete_preprocess, resizing_of
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.tables.table_model import Write, same_file_name
from evenhand_engine.tasks.predictions import Outputs
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess
from evenhand_schemas.remediation_spec import Method

_DTYPES = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "int64": np.int64,
    "int32": np.int32,
    "bool": np.bool_,
    "string": object,
}
RESHAPING = {"Identity", "Cast", "Reshape", "Squeeze", "Flatten", "ZipMap"}
# These join or trim probabilities, and leave them probabilities.
_ARRANGING = RESHAPING | {"Concat", "Clip", "Unsqueeze", "Transpose"}
_BLANK_TAKERS = ("TreeEnsemble", "Imputer", "IsNaN")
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
    def can_be_tuned(self) -> bool:
        return self.why_not_tunable is None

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
        return {at: each.categories for at, each in enumerate(features) if _dtype(entries[at % len(entries)]) is object}

    def count_outputs(self, columns: int) -> int:
        """An encoder may refuse every value that it was not fitted on, so it is not tried on made-up rows."""
        name = self.label_output if self.task == "multilabel" else self.scores_output
        shape = next(entry.shape for entry in self.session.get_outputs() if entry.name == name)
        stated = shape[1] if len(shape) == 2 and isinstance(shape[1], int) else 0
        count = stated if self.task == "multilabel" else len(self.own_classes) or stated
        return count if self.has_encoder and count else super().count_outputs(columns)

    def outputs_in_batches(self, inputs: Batch, size: int) -> Floats:
        return np.concatenate([self.outputs(inputs[at : at + size]).values for at in range(0, len(inputs), size)])

    @property
    def device(self) -> str:
        return "cuda" if "CUDAExecutionProvider" in self.session.get_providers() else "cpu"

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
        # The likeliest of several classes is the same on either scale.
        scale_matters = self.task == "multilabel" or scores.shape[1] == 1 or self.has_threshold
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
            entry.name: np.ascontiguousarray(part, _dtype(entry)).reshape(
                len(values), *(part.shape[1:] if part.size > len(part) else [1] * (len(entry.shape) - 1))
            )
            for entry, part in zip(inputs, parts, strict=True)
        }


# By default the CUDA provider rounds to TF32, and picks its convolutions by timing them. Either can flip a close call.
_PROVIDERS: list[tuple[str, dict[str, str]]] = [
    ("CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}),
    ("CPUExecutionProvider", {}),
]


def open_session(model: Path | bytes) -> Any:
    runtime = require("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = pa.cpu_count(), 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [provider for provider in _PROVIDERS if provider[0] in runtime.get_available_providers()]
    return runtime.InferenceSession(model, options, providers=providers)


def load_onnx(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    onnx = require("onnx", "onnx")
    require("onnxruntime", "onnx")
    try:
        graph = onnx.load(files.path, format="protobuf", load_external_data=False).graph
    except Exception as error:  # protobuf's errors share no base with anything else.
        raise InputError(f"{files.name} is not an ONNX file: {error}") from error
    parts = _gather(graph, spec.uri or "", files, context)
    try:
        session = open_session(parts[files.name])
    except Exception as error:
        raise InputError(f"ONNX Runtime cannot load {files.name}: {str(error)[:400]}") from error
    inputs = session.get_inputs()
    preprocess = _image_preprocess(inputs, spec) if len(inputs) == 1 and len(inputs[0].shape) == 4 else None
    scores, label = _choose_outputs(session, spec)
    looks_probable = _last_operators(graph, scores, RESHAPING) in ({"Softmax"}, {"Sigmoid"}) or "prob" in scores.lower()
    # A label output with a column for each label. The graph's own classes are then only no and yes.
    is_multilabel = any(each.name == label and each.shape[1:] not in ([], [1]) for each in session.get_outputs())
    return OnnxModel(
        inputs=Images(resizing_of(preprocess)) if preprocess else _table_inputs(inputs, graph, spec, columns),
        classes=() if is_multilabel else _class_labels(graph),
        task="multilabel" if is_multilabel else None,
        preprocess=preprocess,
        sha256=files_sha256(parts) if len(parts) > 1 else None,
        session=session,
        own_classes=_class_labels(graph),
        scores_output=scores,
        label_output=label,
        gives_probabilities=spec.output_kind == "probabilities" if spec.output_kind else looks_probable,
        joins_sigmoids=spec.output_kind is None and _last_operators(graph, scores, _ARRANGING) == {"Sigmoid"},
        assumes_logits=spec.output_kind is None,
        has_threshold=spec.threshold is not None,
        path=parts[files.name],
        has_encoder=any(node.op_type == "OneHotEncoder" for node in graph.node),
        write=same_file_name(files, lambda proto, path: path.write_bytes(proto.SerializeToString())),
    )


def _table_inputs(inputs: list[Any], graph: Any, spec: ModelSpec, columns: list[str]) -> InputKind:
    """A graph takes one matrix, or one input for each column under that column's name."""
    handles_blanks = any(node.op_type.startswith(_BLANK_TAKERS) for node in graph.node)

    encoded: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "OneHotEncoder" or encoded.intersection(node.output):
            encoded.update(node.input)

    def feature(name: str, entry: Any) -> Feature:
        kind: Any = "open category" if _dtype(entry) is object else "number"
        takes_blanks = handles_blanks and np.issubdtype(_dtype(entry), np.floating)
        return Feature(name, kind, takes_blanks=takes_blanks, is_code=name in encoded)

    if len(inputs) > 1:
        names = [entry.name for entry in inputs]
        if columns and sorted(map(column_key, names)) != sorted(map(column_key, columns)):
            raise InputError(
                f"The model has the inputs {listed(names)}. dataset.input must list columns of those names."
            )
        return RawColumns.of([feature(entry.name, entry) for entry in inputs], spec, columns)
    if not columns:
        raise InputError("This model does not name its inputs. List their columns, in order, in dataset.input.")
    if _dtype(inputs[0]) is object or spec.categories:
        return RawColumns.of([feature(name, inputs[0]) for name in columns], spec, columns)
    return NumberColumns(feature("", inputs[0]).takes_blanks, takes_doubles=True)


def _gather(graph: Any, uri: str, files: ModelFiles, context: Context) -> dict[str, Path]:
    """Copy the model and its weight files into a folder of their own, so that it can reach nothing else."""
    folder = Path(tempfile.mkdtemp(dir=context.scratch))
    sources = {files.name: files.path}
    entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
    for location in sorted({entry.value for entry in entries if entry.key == "location"}):
        if location != posixpath.basename(location) or location in ("", ".", "..") or "\0" in location:
            raise InputError(f'{files.name} keeps its weights in "{location}". They must lie beside it.')
        try:
            sources[location] = context.files.stage(context.files.resolve(uri.rpartition("/")[0] or ".", location))
        except InputError as error:
            raise InputError(
                f"{files.name} keeps its weights in {location}, which cannot be read: {error} "
                "Put it beside the model, or export with external_data=False."
            ) from error
    return {name: Path(shutil.copyfile(source, folder / name)) for name, source in sources.items()}


def _image_preprocess(inputs: list[Any], spec: ModelSpec) -> Preprocess:
    shape = inputs[0].shape
    height, width = shape[1:3] if shape[-1] == 3 and shape[1] != 3 else shape[2:]
    own = Preprocess(size=height) if isinstance(height, int) and height == width and 0 < height <= 2048 else None
    return complete_preprocess(spec.preprocess, own, "ONNX")


def _dtype(entry: Any) -> Any:
    dtype = _DTYPES.get(entry.type.removeprefix("tensor(").removesuffix(")"))
    if dtype is None:
        raise InputError(
            f'The ONNX input "{entry.name}" is a {entry.type}. Only numbers, text and images are supported.'
        )
    return dtype


def _choose_outputs(session: Any, spec: ModelSpec) -> tuple[str, str | None]:
    outputs = session.get_outputs()
    labels = [entry.name for entry in outputs if entry.type in ("tensor(int64)", "tensor(string)")]
    scores = [entry.name for entry in outputs if entry.name not in labels and spec.output in (None, entry.name)]
    if len(scores) != 1:
        raise InputError(f"Set model.output to the output that holds scores: {listed([o.name for o in outputs])}.")
    return scores[0], labels[0] if len(labels) == 1 else None


def _last_operators(graph: Any, name: str, skipped: set[str]) -> set[str]:
    """List the operators that compute a tensor's parts, looking back through the skipped ones."""
    wanted, found = {name}, set()
    for node in reversed(graph.node):
        if wanted.isdisjoint(node.output):
            continue
        if node.op_type in skipped:
            wanted.update(node.input if node.op_type == "Concat" else node.input[:1])
        else:
            found.add(node.op_type)
    return found


def _class_labels(graph: Any) -> tuple[str, ...]:
    """scikit-learn's converter writes the classes on the last operator that uses them, or into a table."""
    for node in reversed(graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels"):
                return tuple(map(str, attribute.ints)) or tuple(name.decode() for name in attribute.strings)
    for tensor in graph.initializer:
        if tensor.name == "classes":
            return tuple(map(str, require("onnx", "onnx").numpy_helper.to_array(tensor).ravel()))
    return ()
