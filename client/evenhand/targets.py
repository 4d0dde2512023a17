"""Reads a target that is written as text, such as `impact_ratio>=0.8` or `gap(precision)<=0.05`."""

import re
from typing import Any

from evenhand.errors import EvenhandError
from evenhand_schemas.base import as_list
from evenhand_schemas.measures import find_measure, measure_fields

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TARGET = re.compile(rf"\s*(?:({_NUMBER})\s*<=\s*)?(\w+(?:\s*\([^()]*\))?)\s*(>=|<=)\s*({_NUMBER})\s*")


def parse_target(text: str) -> dict[str, Any]:
    match = _TARGET.fullmatch(text)
    if match is None or (fields := measure_fields(match[2])) is None or (match[1] and match[3] == ">="):
        raise EvenhandError(
            f'"{text}" is not a target. Write METRIC>=NUMBER or METRIC<=NUMBER, with a plain number such as 0.8 for '
            "80%, and in quotes so that the shell leaves it alone: 'impact_ratio>=0.8', 'worst(precision)>=0.7' or "
            "'0.8<=ratio(false_positive_rate, reference)<=1.25'."
        )
    least, name, sign, bound = match.groups()
    info = find_measure(name)
    has_one_side = info and not least and info.figure != "training_runs" and not info.follows_bounds
    if info and has_one_side and (sign == ">=") != info.higher_is_fairer:
        fairer, right = ("higher", ">=") if sign == "<=" else ("lower", "<=")
        raise EvenhandError(f'"{text}" would pass unfair models, since a {fairer} {name} is fairer. Use {right}.')
    return fields | ({"min": float(least)} if least else {}) | {"min" if sign == ">=" else "max": float(bound)}


def complete_targets(document: dict[str, Any], advisory: list[dict[str, Any]], options: dict[str, Any]) -> None:
    """Adds advisory targets to a spec, and then gives every target the options, such as `control_for`."""
    if advisory:
        added = [target | {"advisory": True} for target in advisory]
        document["fairness_target"] = [*as_list(document.get("fairness_target")), *added]
    for target in as_list(document.get("fairness_target")):
        if isinstance(target, dict):
            target.update(options)
