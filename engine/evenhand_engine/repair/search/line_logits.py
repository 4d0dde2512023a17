"""The logits along the line from the original through a candidate, at the cost of a few runs of the model."""

import math
from collections.abc import Callable
from functools import cache

from evenhand_engine.models.abilities import Logits
from evenhand_engine.repair.search.line_search import interpolate


def logits_along(run: Callable[[float], Logits], through: float, spacing: float | None) -> Callable[[float], Logits]:
    """Run the model only at `through` and at whole spacings from it, and interpolate between those runs.

    With no `spacing`, the logits are exactly linear, so two runs give them all.
    """
    run = cache(run)

    def at(share: float) -> Logits:
        if share == through or not share:
            return run(share)
        low, high = 0.0, through
        if spacing is not None:
            steps = math.floor((share - through) / spacing)
            low, high = max(through + steps * spacing, 0), through + (steps + 1) * spacing
        return interpolate(run(low), run(high), (share - low) / (high - low))

    return at
