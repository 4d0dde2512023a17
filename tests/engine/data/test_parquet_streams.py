"""Scattered rows of a Parquet column are the same whether or not the column is kept in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand_engine.data.formats import parquet_table


@pytest.mark.parametrize(("repeats", "is_kept"), [(1, True), (2000, False)])
def test_a_column_is_kept_only_if_its_cells_are_small(tmp_path, monkeypatch, repeats, is_kept):
    monkeypatch.setattr(parquet_table, "_MOST_BYTES_KEPT", 100_000)
    cells, shards = [bytes([row % 7]) * repeats for row in range(600)], {name: tmp_path / name for name in "ab"}
    for start, path in zip((0, 300), shards.values(), strict=True):
        pq.write_table(pa.table({"image": cells[start : start + 300]}), path, row_group_size=200)
    table, reads, read = parquet_table.read_parquet(shards, "faces"), [], parquet_table._cells
    monkeypatch.setattr(parquet_table, "_cells", lambda *given: reads.append(given) or read(*given))
    for rows in (np.arange(0, 600, 5), np.arange(3, 600, 11)):
        reads.clear()
        assert pa.concat_arrays([*table.stream(0, rows)]).to_pylist() == [cells[row] for row in rows]
    assert bool(reads) != is_kept
