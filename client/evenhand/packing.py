"""Packs a folder, or a table and the images that it names, into one file for upload."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from evenhand.errors import EvenhandError
from evenhand_engine.data.cells import plain
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.files.archives import is_archive, visible_files
from evenhand_engine.inspection.tables import read_local_table
from evenhand_schemas.specs.dataset import DatasetSpec


def _zip(files: Mapping[str, Path], archive: Path) -> Path:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as zipped:
        for name, path in files.items():
            zipped.write(path, name)
    return archive


def pack_folder(folder: Path, scratch: Path) -> Path:
    return _zip({name: folder / name for name in visible_files(folder)}, scratch / f"{folder.resolve().name}.zip")


def _is_image(reference: str) -> bool:
    """Whether a cell names a local image. Other files are not packed, since a text could happen to name one."""
    return "://" not in reference and Path(reference).suffix.lower() in Image.registered_extensions()


def _references(table: StoredTable, column: str) -> list[str | None]:
    """The image path in each row. It is None where the row holds the image's bytes, or nothing."""
    position, found = table.position(column), list[str | None]()
    for piece in table.stream(position) if table.stream else table.read(position).chunks:
        for cell in plain(piece).to_pylist():
            path = cell.get("path") if isinstance(cell, dict) and not cell.get("bytes") else cell
            found.append(path.strip().replace("\\", "/") if isinstance(path, str) else None)
    return found


def _with_paths(table: StoredTable, column: str, paths: list[str | None], target: Path) -> Path:
    if table.malformed or table.semicolons or table.decimal or None in paths:
        raise EvenhandError(f"{table.name} names images by absolute paths. Make them relative to the table.")
    position = table.position(column)
    columns = [pa.array(paths) if index == position else table.read(index) for index in range(len(table.header))]
    pq.write_table(pa.table(columns, names=table.header), target)
    return target


def pack_table(dataset: dict[str, Any], path: Path, folder: Path, scratch: Path) -> tuple[Path, str | None]:
    """Returns the file to upload, and the table's path in it if it is a new zip. Image paths start from `folder`."""
    spec = DatasetSpec.model_validate(dataset)
    column = spec.input[0] if isinstance(spec.input, list) and len(spec.input) == 1 else spec.input
    if not isinstance(column, str) or is_archive(path.name):
        return path, None
    table = read_local_table(spec, scratch, [column])
    if not table.has(column):
        return path, None
    references = visible_files(folder) if spec.label_from_folder else _references(table, column)
    places = {name: Path(os.path.normpath(folder.absolute() / name)) for name in references if name and _is_image(name)}
    images = [place for place in places.values() if os.path.isfile(place)]  # noqa: PTH113 (a text may be too long a path)
    if not images:
        return path, None

    home = Path(os.path.normpath(folder.absolute()))
    root = Path(os.path.commonpath([home, *(image.parent for image in images)]))
    if any(Path(name).is_absolute() for name in places):
        relative = [os.path.relpath(places[name], home) if name in places else name for name in references]
        path = _with_paths(table, column, relative, scratch / f"{path.stem}.parquet")
    member = (home / path.name).relative_to(root).as_posix()
    files = {member: path} | {image.relative_to(root).as_posix(): image for image in images}
    return _zip(files, scratch / f"{path.stem}.zip"), member
