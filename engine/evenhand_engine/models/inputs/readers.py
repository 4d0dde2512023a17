"""Read a table's cells as a model's inputs, in batches."""

import math
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.cells import plain, texts
from evenhand_engine.data.table import Table
from evenhand_schemas.errors import InputError

# Resized images, rows of numbers, or strings with a second column for sentence pairs.
Batch = NDArray[Any]
CountTokens = Callable[[NDArray[np.object_]], list[int]]

# A batch of texts holds no more tokens than if each had this many.
_USUAL_TOKENS = 32


class InputReader(Protocol):
    def batches(self, rows: Rows, size: int) -> Iterator[tuple[Rows, Batch]]:
        """Yield the inputs of these ascending rows, in any order. A bad row is reported to the table and left out."""


class InputStore:
    """Gathers the batches of some ascending rows, for repeated use.

    Numbers live in a scratch file, so that the operating system holds as much of them as memory allows.
    """

    def __init__(self, rows: Rows, context: Context, stage: str) -> None:
        self._rows, self._context, self._stage = rows, context, stage
        self._found = np.zeros(len(rows), bool)
        self._example: Batch | None = None
        self._objects: Batch | None = None
        self._file: BinaryIO | None = None

    def keep(self, batch_rows: Rows, values: Batch) -> None:
        places, self._example = (
            np.searchsorted(self._rows, batch_rows),
            values[:0] if self._example is None else self._example,
        )
        if values.dtype == object:
            self._objects = np.empty(self._shape(), object) if self._objects is None else self._objects
            self._objects[places] = values
        elif len(places):
            self._write(places, values.astype(self._example.dtype, copy=False))
        self._found[places] = True
        self._context.progress(self._stage, int(self._found.sum()), len(self._rows))

    def held(self) -> tuple[Rows, Batch]:
        """Return the rows that were kept, and their inputs in the same order."""
        held = self._objects
        if self._file is not None and self._example is not None:
            self._file.truncate(math.prod(self._shape()) * self._example.itemsize)
            held = np.memmap(self._file, self._example.dtype, "r+", shape=self._shape())
        if held is None:
            raise InputError("None of the rows needed has a readable input.")
        return self._rows[self._found], np.asarray(held if self._found.all() else held[self._found])

    def _shape(self) -> tuple[int, ...]:
        assert self._example is not None
        return len(self._rows), *self._example.shape[1:]

    def _write(self, places: Rows, values: Batch) -> None:
        """On a full disk a write raises an error. Writing through a memory map would kill the process with SIGBUS."""
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._context.scratch)  # noqa: SIM115 (it is closed with the store)
            weakref.finalize(self, _discard, self._file)
        starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
        for place, run in zip(places[starts].tolist(), np.split(values, starts[1:]), strict=True):
            self._file.seek(place * values[:1].nbytes)
            self._file.write(run.tobytes())


def _discard(file: BinaryIO) -> None:
    with suppress(OSError):
        file.close()


def hold(reader: InputReader, rows: Rows, context: Context, stage: str = "reading inputs") -> tuple[Rows, Batch]:
    """Read these ascending rows into memory. Return those that were readable, and their inputs."""
    store = InputStore(rows, context, stage)
    for batch_rows, batch in reader.batches(rows, 65_536 if isinstance(reader, MatrixReader) else 256):
        store.keep(batch_rows, batch)
    return store.held()


def chunks(rows: Rows, size: int) -> Iterator[Rows]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


class MatrixReader:
    def __init__(self, table: Table, matrix: Batch) -> None:
        self._table, self.matrix = table, matrix

    def batches(self, rows: Rows, size: int) -> Iterator[tuple[Rows, Batch]]:
        for chunk in chunks(rows[~self._table.bad[rows]], size):
            is_a_run = chunk[-1] - chunk[0] == len(chunk) - 1
            yield chunk, self.matrix[chunk[0] : chunk[-1] + 1] if is_a_run else self.matrix[chunk]


class TextReader:
    def __init__(self, table: Table, columns: list[str], count_tokens: CountTokens) -> None:
        if len(columns) > 2:
            raise InputError(f"A text model reads one column, or two for sentence pairs, not {len(columns)}.")
        self._texts = np.empty((table.size, len(columns)), object)
        for position, name in enumerate(columns):
            column = table.column(name)
            table.reject(texts(column).is_null().to_numpy(zero_copy_only=False), name, lambda row: "the cell is blank")
            # Padding stays: some tokenizers read it, and the model must see what it would in use.
            self._texts[:, position] = plain(column.cells).cast(pa.large_string()).fill_null("").to_pylist()
        self._table, self._count_tokens = table, count_tokens

    def batches(self, rows: Rows, size: int) -> Iterator[tuple[Rows, Batch]]:
        rows = rows[~self._table.bad[rows]]
        # Texts of like length need little padding.
        lengths = np.array([count for chunk in chunks(rows, 4096) for count in self._count_tokens(self._texts[chunk])])
        order, start = np.argsort(-lengths, kind="stable"), 0
        while start < len(order):
            count = max(1, size * _USUAL_TOKENS // max(lengths[order[start]], _USUAL_TOKENS))
            chunk, start = rows[order[start : start + count]], start + count
            yield chunk, self._texts[chunk]
