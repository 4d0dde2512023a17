"""The `mlflow` loader, for a model folder in a flavour that holds no pickle. MLflow itself is not needed."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from evenhand_engine.context import Context
from evenhand_engine.data.names import listed
from evenhand_engine.files.archives import visible_files
from evenhand_engine.models.extras import require
from evenhand_engine.models.formats import recognise
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import ModelFiles, write_zip
from evenhand_engine.models.onnx_models import OnnxModel
from evenhand_engine.models.tables.table_model import TableModel
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

# Each flavour that can be loaded, and the field that names its file.
_FLAVOURS = {"lightgbm": "data", "xgboost": "data", "catboost": "data", "sklearn": "pickled_model", "onnx": "data"}
_LONGEST_CARD = 2**20


def load_mlflow(spec: ModelSpec, files: ModelFiles, columns: list[str], context: Context) -> Model:
    card, flavour, name = _read_card(files)
    if name not in (held := visible_files(files.path)):
        raise InputError(f'{files.name} lacks "{name}", the file that its MLmodel names.')
    architecture = recognise(files.path / name) or flavour
    if architecture == "pickle":
        line = f"mlflow.{flavour}.save_model(model, path, serialization_format='skops')"
        raise InputError(
            f"{files.name} holds a pickle, which could run code when it is loaded. Save the model with {line}"
        )
    inner = ModelFiles(name, files.path / name, files.sha256)
    inner_spec = spec.model_copy(update={"architecture": architecture, "uri": None, "offset": None})
    model = load_model(inner_spec, columns, context, task=None, files=inner)
    if not isinstance(model, TableModel | OnnxModel):
        return replace(model, sha256=None)

    def write(tuned: Any, folder: Path) -> Path:
        staging = Path(tempfile.mkdtemp(dir=context.scratch))
        saved = model.write(tuned, staging)
        if architecture == "sklearn":
            card["flavors"][flavour]["skops_trusted_types"] = require("skops.io", "sklearn").get_untrusted_types(
                file=saved
            )
        (staging / "MLmodel").write_text(yaml.safe_dump(card), encoding="utf-8")
        contents = {file: files.path / file for file in held} | {name: saved, "MLmodel": staging / "MLmodel"}
        return write_zip(contents, folder / "model.zip")

    return replace(model, write=write, sha256=None)


def _read_card(files: ModelFiles) -> tuple[dict[str, Any], str, str]:
    """Return the MLmodel file's content, the flavour to load, and the name of that flavour's file."""
    path = files.path / "MLmodel"
    try:
        card = yaml.safe_load(path.read_bytes()) if path.stat().st_size <= _LONGEST_CARD else {}
        flavours = [str(name) for name in card["flavors"]]
        for flavour in (name for name in _FLAVOURS if name in flavours):
            return card, flavour, str(card["flavors"][flavour][_FLAVOURS[flavour]])
    except (yaml.YAMLError, RecursionError, KeyError, TypeError) as error:
        raise InputError(f"The MLmodel file of {files.name} is damaged.") from error
    raise InputError(
        f"{files.name} has the flavours {listed(flavours)}. Only these load safely: {listed([*_FLAVOURS])}."
    )
