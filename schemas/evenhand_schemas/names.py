"""When two spellings name the same class or group."""

import re
import unicodedata
from decimal import Decimal

# A leading zero marks a code, such as the district 01, so it is no number here.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)([.,]0|[.,]00|\.\d+)?([eE][+-]?\d{1,3})?", re.ASCII)
_TRUTH = {"true": "1", "false": "0"}


def name_key(value: object) -> str:
    """Reduce a name to a key that ignores letter case, padding and the way a number is written."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split()).casefold()
    if _NUMBER.fullmatch(text):
        digits = format(Decimal(text.replace(",", ".")), "f")
        digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return _TRUTH.get(text, text)


def is_number(value: object) -> bool:
    return _NUMBER.fullmatch(name_key(value)) is not None
