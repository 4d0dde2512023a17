"""A causal or sequence-to-sequence language model as a decider. Each allowed answer is scored by its likelihood."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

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
from evenhand_engine.models.networks.architectures.prompt_reading import Continue, PromptReader, Tokens
from evenhand_engine.models.networks.running.device import (
    arithmetic,
    device_kind,
    device_name,
    pick_device,
    precision_for,
    quick_precisions,
)
from evenhand_engine.models.networks.running.token_budget import TokenBudget
from evenhand_engine.outcomes.predictions import Outputs
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.prompts import Prompt

_ROWS_AT_ONCE = {"cpu": 32, "gpu": 256}
# Where all the allowed answers together are less likely than this, the model would in truth say something else.
_LEAST_LIKELIHOOD = 0.01
_BREAK = "\0"
# A spelling that adds less than this share to the answers' likelihood is lost in rounding, so it is not computed.
_NEGLIGIBLE = 1e-7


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

    reader: PromptReader
    budget: TokenBudget
    lower_precision: torch.dtype | None
    device: str = field(default_factory=device_name)

    @property
    def is_worth_splitting(self) -> bool:
        return True

    @property
    def why_not_tunable(self) -> str:
        return "it is a language model with a prompt"

    def batch_size(self, context: Context) -> int:
        return _ROWS_AT_ONCE[device_kind(pick_device())]

    @cached_property
    def in_lower_precisions(self) -> Sequence[Self]:
        precisions = [] if self.lower_precision else quick_precisions()
        return [replace(self, lower_precision=precision, is_rounded=True) for precision in precisions]

    def outputs(self, batch: Batch) -> Outputs:
        prompts = self.encoder.encode(batch)

        def score(rows: list[int]) -> list[Floats]:
            return list(self._likelihoods(self.reader.read([prompts[row] for row in rows])))

        with torch.inference_mode(), arithmetic(pick_device(), self.lower_precision):
            likelihoods = np.array(self.budget.run(list(map(len, prompts)), score))
        total = likelihoods.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            return Outputs(likelihoods / total, "probabilities", unlikely=total[:, 0] < _LEAST_LIKELIHOOD)

    def _likelihoods(self, logits_along: Continue) -> Floats:
        """Sum the likelihoods of each class's spellings. One run of the model serves all that begin alike."""
        first = logits_along(())[:, 0].double().log_softmax(-1)
        openings = {tokens: first[:, tokens[0]].exp().cpu().numpy() for tokens in self.spellings}
        found: dict[Tokens, Floats] = {tokens: chances for tokens, chances in openings.items() if len(tokens) == 1}
        negligible = _NEGLIGIBLE * np.max([np.zeros(len(first)), *found.values()], axis=0)
        for longest in sorted(self.spellings, key=len, reverse=True):
            if longest not in found and (openings[longest] < negligible).all():
                found[longest] = np.zeros(len(first))
            elif longest not in found:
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


def language_model(core: Any, tokenizer: Any, longest: int, spec: ModelSpec, context: Context) -> LanguageModel:
    """`longest` is the most tokens that the model takes."""
    assert spec.prompt is not None
    classes, prompts = allowed_answers(spec), Prompts(Prompt.parse(spec.prompt), spec.system_prompt)
    encoder = PromptEncoder(tokenizer, prompts)
    spellings = _spellings(classes, encoder, tokenizer.unk_token_id)
    _keep_answers_unrounded(core.get_output_embeddings(), sorted({token for each in spellings for token in each}))
    room = longest if core.config.is_encoder_decoder else longest + 1 - max(map(len, spellings))
    return LanguageModel(
        inputs=encoder.within(room),
        classes=classes,
        task="classification",
        core=core,
        encoder=encoder,
        spellings=spellings,
        reader=PromptReader(core, encoder.encode(prompts.example(0)), max(spellings, key=len)),
        budget=TokenBudget.of(core, context.batch_scale),
        lower_precision=precision_for(mixed_precision=spec.mixed_precision),
    )


def _keep_answers_unrounded(head: Any, tokens: list[int]) -> None:
    """Compute these tokens' logits in single precision. In bfloat16 they move in steps of about 0.03 in a score."""

    def recompute(layer: Any, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        if logits.dtype == torch.float32:
            return logits
        weight, logits = layer.weight[tokens].float(), logits.float()
        bias = None if layer.bias is None else layer.bias[tokens]
        with torch.autocast(logits.device.type, enabled=False):
            logits[..., tokens] = torch.nn.functional.linear(inputs[0].float(), weight, bias)
        return logits

    if isinstance(head, torch.nn.Linear) and type(head).forward is torch.nn.Linear.forward:
        head.register_forward_hook(recompute)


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
