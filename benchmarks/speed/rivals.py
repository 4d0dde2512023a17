"""What a team would write or install instead."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import safetensors.torch
import torch
import torchvision
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import quick_precisions
from evenhand_engine.models.networks.running.folding import folded

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def timed(call):
    """Its seconds and its value."""
    began = time.perf_counter()
    value = call()
    return time.perf_counter() - began, value


def network_of(model):
    network = torchvision.models.get_model(model["architecture"].split(":")[1], num_classes=len(model["classes"]))
    network.load_state_dict(safetensors.torch.load_file(model["uri"]))
    return network.to(DEVICE).eval()


class Images(Dataset):
    """Each is a path, or a file's bytes."""

    def __init__(self, images, labels, preprocess):
        self.images, self.labels = images, labels
        resize = transforms.Resize((preprocess["size"],) * 2)
        normalise = transforms.Normalize(preprocess["mean"], preprocess["std"])
        self.transform = transforms.Compose([resize, transforms.ToTensor(), normalise])

    def __len__(self):
        return len(self.images)

    def __getitem__(self, row):
        image = self.images[row]
        image = Image.open(image if isinstance(image, Path) else io.BytesIO(image))
        return self.transform(image.convert("RGB")), self.labels[row]


def _with_the_better_loader(run, images, labels, model):
    """The run's seconds and value, with no loader process or one a core: whichever is quicker on a tenth of rows."""

    def loader(rows, processes):
        return DataLoader(Images(images[:rows], labels, model["preprocess"]), 64, num_workers=processes)

    run(network_of(model), loader(64, 0))
    processes = min(
        (0, len(os.sched_getaffinity(0))),
        key=lambda count: timed(lambda: run(network_of(model), loader(len(images) // 10, count)))[0],
    )
    return timed(lambda: run(network_of(model), loader(len(images), processes)))


def plain_loop(model, images):
    def predict(network, batches):
        with torch.inference_mode():
            return [pick for inputs, _ in batches for pick in network(inputs.to(DEVICE)).argmax(1).tolist()]

    return _with_the_better_loader(predict, images, [0] * len(images), model)


def plain_epoch(model, images, labels):
    def train(network, batches):
        optimizer = torch.optim.Adam(network.train().parameters())
        for inputs, wanted in batches:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(network(inputs.to(DEVICE)), wanted.to(DEVICE))
            loss.backward()
            optimizer.step()
        return loss.item()

    return _with_the_better_loader(train, images, labels, model)[0]


def forward_pass_alone(model, rows, sizes=(128, 256, 512, 1024, 2048), *, is_rounded=False):
    """A timed run of the folded, channels-last network on tensors that are ready, at its best batch size."""
    side = model["preprocess"]["size"]
    network = Network(network_of(model)).to(DEVICE).eval()
    network = folded(network, torch.randn(2, 3, side, side), rows)
    network.lower_precision = quick_precisions()[0] if is_rounded else None

    @torch.inference_mode()
    def run(size, count):
        inputs, batches = network.encode(torch.randn(size, 3, side, side)), count // size
        seconds, outputs = timed(lambda: [network(inputs).cpu() for _ in range(batches)])
        return seconds * count / (batches * size), outputs

    best = min(sizes, key=lambda size: min(run(size, 4 * max(sizes))[0] for _ in range(2)))
    return lambda: run(best, rows)


def metric_frame(path):
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score

    rates = (accuracy_score, metrics.selection_rate, metrics.true_positive_rate, metrics.false_positive_rate)
    table = pd.read_parquet(path)
    return timed(
        lambda: (
            metrics.MetricFrame(
                metrics={rate.__name__: rate for rate in rates},
                y_true=table.label,
                y_pred=table.prediction,
                sensitive_features=table.group,
            ).by_group
        )
    )


def text_pipeline(name, texts):
    """Its time includes loading the model, as ours does."""
    import transformers

    transformers.logging.disable_progress_bar()

    def classify(some):
        pipeline = transformers.pipeline("text-classification", name, device=DEVICE)
        return [answer["label"] for answer in pipeline(some, batch_size=32)]

    classify(texts[:32])
    return timed(lambda: classify(texts))


def importing_fairlearn():
    return timed(lambda: subprocess.run([sys.executable, "-c", "import fairlearn.metrics"], check=True))[0]
