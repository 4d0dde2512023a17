"""The `onnx` loader, which tells from a graph what it reads and what its outputs mean."""

import pkgutil
import posixpath
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from evenhand_engine.context import Context
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.files.archives import visible_files
from evenhand_engine.files.hashes import files_sha256
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.kinds import Images, InputKind, NumberColumns
from evenhand_engine.models.inputs.preprocessing import complete_preprocess, resizing_of
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.onnx_models import OnnxModel, input_dtype
from evenhand_engine.models.onnx_sessions import CUDA, open_session
from evenhand_engine.models.tables.table_model import same_file_name
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess

RESHAPING = {"Identity", "Cast", "Reshape", "Squeeze", "Flatten", "ZipMap"}
# These join or trim probabilities, and leave them probabilities.
_ARRANGING = RESHAPING | {"Concat", "Clip", "Unsqueeze", "Transpose"}
_CATEGORY_LISTS = ("cats_strings", "keys_strings")
_BLANK_TAKERS = ("TreeEnsemble", "Imputer", "IsNaN")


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
    looks_probable = looks_probable or _joins_complement(graph, scores)
    # A label output with a column for each label. The graph's own classes are then only no and yes.
    is_multilabel = any(each.name == label and each.shape[1:] not in ([], [1]) for each in session.get_outputs())
    return OnnxModel(
        inputs=Images(resizing_of(preprocess)) if preprocess else _table_inputs(inputs, graph, spec, columns),
        classes=() if is_multilabel else _class_labels(graph),
        task="multilabel" if is_multilabel else None,
        preprocess=preprocess,
        sha256=files_sha256(parts) if len(parts) > 1 else None,
        session=session,
        device="cuda" if CUDA in session.get_providers() else "cpu",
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

    listed_texts = (each for node in graph.node for each in node.attribute if each.name in _CATEGORY_LISTS)
    known = sorted({text.decode() for each in listed_texts for text in each.strings}) or None
    # A graph that splits or rewrites text may know values that its encoders do not list.
    known = None if any(node.op_type.startswith(("String", "Tokenizer", "TfIdf")) for node in graph.node) else known

    places = {entry.name: [at] for at, entry in enumerate(inputs)}
    places = places if len(inputs) > 1 else {inputs[0].name: [*range(len(columns))]}
    # It is imported by name, because it needs the onnx package.
    codes = pkgutil.resolve_name(f"{__package__}.onnx_categories:known_numbers")(graph, places)

    def feature(at: int, name: str, entry: Any) -> Feature:
        if input_dtype(entry) is object:
            return Feature(name, "open category", takes_blanks=False, known=known)
        takes_blanks = handles_blanks and np.issubdtype(input_dtype(entry), np.floating)
        return Feature(name, takes_blanks=takes_blanks, is_code=name in encoded or at in codes, known=codes.get(at))

    if len(inputs) > 1:
        names = [entry.name for entry in inputs]
        if columns and sorted(map(column_key, names)) != sorted(map(column_key, columns)):
            raise InputError(
                f"The model has the inputs {listed(names)}. dataset.input must list columns of those names."
            )
        return RawColumns.of([feature(at, entry.name, entry) for at, entry in enumerate(inputs)], spec, columns)
    if not columns:
        raise InputError("This model does not name its inputs. List their columns, in order, in dataset.input.")
    if input_dtype(inputs[0]) is object or codes or spec.categories or spec.missing is not None:
        return RawColumns.of([feature(at, name, inputs[0]) for at, name in enumerate(columns)], spec, columns)
    return NumberColumns(feature(0, "", inputs[0]).takes_blanks, takes_doubles=True)


def _gather(graph: Any, uri: str, files: ModelFiles, context: Context) -> dict[str, Path]:
    """Copy the model and its weight files into a folder of their own, so that it can reach nothing else."""
    folder = Path(tempfile.mkdtemp(dir=context.scratch))
    sources = {files.name: files.path}
    entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
    for location in sorted({entry.value for entry in entries if entry.key == "location"}):
        if location != posixpath.basename(location) or location in ("", ".", "..") or "\0" in location:
            raise InputError(f'{files.name} keeps its weights in "{location}". They must lie beside it.')
        try:
            sources[location] = _beside(location, uri, files, context)
        except InputError as error:
            raise InputError(
                f"{files.name} keeps its weights in {location}, which cannot be read: {error} "
                "Put it beside the model, or export with external_data=False."
            ) from error
    return {name: Path(shutil.copyfile(source, folder / Path(name).name)) for name, source in sources.items()}


def _beside(name: str, uri: str, files: ModelFiles, context: Context) -> Path:
    """A graph with no URI of its own came in a model folder, which is already here."""
    if uri:
        return context.files.stage(context.files.resolve(uri.rpartition("/")[0] or ".", name))
    if name not in visible_files(files.path.parent):
        raise InputError("It is not in the model's folder.")
    return files.path.parent / name


def _image_preprocess(inputs: list[Any], spec: ModelSpec) -> Preprocess:
    shape = inputs[0].shape
    height, width = shape[1:3] if shape[-1] == 3 and shape[1] != 3 else shape[2:]
    own = Preprocess(size=height) if isinstance(height, int) and height == width and 0 < height <= 2048 else None
    return complete_preprocess(spec.preprocess, own, "ONNX")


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


def _joins_complement(graph: Any, name: str) -> bool:
    """Whether a tensor is made of a sigmoid, and of a number less that sigmoid, as 1 − p and p are."""
    if _last_operators(graph, name, _ARRANGING) != {"Sigmoid", "Sub"}:
        return False
    subtraction = next(node for node in reversed(graph.node) if node.op_type == "Sub")
    return _last_operators(graph, subtraction.input[1], _ARRANGING) == {"Sigmoid"}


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
