"""OpenAI's chat completions, which many servers of language models also speak."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from evenhand_engine.data.arrays import BLANK
from evenhand_engine.models.answers import answer_key, opening_answer, whole_answer
from evenhand_engine.models.endpoints.protocol import Answer, BadReply, EndpointProtocol
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_schemas.model_spec import ModelSpec

# The protocol allows no more alternatives for a token than this.
_TOP_LOGPROBS = 20
_FEWER_LOGPROBS = 5
# A few words beyond the answer show whether the reply goes on to decline.
_SPARE_TOKENS = 12
_TOKENS_TO_THINK, _END_OF_THOUGHT = 4096, "</think>"
# These errors are about one row's text, so the other rows can still be asked.
_ROW_ERRORS = {
    "(stopped by a content filter)": ('"content_filter"', '"invalid_prompt"'),
    "(too long for the model)": ("context_length_exceeded", "maximum context length", "exceed_context_size"),
}
_SHORTEST_CONTEXT, _MOST_LETTERS_A_TOKEN = 2048, 12


class _Token(BaseModel):
    token: str
    logprob: float | None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class Choice(BaseModel):
    message: Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: tuple[Choice]
    model: str | None = None
    usage: _Usage | None = None


@dataclass
class ChatCompletions(EndpointProtocol):
    spec: ModelSpec
    inputs: Prompts
    classes: tuple[str, ...]
    top_logprobs: int = _TOP_LOGPROBS
    """It falls, in the end to 0, where the server refuses so many."""

    thinks: bool = False
    _sent: dict[str, tuple[int, bool]] = field(default_factory=dict)
    """For each request under way: the letters in its prompt, and whether it left room to think."""

    def request(self, batch: Batch, request_id: str) -> dict[str, Any]:
        [cells] = batch.tolist()
        messages, thinks = self.inputs.messages(cells), self.thinks
        self._sent[request_id] = sum(len(each["content"]) for each in messages), thinks
        room = _TOKENS_TO_THINK - _SPARE_TOKENS if thinks else 0
        body = {"temperature": 0, "max_tokens": room + self._tokens_to_answer}
        logprobs = {"logprobs": True, "top_logprobs": self.top_logprobs}
        merged = body | logprobs | self.spec.parameters | {"model": self.spec.name, "messages": messages}
        unwanted = () if self.top_logprobs and merged["logprobs"] else logprobs
        return {name: value for name, value in merged.items() if value is not None and name not in unwanted}

    @property
    def _tokens_to_answer(self) -> int:
        return _SPARE_TOKENS + max(len(name.encode()) for name in self.classes)

    def read(self, reply: Any, rows: int, request_id: str) -> Answer:
        try:
            completion = _Completion.model_validate(reply)
        except ValidationError:
            raise BadReply("was no chat completion with exactly one choice") from None
        usage, choice = completion.usage or _Usage(), completion.choices[0]
        letters, had_room = self._sent.pop(request_id)
        if _ran_out_thinking(choice) and not had_room and "max_tokens" not in self.spec.parameters:
            self.thinks = True
            raise BadReply("ended while the model was still thinking")
        answer = self._answer(choice)
        if _was_cut(letters, usage.prompt_tokens or 0):
            answer = Answer([BLANK], unreadable="(the server cut the prompt short)")
        return replace(answer, served_model=completion.model, **dict(usage))

    def read_error(self, text: str, request: dict[str, Any]) -> Answer | None:
        for meaning, signs in _ROW_ERRORS.items():
            if any(sign in text for sign in signs):
                return Answer([BLANK], unreadable=meaning)
        if "logprobs" in request and "logprobs" in text.lower():
            asked = request.get("top_logprobs", 0)
            is_capped = (
                asked > _FEWER_LOGPROBS and "top_logprobs" in text and "top_logprobs" not in self.spec.parameters
            )
            self.top_logprobs = min(self.top_logprobs, _FEWER_LOGPROBS * is_capped)
            raise BadReply("refused to give log-probabilities")
        return None

    def _answer(self, choice: Choice) -> Answer:
        message, tokens = choice.message or Message(), (choice.logprobs and choice.logprobs.content) or []
        text = (message.content or "").rpartition(_END_OF_THOUGHT)[2]
        if message.reasoning or message.reasoning_content or text != (message.content or ""):
            tokens = _last_tokens(tokens, text)
        found = whole_answer(text, self.classes)
        if found is None and tokens:
            # The score is that of the reply's first word, as it is for a local model, so more words may follow.
            found = opening_answer(text, self.classes)
        if found is None or message.refusal or choice.finish_reason == "content_filter":
            return Answer([BLANK], unreadable=message.refusal or text)
        probabilities = self._probabilities(tokens, found)
        return Answer([found], [probabilities] if probabilities else None)

    def _probabilities(self, tokens: list[_Token], found: int) -> list[float] | None:
        """Share out the alternatives to the answer's first token. There are none where classes begin alike."""
        keys = list(map(answer_key, self.classes))
        first = next((token for token in tokens if answer_key(token.token)), None)
        if first is None or not first.top_logprobs or not keys[found].startswith(answer_key(first.token)):
            return None
        weights = [0.0] * len(keys)
        is_listed = any(each.token == first.token for each in first.top_logprobs)
        for each in first.top_logprobs + [first] * (not is_listed):
            start = answer_key(each.token)
            # A token such as "n" begins many words, so it counts only where the model went on to the answer.
            is_telling = len(start) > 1 or start in keys or each.token == first.token
            begun = [at for at, key in enumerate(keys) if is_telling and key.startswith(start)]
            if len(begun) > 1:
                return None
            if begun and each.logprob is not None:
                weights[begun[0]] += math.exp(min(each.logprob, 0))
        return [weight / sum(weights) for weight in weights] if weights[found] > 0 else None


def _ran_out_thinking(choice: Choice) -> bool:
    text = (choice.message and choice.message.content) or ""
    is_thought = text.lstrip().startswith("<think>") and not text.partition(_END_OF_THOUGHT)[2].strip()
    return choice.finish_reason == "length" and (is_thought or not text.strip())


def _last_tokens(tokens: list[_Token], text: str) -> list[_Token]:
    """Keep the tokens that spell the answer, which follow those of the model's thoughts."""
    starts = (at for at in reversed(range(len(tokens))) if text.strip() in "".join(each.token for each in tokens[at:]))
    return tokens[next(starts, len(tokens)) :]


def _was_cut(letters: int, tokens: int) -> bool:
    """Ollama drops the part of a prompt that its context cannot hold, and then counts just what fills that context."""
    fills_a_context = tokens >= _SHORTEST_CONTEXT - 1 and any((tokens + spare).bit_count() == 1 for spare in (0, 1))
    is_too_few = letters > 2 * _SHORTEST_CONTEXT and 0 < _MOST_LETTERS_A_TOKEN * tokens < letters
    return is_too_few or (fills_a_context and letters > 2 * tokens)
