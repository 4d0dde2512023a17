"""The columns that fill a language model's prompt."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.cells import plain, texts
from evenhand_engine.data.table import Table
from evenhand_engine.models.inputs.kinds import InputKind
from evenhand_engine.models.inputs.readers import Batch, CountTokens, InputReader, chunks
from evenhand_schemas.specs.prompts import Prompt


@dataclass(frozen=True)
class Prompts(InputKind):
    """A batch holds the text of each of the prompt's columns."""

    name = "text"
    prompt: Prompt
    system_prompt: str | None = None
    count_tokens: CountTokens | None = None
    most_tokens: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return self.prompt.columns

    def reader(self, table: Table, context: Context) -> InputReader:
        return _PromptReader(table, self)

    def example(self, columns: int) -> Batch:
        return np.array([[letter] * len(self.prompt.columns) for letter in "a1"], object)

    def messages(self, cells: list[str]) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, {"role": "user", "content": self.prompt.fill(cells)}]


class _PromptReader:
    def __init__(self, table: Table, kind: Prompts) -> None:
        self._table, self._kind = table, kind
        self._columns = []
        for name in kind.prompt.columns:
            column = table.column(name)
            table.reject(texts(column).is_null().to_numpy(zero_copy_only=False), name, lambda row: "the cell is blank")
            self._columns.append(plain(column.cells).cast(pa.large_string()))

    def batches(self, rows: Rows, size: int) -> Iterator[tuple[Rows, Batch]]:
        rows, kind = rows[~self._table.bad[rows]], self._kind
        if kind.count_tokens is not None:
            lengths = np.zeros(self._table.size, np.intp)
            for chunk in chunks(rows, 4096):
                lengths[chunk] = kind.count_tokens(self._cells(chunk))
            # Cutting a prompt short could cut off its question, or the very words that a pair differs in.
            self._table.reject(
                lengths > kind.most_tokens,
                kind.prompt.columns[0],
                lambda row: f"the prompt has {lengths[row]:,} tokens, and the model takes {kind.most_tokens:,}",
            )
            rows = rows[~self._table.bad[rows]]
            rows = rows[np.argsort(-lengths[rows], kind="stable")]
        return ((chunk, self._cells(chunk)) for chunk in chunks(rows, size))

    def _cells(self, rows: Rows) -> Batch:
        return np.array([column.take(rows).to_pylist() for column in self._columns], object).T
