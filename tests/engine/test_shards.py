"""An audit that is split into shards gives the result of one that is not."""

import io
from dataclasses import dataclass, field
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import Image

from evenhand_engine.audit.steps import shards
from evenhand_engine.audit.steps.run import audit
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.jobs import run_step
from evenhand_engine.models.networks.network_model import NetworkModel
from evenhand_engine.models.networks.running import folding, parallel_batches
from evenhand_engine.plan.plan import Plan
from evenhand_engine.steps import FanOut, Step
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.audit import AuditSpec
from tests.engine.table_models import INPUTS, Lightgbm, borrowers

ROWS = 400


@dataclass
class CountingFiles(LocalFiles):
    images_read: list[str] = field(default_factory=list)
    bytes_read: int = 0

    def read_each(self, uris):
        uris = list(uris)
        self.images_read += uris
        return super().read_each(uris)

    def open(self, uri):
        files = self

        class Counted(io.FileIO):
            def read(self, size=-1):
                files.bytes_read += len(content := super().read(size))
                return content

        return Counted(uri)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("shards"), np.random.default_rng(0)
    torch.manual_seed(0)
    network = torchvision.models.squeezenet1_1(num_classes=2)
    torch.nn.init.normal_(network.classifier[1].weight)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    names = [f"{row}.png" for row in range(ROWS)]
    for name in names:
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(folder / name)
    columns = {
        "file": names,
        "bytes": [(folder / name).read_bytes() for name in names],
        # The whole of the second shard is missing, and a few rows of the others.
        "gaps": [f"gone-{name}" if 100 <= row < 200 or row % 90 == 7 else name for row, name in enumerate(names)],
        "label": random.integers(2, size=ROWS),
        "group": np.repeat(["a", "b"], ROWS // 2),
    }
    pq.write_table(pa.table(columns), folder / "table.parquet", row_group_size=50)
    return folder


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(NetworkModel, "batch_size", lambda *_: 50)
    monkeypatch.setattr(shards, "_MOST_BATCHES_A_SHARD", 2)
    monkeypatch.setattr(shards, "_MOST_BATCHES_UNSPLIT", 2)


def spec_for(folder, column, dataset=None, **fields):
    preprocess = {"size": 32, "mean": 0.5, "std": 0.25}
    return AuditSpec(
        model={
            "uri": f"{folder}/model.safetensors",
            "architecture": "torchvision:squeezenet1_1",
            "preprocess": preprocess,
        },
        dataset={"uri": f"{folder}/table.parquet", "input": column, "label": "label"} | (dataset or {}),
        group_attribute="group",
        **fields,
    )


def context_in(folder, files=None, **fields):
    return Context(files or LocalFiles(), folder, folder, folder.joinpath, **fields)


def in_shards(spec, folder, **fields):
    """The result, and the files that each shard read. The shards run last to first."""
    outcome, reads = run_step("audit", spec, Step(), context_in(folder, **fields)), []
    while isinstance(outcome, FanOut):
        for part in reversed(outcome.parts):
            reads.append(CountingFiles())
            run_step("audit", spec, part, context_in(folder, reads[-1], **fields))
        outcome = run_step("audit", spec, outcome.then, context_in(folder, **fields))
    return outcome.result, reads


def test_each_shard_reads_only_its_own_images_and_the_result_is_the_same(folder, tmp_path):
    spec = spec_for(folder, "file")
    result, reads = in_shards(spec, tmp_path)
    assert result == audit(Plan.of(spec), context_in(tmp_path))
    assert 0 < result.overall.metrics["brier_score"].value < 1
    assert [files.images_read for files in reversed(reads)] == [
        [f"{folder}/{row}.png" for row in range(start, start + 100)] for start in range(0, ROWS, 100)
    ]


def test_each_shard_reads_only_its_own_row_groups(folder, tmp_path):
    spec = spec_for(folder, "bytes")
    result, reads = in_shards(spec, tmp_path)
    assert result == audit(Plan.of(spec), context_in(tmp_path))
    stored = (folder / "table.parquet").stat().st_size
    assert all(stored / 5 < files.bytes_read < stored / 2 for files in reads)


def test_bad_rows_are_reported_as_by_one_worker_even_where_they_fill_a_shard(folder, tmp_path):
    spec = spec_for(folder, "gaps", {"on_bad_row": "skip"})
    result, _ = in_shards(spec, tmp_path)
    assert result == audit(Plan.of(spec), context_in(tmp_path))
    assert (result.rows.skipped, result.rows.predicted) == (104, 296)
    with pytest.raises(InputError, match=r"row 368.*gone-367\.png"):
        in_shards(spec_for(folder, "gaps"), tmp_path)


def test_an_audit_that_may_stop_early_splits_its_larger_looks(folder, tmp_path):
    spec = spec_for(folder, "file", stop_early=True, fairness_target={"metric": "accuracy_gap", "max": 0.01})
    result, reads = in_shards(spec, tmp_path)
    assert result == audit(Plan.of(spec), context_in(tmp_path))
    assert ([len(files.images_read) for files in reads], result.rows.predicted) == ([100, 100], ROWS)


def test_a_second_audit_finds_the_merged_predictions_in_the_cache(folder, tmp_path):
    spec = spec_for(folder, "file")
    first, _ = in_shards(spec, tmp_path, cache=tmp_path)
    assert in_shards(spec, tmp_path, cache=tmp_path) == (first, [])


def test_a_network_is_folded_once_for_all_the_shards_of_a_process(folder, tmp_path, monkeypatch):
    spec = spec_for(folder, "file")
    plain = audit(Plan.of(spec), context_in(tmp_path)).overall.metrics["brier_score"].value
    monkeypatch.setattr(folding, "_WORTH_FOLDING", 0)
    with mock.patch.object(parallel_batches, "folded", wraps=folding.folded) as fold:
        result, reads = in_shards(spec, tmp_path)
    assert (len(reads), fold.call_count) == (4, 1)
    assert result.overall.metrics["brier_score"].value == pytest.approx(plain, rel=1e-4)


def test_only_a_large_model_of_a_table_is_split_and_its_unknown_categories_are_still_found(tmp_path, monkeypatch):
    rows = borrowers(ROWS, 0)
    library = Lightgbm(rows)
    category = next(name for name in INPUTS if rows[name].dtype.kind not in "if")
    rows.assign(**{category: rows[category].astype(object).where(rows.index % 5 > 0, "new")}).to_csv(tmp_path / "t.csv")
    spec = AuditSpec(model=library.spec(tmp_path), dataset={"uri": f"{tmp_path}/t.csv"}, group_attribute=category)
    monkeypatch.setattr(shards, "_TABLE_ROWS_A_SHARD", 90)
    whole, reads = in_shards(spec, tmp_path)
    assert (reads, [each.rows for each in whole.unjudged_rows]) == ([], [ROWS // 5])
    monkeypatch.setattr("evenhand_engine.models.model._BYTES_WORTH_SPLITTING", 1)
    result, reads = in_shards(spec, tmp_path)
    assert (result, len(reads)) == (whole, 4)
