"""imSitu's annotation files, which are one JSON object that maps each image's name to its verb and frames."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa

from evenhand_engine.data.formats.layout import open_text
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.situations import IMSITU_START
from evenhand_schemas.specs.dataset import TableFile


def is_imsitu(path: Path, spec: TableFile) -> bool:
    with open_text(path, spec) as text:
        return IMSITU_START.match(text.read(2000)) is not None


def read_imsitu(path: Path, name: str, spec: TableFile) -> StoredTable:
    """The table has the columns `image`, `verb` and `situation`. The last holds the image's entry as JSON text."""
    with open_text(path, spec) as text:
        entries = parse_json(text.read(), name)
    images = list(entries)
    columns = {
        "image": images,
        "verb": [str(entry.get("verb") or "") if isinstance(entry, dict) else None for entry in entries.values()],
        "situation": [None if entry is None else json.dumps(entry) for entry in entries.values()],
    }
    header = list(columns)
    return StoredTable(
        name,
        header,
        size=len(images),
        read=lambda position: pa.chunked_array([columns[header[position]]], pa.string()),
        describe_row=lambda row: f"row {row + 1} ({images[row][:80]})",
    )


def parse_json(content: str | bytes, name: str) -> Any:
    """Refuse a repeated key, since the later entry would silently replace the earlier one."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise InputError(f'{name} names "{Counter(key for key, _ in pairs).most_common(1)[0][0][:80]}" twice.')
        return found

    try:
        return json.loads(content, object_pairs_hook=distinct)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.") from error
    except (UnicodeError, RecursionError) as error:
        raise InputError(f"{name} is not UTF-8 text, or is nested too deeply.") from error
