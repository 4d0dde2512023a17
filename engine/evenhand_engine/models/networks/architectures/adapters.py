"""LoRA adapters for transformers models, in the files that `peft` reads and writes."""

import json
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.data.names import listed
from evenhand_engine.models.extras import require
from evenhand_engine.models.model_files import ADAPTER_CONFIG, ModelFiles, read_config, write_zip
from evenhand_engine.models.networks.checkpoint import read_checkpoint
from evenhand_engine.models.networks.running.device import seeded
from evenhand_schemas.errors import InputError

_WEIGHTS = "adapter_model.safetensors"
# Each of these has the library import a module, or read a file, of the adapter's choosing.
_REFUSED_SETTINGS = ("megatron_config", "loftq_config", "corda_config", "arrow_config", "alora_invocation_tokens")


@dataclass(frozen=True)
class Adapter:
    files: ModelFiles
    config: dict[str, Any]
    weights: dict[str, Tensor]

    @classmethod
    def read(cls, files: ModelFiles, context: Context) -> Self:
        stored = [path for name in (_WEIGHTS, "adapter_model.bin") if (path := files.path / name).is_file()]
        if not stored or not (files.path / ADAPTER_CONFIG).is_file():
            raise InputError(f"{files.name} is no adapter: it needs {ADAPTER_CONFIG} and {_WEIGHTS}.")
        config = read_config(files, ADAPTER_CONFIG)
        if config.get("peft_type") != "LORA":
            raise InputError(f'{files.name} is an adapter of the type "{config.get("peft_type")}". Only LORA is read.')
        if refused := [name for name in _REFUSED_SETTINGS if config.get(name)]:
            raise InputError(f"{files.name} sets {refused[0]}, which is not read. Merge it into its base model.")
        return cls(files, config, dict(read_checkpoint(stored[0], files.name, context.limits).weights))

    @property
    def head_size(self) -> int | None:
        """How many classes the adapter's own head has, where it brings one."""
        layers = ("classifier", "classifier.out_proj", "score")
        heads = [self.weights.get(f"base_model.model.{layer}.weight") for layer in layers]
        return next((len(head) for head in heads if head is not None), None)

    @property
    def changes_base_weights(self) -> bool:
        """Whether it brings whole layers, or starts, as PiSSA does, by taking a part out of the base model's."""
        has_plain_start = self.config.get("init_lora_weights") in (None, True, False, "gaussian")
        return not has_plain_start or any("lora_" not in key for key in self.weights)

    def supplies(self, key: str) -> bool:
        """Whether it holds this weight of the base model."""
        return f"base_model.model.{key}" in self.weights

    def applied_to(self, core: nn.Module) -> nn.Module:
        """peft only warns of weights that do not fit, and the base model would then be audited in its place."""
        peft = require("peft", "transformers")
        with warnings.catch_warnings(action="ignore"):
            config = peft.LoraConfig.from_pretrained(str(self.files.path))
            config.inference_mode = False
            adapted: nn.Module = peft.get_peft_model(core, config)
            wanted = set(_weights_of(adapted))
            if unfit := sorted(
                (wanted - self.weights.keys()) | {key for key in self.weights.keys() - wanted if "lora_" in key}
            ):
                raise InputError(f"{self.files.name} does not fit this base model. They differ in {listed(unfit[:3])}.")
            report = peft.set_peft_model_state_dict(adapted, dict(self.weights))
        if report.unexpected_keys:
            raise InputError(
                f"{self.files.name} holds weights that the model lacks: {listed(report.unexpected_keys[:3])}."
            )
        return adapted

    def save(self, tuned: nn.Module, folder: Path, context: Context) -> Path:
        return _write(self.weights | _weights_of(tuned), self.config, folder, context)


def new_adapter(core: nn.Module, rank: int, *, reads_text: bool) -> nn.Module:
    """Give the model an adapter that changes nothing yet, on each linear layer. The head trains with it."""
    peft = require("peft", "transformers")
    heads = [name for name, layer in core.named_children() if layer is not core.base_model and [*layer.parameters()]]
    config = peft.LoraConfig(
        task_type="SEQ_CLS" if reads_text else None,
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        exclude_modules=rf"({'|'.join(heads)})(\..*)?",
        modules_to_save=heads,
    )
    # Only the seed of the draws that it trains on need differ from job to job.
    with seeded(0), warnings.catch_warnings(action="ignore"):
        adapted: nn.Module = peft.get_peft_model(core, config)
    return adapted


def save_new_adapter(tuned: Any, base_uri: str, folder: Path, context: Context) -> Path:
    """The base model is named only where that name means the same to anyone."""
    base, _, revision = base_uri.removeprefix("hf://").partition("@") if base_uri.startswith("hf://") else ("", "", "")
    config = tuned.peft_config["default"].to_dict()
    config |= {"base_model_name_or_path": base or None, "revision": revision or None, "inference_mode": True}
    return _write(_weights_of(tuned), config, folder, context)


def _weights_of(adapted: nn.Module) -> dict[str, Tensor]:
    # Left to decide about the embeddings itself, peft would ask the Hub about the base model.
    found = require("peft", "transformers").get_peft_model_state_dict(adapted, save_embedding_layers=False)
    return {key: tensor.detach().to("cpu", torch.float32, copy=True).contiguous() for key, tensor in found.items()}


def _write(weights: dict[str, Tensor], config: dict[str, Any], folder: Path, context: Context) -> Path:
    staging = Path(tempfile.mkdtemp(dir=context.scratch))
    safetensors.torch.save_file(weights, staging / _WEIGHTS, {"format": "pt"})
    (staging / ADAPTER_CONFIG).write_text(json.dumps(config, indent=2, sort_keys=True, default=sorted), "utf-8")
    return write_zip({file.name: file for file in staging.iterdir()}, folder / "adapter.zip")
