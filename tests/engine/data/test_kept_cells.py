"""Scattered rows of a Parquet column are the same whether or not they are kept in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand_engine.data.formats import kept_cells, parquet_table


@pytest.mark.parametrize(
    ("repeats", "second_type", "step", "is_kept"),
    [(1, "binary", 6, True), (2000, "binary", 6, False), (1, "large_binary", 6, False), (1, "binary", 7, False)],
)
def test_the_expected_rows_are_kept_only_if_they_are_small(tmp_path, monkeypatch, repeats, second_type, step, is_kept):
    monkeypatch.setattr(kept_cells, "_MOST_BYTES", 100_000)
    cells, shards = [bytes([row % 251]) * repeats for row in range(600)], {name: tmp_path / name for name in "ab"}
    for start, path, kind in zip((0, 300), shards.values(), ("binary", second_type), strict=True):
        pq.write_table(pa.table({"image": pa.array(cells[start : start + 300], kind)}), path, row_group_size=200)
    stream = kept_cells.KeptCells(parquet_table.read_parquet(shards, "faces").stream, np.arange(0, 600, 2))
    reads, read = [], parquet_table._cells
    monkeypatch.setattr(parquet_table, "_cells", lambda *given: reads.append(given) or read(*given))
    for rows in (np.arange(0, 600, 10), np.arange(4, 600, step)):
        reads.clear()
        assert [cell for piece in stream(0, rows) for cell in piece.to_pylist()] == [cells[row] for row in rows]
    assert bool(reads) != is_kept


def test_rows_that_repeat_are_not_taken_for_all_rows(tmp_path):
    """A table with counts asks for a row once for each person, and not at all where the count is 0."""
    pq.write_table(pa.table({"image": [b"a", b"b", b"c"]}), tmp_path / "faces")
    stream = parquet_table.read_parquet({"faces": tmp_path / "faces"}, "faces").stream
    assert pa.concat_arrays([*stream(0, np.array([0, 0, 2]))]).to_pylist() == [b"a", b"a", b"c"]
