"""The loader for `torchvision:NAME`."""

import difflib
from dataclasses import replace
from typing import Any

import torchvision
from torch import nn

from evenhand_engine.context import Context
from evenhand_engine.models.inputs.preprocessing import complete_preprocess, side_of
from evenhand_engine.models.model_files import ModelFiles
from evenhand_engine.models.networks.checkpoint import Checkpoint, read_checkpoint
from evenhand_engine.models.networks.network_model import NetworkModel, image_model
from evenhand_engine.models.networks.weights import build_for, with_weights
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_INCEPTIONS = ("googlenet", "inception_v3")


def build_torchvision(name: str, outputs: int | None, side: int, *, auxiliary_heads: bool = False) -> nn.Module:
    known = torchvision.models.list_models(torchvision.models)
    if name not in known:
        close = " or ".join(difflib.get_close_matches(name, known, 2))
        raise InputError(f'torchvision has no classifier "{name}".' + f" Did you mean {close}?" * bool(close))
    options: dict[str, Any] = {} if outputs is None else {"num_classes": outputs}
    if name in _INCEPTIONS:
        options |= {"aux_logits": auxiliary_heads, "init_weights": False}
    if name.startswith("vit_"):
        options["image_size"] = side
    try:
        core: nn.Module = torchvision.models.get_model(name, weights=None, **options)
    except AssertionError as error:
        raise InputError(f"torchvision:{name} cannot take images of {side} pixels: {error}") from error
    return core


def load_torchvision(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> NetworkModel:
    checkpoint = read_checkpoint(files.path, files.name, context.limits)
    return torchvision_from(checkpoint, spec).held_as_stored().ready_to_predict(spec)


def torchvision_from(checkpoint: Checkpoint, spec: ModelSpec) -> NetworkModel:
    name = spec.architecture.partition(":")[2]
    preprocess = complete_preprocess(spec.preprocess, None, "torchvision")
    auxiliary = {key: value for key, value in checkpoint.weights.items() if "aux" in key.lower()}

    def build(outputs: int | None) -> nn.Module:
        core = build_torchvision(name, outputs, side_of(preprocess), auxiliary_heads=bool(auxiliary))
        # Fine-tuning often replaces the main head alone. The others serve training only, so any size will do.
        for layer_name, layer in list(core.named_modules()):
            found = [value for key, value in auxiliary.items() if f".{key}".endswith(f".{layer_name}.weight")]
            if found and isinstance(layer, nn.Linear):
                core.set_submodule(layer_name, nn.Linear(layer.in_features, len(found[0])))
        return core

    core, guesses = build_for(checkpoint, build, len(spec.classes) if spec.classes else None)
    if name in _INCEPTIONS:
        guesses.append(
            f"{name} ran with transform_input off. If it was fine-tuned from torchvision's weights, which turn it on, "
            "give mean 0.5 and std 0.5 to get the same inputs."
        )
    return with_weights(replace(image_model(core, preprocess), guesses=guesses), checkpoint, spec.architecture)
