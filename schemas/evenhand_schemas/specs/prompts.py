"""A prompt: a text whose `{column}` fields are filled in from a table's rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


@dataclass(frozen=True)
class Prompt:
    """Unlike `str.format`, it takes a field as a column's name and nothing else, and it never reads a cell's braces."""

    text: str
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = [match for match in _BRACES.finditer(text) if match[0] not in ("{{", "}}")]
        if stray := next((match for match in fields if not (match[1] or "").strip()), None):
            raise ValueError(
                f'the prompt has "{stray[0]}" at character {stray.start() + 1}; write a brace as {{{{ or }}}}'
            )
        if not fields:
            raise ValueError(
                "the prompt has no {column} field, so every row would get the same answer. "
                "In a judge's prompt, put {answer} where the first model's text belongs"
            )
        return cls(text, tuple(dict.fromkeys(match[1].strip() for match in fields)))

    def fill(self, cells: Sequence[str]) -> str:
        """`cells` holds a row's text in each of `columns`."""
        by_column = dict(zip(self.columns, cells, strict=True))
        return _BRACES.sub(lambda match: by_column[match[1].strip()] if match[1] else match[0][0], self.text)
