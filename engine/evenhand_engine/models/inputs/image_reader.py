"""A column of images, read ahead and decoded in batches, so that memory does not grow with their number."""

import hashlib
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.cells import plain
from evenhand_engine.data.image_references import class_folder_paths, within_folder
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.decoding_processes import DecodingProcesses
from evenhand_engine.models.inputs.images import PrepareImage, Resizing
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.inputs.threads import map_ahead
from evenhand_schemas.errors import InputError

_BYTES_A_BATCH, _MOST_THREADS = 2**24, 16
# A few threads rarely wait for Python's lock, so processes would only add a copy of every image.
_FEWEST_PROCESSES = 4
_Content = tuple[str | None, bytes | InputError]


class ImageReader:
    def __init__(self, table: Table, columns: list[str], prepare: PrepareImage, context: Context) -> None:
        if len(columns) != 1:
            raise InputError(f"An image model reads one column of images, not {len(columns)} columns.")
        self._table, self._name, self._prepare = table, columns[0], prepare
        self._max_pixels = context.limits.image_pixels
        self._paths = class_folder_paths(table, self._name)[0] if table.spec.label_from_folder else None

    def batches(self, rows: Rows, size: int) -> Iterator[tuple[Rows, Batch]]:
        runs, threads = self._runs(rows[~self._table.bad[rows]], size), min(pa.cpu_count(), _MOST_THREADS)
        # Any other way to prepare an image needs torch, which takes seconds to import.
        can_gain = threads >= _FEWEST_PROCESSES and len(rows) > size * threads and type(self._prepare) is Resizing
        with DecodingProcesses() as processes:
            processes.start(threads if can_gain else 0)
            for good_rows, images, faults in map_ahead(partial(self._decode, processes), runs, threads):
                self._table.reject(np.array(list(faults), np.intp), self._name, faults.__getitem__)
                if images is not None:
                    yield good_rows, images

    def fingerprints(self, rows: Rows) -> list[bytes | None]:
        """A hash of each row's image file."""
        return [hashlib.sha256(data).digest() if isinstance(data, bytes) else None for _, data in self._contents(rows)]

    def files_sha256(self, rows: Rows) -> str | None:
        """Hash the files that these rows name, as `batches` does."""
        for row, content in zip(rows, self._contents(rows), strict=True):
            self._hash(row, content)
        return self._table.images_sha256(rows)

    def _hash(self, row: int, content: _Content) -> None:
        path, data = content
        if path is not None and isinstance(data, bytes):
            self._table.image_hashes[row] = np.frombuffer(hashlib.sha256(data).digest(), np.uint8)

    def _runs(self, rows: Rows, size: int) -> Iterator[tuple[Rows, list[_Content]]]:
        """The files of `size` rows at a time, or of fewer where they are large."""
        start = held = 0
        files: list[_Content] = []
        for end, content in enumerate(self._contents(rows), start=1):
            files.append(content)
            self._hash(rows[end - 1], content)
            held += len(content[1]) if isinstance(content[1], bytes) else 0
            if len(files) == size or held >= _BYTES_A_BATCH or end == len(rows):
                yield rows[start:end], files
                files, start, held = [], end, 0

    def _decode(
        self, processes: DecodingProcesses, run: tuple[Rows, list[_Content]]
    ) -> tuple[Rows, Batch | None, dict[int, str]]:
        rows, files = run
        images, faults = processes.decode_batch([data for _, data in files], self._prepare, self._max_pixels)
        named = {place: f" {files[place][0]}" if files[place][0] else "" for place in faults}
        messages = {int(rows[place]): f"cannot read the image{named[place]}: {faults[place]}" for place in faults}
        return np.delete(rows, list(faults)), images, messages

    def _contents(self, rows: Rows) -> Iterator[_Content]:
        """Each row's path, if it has one, and bytes. Files are read ahead within a block of rows."""
        for block in self._cell_blocks(rows):
            files = self._table.source.folder.read_each([cell for cell in block if isinstance(cell, str)])
            for cell in block:
                if isinstance(cell, str):
                    yield cell, next(files)
                else:
                    yield None, cell or InputError("the cell is blank")

    def _cell_blocks(self, rows: Rows) -> Iterator[list[str | bytes | None]]:
        table = self._table
        if self._paths is not None:
            yield [self._paths[row] for row in rows]
        elif table.stored.stream is None or not table.stored.has(self._name):
            yield self._image_cells(table.column(self._name).cells.take(rows))
        else:
            position = table.stored.position(self._name)
            yield from self._streamed_blocks(table.stored.stream(position, table.stored_rows[rows]))

    def _streamed_blocks(self, pieces: Iterator[pa.Array]) -> Iterator[list[str | bytes | None]]:
        paths: list[str | bytes | None] = []
        for cells in map(self._image_cells, pieces):
            # Paths are small, and a long run of them keeps the read-ahead full.
            paths += cells
            if any(isinstance(cell, bytes) for cell in cells) or len(paths) > 100_000:
                yield paths
                paths = []
        yield paths

    def _image_cells(self, cells: pa.Array) -> list[str | bytes | None]:
        cells = plain(cells)
        fields = [cells]
        if pa.types.is_struct(cells.type):
            by_name = dict(zip(cells.type.names, cells.flatten(), strict=True))
            fields = [by_name[name] for name in ("bytes", "path") if name in by_name]
        values = fields[0].to_pylist() if fields else [cells]
        if len(fields) > 1 and not all(values):
            values = [data or path for data, path in zip(values, fields[1].to_pylist(), strict=True)]
        if not all(value is None or isinstance(value, str | bytes) for value in values):
            raise InputError(
                f'{self._table.stored.name}, column "{self._name}" holds {cells.type} values, but the model reads '
                "images: paths, URIs, bytes, or {bytes, path}."
            )
        return [
            (within_folder(self._table, value) if value.strip() else None) if isinstance(value, str) else value
            for value in values
        ]
