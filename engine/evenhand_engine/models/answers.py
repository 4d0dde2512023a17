"""Match a language model's words to the allowed answers."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import dropwhile

from evenhand_engine.data.names import as_text, listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec

_DECLINES = re.compile(r"\b(can ?not|can[’']t|won[’']t|will not|unable|not able|sorry|apologi|refuse|decline)")


def answer_key(text: str) -> str:
    """Drop the letter case, and the space and punctuation around the words. A number keeps its minus sign."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    opened = "".join(dropwhile(_is_padding, text))
    sign = "-" * (opened[:1].isdecimal() and text.removesuffix(opened).endswith("-"))
    return sign + "".join(dropwhile(_is_padding, opened[::-1]))[::-1]


def _is_padding(letter: str) -> bool:
    return letter in " `" or unicodedata.category(letter).startswith("P")


def allowed_answers(spec: ModelSpec) -> tuple[str, ...]:
    classes = tuple(map(as_text, spec.classes or ()))
    keys = set(map(answer_key, classes))
    if len(keys - {""}) < len(classes):
        raise InputError(f"model.classes must differ in more than letter case and punctuation: {listed(classes)}.")
    return classes


def whole_answer(text: str, classes: Sequence[str]) -> int | None:
    """Find the class that the text is, with nothing else in it. "No comment" is no "no"."""
    keys, key = list(map(answer_key, classes)), answer_key(text)
    return keys.index(key) if key in keys else None


def opening_answer(text: str, classes: Sequence[str]) -> int | None:
    """Find the class that the text opens with, as in "Yes, because…", unless the rest declines or names another."""
    opening, *rest = re.split(r"[.,;:!](?=[\s*_\"”']|$)|\n|\s[-–]\s|—", text.strip(), maxsplit=1)
    found, later = whole_answer(opening, classes), answer_key("".join(rest))
    others = [re.escape(answer_key(name)) for at, name in enumerate(classes) if at != found]
    is_unclear = _DECLINES.search(later) or re.search(rf"(?<!\w)({'|'.join(others)})(?!\s*\w)", later)
    return None if is_unclear else found
