"""The one order of an audit's targets, from which its verdict and its deciding target follow."""

import math
from collections.abc import Iterable, Sequence

from evenhand_schemas.base import Document
from evenhand_schemas.results.targets import DecidingPair, TargetResult, Verdict

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


class Deciding(Document):
    """What decides an audit's verdict. The headline, the order of labels, the explanation and the advice follow it."""

    target: int
    """The deciding target's place in `targets`, from 0."""

    label: str | None
    """For the task `multilabel`: that target's label."""

    attributes: list[str]
    """The breakdown that it was judged on."""

    pair: DecidingPair | None
    """The two groups that decide it, where it compares groups."""


def overall_verdict(targets: Iterable[TargetResult]) -> Verdict | None:
    """Give the worst verdict. Advisory targets do not count, so it is None where there are no others."""
    return min((target.verdict for target in targets if not target.advisory), key=WORST_FIRST.index, default=None)


def worst_first(targets: Sequence[TargetResult]) -> list[TargetResult]:
    """Put the deciding target first, and the others in order of urgency."""
    deciding = deciding_place(targets)
    return [targets[at] for at in sorted(range(len(targets)), key=lambda at: (at != deciding, urgency(targets[at])))]


def deciding_place(targets: Sequence[TargetResult]) -> int | None:
    """Find the target that the verdict rests on. Among equals, it is the one that the spec names first."""
    counting = [at for at, target in enumerate(targets) if not target.advisory]

    def rank(at: int) -> tuple[float, ...]:
        # Labels have no order of importance, so the worst leads.
        return urgency(targets[at]) if targets[at].label is not None else _standing(targets[at])

    return min(counting, key=rank, default=None)


def urgency(target: TargetResult) -> tuple[float, ...]:
    """Sort the worst verdict first, and then the figure that lies furthest past its bound.

    A tiny group's estimate can lie anywhere, so the figure is the deciding pair's, or else the interval's fairer end.
    """
    pair, value = target.deciding_pair, target.partial_value if target.value is None else target.value
    if target.verdict == "fail" and pair is not None and pair.value is not None:
        value = pair.value
    sure = _excess(target, target.low, target.high) if target.verdict == "inconclusive" else 0
    return target.advisory, *_standing(target), -sure, -_excess(target, value, value)


def rows_to_fail(target: TargetResult) -> float:
    """How many more rows would make an inconclusive target fail. It is infinite where more rows would not."""
    would_fail = target.verdict == "inconclusive" and target.rows_needed and target.estimate_misses
    return sum(need.rows for need in target.rows_needed) if would_fail else math.inf


def _standing(target: TargetResult) -> tuple[float, ...]:
    """One failure decides a job. Short of that, so does the target that fails soonest, or that is hardest to pass."""
    verdict, is_unmeasured = WORST_FIRST.index(target.verdict), target.value is None
    if target.verdict != "inconclusive":
        return verdict, target.verdict == "fail" and target.rests_on_a_tiny_group, is_unmeasured, 0
    to_pass = sum(need.rows for need in target.rows_needed) or math.inf
    # Rows needed are not compared among labels, since a tiny group would set them all.
    return (verdict, rows_to_fail(target), -to_pass, is_unmeasured) if target.label is None else (verdict, 0, 0, 0)


def _excess(target: TargetResult, low: float | None, high: float | None) -> float:
    beyond = [
        *([low - target.max] if low is not None and target.max is not None else []),
        *([target.min - high] if high is not None and target.min is not None else []),
    ]
    return max(beyond, default=-math.inf)
