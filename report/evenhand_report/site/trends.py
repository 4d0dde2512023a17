"""Charts of a target over time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from evenhand_report.figures import fairer_end, figure, requirement
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_report.plots import MOST_SERIES, Axis, Chart, Point, Series
from evenhand_schemas.results.audit import TargetResult

_MOST_CHARTS = 8


@dataclass(frozen=True)
class Reading:
    """What one audit found."""

    place: int
    made_at: datetime
    targets: Sequence[TargetResult]
    series: str = ""


def target_title(target: TargetResult) -> str:
    label = f" for {target.label}" if target.label else ""
    controls = f", within {joined(target.control_for)}" if target.control_for else ""
    return f"{heading(target.measure)} by {joined(target.attributes)}{label}{controls}"


def reading_in_words(target: TargetResult) -> str:
    return f"{target_title(target)}: {figure(target.value, term(target.measure).unit, target.min, target.max)}"


def trend_charts(readings: Sequence[Reading], axis: str, marked: float | None = None) -> list[Chart]:
    """Draws a chart for each target and breakdown, with a line for each series. `readings` come oldest first."""
    by_title: dict[str, list[tuple[Reading, TargetResult]]] = defaultdict(list)
    for reading in readings:
        for title, target in {target_title(target): target for target in reversed(reading.targets)}.items():
            by_title[title] += [(reading, target)] * (target.value is not None)
    return [_chart(title, found, axis, marked) for title, found in sorted(by_title.items()) if found][:_MOST_CHARTS]


def _chart(title: str, found: list[tuple[Reading, TargetResult]], axis: str, marked: float | None) -> Chart:
    (first, _), (last, newest) = found[0], found[-1]
    unit, bounds = term(newest.measure).unit, [bound for bound in (newest.min, newest.max) if bound is not None]
    lines: dict[str, Series] = {}
    for reading, target in found:
        label = f"{figure(target.value, unit, *bounds)} on {reading.made_at:%Y-%m-%d}" + f": {target.verdict}" * bool(
            bounds
        )
        point = Point(
            reading.place, target.value or 0, (None, None), (target.low, target.high), label, target.verdict == "fail"
        )
        lines.setdefault(reading.series, Series(reading.series, [])).points.append(point)
    fairer = fairer_end(newest).capitalize()
    places = [reading.place for reading, _ in found]
    return Chart(
        title,
        Axis(axis, whole=True, include=(min(places), max(*places, min(places) + 1))),
        Axis(
            f"{heading(newest.measure)}{' in points' * (unit == 'points')}. {fairer} is fairer",
            unit,
        ),
        list(lines.values())[-MOST_SERIES:],
        f"The dashed line is the target: {requirement(newest)}. A ring marks a failed audit. "
        * bool(bounds)
        + f"The newest value is {figure(newest.value, unit, *bounds)}. Bars are confidence intervals. "
        f"The audits are from {first.made_at:%Y-%m-%d} to {last.made_at:%Y-%m-%d}.",
        reference_lines=bounds,
        marked_x=marked if marked is not None and marked >= min(places) else None,
    )
