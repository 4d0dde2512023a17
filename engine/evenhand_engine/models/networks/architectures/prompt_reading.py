"""Run a language model over a batch of prompts, so that it can then be asked about any answer to them."""

import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from evenhand_engine.models.networks.running.device import pick_device

Tokens = tuple[int, ...]
Continue = Callable[[Tokens], Tensor]
"""Given some tokens of an answer, gives prompts × (tokens + 1) × vocabulary: the logits before and after each."""

_CACHE_FAULTS = (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError)
# Half precision rounds so much that a trial shows only gross faults. So it is tried only with the usual kind of cache.
_TOLERANCE, _TOLERANCE_IN_HALF = 2e-3, 1.0
_USUAL_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer"}
_WINDOWS = ("sliding_window", "window_size", "attention_chunk_size")


def padded(prompts: list[Tokens], *, on_left: bool) -> tuple[Tensor, Tensor]:
    """Give the tokens and their attention mask, on the device."""
    lengths = torch.tensor(list(map(len, prompts)))
    places = torch.arange(int(lengths.max()))
    mask = (places.flip(0) if on_left else places) < lengths[:, None]
    tokens = torch.zeros(mask.shape, dtype=torch.long)
    tokens[mask] = torch.tensor([token for prompt in prompts for token in prompt])
    return tokens.to(pick_device()), mask.long().to(pick_device())


@dataclass(frozen=True)
class PromptReader:
    core: Any
    examples: list[Tokens]
    """Two prompts that differ from their first field on."""

    longest_answer: Tokens

    def read(self, prompts: list[Tokens]) -> Continue:
        if self.core.config.is_encoder_decoder:
            return self._read_encoded(prompts)
        if not self._can_share:
            return self._read_whole(prompts)
        lengths = set(map(len, prompts))
        # Padding that follows a shared prefix would take up room in a window of attention.
        if len(lengths) == 1 or (self._can_pad and max(lengths) + len(self.longest_answer) < self._window):
            return self._read_causal(prompts)
        parts = [[row for row, prompt in enumerate(prompts) if len(prompt) == length] for length in lengths]
        readings = [self._read_causal([prompts[row] for row in rows]) for rows in parts]
        places = torch.tensor([row for rows in parts for row in rows]).argsort().to(pick_device())
        return lambda tokens: torch.cat([reading(tokens) for reading in readings])[places]

    @cached_property
    def _can_share(self) -> bool:
        """The caches of state-space and hybrid models cannot be shared. So one is used only if it changes nothing."""
        return self._reads_alike(self.longest_answer[:1] * 2)

    @cached_property
    def _can_pad(self) -> bool:
        return "position_ids" in self._arguments and self._has_usual_cache and self._reads_alike(())

    def _reads_alike(self, ending: Tokens) -> bool:
        """Try the cache on two prompts, of which the first ends in two more tokens and the second in `ending`."""
        (first, second), answer = self.examples, self.longest_answer * 2
        prompts = [first + answer[:1] * 2 + second[-1:], first + ending + answer[:1]]
        with torch.autocast(pick_device().type, enabled=False), suppress(*_CACHE_FAULTS):
            is_rough = self.core.dtype != torch.float32 and self._has_usual_cache
            cached, plain = (
                read(prompts)(answer).float().log_softmax(-1) for read in (self._read_causal, self._read_whole)
            )
            return torch.allclose(cached, plain, atol=_TOLERANCE_IN_HALF if is_rough else _TOLERANCE)
        return False

    @cached_property
    def _has_usual_cache(self) -> bool:
        layers = getattr(self._run_causal(_tensor([self.examples[0][:1]]), None)[self._cache_name], "layers", None)
        return bool(layers) and {type(layer).__name__ for layer in layers or ()} <= _USUAL_LAYERS

    @cached_property
    def _window(self) -> float:
        sizes = (getattr(self.core.config.get_text_config(), name, None) for name in _WINDOWS)
        return min((size for size in sizes if isinstance(size, int) and size > 0), default=torch.inf)

    def _read_whole(self, prompts: list[Tokens]) -> Continue:
        """No causal model lets a token see what follows it, so padding on the right changes nothing."""
        lengths = torch.tensor(list(map(len, prompts)))

        def logits_along(tokens: Tokens) -> Tensor:
            kept = int(lengths.max() - lengths.min()) + len(tokens) + 1
            inputs = padded([prompt + tokens for prompt in prompts], on_left=False)[0]
            logits: Tensor = self.core(input_ids=inputs, use_cache=False, **self._only_last(kept)).logits[:, -kept:]
            places = (lengths - lengths.min())[:, None] + torch.arange(len(tokens) + 1)
            return logits.take_along_dim(places[:, :, None].to(logits.device), 1)

        return logits_along

    def _read_encoded(self, prompts: list[Tokens]) -> Continue:
        inputs, mask = padded(prompts, on_left=False)
        given = {
            "encoder_outputs": self.core.get_encoder()(input_ids=inputs, attention_mask=mask),
            "attention_mask": mask,
        }
        start = self.core.generation_config.decoder_start_token_id
        forced = self.core.generation_config.forced_bos_token_id
        opening = (start,) if forced is None else (start, forced)
        first = self.core(**given, decoder_input_ids=_tensor([opening] * len(prompts)), use_cache=True)
        return self._continuing(first, lambda tokens: given | {"decoder_input_ids": tokens})

    def _read_causal(self, prompts: list[Tokens]) -> Continue:
        """The template's opening is computed once for the job, and whatever more these prompts share once for all."""
        shared = _common_start(prompts)[: min(map(len, prompts)) - 1]
        known, cache = self._opening if shared[: len(self._opening[0])] == self._opening[0] else ((), None)
        cache = copy.deepcopy(cache)
        if len(prompts) > 1 and len(shared) > len(known):
            known, cache = shared, self._run_causal(_tensor([shared[len(known) :]]), cache)[self._cache_name]
        if cache is not None:
            cache.batch_repeat_interleave(len(prompts))
        inputs, own = padded([prompt[len(known) :] for prompt in prompts], on_left=True)
        is_padded = len(set(map(len, prompts))) > 1

        def placing(new: int, added: int) -> dict[str, Tensor]:
            """Hide the padding, and number the `new` tokens as if it were not there."""
            mask = torch.nn.functional.pad(own, (len(known), added), value=1)
            return (
                {"attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, -new:]}
                if is_padded
                else {}
            )

        first = self._run_causal(inputs, cache, **placing(inputs.shape[1], 0))
        return self._continuing(first, lambda tokens: {"input_ids": tokens} | placing(tokens.shape[1], tokens.shape[1]))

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
        tokens = _common_start(self.examples)[:-1]
        with torch.autocast(pick_device().type, enabled=False):
            return tokens, self._run_causal(_tensor([tokens]), None)[self._cache_name] if tokens else None

    def _run_causal(self, tokens: Tensor, cache: Any, **placing: Tensor) -> Any:
        return self.core(input_ids=tokens, use_cache=True, **{self._cache_name: cache}, **self._only_last(1), **placing)

    def _only_last(self, count: int) -> dict[str, int]:
        return {"logits_to_keep": count} if "logits_to_keep" in self._arguments else {}

    @cached_property
    def _arguments(self) -> set[str]:
        base = self.core.get_base_model() if hasattr(self.core, "peft_config") else self.core
        return set(inspect.signature(base.forward).parameters)

    @property
    def _cache_name(self) -> str:
        """transformers has renamed both the argument and the output."""
        return "cache" if "cache" in self._arguments else "past_key_values"


def _common_start(prompts: list[Tokens]) -> Tokens:
    first, last = min(prompts), max(prompts)
    return first[: next((at for at, token in enumerate(first) if token != last[at]), len(first))]


def _tensor(tokens: list[Tokens]) -> Tensor:
    return torch.tensor(tokens, device=pick_device())
