"""Recognise a detector's boxes. Taken as classes, hardly any two match, so every group would seem equally accurate."""

import re

HOLDS_BOXES = (
    "holds bounding boxes, which are not classes. Match each true box with a predicted one first, and give a row for "
    "each true box, with 1 where it was found and 0 where it was missed."
)
_NUMBER = r"-?\d+(?:\.\d*)?(?:e-?\d+)?"
# Four coordinates, and perhaps a score and a class.
_COORDINATES = re.compile(rf"(?:^|[\[(])\s*({_NUMBER}(?:[\s,;]+{_NUMBER}){{3,5}})\s*(?:[\])]|$)")
_FIELD = re.compile(r"[{,]\s*(b?box(es)?|x_?min|x1|width)\s*:", re.IGNORECASE)
_START = 300


def looks_like_boxes(cell: str) -> bool:
    """A list of 0 and 1 is more likely a yes or a no for each of several labels."""
    cell = re.sub("['\"]", "", cell[:_START])
    found = _COORDINATES.search(cell)
    if found and not set(map(float, re.findall(_NUMBER, found[1]))) <= {0, 1}:
        return True
    return _FIELD.search(cell) is not None
