"""The table of model loaders, and the checks that every loaded model passes."""

import pkgutil
from dataclasses import dataclass, replace

from evenhand_engine.context import Context
from evenhand_engine.data.names import as_text, listed
from evenhand_engine.models.formats import check_format
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles, files_of
from evenhand_engine.models.tables.offsets import OffsetModel
from evenhand_engine.outcomes.columns.class_columns import class_key
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec


@dataclass(frozen=True)
class Loader:
    function: str
    """Names a function below `evenhand_engine.models`, which is imported only when it is needed.

    It takes the spec, the model's files, the input columns and the context, and returns a `Model`.
    """

    libraries: tuple[str, ...] = ()
    """The libraries whose versions bear on its predictions."""

    takes_task: bool = False
    """Whether the function takes the spec's task too, because the model cannot say what it predicts."""


_TORCH = ("torch", "torchvision", "pillow", "safetensors")

# A name that ends in a colon is followed by the name of a network, as in `torchvision:resnet18`.
LOADERS = {
    "torchvision:": Loader("networks.architectures.torchvision_models:load_torchvision", _TORCH),
    "timm:": Loader("networks.architectures.timm_models:load_timm", (*_TORCH, "timm")),
    "transformers": Loader(
        "networks.architectures.transformers_models:load_transformers", (*_TORCH, "transformers", "tokenizers", "peft")
    ),
    "lightgbm": Loader("tables.lightgbm_models:load_lightgbm", ("lightgbm",)),
    "xgboost": Loader("tables.xgboost_models:load_xgboost", ("xgboost",)),
    "catboost": Loader("tables.catboost_models:load_catboost", ("catboost",)),
    "sklearn": Loader("tables.sklearn_models:load_sklearn", ("scikit-learn", "lightgbm", "xgboost", "catboost")),
    "mlflow": Loader("tables.mlflow_models:load_mlflow", ("scikit-learn", "lightgbm", "xgboost", "catboost")),
    "endpoint": Loader("endpoints.endpoint_model:load_endpoint", takes_task=True),
    "live": Loader("live:load_live"),
    "onnx": Loader("onnx_loading:load_onnx", ("onnxruntime", "pillow")),
    "mlp": Loader("networks.architectures.mlp:load_mlp", _TORCH),
    "builtin:": Loader("networks.architectures.untrained:load_built_network", _TORCH),
}
PLUG_IN = LOADERS["builtin:"]
_SITUATIONS = Loader("networks.architectures.situation_model:load_situation_model", _TORCH)
_JUDGED = Loader("free_text.judged_model:load_judged_model")


def find_loader(architecture: str) -> Loader | None:
    """Return None for an architecture that only a plug-in could supply."""
    return LOADERS.get("".join(architecture.partition(":")[:2]))


def load_model(
    spec: ModelSpec,
    columns: list[str],
    context: Context,
    *,
    task: str | None = "classification",
    files: ModelFiles | None = None,
) -> Model:
    """`columns` are the dataset's input columns. With no `task`, a backbone with no head is accepted too."""
    context.progress("loading the model")
    files = files or files_of(spec, context)
    check_format(spec.architecture, files)
    if task != "situation" and spec.architecture.startswith("builtin:crf_"):
        raise InputError(f'{spec.architecture} predicts situations, so set task to "situation".')
    loader = _SITUATIONS if task == "situation" else find_loader(spec.architecture) or PLUG_IN
    loader = _JUDGED if spec.judge else loader
    load = pkgutil.resolve_name(f"evenhand_engine.models.{loader.function}")
    model: Model = load(spec, files, columns, context, *[task] * loader.takes_task)
    source = files.path if files.path.is_file() and spec.uri else None
    if spec.offset is not None:
        model = OffsetModel.of(model, spec.offset)
    sha256, libraries = model.sha256 or files.sha256, model.libraries or loader.libraries
    model = replace(model, sha256=sha256, source=source, libraries=libraries, input_names=model.inputs.names)
    model = replace(model, reads_columns=model.inputs.name == "numbers", reads_text=model.inputs.name == "text")
    model = replace(model, file_bytes=source.stat().st_size) if source else model
    outputs = _count_outputs(model, spec, columns)
    if task in (None, "situation"):
        return model
    if model.is_backbone:
        raise InputError(f"{files.name} has no classification head, so it predicts nothing to audit.")
    if task == "ranking":
        return _as_ranker(model, files, outputs)
    if model.task == "ranking":
        raise InputError(
            f'{files.name} is a ranker. Set task to "ranking", and name each row\'s query in dataset.list.'
        )
    if model.task not in (None, task):
        raise InputError(f'{files.name} is a model for {model.task}, but the spec has task "{task}".')
    if task == "classification":
        if spec.threshold is not None and outputs > 2:
            raise InputError(f"model.threshold is for a binary model, and this one has {outputs} classes.")
        return _with_classes(model, spec, outputs, count=max(outputs, 2))
    if task == "multilabel":
        return replace(_with_classes(model, spec, outputs, count=outputs), task=task)
    if task == "regression" and outputs != 1:
        raise InputError(f"A regression model has one output, but {files.name} has {outputs}.")
    return replace(model, classes=())


def _as_ranker(model: Model, files: ModelFiles, outputs: int) -> Model:
    """Any model of one score can order a list, unless it is unclear which end of that score is the best."""
    if outputs > 2 or model.task == "multilabel" or [*map(class_key, model.classes)] not in ([], ["0", "1"]):
        raise InputError(
            f"A ranking needs one score for each row, and {files.name} has classes other than 0 and 1. "
            "Save the score that you order by, and name it in dataset.score."
        )
    return model


def _count_outputs(model: Model, spec: ModelSpec, columns: list[str]) -> int:
    try:
        return model.count_outputs(len(columns))
    except Exception as error:  # Each library has its own exceptions for an input of the wrong shape.
        if isinstance(error, InputError | MemoryError) or type(error).__name__ == "OutOfMemoryError":
            raise
        given = "inputs as model.preprocess sets" if model.preprocess else f"{len(columns)} input columns"
        raise InputError(f"The {spec.architecture} model cannot run on {given}: {str(error)[:400]}") from error


def _with_classes(model: Model, spec: ModelSpec, outputs: int, *, count: int) -> Model:
    """Name the model's `count` classes or, for a multi-label model, its labels."""
    classes = tuple(map(as_text, spec.classes)) if spec.classes else model.classes or tuple(map(str, range(count)))
    if len(classes) != count:
        raise InputError(
            f"The checkpoint has {outputs} outputs, but there are {len(classes)} classes: {listed(classes)}."
        )
    given, own = [class_key(name) for name in classes], [class_key(name) for name in model.classes]
    if spec.classes and count <= 100 and len(set(given)) < count:
        raise InputError(f"model.classes names a class twice: {listed(classes)}.")
    if given != own and sorted(given) == sorted(own):
        raise InputError(f"model.classes is {listed(classes)}, but the model's own order is {listed(model.classes)}.")
    return replace(model, classes=classes)
