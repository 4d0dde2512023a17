"""Which architecture a checkpoint fits."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import torchvision

from evenhand_engine.context import Limits
from evenhand_engine.models.model_files import ModelFiles, read_config
from evenhand_engine.models.networks.architectures.mlp import mlp_from
from evenhand_engine.models.networks.architectures.torchvision_models import torchvision_from
from evenhand_engine.models.networks.architectures.transformers_models import GENERATORS
from evenhand_engine.models.networks.checkpoint import Checkpoint, read_checkpoint
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess

_CANDIDATES = 3
_IMAGENET_CLASSES = 1_000


@dataclass(frozen=True)
class CheckpointFacts:
    architectures: list[str]
    """Those that its weights fit."""

    outputs: int | None = None
    classes: list[str] = field(default_factory=list)
    inputs: int | None = None
    """How many numbers a row, for a model of numbers."""

    needs_preprocessing: bool = False
    writes_text: bool = False


def _of_folder(path: Path) -> CheckpointFacts:
    config = read_config(ModelFiles(path.name, path, ""))
    if "pretrained_cfg" in config and "architecture" in config:
        return CheckpointFacts([f"timm:{config['architecture']}"], config.get("num_classes"))
    if any(str(name).endswith(GENERATORS) for name in config.get("architectures") or []):
        return CheckpointFacts(["transformers"], writes_text=True)
    names = config.get("id2label") or {}
    classes = [names[index] for index in sorted(names, key=int)]
    return CheckpointFacts(["transformers"], len(classes) or None, classes)


def _torchvision_fits(checkpoint: Checkpoint, outputs: int, features: int) -> list[str]:
    """Building all of torchvision's networks would take minutes, so those nearest in size are tried."""
    statistics = ("running_mean", "running_var", "num_batches_tracked")
    size = sum(tensor.numel() for key, tensor in checkpoint.weights.items() if not key.endswith(statistics))
    size += (_IMAGENET_CLASSES - outputs) * (features + 1)

    def distance(name: str) -> int:
        return int(abs(torchvision.models.get_model_weights(name).DEFAULT.meta["num_params"] - size))

    fits = []
    for name in sorted(torchvision.models.list_models(torchvision.models), key=distance)[:_CANDIDATES]:
        spec = ModelSpec(architecture=f"torchvision:{name}", preprocess=Preprocess(size=224, mean=0.5, std=0.5))
        with suppress(InputError):
            torchvision_from(checkpoint, spec)
            fits.append(spec.architecture)
    return fits


def describe_checkpoint(path: Path) -> CheckpointFacts:
    if path.is_dir():
        return _of_folder(path)
    if path.suffix.lower() == ".onnx":
        return CheckpointFacts(["onnx"])
    checkpoint = read_checkpoint(path, path.name, Limits())
    matrices = {key: tensor.shape for key, tensor in checkpoint.weights.items() if tensor.ndim >= 2}
    # safetensors sorts its keys, so the order of the layers is not the file's.
    for inputs in {shape[1] for shape in matrices.values() if all(len(each) == 2 for each in matrices.values())}:
        with suppress(InputError):
            *_, last = mlp_from(checkpoint, inputs).network.core.parameters()
            return CheckpointFacts(["mlp"], max(len(last), 2), inputs=inputs)
    heads = sorted(key for key in matrices if {"fc", "classifier", "head", "heads"} & set(key.split(".")[-3:]))
    if not heads:
        return CheckpointFacts([], needs_preprocessing=True)
    outputs, features = matrices[heads[-1]][:2]
    return CheckpointFacts(_torchvision_fits(checkpoint, outputs, features), max(outputs, 2), needs_preprocessing=True)
