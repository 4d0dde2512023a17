"""Each shortcut gives what the long way does."""

import io
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn

from evenhand_engine.models import cache
from evenhand_engine.models.inputs.image_batches import decode_batch
from evenhand_engine.models.inputs.images import Resizing, decode_image
from evenhand_engine.models.inputs.jpeg import plain_sizes
from evenhand_engine.models.inputs.threads import map_ahead
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device_resizing import DeviceResizing
from evenhand_engine.models.networks.running.folding import folded, put_channels_last
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel

SIDES = st.integers(8, 31)


def jpeg(seed, mode="RGB", size=(20, 12), **options):
    file = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def at_once(files, resizing=None):
    sizes = plain_sizes(files)
    return sizes and (resizing or Resizing(12, 20)).resize_jpegs(files, sizes)


@given(st.lists(st.tuples(st.sampled_from(["L", "RGB"]), st.booleans(), st.integers(0, 2)), min_size=1, max_size=4))
def test_jpegs_decoded_together_have_pillows_pixels(kinds):
    files = [jpeg(seed, mode, progressive=many, subsampling=thin) for seed, (mode, many, thin) in enumerate(kinds)]
    assert np.array_equal(at_once(files), [Resizing(12, 20)(decode_image(data, 999)) for data in files])


def test_a_jpeg_that_needs_care_is_left_to_pillow():
    exif = Image.Exif()
    exif[0x0112] = 3
    for odd in (jpeg(1, exif=exif), jpeg(1, "CMYK"), jpeg(1, size=(12, 20)), jpeg(1)[:-40], jpeg(1)[:30], b"\x89PNG"):
        assert at_once([jpeg(0), odd]) is None


def test_a_jpeg_that_the_decoder_rejects_is_named_and_costs_no_other():
    sound = jpeg(0)
    table = sound.index(b"\xff\xc4") + 5
    damaged = sound[:table] + b"\xff" * 16 + sound[table + 16 :]
    images, faults = decode_batch([sound, damaged, sound], Resizing(12, 20), 999)
    assert (len(images), list(faults)) == (2, [1])
    assert "damaged" in str(faults[1])


def test_exif_is_noticed_after_the_frames_header_too():
    plain = jpeg(0)
    scan = plain.index(b"\xff\xda")
    assert at_once([plain, plain[:scan] + b"\xff\xe1\x00\x08Exif\x00\x00" + plain[scan:]]) is None


@given(SIDES, SIDES, st.sampled_from([None, 10, 14]), st.sampled_from(["bilinear", "bicubic"]))
def test_resizing_on_the_device_is_within_rounding_of_pillow(width, height, shorter_side, interpolation):
    smooth = np.add.outer(np.arange(height) * 5, np.arange(width) * 3).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(smooth).save(file, "JPEG")
    resizing = DeviceResizing(10, 10, shorter_side, interpolation)
    expected = resizing(decode_image(file.getvalue(), 999)).astype(int)
    assert np.abs(at_once([file.getvalue()], resizing)[0] - expected).max() <= 3


def test_the_pixel_limit_binds_the_device_too():
    resizing = DeviceResizing(10, 10)
    batch, faults = decode_batch([jpeg(0), jpeg(1, size=(40, 40))], resizing, 999)
    assert (len(batch), list(faults)) == (1, [1])
    assert "past the limit" in str(faults[1])


@given(st.integers(0, 20), st.integers(1, 4))
def test_working_ahead_keeps_the_order_and_a_bound(count, threads):
    taken = []
    made = map_ahead(str, (taken.append(item) or item for item in range(count)), threads)
    for place, text in enumerate(made):
        assert text == str(place)
        assert len(taken) <= place + 1 + threads
    assert len(taken) == count


class KeepsState(nn.Linear):
    def forward(self, inputs):
        self.kept = inputs
        time.sleep(0.005)
        return super().forward(self.kept)


def test_threads_do_not_share_a_layers_state():
    network, inputs, found = Network(KeepsState(3, 2)).eval(), torch.randn(40, 3), torch.zeros(40, 2)
    batches, threads = ((rows, inputs[rows]) for rows in np.arange(40).reshape(20, 2)), torch.get_num_threads()
    torch.set_num_threads(4)
    run_in_parallel(network, batches, 40, lambda copy, batch: copy(batch), found.__setitem__)
    left = torch.get_num_threads()
    torch.set_num_threads(threads)
    assert left == 4
    assert torch.allclose(found, network(inputs), atol=1e-6)


class SharedOutput(nn.Module):
    """The convolution's output is used beside its batch norm, so folding the two would change it."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(3, 2, 3), nn.BatchNorm2d(2)

    def forward(self, pixels):
        mapped = self.convolution(pixels)
        return (self.norm(mapped) + mapped).mean((2, 3))


@pytest.mark.parametrize(("build", "folds"), [(torchvision.models.resnet18, True), (SharedOutput, False)])
def test_folding_keeps_the_answers(build, folds):
    torch.manual_seed(0)
    network, batch = Network(build(), [0.5], [0.25]), torch.randint(0, 256, (8, 3, 32, 32), dtype=torch.uint8)
    network(network.encode(batch))
    quick = folded(network.eval(), batch[:2], rows=10**6)
    assert any(isinstance(layer, nn.BatchNorm2d) for layer in quick.modules()) != folds
    assert torch.allclose(quick(quick.encode(batch)).softmax(1), network(network.encode(batch)).softmax(1), atol=1e-6)


class Views(nn.Conv2d):
    def forward(self, pixels):
        return super().forward(pixels).view(len(pixels), -1)


@pytest.mark.parametrize(("layer", "changes"), [(nn.Conv2d, True), (Views, False)])
def test_channels_go_last_only_where_the_network_allows(layer, changes):
    network, batch = Network(layer(3, 4, 3)), torch.randn(2, 3, 8, 8)
    expected = network(batch)
    put_channels_last(network, batch)
    assert network.core.weight.is_contiguous() != changes
    assert network.core.weight.grad is None
    assert torch.allclose(network(batch), expected, atol=1e-5)


def test_answers_are_cached_by_content(run_audit, tmp_path, monkeypatch):
    loads, load_model = [], cache.load_model
    monkeypatch.setattr(cache, "load_model", lambda *given, **named: loads.append(1) or load_model(*given, **named))

    def save_model(seed):
        torch.manual_seed(seed)
        torch.save(torchvision.models.squeezenet1_1(num_classes=2).state_dict(), tmp_path / "model.pt")

    def audit(dataset=None, size=32, **spec):
        """Whether it had to run the model. The result must be that of an audit with no cache."""
        preprocess = {"size": size, "mean": 0.5, "std": 0.1}
        model = {
            "uri": str(tmp_path / "model.pt"),
            "architecture": "torchvision:squeezenet1_1",
            "preprocess": preprocess,
        }
        dataset = {"input": "file", "label": "label"} | (dataset or {})
        uncached = run_audit(tmp_path / "table", dataset, model=model, **spec)
        loads.clear()
        assert run_audit(tmp_path / "table", dataset, {"cache": tmp_path / "cache"}, model=model, **spec) == uncached
        return bool(loads)

    (tmp_path / "cache").mkdir()
    for number in range(6):
        (tmp_path / f"{number}.jpg").write_bytes(jpeg(number))
    table = {"file": [f"{number}.jpg" for number in range(6)], "label": [0, 1] * 3, "group": list("AAABBB")}
    pq.write_table(pa.table(table), tmp_path / "table")
    save_model(0)
    assert audit()
    assert not audit(group_attribute="label", fairness_target={"metric": "accuracy_gap", "max": 0.1})
    assert all([audit(size=40), audit(positive_label=0), audit({"filter": "group == A"})])
    (tmp_path / "3.jpg").write_bytes(jpeg(99))
    assert [audit(), audit()] == [True, False]
    save_model(1)
    assert [audit(), audit()] == [True, False]
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:20])
    assert audit()
    (tmp_path / "3.jpg").write_bytes(b"no image")
    assert [audit({"on_bad_row": "skip"}), audit({"on_bad_row": "skip"})] == [True, True]
