"""Read a large column once for several requests whose rows lie all over the file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.formats.stored_table import StreamColumn

_MOST_BYTES = 2**26


@dataclass(frozen=True)
class KeptCells:
    """It streams as `stream` does. The first request keeps the cells of all the ascending `rows`, if they are small."""

    stream: StreamColumn
    rows: Rows
    _kept: dict[int, pa.ChunkedArray | None] = field(default_factory=dict)

    def __call__(self, position: int, rows: Rows | None = None) -> Iterator[pa.Array]:
        if rows is None or not len(rows) or not np.isin(rows, self.rows).all():
            return self.stream(position, rows)
        if position not in self._kept:
            self._kept[position] = self._read(position)
        if (cells := self._kept[position]) is None:
            return self.stream(position, rows)
        taken: list[pa.Array] = cells.take(np.searchsorted(self.rows, rows)).chunks
        return iter(taken)

    def _read(self, position: int) -> pa.ChunkedArray | None:
        pieces: list[pa.Array] = []
        size = count = 0
        for piece in self.stream(position, self.rows):
            pieces.append(piece)
            size, count = size + piece.nbytes, count + len(piece)
            # Shards may store one column in different types.
            if size * len(self.rows) > _MOST_BYTES * count or piece.type != pieces[0].type:
                return None
        return pa.chunked_array(pieces)
