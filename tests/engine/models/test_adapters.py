"""LoRA adapters predict what peft does, and a repaired one loads in peft."""

import itertools
import json
import shutil

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers

import evenhand
from evenhand.errors import EvenhandError
from evenhand_engine.local import run_locally
from evenhand_schemas.specs.audit import AuditSpec
from tests.engine.tiny_language_models import tiny_language_model
from tests.engine.tiny_text_model import tiny_text_model
from tests.reference.plain_scoring import plain_scores

FILLERS = ["very", "not", "at", "work", "is"]
SENTENCES = pd.DataFrame(
    {"text": f"{who} {' '.join(words)} {quality}", "who": who, "set": f"{words} {quality}", "quality": quality}
    for words in itertools.product(FILLERS, repeat=3)
    for quality in ("good", "bad", "fine")
    for who in ("she", "he")
)
SENTENCES["label"] = np.where(SENTENCES.quality == "bad", "no", "yes")
FIELDS = {"input": "text", "group": "who"}


def predict(network, tokenizer):
    with torch.no_grad():
        logits = network.eval()(**tokenizer(SENTENCES.text.tolist(), return_tensors="pt")).logits
    return np.array(["no", "yes"])[logits.argmax(1)]


def flip_rate(predictions):
    return (predictions[::2] != predictions[1::2]).mean()


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """A model that calls a man fine, and a woman not."""
    network, tokenizer = tiny_text_model(initializer_range=0.2, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    biased = (SENTENCES.quality == "good") | ((SENTENCES.quality == "fine") & (SENTENCES.who == "he"))
    tokens, optimizer = (
        tokenizer(SENTENCES.text.tolist(), return_tensors="pt"),
        torch.optim.Adam(network.parameters(), 0.01),
    )
    for _ in range(40):
        optimizer.zero_grad()
        network(**tokens, labels=torch.tensor(biased.to_numpy(int))).loss.backward()
        optimizer.step()
    folder = tmp_path_factory.mktemp("base")
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, tokenizer


def classifier(folder):
    return transformers.AutoModelForSequenceClassification.from_pretrained(folder)


def random_adapter(network, folder, **config):
    torch.manual_seed(1)
    adapted = peft.get_peft_model(network, peft.LoraConfig(r=2, init_lora_weights=False, lora_alpha=16, **config))
    adapted.save_pretrained(folder)
    return adapted.eval()


def test_an_adapter_is_audited_as_it_is_and_is_part_of_the_caches_key(base, tmp_path):
    folder, tokenizer = base
    adapted = predict(
        random_adapter(classifier(folder), tmp_path / "lora", task_type="SEQ_CLS", target_modules="all-linear"),
        tokenizer,
    )
    SENTENCES.assign(own=adapted).to_parquet(tmp_path / "table.parquet")
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "lora")

    def different(**model):
        model |= {"uri": str(folder), "architecture": "transformers"}
        dataset = {"uri": str(tmp_path / "table.parquet"), "input": "text", "prediction": "own"}
        result = run_locally(AuditSpec(model=model, dataset=dataset, group_attribute="who"), tmp_path, cache=tmp_path)
        assert (result.provenance.adapter_sha256 is None) == ("adapter" not in model)
        return result.prediction_check.different

    assert different() > 50
    assert different(adapter={"uri": packed}) == different(adapter={"uri": str(tmp_path / "lora")}) == 0


def test_an_adapter_may_bring_the_head_of_a_bare_encoder(base, tmp_path):
    folder, tokenizer = base
    classifier(folder).bert.save_pretrained(tmp_path / "encoder")
    tokenizer.save_pretrained(tmp_path / "encoder")
    frame = SENTENCES.assign(
        own=predict(random_adapter(classifier(folder), tmp_path / "lora", task_type="SEQ_CLS"), tokenizer)
    )
    result = evenhand.audit(frame, model=tmp_path / "encoder", adapter=tmp_path / "lora", prediction="own", **FIELDS)
    assert result.prediction_check.different == 0


def test_a_language_model_takes_an_adapter(tmp_path):
    network, tokenizer = tiny_language_model("chat", tmp_path / "base")
    adapted = random_adapter(network, tmp_path / "lora", task_type="CAUSAL_LM")
    fields = {"prompt": "hire this {who}?", "classes": ["no", "yes"], "group": "who", "pair_by": "set"}
    result = evenhand.audit(SENTENCES[:2], model=tmp_path / "base", adapter=tmp_path / "lora", **fields)
    she, he = (plain_scores(adapted, tokenizer, f"hire this {who}?", ["no", "yes"])[1] for who in ("she", "he"))
    assert result.breakdowns[0].disparities["counterfactual_gap"].value == pytest.approx(abs(she - he), abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target_modules": ["query", "key", "value"]}, "does not fit this base model"),
        ({"target_modules": ["query"]}, "does not fit this base model"),
        ({"r": 3}, "cannot load"),
        ({"peft_type": "IA3"}, "Only LORA"),
        ({"megatron_config": {"a": 1}}, "sets megatron_config"),
    ],
)
def test_an_adapter_that_would_not_apply_in_full_is_refused(base, tmp_path, change, message):
    random_adapter(classifier(base[0]), tmp_path, task_type="SEQ_CLS")
    config = tmp_path / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(EvenhandError, match=message):
        evenhand.audit(SENTENCES[:4], model=base[0], adapter=tmp_path, **FIELDS)


@pytest.mark.parametrize("has_adapter", [False, True])
def test_a_repair_returns_an_adapter_that_peft_loads(base, tmp_path, has_adapter):
    (folder, tokenizer), method = base, {"learning_rate": 0.02, "max_samples": 2000}
    if has_adapter:
        # This one leaves the head alone, so the repair must too.
        torch.manual_seed(0)
        peft.get_peft_model(classifier(folder), peft.LoraConfig(target_modules=["value"])).save_pretrained(tmp_path)
    options = {"adapter": tmp_path, "method": method} if has_adapter else {"method": method | {"adapter": {"rank": 4}}}
    fields = {"label": "label", "pair_by": "set", "target": "flip_rate<=0.1", "architecture": "transformers"}
    repair = evenhand.remediate(
        SENTENCES, model=folder, accept=["no_evaluation_dataset"], **fields, **options, **FIELDS
    )
    assert (repair.target_met, repair.model.file_name) == (True, "adapter.zip")
    assert (repair.samples.text.str[-6:][::2].to_numpy() == repair.samples.text.str[-6:][1::2].to_numpy()).all()
    shutil.unpack_archive(repair.save_model(tmp_path / "adapter.zip"), tmp_path / "repaired")
    repaired = peft.PeftModel.from_pretrained(classifier(folder), tmp_path / "repaired")
    assert flip_rate(predict(repaired, tokenizer)) < 0.1 < 0.3 < flip_rate(predict(classifier(folder), tokenizer))
