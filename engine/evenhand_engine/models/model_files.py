"""Find a model's files, and pack a tuned model folder."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evenhand_engine.context import Context
from evenhand_engine.files.archives import is_archive, unpack, visible_files
from evenhand_engine.files.hashes import files_sha256
from evenhand_engine.models.extras import require
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_HUB_URI = re.compile(r"hf://(?P<repo>[\w.-]+(/[\w.-]+)?)(@(?P<revision>[\w.-]+))?(/(?P<file>[\w./-]+))?/?", re.ASCII)
_SETTINGS = (".json", ".txt", ".model", ".jinja")
ADAPTER_CONFIG = "adapter_config.json"
WEIGHT_FILES = re.compile(r"(model|pytorch_model|adapter_model)(-\d+-of-\d+)?\.(safetensors|bin)(\.index\.json)?")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    path: Path
    """A file, or a folder that holds config.json or MLmodel."""

    sha256: str | None
    adapter: "ModelFiles | None" = None
    judge: "ModelFiles | None" = None


def files_of(spec: ModelSpec, context: Context) -> ModelFiles:
    """Find all the files that a spec's model is made of. An endpoint has none."""
    files = (
        ModelFiles("The endpoint", context.scratch, None) if spec.is_endpoint else find_model_files(spec.uri, context)
    )
    adapter = find_model_files(spec.adapter.uri, context) if spec.adapter else None
    return replace(files, adapter=adapter, judge=files_of(spec.judge, context) if spec.judge else None)


def find_model_files(uri: str | None, context: Context) -> ModelFiles:
    if uri is None and context.live_model is not None:
        return ModelFiles("The model", context.scratch, None)
    if uri is None:
        raise InputError("model.uri is missing: name the checkpoint.")
    name = uri.rstrip("/").rpartition("/")[2]
    path = _from_hub(uri, context) if uri.startswith("hf://") else context.files.stage(uri)
    return local_model_files(path, name, context)


def local_model_files(path: Path, name: str, context: Context) -> ModelFiles:
    if path.is_file() and is_archive(name):
        path = unpack(path, name, context)
    files = {name: path}
    if path.is_dir() and (cards := [file for file in visible_files(path) if Path(file).name == "MLmodel"]):
        if len(cards) > 1:
            raise InputError(f"{name} holds {len(cards)} MLflow models. Name the folder of one.")
        path = (path / cards[0]).parent
        files = {file: path / file for file in visible_files(path)}
    elif path.is_dir():
        configs = [file for file in visible_files(path) if Path(file).name == "config.json"]
        configs = configs or [file for file in visible_files(path) if Path(file).name == ADAPTER_CONFIG]
        is_at_top = "config.json" in configs or ADAPTER_CONFIG in configs
        if not is_at_top and len(configs) != 1:
            raise InputError(
                f"{name} is no model folder: it needs an MLmodel file or one config.json, and has {len(configs)}."
            )
        path = path if is_at_top else (path / configs[0]).parent
        files = {file.name: file for file in _own_files(path)}
    _check_size(sum(file.stat().st_size for file in files.values()), name, context)
    return ModelFiles(name, path, files_sha256(files))


def read_config(files: ModelFiles, name: str = "config.json") -> dict[str, Any]:
    try:
        config = json.loads((files.path / name).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"The {name} of {files.name} is not JSON: {error}") from error
    if not isinstance(config, dict):
        raise InputError(f"The {name} of {files.name} is not a JSON object.")
    return config


def pack(original: Path, new_weights: list[Path], folder: Path) -> Path:
    """Zip a model folder, with these files as its weights."""
    kept = [file for file in _own_files(original) if not WEIGHT_FILES.fullmatch(file.name)]
    return write_zip({file.name: file for file in [*kept, *new_weights]}, folder / "model.zip")


def write_zip(files: Mapping[str, Path], path: Path) -> Path:
    """The zip's bytes depend only on the names and contents of the files."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(files):
            with files[name].open("rb") as source, archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
    return path


def _own_files(folder: Path) -> list[Path]:
    """Settings, vocabulary and weights, without a trainer's state or copies of the weights for other frameworks."""
    return [file for file in sorted(folder.iterdir()) if file.is_file() and _is_own(file.name)]


def _is_own(name: str) -> bool:
    return not name.startswith(".") and (name.endswith((*_SETTINGS, ".md")) or bool(WEIGHT_FILES.fullmatch(name)))


def _check_size(size: int, name: str, context: Context) -> None:
    if size > context.limits.model_bytes:
        raise InputError(f"{name} is {size:,} bytes, past the limit of {context.limits.model_bytes:,} for a model.")


def _from_hub(uri: str, context: Context) -> Path:
    match = _HUB_URI.fullmatch(uri)
    if match is None or ".." in uri:
        raise InputError(f'"{uri}" is not of the form hf://OWNER/NAME, with an optional @REVISION and /FILE.')
    hub = require("huggingface_hub", "transformers")
    context.progress("downloading the model")
    repo, revision = match["repo"], match["revision"]
    try:
        if match["file"]:
            return Path(hub.hf_hub_download(repo, match["file"], revision=revision))
        details = hub.model_info(repo, revision=revision, files_metadata=True)
        sizes = {file.rfilename: file.size or 0 for file in details.siblings if "/" not in file.rfilename}
        has_safetensors = any(WEIGHT_FILES.fullmatch(name) and "safetensors" in name for name in sizes)
        wanted = [
            name
            for name in sizes
            if _is_own(name) and not (has_safetensors and name.endswith((".bin", ".bin.index.json")))
        ]
        _check_size(sum(sizes[name] for name in wanted), uri, context)
        # The hub's cache may hold other files of the same model, which must not change the hash.
        folder = Path(tempfile.mkdtemp(dir=context.scratch))
        for name in wanted:
            (folder / name).symlink_to(hub.hf_hub_download(repo, name, revision=revision))
        return folder
    except hub.errors.HfHubHTTPError as error:
        if error.response.status_code not in (401, 403, 404):
            raise
        raise InputError(f"{uri} is not on the Hugging Face Hub, or the workers may not read it.") from error
    except hub.errors.HFValidationError as error:
        raise InputError(f"{uri}: {error}") from error
