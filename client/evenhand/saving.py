"""Writes files for the user. A file appears only when it is whole, and replaces another only if that was asked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from evenhand.errors import EvenhandError

CHECKPOINT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".onnx")
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib")
_MODEL_SUFFIXES = (*CHECKPOINT_SUFFIXES, *PICKLE_SUFFIXES, ".zip", ".skops", ".cbm", ".ubj", ".h5", ".keras")


def check_writable(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise EvenhandError(f"{path} is a folder. Name a file.")
    if os.path.lexists(path) and not overwrite:
        raise EvenhandError(f"{path} exists. Choose another name, or ask to overwrite it.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise EvenhandError(f"{path} cannot be written: {folder} is not a writable folder.")


def check_rule_path(path: Path, model_uri: str | None = None) -> None:
    """Refuses to save a decision rule under a name such as `fixed.onnx`, since it would be deployed as a model."""
    suffix = path.suffix.lower()
    # LightGBM's models are .txt files and XGBoost's are .json, so there only the name can mark a rule.
    like_the_model = suffix and suffix == Path(model_uri or "").suffix.lower() and "rule" not in path.stem.lower()
    if suffix in _MODEL_SUFFIXES or like_the_model:
        better = path.with_stem(f"{path.stem}-rule") if suffix == ".json" else path.with_suffix(".json")
        raise EvenhandError(
            f"This repair gives a decision rule in JSON and leaves the model as it is, so it cannot be saved as "
            f"{path}. Name a file such as {better}."
        )


def check_onnx_path(path: Path) -> None:
    """Refuses to save a repaired graph under a name that a decision rule would have."""
    if path.suffix.lower() == ".json":
        raise EvenhandError(
            f"A repaired ONNX model cannot be saved as {path}. Name a file such as "
            f'{path.with_suffix(".onnx")}, or use the method "threshold" for a decision rule.'
        )


def unused_name(name: str) -> Path:
    """A free path in the current folder: `name`, with a number if that is taken. Any folder in `name` is dropped."""
    first = Path(Path(name).name)
    paths = (first.with_stem(f"{first.stem}-{number}") if number > 1 else first for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def saving(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yields a path to write to. It becomes `path` if the block ends well."""
    check_writable(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        yield partial
        check_writable(path, overwrite=overwrite)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
