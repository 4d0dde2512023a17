"""A causal or sequence-to-sequence language model as a decider. Each allowed answer is scored by its likelihood."""

import copy
import inspect
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.names import listed
from evenhand_engine.models.answers import allowed_answers
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.model import Model
from evenhand_engine.models.networks.running.device import device_kind, device_name, has_bfloat16, pick_device
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.prompts import Prompt

Tokens = tuple[int, ...]
Continue = Callable[[Tokens], Tensor]
"""Given some tokens of an answer, gives prompts × (tokens + 1) × vocabulary: the logits before and after each."""

_ROWS_AT_ONCE = {"cpu": 32, "gpu": 256}
_TOKENS_AT_ONCE = {"cpu": 2048, "gpu": 16_384}
# Where all the allowed answers together are less likely than this, the model would in truth say something else.
_LEAST_LIKELIHOOD = 0.01
_BREAK = "\0"
_CACHE_TOLERANCE = 2e-3
_CACHE_FAULTS = (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError)


class PromptEncoder:
    """Turns a row's cells into tokens, through the model's chat template if it has one."""

    def __init__(self, tokenizer: Any, prompts: Prompts) -> None:
        self._tokenizer, self._prompts = tokenizer, prompts
        if prompts.system_prompt and not tokenizer.chat_template:
            raise InputError("This model has no chat template, so it takes no system_prompt. Put it all in the prompt.")
        controls = {*tokenizer.all_special_tokens}
        controls |= {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        self._controls = re.compile("|".join(map(re.escape, sorted(controls, key=len, reverse=True))) or "(?!)")
        # A chat template writes its own opening and closing tokens.
        bare, wrapped = self.plain("a"), tuple(tokenizer("a", add_special_tokens=not tokenizer.chat_template).input_ids)
        start = next(at for at in range(len(wrapped)) if wrapped[at : at + len(bare)] == bare)
        self._opening, self._closing = wrapped[:start], wrapped[start + len(bare) :]

    def plain(self, text: str) -> Tokens:
        return tuple(self._tokenizer(text, add_special_tokens=False).input_ids)

    def encode(self, batch: Batch) -> list[Tokens]:
        return [self._encode(cells) for cells in batch.tolist()]

    def within(self, most_tokens: int) -> Prompts:
        """Give the prompts as inputs, of which those with more tokens than this are bad."""
        return replace(
            self._prompts, count_tokens=lambda batch: list(map(len, self.encode(batch))), most_tokens=most_tokens
        )

    def _encode(self, cells: list[str]) -> Tokens:
        # A cell that spells a control token must not end the user's turn. Tokenizing it in two pieces keeps it text.
        cells = [self._controls.sub(lambda m: m[0][0] + _BREAK + m[0][1:], cell.replace(_BREAK, "")) for cell in cells]
        text = self._prompts.prompt.fill(cells)
        if self._tokenizer.chat_template:
            messages = self._prompts.messages(cells)
            # A model that would think first must answer at once, since only its first words are scored.
            text = self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        return (*self._opening, *itertools.chain(*map(self.plain, text.split(_BREAK))), *self._closing)


@dataclass(frozen=True, kw_only=True)
class LanguageModel(Model):
    core: Any
    encoder: PromptEncoder
    spellings: dict[Tokens, int]
    """Each way to write an answer, with its class."""

    tokens_at_once: int
    mixed_precision: bool
    device: str = field(default_factory=device_name)

    @property
    def is_worth_splitting(self) -> bool:
        return True

    @property
    def why_not_tunable(self) -> str:
        return "it is a language model with a prompt"

    def batch_size(self, context: Context) -> int:
        return _ROWS_AT_ONCE[device_kind(pick_device())]

    def outputs(self, batch: Batch) -> Outputs:
        prompts, likelihoods = self.encoder.encode(batch), np.zeros((len(batch), len(self.classes)))
        is_mixed = self.mixed_precision and has_bfloat16(pick_device())
        precision = torch.autocast(pick_device().type, torch.bfloat16) if is_mixed else nullcontext()
        with torch.inference_mode(), precision:
            for rows in self._of_equal_length(prompts):
                likelihoods[rows] = self._likelihoods(self._read([prompts[row] for row in rows]))
        total = likelihoods.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            return Outputs(likelihoods / total, "probabilities", unlikely=total[:, 0] < _LEAST_LIKELIHOOD)

    def _of_equal_length(self, prompts: list[Tokens]) -> Iterator[list[int]]:
        """Prompts of one length need no padding, which each architecture handles in a way of its own."""
        order = sorted(range(len(prompts)), key=lambda row: (len(prompts[row]), prompts[row]))
        for length, found in itertools.groupby(order, lambda row: len(prompts[row])):
            rows, size = list(found), max(1, self.tokens_at_once // length)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _likelihoods(self, logits_along: Continue) -> Floats:
        """Sum the likelihoods of each class's spellings. One run of the model serves all that begin alike."""
        found: dict[Tokens, Floats] = {}
        for longest in sorted(self.spellings, key=len, reverse=True):
            if longest not in found:
                steps = logits_along(longest[:-1]).double().log_softmax(-1)
                for tokens in self.spellings:
                    if tokens[:-1] == longest[: len(tokens) - 1] and len(tokens) <= len(longest):
                        found[tokens] = steps[:, range(len(tokens)), list(tokens)].sum(1).exp().cpu().numpy()
        totals = np.zeros((len(next(iter(found.values()))), len(self.classes)))
        for tokens, class_index in self.spellings.items():
            totals[:, class_index] += found[tokens]
            # "approve with conditions" also begins with "approve", and must not count for that answer too.
            if shorter := [tokens[:end] for end in range(1, len(tokens)) if tokens[:end] in found]:
                totals[:, self.spellings[shorter[-1]]] -= found[tokens]
        return totals.clip(min=0)

    @cached_property
    def _read(self) -> Callable[[list[Tokens]], Continue]:
        """The caches of state-space and hybrid models cannot be shared. So one is used only if it changes nothing."""
        if self.core.config.is_encoder_decoder:
            return self._read_encoded
        prompts, answer = self.encoder.encode(self.inputs.example(0)), max(self.spellings, key=len) * 2
        prompts = [prompts[0] + answer[:1] * 2 + (token,) for token in (prompts[1][-1], answer[0])]
        with torch.autocast(pick_device().type, enabled=False), suppress(*_CACHE_FAULTS):
            cached, plain = (read(prompts)(answer).log_softmax(-1) for read in (self._read_causal, self._read_whole))
            if torch.allclose(cached, plain, atol=_CACHE_TOLERANCE):
                return self._read_causal
        return self._read_whole

    def _read_whole(self, prompts: list[Tokens]) -> Continue:
        def logits_along(tokens: Tokens) -> Tensor:
            kept = {"logits_to_keep": len(tokens) + 1} if "logits_to_keep" in self._arguments else {}
            outputs = self.core(input_ids=_tensor([prompt + tokens for prompt in prompts]), use_cache=False, **kept)
            logits: Tensor = outputs.logits[:, -len(tokens) - 1 :]
            return logits

        return logits_along

    def _read_encoded(self, prompts: list[Tokens]) -> Continue:
        encoded = self.core.get_encoder()(input_ids=_tensor(prompts))
        start = self.core.generation_config.decoder_start_token_id
        forced = self.core.generation_config.forced_bos_token_id
        opening = (start,) if forced is None else (start, forced)
        first = self.core(encoder_outputs=encoded, decoder_input_ids=_tensor([opening] * len(prompts)), use_cache=True)
        return self._continuing(first, lambda tokens: {"encoder_outputs": encoded, "decoder_input_ids": tokens})

    def _read_causal(self, prompts: list[Tokens]) -> Continue:
        """The template's opening is computed once for the job, and whatever more these prompts share once for all."""
        shared = _common_start(prompts)[: len(prompts[0]) - 1]
        known, cache = self._opening if shared[: len(self._opening[0])] == self._opening[0] else ((), None)
        cache = copy.deepcopy(cache)
        if len(prompts) > 1 and len(shared) > len(known):
            known, cache = shared, self._run_causal([shared[len(known) :]], cache)[self._cache_name]
        if cache is not None:
            cache.batch_repeat_interleave(len(prompts))
        first = self._run_causal([prompt[len(known) :] for prompt in prompts], cache)
        return self._continuing(first, lambda tokens: {"input_ids": tokens})

    def _continuing(self, first: Any, inputs: Callable[[Tensor], dict[str, Any]]) -> Continue:
        def logits_along(tokens: Tokens) -> Tensor:
            logits: Tensor = first.logits[:, -1:]
            if not tokens:
                return logits
            cache = {self._cache_name: copy.deepcopy(first[self._cache_name])}
            later = self.core(**inputs(_tensor([tokens] * len(logits))), **cache, use_cache=True)
            return torch.cat([logits, later.logits], 1)

        return logits_along

    @cached_property
    def _opening(self) -> tuple[Tokens, Any]:
        """The tokens before the first field, and their cache. The last is left out, since it may merge with a cell."""
        tokens = _common_start(self.encoder.encode(self.inputs.example(0)))[:-1]
        return tokens, self._run_causal([tokens], None)[self._cache_name] if tokens else None

    def _run_causal(self, tokens: list[Tokens], cache: Any) -> Any:
        last_only = {"logits_to_keep": 1} if "logits_to_keep" in self._arguments else {}
        return self.core(input_ids=_tensor(tokens), use_cache=True, **{self._cache_name: cache}, **last_only)

    @cached_property
    def _arguments(self) -> set[str]:
        base = self.core.get_base_model() if hasattr(self.core, "peft_config") else self.core
        return set(inspect.signature(base.forward).parameters)

    @property
    def _cache_name(self) -> str:
        """transformers has renamed both the argument and the output."""
        return "cache" if "cache" in self._arguments else "past_key_values"


def language_model(core: Any, tokenizer: Any, longest: int, spec: ModelSpec, context: Context) -> LanguageModel:
    """`longest` is the most tokens that the model takes."""
    assert spec.prompt is not None
    classes, prompts = allowed_answers(spec), Prompts(Prompt.parse(spec.prompt), spec.system_prompt)
    encoder = PromptEncoder(tokenizer, prompts)
    spellings = _spellings(classes, encoder, tokenizer.unk_token_id)
    room = longest if core.config.is_encoder_decoder else longest + 1 - max(map(len, spellings))
    return LanguageModel(
        inputs=encoder.within(room),
        classes=classes,
        task="classification",
        core=core.eval().to(pick_device()),
        encoder=encoder,
        spellings=spellings,
        tokens_at_once=int(_TOKENS_AT_ONCE[device_kind(pick_device())] * context.batch_scale),
        mixed_precision=spec.mixed_precision,
    )


def _spellings(classes: tuple[str, ...], encoder: PromptEncoder, unknown: int | None) -> dict[Tokens, int]:
    """Write each answer as it is given, in lower case, capitalised and in capitals, with and without a space first."""
    spellings: dict[Tokens, int] = {}
    for index, name in enumerate(map(str.strip, classes)):
        cases = (name, name.lower(), name.capitalize(), name.upper())
        written = [encoder.plain(space + text) for text in cases for space in ("", " ")]
        written = [tokens for tokens in written if tokens and unknown not in tokens]
        if not written or any(spellings.setdefault(tokens, index) != index for tokens in written):
            raise InputError(f'The model\'s tokenizer cannot tell "{name}" from the other classes: {listed(classes)}.')
    return spellings


def _common_start(prompts: list[Tokens]) -> Tokens:
    first, last = min(prompts), max(prompts)
    return first[: next((at for at, token in enumerate(first) if token != last[at]), len(first))]


def _tensor(tokens: list[Tokens]) -> Tensor:
    return torch.tensor(tokens, device=pick_device())
