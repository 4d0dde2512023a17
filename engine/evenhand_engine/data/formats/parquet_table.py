"""Parquet: one file, or shards with Hive's `column=value` folders."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_schemas.errors import InputError

_HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"
_BYTES_A_CODE = 2
_ROWS_A_BLOCK = 2**18
_BYTES_A_PIECE, _FEWEST_CELLS, _MOST_CELLS = 2**21, 128, 2048

# A local file, or a function that opens one which lies elsewhere.
ParquetSource = Path | Callable[[], BinaryIO]


def read_parquet(shards: Mapping[str, ParquetSource], name: str) -> StoredTable:
    sizes, headers, footers, in_file, repeating = {}, {}, {}, {}, []
    for shard, path in shards.items():
        with _opened(shard, path) as file:
            sizes[shard] = file.metadata.num_rows
            headers[shard] = file.schema_arrow.names + [
                key for key in _partitions(shard) if key not in file.schema.names
            ]
            repeating.append(_repeating_texts(file))
            footers[shard], in_file[shard] = file.metadata, set(file.schema_arrow.names)
    as_codes = [*set.intersection(*repeating)]
    first, header = next(iter(headers.items()))
    for shard, columns in headers.items():
        if set(columns) != set(header):
            differing = ", ".join(sorted(set(columns) ^ set(header)))
            raise InputError(f"The shards {first} and {shard} of {name} differ in their columns: {differing}.")

    def read(position: int) -> pa.ChunkedArray:
        column, pieces = header[position], []
        for shard, path in shards.items():
            # A footer describes every column, so parsing it again for each would cost the square of their number.
            with _opened(shard, path, as_codes, footers[shard]) as file:
                if column in in_file[shard]:
                    pieces.append(file.read([column]).select([column]))
                else:
                    value = pa.scalar(_partitions(shard)[column], pa.string())
                    pieces.append(pa.table({column: pa.repeat(value, sizes[shard])}))
        try:
            return pa.concat_tables(pieces, promote_options="permissive")[column]
        except pa.ArrowException as error:
            raise InputError(f'The shards of {name} give column "{column}" different types: {error}') from error

    def stream(position: int, rows: Rows | None = None) -> Iterator[pa.Array]:
        start = 0
        for shard, path in shards.items():
            if rows is None or len(own := _within(rows, start, sizes[shard])):
                with _opened(shard, path) as file:
                    yield from _cells(file, header[position], None if rows is None else own)
            start += sizes[shard]

    def blocks(positions: list[int]) -> Iterator[list[pa.Array]]:
        columns = [header[position] for position in positions]
        for shard, path in shards.items():
            with _opened(shard, path, as_codes) as file:
                stored, folders = (
                    [column for column in columns if column in file.schema_arrow.names],
                    _partitions(shard),
                )
                for batch in file.iter_batches(_ROWS_A_BLOCK, columns=stored, use_threads=False):
                    yield [
                        batch[column]
                        if column in stored
                        else pa.repeat(pa.scalar(folders[column], pa.string()), len(batch))
                        for column in columns
                    ]

    return StoredTable(name, header, sum(sizes.values()), read, stream, blocks, is_typed=True)


def _cells(file: pq.ParquetFile, column: str, rows: Rows | None) -> Iterator[pa.Array]:
    """Yield the cells of these ascending rows, or of all. Row groups that hold none of them are never read."""
    first = 0
    for group in range(file.num_row_groups):
        start, first = first, first + file.metadata.row_group(group).num_rows
        if rows is not None and not len(_within(rows, start, first - start)):
            continue
        size = _cells_a_piece(file.metadata.row_group(group))
        for batch in file.iter_batches(size, row_groups=[group], columns=[column], use_threads=False):
            if rows is None or np.array_equal(wanted := _within(rows, start, len(batch)), np.arange(len(batch))):
                yield batch.column(0)
            elif len(wanted):
                yield batch.column(0).take(wanted)
            start += len(batch)
            if rows is not None and start > rows[-1]:
                return


def _cells_a_piece(group: pq.RowGroupMetaData) -> int:
    """Small cells come many at a time. A small row group tells nothing, since it may repeat one large cell."""
    if group.total_byte_size < _BYTES_A_PIECE:
        return _FEWEST_CELLS
    return int(np.clip(_BYTES_A_PIECE * group.num_rows // group.total_byte_size, _FEWEST_CELLS, _MOST_CELLS))


def _within(rows: Rows, start: int, count: int) -> Rows:
    """Those of the ascending rows that are among `count` rows from `start`, numbered from there."""
    first, last = np.searchsorted(rows, [start, start + count])
    return rows[first:last] - start


def _repeating_texts(file: pq.ParquetFile) -> set[str]:
    """Columns of a few names, such as groups. Spelled out for each row, they would take most of a job's memory."""
    stored = Counter[str]()
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            stored[chunk.path_in_schema] += chunk.total_uncompressed_size
    texts = (field.name for field in file.schema_arrow if field.type in (pa.string(), pa.large_string()))
    return {name for name in texts if 0 < stored[name] < _BYTES_A_CODE * file.metadata.num_rows}


@contextmanager
def _opened(
    shard: str, path: ParquetSource, as_codes: list[str] | None = None, footer: pq.FileMetaData | None = None
) -> Iterator[pq.ParquetFile]:
    try:
        # A buffer makes Arrow read page by page, so that one huge row group of images is never held whole.
        with (
            nullcontext(path) if isinstance(path, Path) else path() as source,
            pq.ParquetFile(
                source, metadata=footer, buffer_size=2**20, pre_buffer=False, read_dictionary=as_codes
            ) as file,
        ):
            yield file
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{shard} is not a readable Parquet file: {error}") from error


def _partitions(shard: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in shard.split("/")[:-1] if "=" in folder)
    return {unquote(key): None if value == _HIVE_BLANK else unquote(value) for key, value in pairs}
