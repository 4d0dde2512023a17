"""transformers models predict what the library's own pipeline does."""

import json
import random
import shutil

import pytest
import torch
import transformers

from evenhand_schemas.errors import InputError
from tests.engine.tiny_text_model import WORDS, tiny_text_model

CHOICES = random.Random(0)
TEXTS = [" ".join(CHOICES.choices(WORDS, k=CHOICES.randint(1, 12))) for _ in range(70)]


@pytest.fixture
def folder(tmp_path):
    network, tokenizer = tiny_text_model(initializer_range=1.0)
    with torch.no_grad():
        network.classifier.bias -= network(**tokenizer(TEXTS, padding=True, return_tensors="pt")).logits.mean(0)
    network.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def piped(task, folder, inputs, **options):
    return [answer["label"] for answer in transformers.pipeline(task, str(folder))(inputs, **options)]


def test_text_from_a_folder_or_its_zip(folder, matches_library, tmp_path):
    expected = piped("text-classification", folder, TEXTS)
    results = [
        matches_library({"uri": uri, "architecture": "transformers"}, {"text": TEXTS}, expected)
        for uri in (folder, shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "model"))
    ]
    assert results[0].classes == ["no", "yes"]
    assert results[0].provenance.checkpoint_sha256 == results[1].provenance.checkpoint_sha256


def test_sentence_pairs_cut_to_a_length(folder, matches_library):
    pairs = [{"text": first, "text_pair": second} for first, second in zip(TEXTS, reversed(TEXTS), strict=True)]
    expected = piped("text-classification", folder, pairs, truncation=True, max_length=9)
    model = {"uri": folder, "architecture": "transformers", "preprocess": {"max_length": 9}}
    matches_library(model, {"first": TEXTS, "second": TEXTS[::-1]}, expected)


def test_images_go_through_the_models_own_processor(pictures, matches_library, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.ViTConfig(image_size=16, patch_size=8, num_labels=4, initializer_range=1.0, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(tmp_path)
    expected = [
        answers[0]["label"] for answers in transformers.pipeline("image-classification", str(tmp_path))(pictures)
    ]
    result = matches_library({"uri": tmp_path, "architecture": "transformers"}, {"image": pictures}, expected)
    assert result.provenance.image_processor["size"] == {"height": 16, "width": 16}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem_type": "multi_label_classification"}, "a model for multilabel"),
        ({"auto_map": {"AutoConfig": "custom.Config"}}, "remote code"),
        ({"attn_implementation": "someone/kernel"}, "remote code"),
        ({"architectures": ["BertForMaskedLM"]}, "no classification head"),
        ({"num_hidden_layers": 2}, "would be left random"),
        ({"hidden_size": 32}, "cannot load"),
        ({"model_type": "unheard-of"}, "cannot load"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(folder, matches_library, change, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        matches_library({"uri": folder, "architecture": "transformers"}, {"text": TEXTS[:2]}, ["no", "yes"])


def test_a_missing_tokenizer_and_reordered_classes_are_refused(folder, matches_library):
    model = {"uri": folder, "architecture": "transformers"}
    with pytest.raises(InputError, match="own order is no, yes"):
        matches_library(model | {"classes": ["yes", "no"]}, {"text": TEXTS[:2]}, ["no", "yes"])
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        matches_library(model, {"text": TEXTS[:2]}, ["no", "yes"])


def test_a_model_with_no_limit_on_its_length(folder, matches_library):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16, "initializer_range": 1.0}
    config = transformers.XLNetConfig(vocab_size=len(tokenizer), pad_token_id=0, num_labels=5, **sizes)
    transformers.XLNetForSequenceClassification(config).save_pretrained(folder)
    expected = piped("text-classification", folder, TEXTS)
    matches_library({"uri": folder, "architecture": "transformers"}, {"text": TEXTS}, expected)
