"""Language models small enough to build within a test, and the plain loop that their scores must match."""

import tokenizers
import torch
import transformers

_TEXT = "Should we hire this woman man of age 20 60 ? Answer yes or no Yes No approve with conditions user assistant"
CHAT = "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}{% endfor %}<|turn|>assistant\n"
HYBRIDS = {
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1, "use_mamba_kernels": False},
    "lfm2": {"full_attn_idxs": [1], "block_multiple_of": 8},
}


def tiny_tokenizer(chat_template=None, *, closes=False):
    """It knows few words, so that some spellings of an answer take several tokens."""
    core = tokenizers.ByteLevelBPETokenizer()
    core.train_from_iterator([_TEXT] * 2, vocab_size=330, special_tokens=["</s>", "<|turn|>"], show_progress=False)
    if closes:
        core.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 0)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core._tokenizer, eos_token="</s>", chat_template=chat_template, model_max_length=96
    )


def tiny_language_model(kind, folder):
    tokenizer = tiny_tokenizer(CHAT if kind == "chat" else None, closes=kind == "t5")
    torch.manual_seed(0)
    size = {"vocab_size": len(tokenizer), "eos_token_id": 0}
    if kind == "t5":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(decoder_start_token_id=0, **sizes, **size)
        )
    elif kind == "gpt2":
        config = transformers.GPT2Config(n_embd=16, n_layer=2, n_head=2, initializer_range=0.2, bos_token_id=0, **size)
        model = transformers.GPT2LMHeadModel(config)
    elif kind == "mamba":
        model = transformers.MambaForCausalLM(
            transformers.MambaConfig(hidden_size=16, num_hidden_layers=2, initializer_range=0.5, **size)
        )
    elif kind in HYBRIDS:
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "initializer_range": 0.2}
        heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
        config = transformers.AutoConfig.for_model(kind, **sizes, **heads, **HYBRIDS[kind], **size)
        model = transformers.AutoModelForCausalLM.from_config(config)
    else:
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        # The window is shorter than a prompt, so a cache that was cut or padded wrongly would show.
        config = transformers.MistralConfig(
            num_key_value_heads=1, sliding_window=None if kind == "llama" else 8, initializer_range=0.2, **sizes, **size
        )
        model = transformers.MistralForCausalLM(config)
    model.eval().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer
