"""ResNet-50 and a study, beside the loops that a team would write. The goals are for a GPU. A CPU runs few rows."""

import io
import os
import time
from collections import deque
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import torch
from PIL import Image

from benchmarks.speed import inputs, rivals
from benchmarks.speed.figures import Bounded, Row
from evenhand_engine.models.inputs.decoding_processes import DecodingProcesses
from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.inputs.threads import map_ahead
from evenhand_engine.models.networks.architectures.builtin import build_builtin
from tests.reference.specs import GENDERS

ON_GPU = rivals.DEVICE != "cpu"
_SIZE = "" if ON_GPU else ", trial size"


def resnet50(site, data, folder):
    source = data / "data/fairface-colour"
    faces = pd.read_csv(source / "labels.csv").sample(50_000 if ON_GPU else 96, replace=True, random_state=0)
    folder.mkdir()
    encoded = {name: _photograph(source / name) for name in set(faces.file)}
    images = [folder / f"{row}.jpg" for row in range(len(faces))]
    for path, name in zip(images, faces.file, strict=True):
        path.write_bytes(encoded[name])
    model = inputs.resnet(folder / "resnet50.safetensors", images[:2000], "resnet50")
    rival, picks = rivals.plain_loop(model, images)
    faces.assign(file=[path.name for path in images], own=np.take(GENDERS, picks)).to_csv(folder / "labels.csv")
    dataset = {"uri": str(folder / "labels.csv"), "input": "file", "prediction": "own"}
    for name, preprocess in (("ResNet-50", {}), ("ResNet-50 with on_device", {"on_device": True})):
        spec = {"model": model | {"preprocess": model["preprocess"] | preprocess}, "dataset": dataset}
        ours, result = site.median(spec | {"group_attribute": "race"}, turns=3 if ON_GPU else 1)
        is_rounded, different = (
            bool(result["provenance"].get("lower_precision")),
            result["prediction_check"]["different"],
        )
        sizes = (64, 128, 256, 512) if ON_GPU else (4,)
        alone = rivals.forward_pass_alone(model, len(images), sizes, is_rounded=is_rounded)()[0]
        yield Row(f"{name}{_SIZE} / DataLoader loop", ours, rival, 2)
        yield Row(f"the same / forward pass alone, in {'half' if is_rounded else 'single'} precision", ours, alone, 0.8)
        yield Bounded(f"its predictions that differ, of {len(images):,}", different, 0, "rows")


def _photograph(path):
    Image.open(path).convert("RGB").resize((500, 375)).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def decoding(data):
    """The job's own process has one lock for all its threads, so the time that it spends there limits a GPU."""
    batch = [_photograph(path) for path in sorted((data / "data/fairface-colour").rglob("*.jpg"))]
    resizing, cores, timings = Resizing(224, 224, 256), len(os.sched_getaffinity(0)), []
    for count in (cores, 0):
        with DecodingProcesses() as processes:
            processes.start(count)
            decode = partial(processes.decode_batch, prepare=resizing, max_pixels=10**6)
            for batches in (2 * cores, 20 * cores):
                began, began_cpu = time.perf_counter(), time.process_time()
                deque(map_ahead(decode, [batch] * batches, cores), maxlen=0)
            timings.append((time.perf_counter() - began, time.process_time() - began_cpu))
    (ours, our_cpu), (threads, their_cpu) = timings
    yield Row(f"decoding JPEG files in {cores} processes / on threads", ours, threads, 0.85)
    yield Row("the same, in CPU time of the job's own process", our_cpu, their_cpu, 10)


def study(site, faces, folder):
    """Each run trains one network on each of two groups, and one on both."""
    rows, epochs, runs, width = (4800, 10, 10, 64) if ON_GPU else (256, 2, 2, 8)
    table = pq.read_table(faces, filters=[("race", "in", ["White", "Black"])]).slice(0, 6 * rows + 2000)
    pq.write_table(table, path := folder / "two-groups.parquet")
    spec = {
        "dataset": {"uri": str(path), "input": "image", "label": "gender"},
        "group_attribute": "race",
        "model": {"architecture": "builtin:resnet18", "width": width, "preprocess": {"size": 32}},
        "training": {"epochs": epochs},
    }
    sizes = {"runs": runs, "rows_per_group": rows, "test_rows_per_group": rows // 4, "curve_points": 1}
    site.once(spec | sizes | {"runs": 1, "training": {"steps": 1}}, "studies")
    ours, result = site.once(spec | sizes, "studies")
    assert result["models_trained"] == 3 * runs
    _plain_study(table.slice(0, 256), [128], 1, width)
    rival = rivals.timed(lambda: _plain_study(table, [rows, rows, 2 * rows] * runs, epochs, width))[0]
    yield Row(f"a study of {3 * runs} ResNet-18s{_SIZE} / plain training loop", ours, rival, 3)


def _plain_study(table, sizes, epochs, width):
    """Train and test one network after another, on images that are decoded once and kept on the device."""
    pixels = np.stack([Image.open(io.BytesIO(data)).convert("RGB") for data in inputs.image_bytes(table)])
    images = torch.from_numpy(pixels).to(rivals.DEVICE).permute(0, 3, 1, 2) / 255
    labels = torch.tensor([GENDERS.index(name) for name in table["gender"].to_pylist()], device=rivals.DEVICE)
    accuracies = []
    for size in sizes:
        train, test = torch.randperm(len(images), device=rivals.DEVICE)[: size + size // 4].split(size)
        network = build_builtin("resnet18", (3, 32, 32), 2, width).to(rivals.DEVICE)
        optimizer = torch.optim.Adam(network.parameters())
        for _ in range(epochs):
            for batch in train[torch.randperm(size, device=rivals.DEVICE)].split(128):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
                optimizer.step()
        with torch.inference_mode():
            accuracies.append((network.eval()(images[test]).argmax(1) == labels[test]).float().mean().item())
    return accuracies
