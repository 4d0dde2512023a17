"""Tiny composed scenes and their files, laid out as imSitu's are. A scene's colour shows its verb and its nouns."""

import io
import json

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from PIL import Image

from evenhand_engine.data.situations import Situation
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.models.networks.architectures.situation_model import untrained_situation_model
from evenhand_engine.models.networks.running.device import seeded
from evenhand_engine.models.networks.training.training_loop import train
from evenhand_schemas.model_spec import ModelSpec

ROLES = {"cooking": ["agent", "food", "place"], "riding": ["agent", "place"]}
GLOSSES = {"n1": ["man"], "n2": ["woman"], "n3": ["dog"], "n4": ["egg"], "n5": ["yard"], "n6": ["yard", "pace"]}
GROUPS = {"man": "man", "woman": "woman"}
MODEL = {"architecture": "builtin:crf_resnet18", "width": 4, "preprocess": {"size": 16}}


def write_space(folder):
    verbs = {verb: {"order": roles, "roles": {role: {"def": ""} for role in roles}} for verb, roles in ROLES.items()}
    nouns = {noun: {"gloss": words, "def": ""} for noun, words in GLOSSES.items()}
    (folder / "imsitu_space.json").write_text(json.dumps({"nouns": nouns, "verbs": verbs}))
    return {"space": {"uri": str(folder / "imsitu_space.json")}, "groups": GROUPS}


def entry(verb, *frames):
    return {"verb": verb, "frames": [dict(zip(ROLES[verb], nouns, strict=True)) for nouns in frames]}


def write_entries(path, entries):
    path.write_text(json.dumps({f"{number}.png": each for number, each in enumerate(entries)}))
    return str(path)


def compose(size, women, seed):
    """Brightness hints at the agent, so that a model falls back on the training data's mix. Colour gives the rest."""
    random, images, entries = np.random.default_rng(seed), [], []
    for _ in range(size):
        is_woman, is_cooking, is_outside = random.random(3) < (women, 0.5, 0.5)
        colour = [128 + 20 * (random.normal() + (1 if is_woman else -1)), 200 * is_cooking, 200 * is_outside]
        images.append((colour + random.normal(0, 3, (16, 16, 3))).clip(0, 255).astype(np.uint8))
        nouns = ["n2" if is_woman else "n1", *["n4"] * int(is_cooking), "n5" if is_outside else ""]
        entries.append(entry("cooking" if is_cooking else "riding", nouns, nouns, nouns))
    return np.array(images), entries


def write_scenes(path, images, entries):
    def png(image):
        Image.fromarray(image).save(content := io.BytesIO(), "png")
        return content.getvalue()

    pd.DataFrame({"image": map(png, images), "situation": map(json.dumps, entries)}).to_parquet(path)
    return {"uri": str(path), "input": "image", "label": "situation"}


def write_model(path, images, entries, steps):
    situations = [Situation(**each) for each in entries]
    crf = SituationCRF.of_annotations(situations)
    pixels, labels = torch.tensor(images).permute(0, 3, 1, 2), crf.encode(situations)
    with seeded(0):
        network = untrained_situation_model(ModelSpec(**MODEL), crf).network
        optimizer = torch.optim.Adam(network.parameters(), 0.02)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        batches = ((pixels[rows], labels[rows]) for rows in torch.randint(len(images), (steps, 64)))
        train(network, batches, optimizer, schedule=schedule, criterion=crf.loss)
    safetensors.torch.save_file({key: value.contiguous() for key, value in network.core.state_dict().items()}, path)
    return MODEL | {"uri": str(path)}
