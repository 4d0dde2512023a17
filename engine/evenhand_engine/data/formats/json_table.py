"""JSON tables: an array of objects, or one object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from evenhand_engine.data.boxes import HOLDS_BOXES, looks_like_boxes
from evenhand_engine.data.formats.layout import open_text
from evenhand_engine.data.formats.stored_table import StoredTable, column_key
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import TableFile

Cell = str | list[str | None] | None


def read_json(path: Path, name: str, spec: TableFile, wanted: list[str]) -> StoredTable:
    keys = {column_key(column) for column in wanted}
    # Every key is listed, for messages, but only the wanted ones hold cells.
    columns: dict[str, dict[int, Cell] | None] = {}
    plain: set[str] = set()
    lines: list[int] = []
    malformed = []
    with open_text(path, spec) as text:
        is_array = text.read(1000).lstrip().startswith("[")
        text.seek(0)
        unit = "item" if is_array else "line"
        for number, record in _array_items(text, name) if is_array else _lines(text):
            if not isinstance(record, dict):
                malformed.append(f"{unit} {number} is not a JSON object; give an array of objects, or one on each line")
                continue
            for key, value in _fields(record, keys).items():
                if key not in columns:
                    columns[key] = {} if column_key(key) in keys else None
                if value is not None:
                    plain.add(key)
                if (cells := columns[key]) is not None:
                    cells[len(lines)] = _as_cell(value, f'{name}, {unit} {number}, column "{key}"')
            lines.append(number)
    if not columns:
        raise InputError(f"{name}: {malformed[0]}." if malformed else f"{name} is empty.")
    # An object that is null in some rows is no column of its own.
    objects = {key[:at] for key in columns for at, letter in enumerate(key) if letter == "."}
    header = [key for key in columns if key not in objects or key in plain or columns[key] is not None]

    def read(position: int) -> pa.ChunkedArray:
        cells = columns[header[position]] or {}
        values = [cells.get(row) for row in range(len(lines))]
        if any(isinstance(value, list) for value in values):
            lists = [[value] if isinstance(value, str) else value for value in values]
            return pa.chunked_array([lists], pa.list_(pa.string()))
        return pa.chunked_array([values], pa.string())

    return StoredTable(
        name,
        header,
        size=len(lines),
        read=read,
        describe_row=lambda row: f"row {row + 1} ({unit} {lines[row]})",
        malformed=len(malformed),
        first_fault=malformed[0] if malformed else "",
        decimal=spec.decimal,
    )


def _fields(record: dict[str, Any], wanted: set[str]) -> dict[str, Any]:
    """Give the fields of nested objects dotted names. A key that is itself spelled so comes first."""
    fields: dict[str, Any] = {}
    pending = [("", record)]
    for prefix, part in pending:
        for key, value in part.items():
            if isinstance(value, dict):
                pending.append((f"{prefix}{key}.", value))
            if not isinstance(value, dict) or "path" in value or column_key(prefix + key) in wanted:
                fields.setdefault(prefix + key, value)
    return fields


def _parse(text: str) -> Any:
    # Numbers stay as written, so that a column may mix 1, 1.0 and "1".
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=_constant)


def _array_items(text: TextIO, name: str) -> Iterator[tuple[int, Any]]:
    try:
        return enumerate(_parse(text.read()), start=1)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to be a table.") from error


def _lines(text: TextIO) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text, start=1):
        if line.strip():
            try:
                yield number, _parse(line)
            except (ValueError, RecursionError):
                yield number, None


def _constant(word: str) -> str | None:
    """Python writes a missing number as NaN."""
    return None if word == "NaN" else word


def _as_cell(value: object, place: str) -> Cell:
    if isinstance(value, dict) and isinstance(value.get("path"), str):
        value = value["path"]
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str | bool | None) for item in value):
        return [str(item).lower() if isinstance(item, bool) else item for item in value]
    if looks_like_boxes(json.dumps(value)):
        raise InputError(f"{place} {HOLDS_BOXES}")
    raise InputError(
        f"{place} holds several values in an object or in nested lists. Give one value, or a plain list. "
        'Name a field of an object with a dot, as in "person.age".'
    )
