"""Batches are sized so that memory stays bounded."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image
from pydantic import ValidationError
from torch import nn

from evenhand_engine.context import Context
from evenhand_engine.data.table import Table
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.inputs.readers import TextReader
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.network_model import image_model
from evenhand_engine.models.networks.running.device import has_bfloat16, precision_for
from evenhand_schemas.model_spec import ModelSpec, Preprocess
from evenhand_schemas.specs.dataset import DatasetSpec


def table_of(cells, folder, **fields):
    pq.write_table(pa.table({"input": cells}), folder / "table")
    context = Context(LocalFiles(), folder, folder, folder.joinpath)
    return Table(DatasetSpec(uri=str(folder / "table"), input="input", **fields), [], context), context


def test_a_wider_network_gets_a_smaller_batch_and_is_left_as_it_was():
    def size(channels, scale=1.0):
        core = nn.Sequential(nn.Conv2d(3, channels, 1), nn.BatchNorm2d(channels))
        found = image_model(core, Preprocess(size=64, mean=0, std=1)).batch_size(SimpleNamespace(batch_scale=scale))
        assert core.training
        assert not core[1].num_batches_tracked
        return found

    assert size(16) == 4 * size(64) == 2 * size(16, scale=0.5)


def test_large_files_make_small_batches(tmp_path):
    Image.new("RGB", (1500, 1500)).save(tmp_path / "large.bmp")
    table, context = table_of(["large.bmp"] * 7, tmp_path)
    batches = ImageReader(table, ["input"], Resizing(4, 4), context).batches(np.arange(7), 100)
    assert [rows.tolist() for rows, _ in batches] == [[0, 1, 2], [3, 4, 5], [6]]


def test_long_texts_make_small_batches(tmp_path):
    lengths = np.random.default_rng(0).integers(1, 200, 300)
    table, _ = table_of(["x" * length for length in lengths], tmp_path)
    reader = TextReader(table, ["input"], lambda texts: [len(text) for (text,) in texts])
    batches = [rows for rows, _ in reader.batches(np.arange(300), 16)]
    assert sorted(np.concatenate(batches)) == list(range(300))
    assert max(map(len, batches)) == 16
    assert all(len(rows) * lengths[rows].max() <= 16 * 32 for rows in batches)


@pytest.mark.parametrize("instructions", [True, False])
def test_precision_is_full_unless_mixed_is_asked_for_and_the_cpu_has_its_instructions(monkeypatch, instructions):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": instructions})
    monkeypatch.setattr("evenhand_engine.models.networks.running.device.has_bfloat16", has_bfloat16.__wrapped__)
    torch.manual_seed(0)
    network, inputs = Network(nn.Linear(64, 2)), torch.randn(50, 64)
    assert torch.equal(network(inputs), network.core(inputs))
    network.lower_precision = precision_for(mixed_precision=True)
    difference = (network(inputs) - network.core(inputs)).abs().max()
    assert 0 < difference < 0.05 if instructions else difference == 0
    with pytest.raises(ValidationError, match="ONNX model runs in the precision"):
        ModelSpec(architecture="onnx", mixed_precision=True)
