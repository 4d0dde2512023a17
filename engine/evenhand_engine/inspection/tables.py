"""What each column of a table holds."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from evenhand_engine.context import Context
from evenhand_engine.data.cells import plain
from evenhand_engine.data.formats.sources import open_source
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.names import is_fraction
from evenhand_engine.files.local_files import LocalFiles
from evenhand_schemas.features.inspection import ColumnKind
from evenhand_schemas.names import is_number, name_key
from evenhand_schemas.specs.dataset import TableFile

_MOST_CATEGORIES = 30
_SAMPLE = 200


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    kind: ColumnKind
    values: list[str]
    """Its distinct values, where they are few enough to be classes or groups."""

    has_blanks: bool = False


def local_context(scratch: Path) -> Context:
    return Context(LocalFiles(), scratch, scratch, scratch.joinpath)


def read_local_table(spec: TableFile, scratch: Path, wanted: list[str]) -> StoredTable:
    return read_table(spec, wanted, local_context(scratch))


def read_table(spec: TableFile, wanted: list[str], context: Context) -> StoredTable:
    """Open a table with every column readable. The `wanted` columns help to find its header."""
    return open_source(spec, open_source(spec, wanted, context).table.header, context).table


def _describe(table: StoredTable, position: int) -> ColumnFacts:
    name = table.header[position]
    first = next(table.stream(position), pa.array([])) if table.stream and table.size else None
    if first is not None and any(isinstance(cell, bytes | dict) for cell in first.to_pylist()):
        return ColumnFacts(name, "images", [])
    cells = plain(table.read(position).combine_chunks())
    distinct = (cells if pa.types.is_nested(cells.type) else cells.unique()).drop_null()
    sample = [text for cell in distinct[:_SAMPLE].to_pylist() if (text := str(cell).strip())]
    if sample and all(Path(text).suffix.lower() in Image.registered_extensions() for text in sample):
        return ColumnFacts(name, "images", [])
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    has_blanks = cells.null_count > 0 or (is_text and pc.any(pc.equal(distinct, "")).as_py() is True)
    is_few = len(distinct) <= _MOST_CATEGORIES and not any(map(is_fraction, sample))
    if sample and all(is_number(text) or is_fraction(text) for text in sample):
        return ColumnFacts(name, "numbers", sorted(set(map(name_key, sample)), key=float) if is_few else [], has_blanks)
    is_prose = not is_few and sum(" " in text for text in sample) > len(sample) / 2
    return ColumnFacts(name, "text" if is_prose else "words", sorted(set(sample)) if is_few else [], has_blanks)


def describe_columns(table: StoredTable) -> list[ColumnFacts]:
    return [_describe(table, position) for position, name in enumerate(table.header) if name]
