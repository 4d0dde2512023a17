"""`timm:NAME`: a weights file, or a folder as timm publishes it."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from torch import nn

from evenhand_engine.context import Context
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.preprocessing import complete_preprocess, side_of
from evenhand_engine.models.model_files import ModelFiles, pack, read_config
from evenhand_engine.models.networks.checkpoint import read_checkpoint
from evenhand_engine.models.networks.network_model import NetworkModel, image_model
from evenhand_engine.models.networks.weights import build_for, with_weights
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess

# Other arguments of timm.create_model can name files to load.
_MODEL_ARGUMENTS = {"global_pool", "act_layer", "norm_layer", "img_size", "patch_size", "dynamic_img_size", "in_chans"}


def build_timm(name: str, outputs: int | None, side: int, arguments: dict[str, Any] | None = None) -> nn.Module:
    options = dict(arguments or {}) | ({} if outputs is None else {"num_classes": outputs})
    if _registered_config(name).get("fixed_input_size"):
        options.setdefault("img_size", side)
    core: nn.Module = require("timm", "timm").create_model(name.partition(".")[0], pretrained=False, **options)
    return core


def load_timm(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> NetworkModel:
    name = spec.architecture.partition(":")[2]
    config = read_config(files) if files.path.is_dir() else {}
    arguments = dict(config.get("model_args") or {}) | {key: config[key] for key in ("global_pool",) if key in config}
    if unknown := sorted(key for key in arguments if key not in _MODEL_ARGUMENTS and not key.startswith("drop_")):
        raise InputError(
            f"The config.json of {files.name} has model_args that are not supported: {', '.join(unknown)}."
        )
    own = _own_preprocess(_registered_config(name) | (config.get("pretrained_cfg") or {}))
    preprocess = complete_preprocess(spec.preprocess, own, "timm")
    weights_file = _weights_file(files)
    checkpoint = read_checkpoint(weights_file, weights_file.name if config else files.name, context.limits)
    headless = config.get("num_classes") == 0
    core, guesses = build_for(
        checkpoint,
        lambda outputs: build_timm(name, 0 if headless else outputs, side_of(preprocess), arguments),
        len(spec.classes) if spec.classes else None,
    )
    if not config and not (spec.preprocess and spec.preprocess.mean is not None and side_of(spec.preprocess)):
        guesses.append(f"A weights file carries no preprocessing, so timm's default for {name} filled in for it.")
    names = config.get("label_names")
    classes = tuple(map(str, names)) if isinstance(names, list) else ()
    model = replace(image_model(core, preprocess), classes=classes, guesses=guesses, is_backbone=headless)
    model = with_weights(model, checkpoint, spec.architecture).held_as_stored().ready_to_predict(spec)
    if not config or (save_weights := model.save) is None:
        return model

    def save_folder(tuned: nn.Module, folder: Path) -> Path:
        weights = save_weights(tuned, Path(tempfile.mkdtemp(dir=context.scratch)))
        return pack(files.path, [weights.rename(weights.with_name(weights_file.name))], folder)

    return replace(model, save=save_folder)


def _weights_file(files: ModelFiles) -> Path:
    for path in (files.path, files.path / "model.safetensors", files.path / "pytorch_model.bin"):
        if path.is_file():
            return path
    raise InputError(f"{files.name} holds neither model.safetensors nor pytorch_model.bin.")


def _registered_config(name: str) -> dict[str, Any]:
    timm = require("timm", "timm")
    # A name such as hf-hub:… would have timm fetch a model by itself.
    if not timm.is_model(name) or ":" in name:
        raise InputError(f'timm has no model "{name}".')
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"timm:{name}: {error}") from error
    return dict(config.to_dict()) if config else {}


def _own_preprocess(config: dict[str, Any]) -> Preprocess | None:
    """timm's evaluation recipe. None where it is one that `Preprocess` cannot express."""
    try:
        _, height, width = config["input_size"]
        resize = math.floor(height / (config.get("crop_pct") or 0.875))
        fields = {name: config[name] for name in ("mean", "std", "interpolation")}
        if height == width and config.get("crop_mode", "center") == "center":
            return Preprocess(resize=resize, crop=height, **fields)
        if height == width == resize and config["crop_mode"] == "squash":
            return Preprocess(size=height, **fields)
        return Preprocess(**fields)
    except (KeyError, TypeError, ValueError, ValidationError):
        return None
