"""Reads a target that is written as text, such as `impact_ratio>=0.8`."""

import re
from typing import Any

from evenhand.errors import EvenhandError
from evenhand_schemas.base import as_list
from evenhand_schemas.metrics import METRICS

_TARGET = re.compile(r"\s*(\w+)\s*(>=|<=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


def parse_target(text: str) -> dict[str, Any]:
    match = _TARGET.fullmatch(text)
    if match is None:
        raise EvenhandError(
            f'"{text}" is not a target. Write METRIC>=NUMBER or METRIC<=NUMBER, with a plain number such as 0.8 for '
            "80%, and in quotes so that the shell leaves it alone: 'impact_ratio>=0.8'."
        )
    metric, sign, bound = match.groups()
    info = METRICS.get(metric)
    if info and info.figure != "training_runs" and (sign == ">=") != info.higher_is_fairer:
        fairer, right = ("higher", ">=") if sign == "<=" else ("lower", "<=")
        raise EvenhandError(f'"{text}" would pass unfair models, since a {fairer} {metric} is fairer. Use {right}.')
    return {"metric": metric, "min" if sign == ">=" else "max": float(bound)}


def complete_targets(document: dict[str, Any], advisory: list[dict[str, Any]], options: dict[str, Any]) -> None:
    """Adds advisory targets to a spec, and then gives every target the options, such as `control_for`."""
    if advisory:
        added = [target | {"advisory": True} for target in advisory]
        document["fairness_target"] = [*as_list(document.get("fairness_target")), *added]
    for target in as_list(document.get("fairness_target")):
        if isinstance(target, dict):
            target.update(options)
