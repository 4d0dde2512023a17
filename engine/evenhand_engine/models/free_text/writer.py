"""What every model that writes free text does."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from evenhand_engine.context import Context
from evenhand_engine.models.cache_files import CacheFiles
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.predictor import ModelInfo
from evenhand_schemas.features.free_text import AnswerState

CountRows = Callable[[int], None]


class Written(NamedTuple):
    text: str
    state: AnswerState

    @classmethod
    def of(cls, text: str, *, is_cut_short: bool) -> "Written":
        """Take the text that follows any thoughts. A model that never stopped thinking has written nothing."""
        text = text.rpartition("</think>")[2].strip()
        if not text or text.startswith("<think>"):
            return cls("", "empty")
        # A server's JSON can hold half of a surrogate pair, which no tokenizer or file takes.
        return cls(text.encode(errors="replace").decode(), "cut_short" if is_cut_short else "whole")


@dataclass(frozen=True, kw_only=True)
class Writer(ModelInfo, ABC):
    inputs: Prompts

    @abstractmethod
    def write(self, batch: Batch, on_progress: CountRows) -> list[Written]:
        """Answer each row's prompt, choosing the likeliest token at each step."""

    @abstractmethod
    def batch_size(self, context: Context) -> int: ...

    def expect(self, rows: int) -> None:
        """Refuse, before any is paid for, more rows than the spec allows."""

    def cached(self, cache: CacheFiles, key: object) -> "Writer":
        return _CachedWriter(inputs=self.inputs, writer=self, cache=cache, key=key)


@dataclass(frozen=True, kw_only=True)
class _CachedWriter(Writer):
    """Keeps each batch's answers, so that another judge, or another attempt at the job, need not wait for them."""

    writer: Writer
    cache: CacheFiles
    key: object

    def batch_size(self, context: Context) -> int:
        return self.writer.batch_size(context)

    def expect(self, rows: int) -> None:
        self.writer.expect(rows)

    def write(self, batch: Batch, on_progress: CountRows) -> list[Written]:
        key = [self.key, batch.tolist()]
        try:
            return [Written(*each) for each in json.loads(self.cache.read(key))]
        except ValueError:
            answers = self.writer.write(batch, on_progress)
        self.cache.write(key, json.dumps(answers).encode())
        return answers
