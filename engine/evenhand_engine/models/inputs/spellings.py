"""The ways in which one category can be written. A model that knows its categories as text tells them apart."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_schemas.names import is_number, name_key

Recognise = Callable[[list[str]], Collection[str]]
"""Picks out, from some texts, those that a model is known to have been trained on."""

# A leading zero marks a code, which is no number.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})([.,]\d+)?|true|false", re.ASCII | re.IGNORECASE)
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d[ T]00:00:00(\.0+)?")


def as_trained(texts: list[str], recognise: Recognise, *, prefers_digits: bool) -> dict[str, str]:
    """Respell a column of numbers, truth values or dates in the style that the model knows best.

    A file keeps the value and not its text, so `True` may have reached the model as "True", "true" or "1".
    """
    if all(map(_MIDNIGHT.fullmatch, texts)):
        styles = [{}, {text: text[:10] for text in texts}]
    elif all(_NUMBER.fullmatch(text) for text in texts):
        styles = _number_styles(texts, prefers_digits=prefers_digits)
    else:
        return {}
    known = recognise([*{style.get(text, text) for style in styles for text in texts}])
    return max(styles, key=lambda style: sum(style.get(text, text) in known for text in texts))


def _number_styles(texts: list[str], *, prefers_digits: bool) -> list[dict[str, str]]:
    values = {text: float({"true": "1", "false": "0"}.get(text.lower(), text).replace(",", ".")) for text in texts}
    digits = {text: name_key(text) for text, value in values.items() if value.is_integer()}
    truths = {text: str(bool(value)) for text, value in values.items() if text.isalpha()}
    return [
        *([digits, {}] if prefers_digits else [{}, digits]),
        {text: str(value) for text, value in values.items()},
        {text: str(np.float32(value)) for text, value in values.items()},
        truths,
        {text: word.lower() for text, word in truths.items()},
    ]


def nearest_known(values: Floats, known: Collection[Any]) -> Floats:
    """Mend the fractions that a file has rounded. A single-precision 0.1 is known as 0.10000000149."""
    fractions = {np.float32(each): each for each in known if isinstance(each, float) and each % 1 > 0}
    if not fractions:
        return values
    own, (distinct, places) = set(known), np.unique(values, return_inverse=True)
    return np.array([each if each in own else fractions.get(np.float32(each), each) for each in distinct.tolist()])[
        places
    ]


def respellings(value: object) -> list[str]:
    """List the spellings that another export of the same data might have."""
    text = str(value).strip()
    spellings = [text, text.lower(), text.upper(), text.title(), text.capitalize(), f" {text}"]
    spellings += [text.replace(" ", "_"), text.replace("_", " ")]
    if is_number(text):
        number = name_key(text)
        truth = {"0": ["False", "false"], "1": ["True", "true"]}.get(number, [])
        spellings += [number, f"{number}.0", number.zfill(2), *truth]
    return [each for each in dict.fromkeys(spellings) if each != value]
