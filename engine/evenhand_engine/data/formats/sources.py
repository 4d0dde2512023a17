"""Find the table behind a URI: a file, a folder of shards, or one among images in a folder or an archive."""

import posixpath
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evenhand_engine.context import Context
from evenhand_engine.data.formats.csv_table import read_csv
from evenhand_engine.data.formats.imsitu_table import is_imsitu, read_imsitu
from evenhand_engine.data.formats.json_table import read_json
from evenhand_engine.data.formats.parquet_table import read_parquet
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.data.formats.table_formats import find_delta_table, read_delta
from evenhand_engine.data.names import listed
from evenhand_engine.files.archives import gunzip, is_archive, unpack
from evenhand_engine.files.folders import Folder, StoredFolder, UnpackedFolder
from evenhand_engine.files.hashes import file_sha256, files_sha256
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import TableFile

_PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (*_PARQUET, ".jsonl", ".ndjson", ".csv", ".tsv", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".xlsx")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class TableSource:
    table: StoredTable
    sha256: str
    folder: Folder
    base: str = ""
    """Where the table lies within `folder`. Its relative paths start there."""


def open_source(spec: TableFile, wanted: list[str], context: Context) -> TableSource:
    """`wanted` holds the columns that the spec names, which tell a header from a title above it."""
    parent, _, name = spec.uri.rstrip("/").rpartition("/")
    if (source := _open_in_parts(spec, context)) is not None:
        return source
    folder: Folder
    if context.files.list(spec.uri) is not None:
        folder = StoredFolder(context.files, spec.uri)
        digest = None
    elif is_archive(name):
        archive = context.files.stage(spec.uri)
        folder = UnpackedFolder(unpack(archive, name, context), name)
        digest = file_sha256(archive)
    elif spec.table is not None:
        raise InputError(f"dataset.table picks a table within a folder or an archive, but {name} is a plain file.")
    else:
        path = context.files.stage(spec.uri)
        table = _read({name: path}, name, spec, wanted, context)
        return TableSource(table, file_sha256(path), StoredFolder(context.files, parent or "."))

    if spec.table is None and (root := find_delta_table(folder.files(), name)) is not None:
        table, parts = read_delta(folder, root, name, context)
        return TableSource(table, digest or files_sha256(parts), folder)
    if spec.table is not None and ("://" in spec.table or spec.table.startswith("/")):
        parts, base = {posixpath.basename(spec.table): context.files.stage(spec.table)}, ""
        digest = None
    else:
        members = [spec.table] if spec.table is not None else _tables_in(folder, name)
        parts = {member: folder.stage(member) for member in members}
        base = posixpath.dirname(members[0]) if len(members) == 1 else ""
    table = _read(parts, next(iter(parts)) if len(parts) == 1 else name, spec, wanted, context)
    return TableSource(table, digest or files_sha256(parts), folder, base)


def _open_in_parts(spec: TableFile, context: Context) -> TableSource | None:
    """Open Parquet that an earlier step has checked and hashed, without fetching all of it."""
    files, digest = context.files, context.table_hashes.get(spec.uri)
    if digest is None or spec.table is not None:
        return None
    parent, _, name = spec.uri.rstrip("/").rpartition("/")
    if files.list(spec.uri) is None:
        folder, uris = StoredFolder(files, parent or "."), {name: spec.uri}
    else:
        folder = StoredFolder(files, spec.uri)
        if find_delta_table(folder.files(), name) is not None:
            return None
        uris = {member: files.resolve(spec.uri, member) for member in _tables_in(folder, name)}
    if not all(member.lower().endswith(_PARQUET) for member in uris):
        return None
    name, base = (first := next(iter(uris)), posixpath.dirname(first)) if len(uris) == 1 else (name, "")
    table = read_parquet({member: partial(files.open, uri) for member, uri in uris.items()}, name)
    return TableSource(table, digest, folder, base)


def _tables_in(folder: Folder, name: str) -> list[str]:
    # Spark leaves unfinished shards in _temporary.
    tables = [file for file in folder.files() if file.lower().endswith(_TABLES) and "/_" not in f"/{file}"]
    if not tables:
        raise InputError(f"{name} holds no CSV, TSV, Parquet or JSON Lines table. Name one in dataset.table.")
    if len(tables) > 1 and not all(table.lower().endswith(_PARQUET) for table in tables):
        raise InputError(f"{name} holds several tables: {listed(tables)}. Name one in dataset.table.")
    splits = {
        split
        for table in tables
        for split in ("train", "test", "val")
        if any(part.lower().startswith(split) and "=" not in part for part in table.split("/"))
    }
    if len(splits) > 1:
        raise InputError(f"{name} holds different splits, not shards of one: {listed(tables)}. Name a file or folder.")
    return tables


def _read(parts: dict[str, Path], name: str, spec: TableFile, wanted: list[str], context: Context) -> StoredTable:
    first, path = next(iter(parts.items()))
    kind = first.lower().removesuffix(".gz")
    if kind != first.lower():
        path = gunzip(path, name, context)
        parts = {first: path}
    if kind.endswith(_OTHER_WORKBOOKS):
        raise InputError(f"{name} is a workbook in a format that cannot be read. Save it as .xlsx or CSV.")
    if kind.endswith(_WORKBOOKS):
        # openpyxl is slow to import, and few tables need it.
        from evenhand_engine.data.formats.workbooks import read_workbook

        return read_workbook(path, name, spec, wanted, context)
    with path.open("rb") as content:
        is_parquet = content.read(4) == b"PAR1" or kind.endswith(_PARQUET)
    if spec.sheet is not None:
        raise InputError(f"dataset.sheet picks a sheet of a workbook, but {name} is not an .xlsx file.")
    if spec.columns is not None and (is_parquet or kind.endswith(_JSON)):
        raise InputError(f"dataset.columns is for a file with no header, but {name} names its own columns.")
    if is_parquet:
        return read_parquet(parts, name)
    try:
        if kind.endswith(_JSON):
            return read_imsitu(path, name, spec) if is_imsitu(path, spec) else read_json(path, name, spec, wanted)
        return read_csv(path, name, spec, wanted, Path(tempfile.mkdtemp(dir=context.scratch)), context.progress)
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {spec.encoding.removesuffix('-sig')} text. If it is gzipped, end its name with .gz. "
            'Otherwise save it as UTF-8, or give its encoding in dataset.encoding, such as "cp1252" or "utf-16".'
        ) from error
