"""The files that the benchmark measures on."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.torch
import torch
from PIL import Image

from benchmarks.speed.rivals import Images
from tests.reference.specs import GENDERS

ODDS = {"group_attribute": "group", "fairness_target": {"metric": "equalized_odds_difference", "max": 0.05}}
IMAGENET = {"size": 224, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


def predictions(folder, rows):
    """An audit of a Parquet file of this many predictions, in seven groups."""
    random, path = np.random.default_rng(0), folder / f"predictions-{rows}.parquet"
    names = pa.array([f"group {number}" for number in range(7)])
    with pq.ParquetWriter(
        path, pa.schema({"group": pa.string(), "label": pa.int64(), "prediction": pa.int64()})
    ) as file:
        for start in range(0, rows, 2**20):
            labels = random.integers(2, size=min(2**20, rows - start))
            groups, wrong = names.take(random.integers(7, size=len(labels))), random.random(len(labels)) < 0.2
            file.write_table(pa.table({"group": groups, "label": labels, "prediction": labels ^ wrong}))
    return ODDS | {"dataset": {"uri": str(path), "label": "label", "prediction": "prediction"}}


def image_bytes(table):
    return [cell["bytes"] for cell in table["image"].to_pylist()]


def photographs(data, folder):
    """2,000 JPEG files: each colour face at ten sizes, of which nine need resizing."""
    source, rows = data / "data/fairface-colour", []
    folder.mkdir()
    for face in pd.read_csv(source / "labels.csv").itertuples():
        for side in range(224, 384, 16):
            rows.append({"file": f"{len(rows)}.jpg", "race": face.race, "gender": face.gender})
            Image.open(source / face.file).convert("RGB").resize((side, side)).save(
                folder / rows[-1]["file"], quality=90
            )
    return pd.DataFrame(rows)


def resnet(path, images, name="resnet18"):
    """Pretrained features under a random head that splits these images evenly, so that many are close calls."""
    import timm

    torch.manual_seed(0)
    network = timm.create_model(f"hf-hub:timm/{name}.a1_in1k", pretrained=True, num_classes=2).eval()
    inputs = Images(images, images, IMAGENET)
    with torch.no_grad():
        logits = network(torch.stack([inputs[row][0] for row in range(0, len(images), 41)]))
        network.fc.bias[0] += (logits[:, 1] - logits[:, 0]).mean()
    safetensors.torch.save_file(network.state_dict(), path)
    return {"uri": str(path), "architecture": f"torchvision:{name}", "classes": GENDERS, "preprocess": IMAGENET}
