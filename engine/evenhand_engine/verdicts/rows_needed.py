"""What data would decide an inconclusive target."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from evenhand_engine.data.arrays import Floats, Rows, divide
from evenhand_engine.data.names import listed
from evenhand_engine.figures.figure import Figure
from evenhand_engine.plan.targets import meets, verdict_on
from evenhand_engine.sample.groups import Grouping, group_name
from evenhand_engine.verdicts.gate import Gate
from evenhand_schemas.results.targets import RowsNeeded

_MOST_ROWS = 1e9
_PRECISION = 1.1
_MOST_GROUPS_TRIED = 60


def what_would_decide(gate: Gate, figure: Figure, grouping: Grouping) -> tuple[list[RowsNeeded], str]:
    """Find few rows to add, and to which groups, so that today's rates give a verdict."""
    point, sizes, judged = figure.point, grouping.sizes, grouping.judged
    unit = "rows" if grouping.lists is None else "lists"
    if point.value is None:
        return [], f"This cannot be judged, because of what the table lacks ({point.reason}). Add such rows."

    def decides(added: Floats) -> bool:
        grown = figure.grown(1 + divide(added, sizes, 0))
        return verdict_on(gate.target, *grown.bounds(*gate.alphas)) != "inconclusive"

    if not decides(np.where(judged, _MOST_ROWS, 0)):
        return [], f"The estimate is too near the bound for more {unit} in this table to decide it."
    passes = meets(gate.target, point.value)
    if grouping.lists is None:
        added = _fewest_rows(grouping, decides, passes=passes)
    else:
        # A list brings rows of every group, and more rows in the same lists would tell little.
        count = len(np.unique(grouping.lists))
        per_list = judged * sizes / count
        added = _least(partial(np.multiply, per_list), decides, _MOST_ROWS / per_list[judged].min())

    needed = [RowsNeeded(group=grouping.values[at], rows=_round_up(added[at])) for at in np.flatnonzero(added)]
    amounts = listed(
        [f"{need.rows:,} more rows" + (f" of {group_name(need.group)}" if need.group else "") for need in needed]
    )
    if grouping.lists is not None:
        lists = _round_up(added.sum() / per_list.sum())
        amounts = f"{lists:,} more {'list' if lists == 1 else 'lists'} like these"
    advice = f"If the rates stay as they are, about {amounts} would make this a {'pass' if passes else 'fail'}."
    if grouping.lists is not None and math.isinf(figure.bounds(*gate.alphas)[1]):
        advice = f"The lists are so few that the interval has no upper end. {advice}"
    if grouping.shares is not None and grouping.known_sizes.any():
        advice += " That assumes that the group is known for the same share of them."
    return needed, advice


def _fewest_rows(grouping: Grouping, decides: Callable[[Floats], bool], *, passes: bool) -> Floats:
    """Give the rows to add to each group, where each can grow alone."""
    sizes, judged = grouping.sizes, grouping.judged
    # A pass needs every group to be large enough, so the smallest are raised to one size.
    smallest = sizes[judged].min()
    added = _least(lambda rows: judged * np.maximum(smallest + rows - sizes, 0), decides, _MOST_ROWS)
    if not passes:
        # A failure needs one pair. With as many rows added to every group, a cheap pair is the first to show it.
        plans = (added, _least(lambda rows: np.where(judged, rows, 0), decides, _MOST_ROWS))
        added = min((_without_needless(plan, np.flatnonzero(plan), decides) for plan in plans), key=np.sum)
    elif np.count_nonzero(added) <= _MOST_GROUPS_TRIED:
        added = _without_needless(added, np.flatnonzero(added), decides)
    for shares in _other_shares(added, np.flatnonzero(judged), passes=passes):
        if decides(shares * (cheaper := added.sum() / _PRECISION)):
            added = _least(partial(np.multiply, shares), decides, cheaper)
    return added


def _least(plan: Callable[[float], Floats], decides: Callable[[Floats], bool], enough: float) -> Floats:
    """Bisect a plan, which gives the rows to add to each group, from a size that is known to be enough."""
    too_few = 0.9
    while enough > too_few * _PRECISION:
        middle = math.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if decides(plan(middle)) else (middle, enough)
    return plan(enough)


def _without_needless(added: Floats, groups: Rows, decides: Callable[[Floats], bool]) -> Floats:
    """Try to add nothing to each half of these groups, and then to each half of a half that is needed."""
    for half in filter(len, np.array_split(groups, 2)):
        fewer = np.where(np.isin(range(len(added)), half), 0, added)
        if fewer.any() and decides(fewer):
            added = fewer
        elif len(half) > 1:
            added = _without_needless(added, half, decides)
    return added


def _other_shares(added: Floats, judged: Rows, *, passes: bool) -> Iterator[Floats]:
    """Yield other ways to share the rows out: unevenly within a pair, and for a failure all to one group."""
    growing, groups = np.flatnonzero(added), np.arange(len(added))
    if len(growing) == 2:
        for share in (0.5, 0.25, 0.75):
            yield share * (groups == growing[0]) + (1 - share) * (groups == growing[1])
    if not passes:
        yield from (1.0 * (groups == at) for at in (judged if len(judged) <= _MOST_GROUPS_TRIED else growing))


def _round_up(rows: float) -> int:
    """To two significant figures."""
    step: int = 10 ** max(0, len(str(math.ceil(rows))) - 2)
    return math.ceil(rows / step) * step
