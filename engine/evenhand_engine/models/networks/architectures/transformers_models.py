"""`transformers`: classifiers and language models from a folder or the Hub, never with remote code."""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from evenhand_engine.context import Context
from evenhand_engine.data.names import listed
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.kinds import Images, Texts
from evenhand_engine.models.inputs.preprocessing import complete_preprocess
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ADAPTER_CONFIG, ModelFiles, read_config
from evenhand_engine.models.networks.architectures.adapters import Adapter, new_adapter, save_new_adapter
from evenhand_engine.models.networks.architectures.language_models import language_model
from evenhand_engine.models.networks.architectures.local_writer import LocalWriter, local_writer
from evenhand_engine.models.networks.architectures.transformers_weights import save_like, stored_precisions
from evenhand_engine.models.networks.network import Encoded, Network, NetworkBatch
from evenhand_engine.models.networks.network_model import NetworkModel, NewAdapter, image_model
from evenhand_engine.models.networks.running.device import pick_device, runs_natively
from evenhand_engine.models.networks.running.stored_weights import (
    building_as_stored,
    hold_as_stored,
    multiply_with_onednn,
)
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec, Preprocess

_LOCAL = {"local_files_only": True, "trust_remote_code": False}
_HEADS = ("ForSequenceClassification", "ForImageClassification", "ForImageClassificationWithTeacher")
GENERATORS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "WithLMHeadModel")
_TASKS = {"single_label_classification": "classification", "multi_label_classification": "multilabel"}
# Each of these has the library fetch and run code of the checkpoint's choosing.
_REMOTE_SETTINGS = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config", "kernel_config")


class TextNetwork(Network):
    def __init__(self, core: nn.Module, tokenizer: Any, max_length: int) -> None:
        super().__init__(core)
        # Each call changes the tokenizer's own settings.
        turn = threading.Lock()

        def tokenize(batch: NetworkBatch, **options: Any) -> Any:
            with turn:
                return tokenizer(*batch.T.tolist(), truncation=True, max_length=max_length, **options)

        # A closure is shared, not copied, when the network is.
        self._tokenize: Callable[..., Any] = tokenize

    def encode(self, batch: NetworkBatch) -> Encoded:
        tokens = self._tokenize(batch, padding=True, return_tensors="pt")
        return {name: tensor.to(self.device) for name, tensor in tokens.items()}

    def count_tokens(self, batch: NetworkBatch) -> list[int]:
        return [len(tokens) for tokens in self._tokenize(batch)["input_ids"]]


class _Pooled(nn.Module):
    """A backbone's summary of each input."""

    def __init__(self, backbone: nn.Module, *, has_pooler: bool) -> None:
        super().__init__()
        self.backbone, self.has_pooler = backbone, has_pooler

    def forward(self, *pixels: Tensor, **tokens: Tensor) -> Tensor:
        outputs = self.backbone(*pixels, **tokens)
        pooled: Tensor | None = getattr(outputs, "pooler_output", None) if self.has_pooler else None
        return outputs.last_hidden_state[:, 0] if pooled is None else pooled


def load_transformers(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    model: Model
    with _loading(files, context) as (config, adapter):
        if spec.prompt is None:
            model = _classifier(config, adapter, spec, files, context)
        else:
            model = language_model(*_generator(config, adapter, files), spec, context)
    return replace(model, adapter_sha256=files.adapter.sha256 if files.adapter else None)


def load_writer(spec: ModelSpec, files: ModelFiles, context: Context) -> LocalWriter:
    with _loading(files, context) as (config, adapter):
        return local_writer(*_generator(config, adapter, files), spec, context)


@contextmanager
def _loading(files: ModelFiles, context: Context) -> Iterator[tuple[dict[str, Any], Adapter | None]]:
    """Check the files, give their config and adapter, and turn the library's errors into the caller's."""
    if not files.path.is_dir():
        raise InputError(f"{files.name} is one file. transformers needs the whole folder, its zip, or hf://OWNER/NAME.")
    if (files.path / ADAPTER_CONFIG).exists():
        raise InputError(f"{files.name} is an adapter. Name it in model.adapter.uri, and its base model in model.uri.")
    config = read_config(files)
    _refuse_unsupported(config, files)
    transformers = require("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    adapter = Adapter.read(files.adapter, context) if files.adapter else None
    try:
        yield config, adapter
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"{files.name} has a .bin file that is damaged, or holds more than weights.") from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        name = f"{files.name} with {files.adapter.name}" if files.adapter else files.name
        raise InputError(f"transformers cannot load {name}: {str(error)[:400]}") from error


def _load(kind: str, files: ModelFiles, adapter: Adapter | None, **settings: Any) -> tuple[Any, torch.dtype, list[str]]:
    """Return the model, the precision of its files, and the weights of a pooler that they lack."""
    stored, *others = stored_precisions(files.path)
    # Weights of another precision would be rounded, and so would an adapter's own copy of a layer.
    stays_narrow = runs_natively(stored) and not others and not (adapter and adapter.changes_base_weights)
    with building_as_stored(stored) if stays_narrow else nullcontext():
        # By default, transformers may swap layers for kernels whose code it fetches from the Hub during the job.
        core, report = getattr(require("transformers", "transformers"), kind).from_pretrained(
            files.path,
            dtype=torch.float32,
            weights_only=True,
            output_loading_info=True,
            use_kernels=False,
            **_LOCAL,
            **settings,
        )
    missing = sorted(key for key in report["missing_keys"] if not (adapter and adapter.supplies(key)))
    if lacking := [key for key in missing if kind != "AutoModel" or "pooler" not in key]:
        raise InputError(f"{files.name} lacks the weights {listed(lacking[:5])}, which would be left random.")
    return adapter.applied_to(core) if adapter else core, stored, missing


def _generator(config: dict[str, Any], adapter: Adapter | None, files: ModelFiles) -> tuple[Any, Any, int]:
    """Load a language model. Return it with its tokenizer and the most tokens that it takes."""
    names = [str(name) for name in config.get("architectures") or []]
    if not all(name.endswith(GENERATORS) for name in names):
        raise InputError(f"{files.name} is a {names[0]}, which writes no text, so it cannot answer a prompt.")
    kind = "AutoModelForSeq2SeqLM" if config.get("is_encoder_decoder") else "AutoModelForCausalLM"
    core, stored, _ = _load(kind, files, adapter)
    hold_as_stored(core, stored)
    multiply_with_onednn(core)
    tokenizer = _tokenizer(files)
    return core.eval().to(pick_device()), tokenizer, _longest(tokenizer, core.config)


def _classifier(
    config: dict[str, Any], adapter: Adapter | None, spec: ModelSpec, files: ModelFiles, context: Context
) -> NetworkModel:
    reads_images = (files.path / "preprocessor_config.json").exists() or "num_channels" in config
    has_head, settings = all(str(name).endswith(_HEADS) for name in config.get("architectures") or []), dict[str, Any]()
    if adapter and adapter.head_size and not has_head:
        has_head, settings = True, {"num_labels": adapter.head_size}
    classifier = "AutoModelForImageClassification" if reads_images else "AutoModelForSequenceClassification"
    core, stored, missing = _load(classifier if has_head else "AutoModel", files, adapter, **settings)
    module = core if has_head else _Pooled(core, has_pooler=not missing)
    model = _image_model(module, spec, files) if reads_images else _text_model(module, core.config, spec, files)
    model = replace(model, precision=stored).held_as_stored().ready_to_predict(spec)
    if not has_head:
        return replace(model, is_backbone=True)
    names = tuple(str(core.config.id2label[index]) for index in range(core.config.num_labels))
    model = replace(model, classes=names if len(names) > 1 else (), task=_TASKS.get(str(config.get("problem_type"))))
    if adapter:
        save = partial(adapter.save, context=context)
        return replace(model, save=save, precision=torch.float32, has_adapter=True)
    return replace(
        model,
        save=lambda tuned, folder: save_like(tuned, files.path, folder, context),
        new_adapter=NewAdapter(
            partial(new_adapter, reads_text=not reads_images),
            lambda tuned, folder: save_new_adapter(tuned, spec.uri or "", folder, context),
        ),
    )


def _refuse_unsupported(config: dict[str, Any], files: ModelFiles) -> None:
    if found := next(_remote_settings(config), None):
        raise InputError(f"{files.name} asks for remote code ({found} in config.json), which is never run.")


def _remote_settings(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config.items():
        if any(setting in key for setting in _REMOTE_SETTINGS) and value and value not in (True, "eager", "sdpa"):
            yield key
        elif isinstance(value, dict):
            yield from _remote_settings(value)


def _tokenizer(files: ModelFiles) -> Any:
    tokenizer = require("transformers", "transformers").AutoTokenizer.from_pretrained(files.path, **_LOCAL)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{files.name} has no tokenizer. Save it into the same folder.")
    return tokenizer


def _longest(tokenizer: Any, config: Any) -> int:
    # XLNet has no limit, and says -1.
    positions = max(getattr(config, "max_position_embeddings", None) or 0, 0)
    return int(min(tokenizer.model_max_length, positions or 100_000))


def _text_model(core: nn.Module, config: Any, spec: ModelSpec, files: ModelFiles) -> NetworkModel:
    tokenizer = _tokenizer(files)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    if getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id
    # A decoder finds a text's end by the model's own padding token, and counts positions from the left. XLNet does not.
    if config.pad_token_id is not None and 0 <= config.pad_token_id < len(tokenizer):
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(config.pad_token_id)
    tokenizer.padding_side = "left" if config.model_type == "xlnet" else "right"
    longest = _longest(tokenizer, config)
    max_length = (spec.preprocess and spec.preprocess.max_length) or longest
    if max_length > longest:
        raise InputError(f"max_length is {max_length}, but {files.name} takes at most {longest} tokens.")
    network = TextNetwork(core, tokenizer, max_length)
    return NetworkModel(
        network=network, inputs=Texts(network.count_tokens), preprocess=Preprocess(max_length=max_length)
    )


def _image_model(core: nn.Module, spec: ModelSpec, files: ModelFiles) -> NetworkModel:
    if not (files.path / "preprocessor_config.json").exists():
        return image_model(core, complete_preprocess(spec.preprocess, None, "transformers"))
    processor = require("transformers", "transformers").AutoImageProcessor.from_pretrained(files.path, **_LOCAL)

    def prepare(image: Image.Image) -> NDArray[Any]:
        return np.asarray(processor(image, return_tensors="pt")["pixel_values"][0])

    normalised = getattr(processor, "do_normalize", False)
    own = Preprocess(
        mean=np.ravel(processor.image_mean).tolist() if normalised else 0.0,
        std=np.ravel(processor.image_std).tolist() if normalised else 1.0,
    )
    if spec.preprocess is not None and spec.preprocess.model_dump(exclude_none=True):
        return image_model(core, complete_preprocess(spec.preprocess, own, "transformers"))
    return NetworkModel(
        network=Network(core), inputs=Images(prepare), preprocess=own, processor=processor.to_json_string()
    )
