"""The ways in which one category can be written. A model that knows its categories as text tells them apart."""

import re
from collections.abc import Callable, Collection

from evenhand_engine.data.names import is_number, name_key

Recognise = Callable[[list[str]], Collection[str]]
"""Picks out, from some texts, those that a model is known to have been trained on."""

BLANK_WORDS = ("", "nan", "NaN", "None", "none", "NA", "N/A", "<NA>", "null", "NULL", "missing", "Missing", "MISSING")
_WHOLE = re.compile(r"-?\d+(\.0+)?|true|false", re.ASCII | re.IGNORECASE)


def as_trained(texts: list[str], recognise: Recognise, *, prefers_digits: bool) -> dict[str, str]:
    """Respell a column of numbers or truth values in the style that the model knows best.

    A file keeps the value and not its text, so `True` may have reached the model as "True", "true" or "1".
    """
    if not all(map(is_number, texts)):
        return {}
    digits = {text: name_key(text) for text in texts if _WHOLE.fullmatch(text)}
    truths = {text: str(text.lower() == "true") for text in digits if text.isalpha()}
    styles = [
        *([digits, {}] if prefers_digits else [{}, digits]),
        {text: f"{number}.0" for text, number in digits.items()},
        truths,
        {text: word.lower() for text, word in truths.items()},
    ]
    known = recognise([*{style.get(text, text) for style in styles for text in texts}])
    return max(styles, key=lambda style: sum(style.get(text, text) in known for text in texts))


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
