"""Build an architecture with fresh weights: to train from scratch, or to load a state dict into."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand_engine.context import Context
from evenhand_engine.data.names import as_text
from evenhand_engine.models.inputs.preprocessing import UNSCALED, complete_preprocess, side_of
from evenhand_engine.models.loading import PLUG_IN, find_loader, load_model
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from evenhand_engine.models.networks.architectures.timm_models import build_timm
from evenhand_engine.models.networks.architectures.torchvision_models import build_torchvision
from evenhand_engine.models.networks.checkpoint import read_checkpoint
from evenhand_engine.models.networks.network_model import NetworkModel, image_model, number_model
from evenhand_engine.models.networks.running.device import precision_for
from evenhand_engine.models.networks.weights import with_weights
from evenhand_engine.models.plugins import build_plugin
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec


def untrained_model(spec: ModelSpec, columns: list[str], classes: Sequence[str]) -> NetworkModel:
    """Call this within `seeded` where the weights must be repeatable."""
    family, _, name = spec.architecture.partition(":")
    if family == "builtin" and spec.preprocess is None:
        if len(columns) == 1:
            raise InputError(f"Give model.preprocess.size: the side to which {spec.architecture} scales each image.")
        model = number_model(build_builtin(name, (len(columns),), len(classes), spec.width))
    elif family == "builtin":
        preprocess = complete_preprocess(spec.preprocess, UNSCALED, "builtin")
        shape = (3, side_of(preprocess), side_of(preprocess))
        model = image_model(build_builtin(name, shape, len(classes), spec.width), preprocess)
    elif family in ("torchvision", "timm"):
        preprocess = complete_preprocess(spec.preprocess, None, family)
        build = build_torchvision if family == "torchvision" else build_timm
        model = image_model(build(name, len(classes), side_of(preprocess)), preprocess)
    elif find_loader(spec.architecture):
        raise InputError(f"The architecture {family} is read from a checkpoint, so it cannot be built without one.")
    else:
        model = build_plugin(spec, len(classes))
    model.network.lower_precision = precision_for(mixed_precision=spec.mixed_precision)
    return replace(
        model, classes=tuple(classes) or model.classes, libraries=(find_loader(spec.architecture) or PLUG_IN).libraries
    )


def load_built_network(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> NetworkModel:
    """Load a `builtin:` network or a plug-in."""
    if spec.architecture.startswith("builtin:") and spec.classes is None:
        raise InputError(f"The architecture {spec.architecture} needs model.classes.")
    model = untrained_model(spec, columns, [as_text(name) for name in spec.classes or []])
    checkpoint = read_checkpoint(files.path, files.name, context.limits)
    return with_weights(model, checkpoint, spec.architecture).ready_to_predict(spec)


def load_network(
    spec: ModelSpec, columns: list[str], context: Context, task: str | None = "classification"
) -> NetworkModel:
    model = load_model(spec, columns, context, task=task)
    if not isinstance(model, NetworkModel):
        raise InputError(f"A {spec.architecture} model is not a torch network, so it cannot be trained here.")
    return model.ready_to_train()
