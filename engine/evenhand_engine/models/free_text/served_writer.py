"""Free text from a chat endpoint."""

import json
from dataclasses import dataclass

from evenhand_engine.context import Context
from evenhand_engine.models.endpoints.calls import Calls
from evenhand_engine.models.endpoints.chat_protocol import ChatCompletions, Choice, Message
from evenhand_engine.models.endpoints.endpoint_model import REQUESTS_A_THREAD
from evenhand_engine.models.endpoints.protocol import Answer
from evenhand_engine.models.free_text.writer import CountRows, Writer, Written
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_schemas.features.free_text import USUAL_NEW_TOKENS
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.prompts import Prompt


class _FreeCompletions(ChatCompletions):
    @property
    def _tokens_to_answer(self) -> int:
        return self.spec.max_new_tokens or USUAL_NEW_TOKENS

    def _answer(self, choice: Choice) -> Answer:
        message = choice.message or Message()
        if message.refusal or choice.finish_reason == "content_filter":
            return Answer(unreadable=message.refusal or "(stopped by a content filter)")
        return Answer(text=message.content or "", is_cut_short=choice.finish_reason == "length")


@dataclass(frozen=True, kw_only=True)
class ServedWriter(Writer):
    calls: Calls

    def batch_size(self, context: Context) -> int:
        return REQUESTS_A_THREAD * self.calls.limits.concurrency

    def expect(self, rows: int) -> None:
        self.calls.check_cap(rows)

    def write(self, batch: Batch, on_progress: CountRows) -> list[Written]:
        keys = [json.dumps(cells).encode() for cells in batch.tolist()]
        return [
            Written.of(answer.unreadable or "", is_cut_short=False)._replace(state="refused")
            if answer.text is None
            else Written.of(answer.text, is_cut_short=answer.is_cut_short)
            for answer in self.calls.ask(list(batch[:, None]), keys, on_progress)
        ]


def served_writer(spec: ModelSpec, context: Context) -> ServedWriter:
    assert spec.prompt is not None
    with context.connect(spec):
        """A host or a credential that is not allowed is refused before any table is read."""
    inputs = Prompts(Prompt.parse(spec.prompt), spec.system_prompt)
    calls = Calls(spec, _FreeCompletions(spec, inputs, (), top_logprobs=0), context)
    return ServedWriter(inputs=inputs, calls=calls, usage=calls.usage, device="endpoint")
