"""Free text from a local language model, by greedy decoding."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import torch

from evenhand_engine.context import Context
from evenhand_engine.models.extras import require
from evenhand_engine.models.free_text.writer import CountRows, Writer, Written
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.networks.architectures.language_models import PromptEncoder
from evenhand_engine.models.networks.architectures.prompt_reading import Tokens, padded
from evenhand_engine.models.networks.running.device import (
    arithmetic,
    device_kind,
    device_name,
    pick_device,
    precision_for,
)
from evenhand_engine.models.networks.running.token_budget import TokenBudget
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.free_text import USUAL_NEW_TOKENS
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.prompts import Prompt

_ROWS_AT_ONCE = {"cpu": 16, "gpu": 256}


@dataclass(frozen=True, kw_only=True)
class LocalWriter(Writer):
    core: Any
    tokenizer: Any
    encoder: PromptEncoder
    budget: TokenBudget
    lower_precision: torch.dtype | None
    device: str = field(default_factory=device_name)

    def batch_size(self, context: Context) -> int:
        return _ROWS_AT_ONCE[device_kind(pick_device())]

    def write(self, batch: Batch, on_progress: CountRows) -> list[Written]:
        on_progress(0)
        prompts = self.encoder.encode(batch)
        lengths = [len(prompt) + self.core.generation_config.max_new_tokens for prompt in prompts]
        # One close call changes the rest of an answer, and most answers have one. So no quick pass would pay.
        with torch.inference_mode(), arithmetic(pick_device(), self.lower_precision):
            return self.budget.run(lengths, lambda rows: self._answer([prompts[row] for row in rows]))

    def _answer(self, prompts: list[Tokens]) -> list[Written]:
        # A causal model writes on from its last token, so its padding goes first.
        is_causal = not self.core.config.is_encoder_decoder
        tokens, mask = padded(prompts, on_left=is_causal)
        written = self.core.generate(input_ids=tokens, attention_mask=mask)
        return list(map(self._decoded, written[:, tokens.shape[1] if is_causal else 1 :].tolist()))

    def _decoded(self, tokens: list[int]) -> Written:
        ends = self.core.generation_config.eos_token_id or ()
        own = list(itertools.takewhile(lambda token: token not in ends, tokens))
        return Written.of(self.tokenizer.decode(own, skip_special_tokens=True), is_cut_short=len(own) == len(tokens))


def local_writer(core: Any, tokenizer: Any, longest: int, spec: ModelSpec, context: Context) -> LocalWriter:
    """`longest` is the most tokens that the model takes."""
    assert spec.prompt is not None
    prompts, new_tokens = (
        Prompts(Prompt.parse(spec.prompt), spec.system_prompt),
        spec.max_new_tokens or USUAL_NEW_TOKENS,
    )
    if new_tokens >= longest:
        raise InputError(
            f"The model takes {longest:,} tokens, too few for a prompt and {new_tokens:,} new ones. "
            "Lower model.max_new_tokens."
        )
    base = core.get_base_model() if hasattr(core, "peft_config") else core
    saved, encoder = base.generation_config, PromptEncoder(tokenizer, prompts)
    ends = sorted({*as_list(saved.eos_token_id), *as_list(tokenizer.eos_token_id)})
    # The saved settings may ask for sampling, beams or penalties. Only their special tokens are kept.
    core.generation_config = base.generation_config = require("transformers", "transformers").GenerationConfig(
        do_sample=False,
        max_new_tokens=new_tokens,
        eos_token_id=ends or None,
        pad_token_id=ends[0] if ends else 0,
        bos_token_id=saved.bos_token_id,
        decoder_start_token_id=saved.decoder_start_token_id,
        forced_bos_token_id=saved.forced_bos_token_id,
    )
    room = longest if core.config.is_encoder_decoder else longest - new_tokens
    return LocalWriter(
        inputs=encoder.within(room),
        core=core,
        budget=TokenBudget.of(core, context.batch_scale),
        tokenizer=tokenizer,
        encoder=encoder,
        lower_precision=precision_for(mixed_precision=spec.mixed_precision),
    )
