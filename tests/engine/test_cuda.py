"""On a GPU, answers agree with the CPU's. Every other engine test also runs on the GPU where there is one."""

import io

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from evenhand_engine.models.inputs.image_batches import decode_batch
from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.inputs.threads import map_ahead
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import pick_device, require_gpu
from evenhand_engine.models.networks.running.device_check import check_device
from evenhand_engine.models.networks.running.device_resizing import DeviceResizing
from evenhand_engine.models.networks.running.parallel_batches import run_in_parallel

pytestmark = pytest.mark.skipif(pick_device().type == "cpu", reason="there is no CUDA device")


@pytest.mark.parametrize(("precision", "tolerance"), [(None, 1e-4), (torch.float16, 0.01), (torch.bfloat16, 0.05)])
def test_folded_copies_on_the_gpu_answer_as_the_plain_network_does_on_the_cpu(precision, tolerance):
    torch.manual_seed(0)
    network = Network(torchvision.models.resnet18(num_classes=5), [0.5], [0.25]).eval()
    images = torch.randint(0, 256, (256, 3, 64, 64), dtype=torch.uint8)
    with torch.no_grad():
        expected = network(network.encode(images)).double().softmax(1)
    found = torch.zeros_like(expected)
    network.to(pick_device()).lower_precision = precision
    batches = ((rows, images[rows].numpy()) for rows in np.arange(256).reshape(16, 16))
    run_in_parallel(
        network,
        batches,
        10**6,
        lambda copy, batch: copy(copy.encode(batch)).double().softmax(1).cpu(),
        found.__setitem__,
    )
    assert torch.allclose(found, expected, atol=tolerance)


def test_files_that_many_threads_decode_on_the_gpu_are_within_rounding_of_pillow():
    files = []
    for number in range(24):
        ramp = np.add.outer(np.arange(40 + number % 3), np.arange(60)) + 5 * number
        image = Image.fromarray(np.dstack([ramp, ramp // 2, 255 - ramp]).astype(np.uint8))
        image.convert("L" if number % 5 == 0 else "RGB").save(file := io.BytesIO(), "JPEG", quality=95)
        files.append(file.getvalue())
    expected = decode_batch(files, Resizing(16, 16, 20), 9999)[0].astype(int)
    for found in map_ahead(lambda _: DeviceResizing(16, 16, 20).resize_jpegs(files, {(42, 60)}), range(8), 4):
        assert abs(found - expected).max() <= 4
    assert list(decode_batch([files[0], files[1][:-40]], DeviceResizing(16, 16, 20), 9999)[1]) == [1]


def test_the_doctor_passes_a_gpu_that_agrees_with_the_cpu_and_fails_one_that_does_not(monkeypatch):
    require_gpu()
    assert "times as fast" in check_device(requires_gpu=True, driver_lists_gpu=True)
    sound = Network.outputs
    monkeypatch.setattr(Network, "outputs", lambda own, rows: sound(own, rows) * (1 if own.device.type == "cpu" else 2))
    with pytest.raises(RuntimeError, match="differ from the CPU's"):
        check_device(requires_gpu=True, driver_lists_gpu=True)
