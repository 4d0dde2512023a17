"""OpenAI's chat completions, which many servers of language models also speak."""

import math
from dataclasses import dataclass, replace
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
# A few words beyond the answer show whether the reply goes on to decline.
_SPARE_TOKENS = 12


class _Token(BaseModel):
    token: str
    logprob: float | None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: tuple[_Choice]
    model: str | None = None
    usage: _Usage | None = None


@dataclass
class ChatCompletions(EndpointProtocol):
    spec: ModelSpec
    inputs: Prompts
    classes: tuple[str, ...]
    asks_for_logprobs: bool = True

    def request(self, batch: Batch, request_id: str) -> dict[str, Any]:
        [cells] = batch.tolist()
        body = {"temperature": 0, "max_tokens": _SPARE_TOKENS + max(len(name.encode()) for name in self.classes)}
        logprobs = {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        merged = (
            body | logprobs | self.spec.parameters | {"model": self.spec.name, "messages": self.inputs.messages(cells)}
        )
        unwanted = () if self.asks_for_logprobs and merged["logprobs"] else logprobs
        return {name: value for name, value in merged.items() if value is not None and name not in unwanted}

    def read(self, reply: Any, rows: int, request_id: str) -> Answer:
        try:
            completion = _Completion.model_validate(reply)
        except ValidationError:
            raise BadReply("was no chat completion with exactly one choice") from None
        usage = completion.usage or _Usage()
        return replace(self._answer(completion.choices[0]), served_model=completion.model, **dict(usage))

    def read_error(self, text: str, request: dict[str, Any]) -> Answer | None:
        if '"content_filter"' in text:
            return Answer([BLANK], unreadable="(stopped by a content filter)")
        if "logprobs" in request and "logprobs" in text.lower():
            self.asks_for_logprobs = False
            raise BadReply("refused to give log-probabilities")
        return None

    def _answer(self, choice: _Choice) -> Answer:
        text, tokens = choice.message.content or "", (choice.logprobs and choice.logprobs.content) or []
        found = whole_answer(text, self.classes)
        if found is None and tokens:
            # The score is that of the reply's first word, as it is for a local model, so more words may follow.
            found = opening_answer(text, self.classes)
        if found is None or choice.message.refusal or choice.finish_reason == "content_filter":
            return Answer([BLANK], unreadable=choice.message.refusal or text)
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
