"""A result as a comment on a pull request."""

import re
from collections.abc import Iterable, Sequence

from evenhand_report.blocks import Cell, Table
from evenhand_report.names import isolate_right_to_left, printable
from evenhand_report.outline import Result, summarise

_MOST_ROWS = 61
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!]")
# GitHub makes mentions, links and emoji of these even when they are escaped. An invisible word joiner stops that.
_LINKS = re.compile(r"(@|#|:(?=\S)|www(?=\.))", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\s*\d*)([-+.)])")


def escaped(text: str) -> str:
    """Names come from users' tables, and must not become markup."""
    return _LINKS.sub("\\1\u2060", _MARKUP.sub(r"\\\g<0>", isolate_right_to_left(printable(text))))


def _line(text: str) -> str:
    return _LIST_MARK.sub(r"\1\\\2", escaped(text).lstrip())


def _cell(cell: Cell) -> str:
    text = f"**{escaped(cell.text)}**" if cell.outcome else escaped(cell.text)
    return f"{text} ({escaped(cell.note)})" if cell.note else text


def grid(lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _table(table: Table) -> list[str]:
    alignment = ["---" if column < table.word_columns else "--:" for column in range(len(table.header))]
    lines = [list(map(escaped, table.header)), alignment, *(list(map(_cell, row)) for row in table.rows[:_MOST_ROWS])]
    # A comment has a limit on its length.
    cut = [f"The full report has all {len(table.rows):,} lines."] if len(table.rows) > _MOST_ROWS else []
    return [f"### {escaped(table.title)}", grid(lines), *map(_line, [*table.notes, *cut])]


def _bullets(title: str, items: list[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {_line(item)}" for item in items)] if items else []


def to_markdown(result: Result) -> str:
    summary = summarise(result)
    parts = [
        f"## {summary.title}" + (f": {summary.badge}" if summary.badge else ""),
        *map(_line, [summary.headline, *summary.details]),
        *_bullets("Doubts", summary.doubt_sentences),
        *_bullets("What to do next", summary.next_steps),
        _line(summary.scope),
        *(part for table in filter(None, [summary.verdict_table, *summary.tables]) for part in _table(table)),
        *_bullets("Warnings", summary.warnings),
    ]
    return "\n\n".join(parts) + "\n"
