"""Turns what a Python caller gives into the JSON of a spec."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evenhand.errors import EvenhandError


def _save_frame(frame: Any, scratch: Path) -> str:
    path = Path(tempfile.mkdtemp(dir=scratch), "frame.parquet")
    frame = frame.rename(columns=str)
    # Parquet has no type for the intervals that `pandas.cut` makes.
    for name, column in frame.items():
        if column.dtype == "category" and str(column.cat.categories.dtype).startswith("interval"):
            frame[name] = column.cat.rename_categories(str)
        # Nor for a column that mixes numbers and words.
        if column.dtype == object and {type(cell) for cell in column.dropna()} > {str}:
            frame[name] = column.map(str, na_action="ignore")
    try:
        frame.to_parquet(path, index=any(frame.index.names))
    except (ValueError, TypeError, NotImplementedError) as error:
        raise EvenhandError(f"A frame's cells must be numbers, text, bytes or plain lists: {error}") from error
    return str(path)


def as_json(value: Any, scratch: Path) -> Any:
    """Copies a spec into JSON types, with each frame saved to a file in `scratch`."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Mapping):
        return {str(key): as_json(item, scratch) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, scratch) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "to_parquet"):
        return _save_frame(value, scratch)
    return value.tolist() if hasattr(value, "tolist") else value
