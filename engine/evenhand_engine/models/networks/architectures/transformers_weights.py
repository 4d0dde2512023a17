"""The weight files of a transformers folder: which precisions they hold, and how to write new ones like them."""

import copy
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from evenhand_engine.context import Context
from evenhand_engine.models.extras import require
from evenhand_engine.models.model_files import WEIGHT_FILES, pack


def stored_precisions(folder: Path) -> list[torch.dtype]:
    """List the precisions of its matrices, the commonest first. config.json may name one that the files do not have."""
    read = require("transformers", "transformers").modeling_utils.load_state_dict
    sizes = Counter[torch.dtype]()
    for file in _weight_files(folder):
        for tensor in [] if file.suffix == ".json" else read(str(file), map_location="meta").values():
            if tensor.is_floating_point() and tensor.dim() > 1:
                sizes[tensor.dtype] += tensor.numel()
    return [dtype for dtype, _ in sizes.most_common()] or [torch.float32]


def _weight_files(folder: Path) -> list[Path]:
    files = [file for file in sorted(folder.iterdir()) if WEIGHT_FILES.fullmatch(file.name)]
    return [file for file in files if "safetensors" in file.name] or files


def save_like(tuned: Any, original: Path, folder: Path, context: Context) -> Path:
    """The library's own writer knows each model's stored names; the original files give the precision and format."""
    staging = Path(tempfile.mkdtemp(dir=context.scratch))
    copy.deepcopy(tuned).to("cpu", memory_format=torch.contiguous_format).save_pretrained(staging)
    weights: dict[str, Tensor] = {}
    for file in staging.glob("*.safetensors"):
        weights |= safetensors.torch.load_file(file)
    originals = _weight_files(original)
    shards = {file: _read_shard(file) for file in originals if file.suffix != ".json"}
    stored = {key: tensor for shard in shards.values() for key, tensor in shard.items()}
    written = Path(tempfile.mkdtemp(dir=context.scratch))
    if not weights.keys() <= stored.keys():
        # The library renamed old keys as it loaded them, so only its own layout is sure to load again.
        dtype = next(tensor.dtype for tensor in stored.values() if tensor.is_floating_point())
        cast = {key: tensor.to(dtype) if tensor.is_floating_point() else tensor for key, tensor in weights.items()}
        safetensors.torch.save_file(cast, written / "model.safetensors", {"format": "pt"})
        return pack(original, [written / "model.safetensors"], folder)
    weights = tuned.state_dict() | weights
    for file, shard in shards.items():
        new = {key: weights.get(key, old).to("cpu", old.dtype, copy=True).contiguous() for key, old in shard.items()}
        if file.suffix == ".bin":
            torch.save(new, written / file.name)
        else:
            safetensors.torch.save_file(new, written / file.name, {"format": "pt"})
    return pack(original, [*written.iterdir(), *(file for file in originals if file.suffix == ".json")], folder)


def _read_shard(file: Path) -> dict[str, Tensor]:
    if file.suffix == ".bin":
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    return safetensors.torch.load_file(file)
