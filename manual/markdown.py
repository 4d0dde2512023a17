"""The pieces of Markdown that the reference pages share."""

import re
from collections.abc import Iterable, Sequence


def page(title: str, *parts: str) -> str:
    notice = "<!-- `make docs` writes this page from the code. Do not edit it. -->"
    return "\n\n".join([f"# {title}", notice, *filter(None, parts)]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([one_line(cell).replace("|", r"\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def one_line(text: str | None) -> str:
    """Joins a docstring's lines. Outside code, a < would open a tag."""
    parts = re.split(r"(`[^`]*`)", " ".join((text or "").split()))
    return "".join(part if part.startswith("`") else part.replace("<", "&lt;") for part in parts)
