"""An XGBoost model's constraints. A live booster states them. Its file does not, so there the trees must show them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from evenhand_engine.models.tables.constraints import Constraints, monotone_in
from evenhand_schemas.errors import InputError

_NAMES = ("monotone_constraints", "interaction_constraints")
# Free trees seldom keep one direction at this many different thresholds.
_MANY_THRESHOLDS = 10


class _Split(NamedTuple):
    input: int
    threshold: float
    above: frozenset[int]
    """The inputs of the splits on the way to it."""

    rise: float
    """The least that the tree's value rises by, from the left branch to the right."""

    fall: float


def stated_constraints(booster: Any) -> dict[str, str]:
    """Read them from a live booster's settings, or from the attributes of the same names, which a file does keep."""
    outer = json.loads(booster.save_config())["learner"]["gradient_booster"]
    settings = outer.get("gbtree", outer).get("tree_train_param", {})
    stated = {name: settings[name] for name in _NAMES if settings.get(name, "").strip("()[] ")}
    return {name: booster.attr(name) for name in _NAMES if booster.attr(name)} | stated


def constraints_of(stated: dict[str, str], trees: list[dict[str, Any]], count: int) -> Constraints:
    if not stated:
        splits = [split for tree in trees for split in _splits(tree)]
        return _shown_by(splits, count)
    try:
        directions, sets = (json.loads(_with_brackets(stated.get(name, "[]"))) for name in _NAMES)
        return Constraints(monotone_in(directions), [[int(at) for at in each] for each in sets])
    except (ValueError, TypeError) as error:
        raise InputError(
            f'The model\'s constraints must go by position, as in "(1,0,-1)", and are {stated}.'
        ) from error


def _with_brackets(text: str) -> str:
    return text.replace(",)", ")").replace("(", "[").replace(")", "]")


def _shown_by(splits: list[_Split], count: int) -> Constraints:
    by_input = defaultdict[int, list[_Split]](list)
    for split in splits:
        by_input[split.input].append(split)
    pairs = np.array([*{(split.input, other) for split in splits for other in split.above}], np.intp).reshape(-1, 2)
    meetings = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    rising = {at: 1 for at, own in by_input.items() if all(split.rise >= 0 for split in own)}
    monotone = {at: -1 for at, own in by_input.items() if all(split.fall >= 0 for split in own)} | rising
    # A constraint clips the leaves on both sides of a split to one value, which free trees all but never do.
    is_deliberate = any(
        len({split.threshold for split in by_input[at]}) >= _MANY_THRESHOLDS
        or any(0 in (split.rise, split.fall) for split in by_input[at])
        for at in monotone
    )
    labels = csgraph.connected_components(meetings, directed=False)[1]
    sets = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    are_apart = len({labels[at] for at in by_input}) > 1
    # An input may be unused only because its constraint forbade every split that would have helped.
    unused = [at for at in range(count) if at not in by_input]
    return Constraints(monotone if is_deliberate else {}, sets if are_apart else [], unused if is_deliberate else [])


def _splits(tree: dict[str, Any]) -> Iterator[_Split]:
    values, left, right = tree["split_conditions"], tree["left_children"], tree["right_children"]
    nodes = [(0, frozenset[int]())]
    for node, above in nodes:
        if left[node] >= 0:
            nodes += [(child, above | {tree["split_indices"][node]}) for child in (left[node], right[node])]
    low, high = list(values), list(values)
    for node, above in reversed(nodes):
        if (first := left[node]) >= 0:
            second = right[node]
            low[node], high[node] = min(low[first], low[second]), max(high[first], high[second])
            # The two sides of a split on categories have no order.
            gaps = (-1, -1) if tree["split_type"][node] else (low[second] - high[first], low[first] - high[second])
            yield _Split(tree["split_indices"][node], values[node], above, *gaps)
