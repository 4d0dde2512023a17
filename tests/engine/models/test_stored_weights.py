"""A model that was saved in half precision stays so, and predicts what it would if it were widened."""

import gc
import weakref

import numpy as np
import peft
import pytest
import safetensors.torch
import timm
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode

from evenhand_engine import jobs
from evenhand_engine.context import Context
from evenhand_engine.files.local_files import LocalFiles
from evenhand_engine.models.cache import CachedModel
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.networks.architectures import transformers_models
from evenhand_engine.models.networks.running import device
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from tests.engine.tiny_language_models import tiny_language_model, tiny_tokenizer
from tests.engine.tiny_text_model import tiny_text_model
from tests.reference.plain_scoring import plain_scores

TEXTS = np.array([["she is very good"], ["he is not fine at work"], ["bad"]], object)
PROMPTED = {"prompt": "hire this {who}?", "classes": ["no", "yes"]}


@pytest.fixture(autouse=True)
def with_bfloat16(monkeypatch):
    """Any CPU can emulate it."""
    monkeypatch.setattr(device, "has_bfloat16", lambda _: True)


def context_in(folder):
    return Context(LocalFiles(), folder, folder, folder.joinpath)


def load(path, architecture="transformers", **fields):
    return load_model(ModelSpec(uri=str(path), architecture=architecture, **fields), ["text"], context_in(path.parent))


def precisions(core):
    return {weight.dtype for weight in core.parameters() if weight.dim() in (2, 3)}


def yes_score(model):
    return model.outputs(np.array([["woman"]], object)).values[0, 1]


def text_model(folder):
    network, tokenizer = tiny_text_model(initializer_range=0.5)
    network.bfloat16().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    expected = network.float()(**tokenizer(TEXTS[:, 0].tolist(), padding=True, return_tensors="pt")).logits
    return load(folder), TEXTS, network, expected


def image_model(folder):
    torch.manual_seed(0)
    network = timm.create_model("test_vit", num_classes=2, img_size=32).eval()
    safetensors.torch.save_file(network.bfloat16().state_dict(), folder / "vit.safetensors")
    model = load(folder / "vit.safetensors", "timm:test_vit", preprocess={"size": 32, "mean": 0, "std": 1})
    pixels = np.random.default_rng(0).integers(0, 256, (3, 3, 32, 32), np.uint8)
    return model, pixels, network.float(), network(torch.from_numpy(pixels) / 255)


@pytest.mark.parametrize("saved", [text_model, image_model])
def test_a_classifier_is_widened_only_to_be_trained(tmp_path, saved):
    model, batch, network, expected = saved(tmp_path)
    assert precisions(model.network.core) == precisions(model.network.copied()) == {torch.bfloat16}
    assert (held := model.outputs(batch).values) == pytest.approx(expected.detach().numpy(), abs=1e-5)

    weights = {name: weight.cpu() for name, weight in model.ready_to_train().network.core.state_dict().items()}
    torch.testing.assert_close(weights, dict(network.state_dict()), rtol=0, atol=0)
    assert model.outputs(batch).values == pytest.approx(held, abs=1e-6)


def test_no_wide_copy_of_a_language_model_is_loaded(tmp_path, monkeypatch):
    tiny_language_model("llama", tmp_path)[0].bfloat16().save_pretrained(tmp_path)
    as_loaded = []
    monkeypatch.setattr(transformers_models, "hold_as_stored", lambda core, _: as_loaded.append(precisions(core)))
    spec = ModelSpec(uri=str(tmp_path), architecture="transformers", **PROMPTED)
    with pytest.raises(InputError):
        load_model(spec, [], context_in(tmp_path))
    assert as_loaded == [{torch.bfloat16}]


def test_the_whole_vocabulary_is_not_widened_to_look_up_a_few_words(tmp_path):
    model, batch, network, _ = text_model(tmp_path)
    shapes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            made = operation(*args, **(kwargs or {}))
            shapes.append(getattr(made, "shape", None))
            return made

    with Watch():
        model.outputs(batch)
    assert network.classifier.weight.shape in shapes
    assert network.get_input_embeddings().weight.shape not in shapes


def test_constants_that_a_model_computes_are_not_rounded(tmp_path):
    """Gemma scales its embeddings by the square root of its width, which bfloat16 cannot hold."""
    tokenizer = tiny_tokenizer()
    sizes = {"hidden_size": 24, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    config = transformers.GemmaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes, **heads)
    torch.manual_seed(0)
    transformers.GemmaForCausalLM(config).bfloat16().save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    network = transformers.GemmaForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    expected = plain_scores(network, tokenizer, "hire this woman?", ["no", "yes"])[1]
    assert yes_score(load(tmp_path, **PROMPTED)) == pytest.approx(expected, abs=1e-6)


def test_a_wide_layer_among_narrow_ones_is_not_rounded(tmp_path):
    network, tokenizer = tiny_language_model("llama", tmp_path)
    network.model.bfloat16()
    network.save_pretrained(tmp_path)
    network = type(network).from_pretrained(tmp_path, dtype=torch.float32)
    model = load(tmp_path, **PROMPTED)
    assert precisions(model.core) == {torch.bfloat16, torch.float32}
    assert yes_score(model) == pytest.approx(plain_scores(network, tokenizer, "hire this woman?", ["no", "yes"])[1])


@pytest.mark.parametrize("options", [{}, {"use_dora": True}, {"modules_to_save": ["lm_head"]}])
def test_an_adapter_is_not_rounded_to_its_base_models_precision(tmp_path, options):
    network, tokenizer = tiny_language_model("llama", base := tmp_path / "base")
    network.bfloat16().save_pretrained(base)
    network = type(network).from_pretrained(base, dtype=torch.float32)
    adapted = peft.get_peft_model(network, peft.LoraConfig(r=2, task_type="CAUSAL_LM", **options)).eval()
    for weight in adapted.parameters():
        weight.data += weight.requires_grad * 0.3 * torch.randn_like(weight)
    adapted.save_pretrained(tmp_path / "lora")
    model = load(base, adapter={"uri": str(tmp_path / "lora")}, **PROMPTED)
    assert model.core.get_input_embeddings().parametrizations.weight.original.dtype == torch.bfloat16
    expected = plain_scores(adapted, tokenizer, "hire this woman?", ["no", "yes"])[1]
    assert yes_score(model) == pytest.approx(expected, rel=1e-4)


def test_a_classifier_with_an_adapter_can_be_widened(tmp_path):
    network = text_model(tmp_path / "base")[2]
    adapted = peft.get_peft_model(network, peft.LoraConfig(r=2, task_type="SEQ_CLS", init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    model = load(tmp_path / "base", adapter={"uri": str(tmp_path / "lora")})
    held = model.outputs(TEXTS).values
    assert model.ready_to_train().network.core.state_dict().keys() == adapted.state_dict().keys()
    assert precisions(model.network.core) == {torch.float32}
    assert model.outputs(TEXTS).values == pytest.approx(held, abs=1e-6)


def test_pickled_code_among_the_weights_is_refused(tmp_path):
    text_model(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save({"weights": LocalFiles()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than weights"):
        load(tmp_path)


def test_a_model_is_freed_when_its_job_ends(tmp_path):
    text_model(tmp_path)
    spec = ModelSpec(uri=str(tmp_path), architecture="transformers")
    gc.disable()
    try:
        predictor = CachedModel(spec, ["text"], "classification", context_in(tmp_path))
        predictor.keep_loaded()
        layer = weakref.ref(predictor.model.network.core.get_input_embeddings())
        del predictor
        assert layer() is not None
        jobs.release_memory()
        assert layer() is None
    finally:
        gc.enable()
