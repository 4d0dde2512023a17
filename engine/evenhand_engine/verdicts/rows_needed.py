"""What data would decide an inconclusive target."""

import math

import numpy as np

from evenhand_engine.data.arrays import Mask
from evenhand_engine.data.names import listed
from evenhand_engine.figures.figure import Figure
from evenhand_engine.plan.targets import meets, verdict_on
from evenhand_engine.sample.groups import Grouping, group_name
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.results.audit import RowsNeeded

_MOST_ROWS = 1e9
_PRECISION = 1.1
_MOST_GROUPS_TRIED = 60


def what_would_decide(gate: Gate, figure: Figure, grouping: Grouping) -> tuple[list[RowsNeeded], str]:
    """Raise the smallest groups to one size, and find the least size at which today's rates give a verdict."""
    point, sizes = figure.point, grouping.sizes
    if point.value is None:
        return [], f"This cannot be judged, because of what the table lacks ({point.reason}). Add such rows."

    def decided(size: float, growing: Mask) -> bool:
        grown = figure.grown(np.where(growing, np.maximum(size / sizes, 1), 1))
        return verdict_on(gate.target, *grown.bounds(*gate.alphas)) != "inconclusive"

    growing = grouping.judged.copy()
    if not decided(_MOST_ROWS, growing):
        return [], "The estimate is too near the bound for more rows in this table to decide it."
    too_few, enough = float(sizes[growing].min()), _MOST_ROWS
    while enough > too_few * _PRECISION:
        middle = math.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if decided(middle, growing) else (middle, enough)

    growing &= sizes < enough
    if growing.sum() <= _MOST_GROUPS_TRIED:
        for group in np.flatnonzero(growing):
            growing[group] = False
            growing[group] = not decided(enough, growing)
    needed = [
        RowsNeeded(group=grouping.values[at], rows=_round_up(enough - sizes[at])) for at in np.flatnonzero(growing)
    ]
    amounts = listed(
        [f"{need.rows:,} more rows" + (f" of {group_name(need.group)}" if need.group else "") for need in needed]
    )
    outcome = "pass" if meets(gate.target, point.value) else "fail"
    advice = f"If the rates stay as they are, about {amounts} would make this a {outcome}."
    if grouping.shares is not None and grouping.known_sizes.any():
        advice += " That assumes that the group is known for the same share of them."
    return needed, advice


def _round_up(rows: float) -> int:
    """To two significant figures."""
    step: int = 10 ** max(0, len(str(math.ceil(rows))) - 2)
    return math.ceil(rows / step) * step
