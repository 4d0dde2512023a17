"""Writes figures, intervals and bounds as text."""

import math

from evenhand_report.glossary import Unit, term
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.targets import TargetResult

UNDEFINED = "n/a"
_SUFFIXES: dict[Unit, str] = {"share": "%", "points": " points", "number": ""}


def _digits(value: float, unit: Unit, extra: int) -> str:
    if unit != "number":
        # A false-match rate of 1 in 10,000 must not read as 0.
        is_tiny = unit == "share" and 1e-9 < abs(value) < 0.001
        return f"{100 * value:z.{(-1 - math.floor(math.log10(abs(value))) if is_tiny else 1) + extra}f}"
    if 0 < abs(value) < 0.01:
        return f"{value:.{2 + extra}g}"
    return f"{value:z,.{(3 if abs(value) < 10 else 1) + extra}f}"


def figure(value: float | None, unit: Unit, *bounds: float | None) -> str:
    """Writes a value with as many decimals as keep it on its own side of each bound: 0.7996 must not read as 0.800."""
    if value is None:
        return UNDEFINED
    others = [bound for bound in bounds if bound is not None]

    def is_true_to_bounds(text: str) -> bool:
        shown = float(text.replace(",", "") + ("" if unit == "number" else "e-2"))
        return all((shown < bound, shown > bound) == (value < bound, value > bound) for bound in others)

    candidates = (_digits(value, unit, extra) for extra in range(16))
    return next(filter(is_true_to_bounds, candidates), _digits(value, unit, 16)) + _SUFFIXES[unit]


def exact(value: float, unit: Unit) -> str:
    """Writes a bound or an axis tick, with no padding zeros."""
    text = f"{value if unit == 'number' else 100 * value:z,.10g}{_SUFFIXES[unit]}"
    return "1 point" if text == "1 points" else text


def bare(value: float, unit: Unit) -> str:
    """Writes it as `exact` does, for a place where the text around it already says "points"."""
    return exact(value, unit).removesuffix("s").removesuffix(" point")


def interval(estimate: Estimate, unit: Unit, *bounds: float | None) -> str:
    if estimate.low is None and estimate.high is None:
        return ""
    low, high = (figure(end, unit, *bounds).removesuffix(_SUFFIXES[unit]) for end in (estimate.low, estimate.high))
    if estimate.low is None or estimate.high is None:
        return f"at most {high}" if estimate.low is None else f"at least {low}"
    return f"{low} to {high}"


def requirement(target: TargetResult) -> str:
    ends = (("at least", target.min), ("at most", target.max))
    return " and ".join(f"{words} {exact(end, term(target.measure).unit)}" for words, end in ends if end is not None)


def fairer_end(target: TargetResult) -> str:
    """Completes "... is fairer"."""
    if target.info.follows_bounds and target.min is not None and target.max is not None:
        return "within the bounds"
    return "higher" if target.info.higher_is_fairer else "lower"


def bounds_on(result: AuditResult, metric: str) -> list[float | None]:
    """The bounds that the targets put on a disparity or, as `worst_group_accuracy` does, on each group's rate."""
    return [
        bound
        for target in result.targets
        if metric == target.measure
        or (metric in target.info.group_metrics and not (target.info.is_gap or target.info.is_ratio))
        for bound in (target.min, target.max)
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
