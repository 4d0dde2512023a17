"""Charts of a target over time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from evenhand_report.figures import counted, fairer_end, figure, requirement
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_report.plots import MOST_SERIES, Axis, Chart, Point, Scale, Series
from evenhand_schemas.results.deciding import WORST_FIRST, worst_first
from evenhand_schemas.results.targets import TargetResult

_MOST_FIGURES, _MOST_TICKS, _LONGEST_TICK = 3, 12, 12
_PARTIAL = "among the groups that could be measured"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one audit found."""

    made_at: datetime
    tick: str
    """What the axis calls it."""

    targets: Sequence[TargetResult]
    series: str = ""
    caveats: Sequence[str] = ()
    is_batch: bool = False
    is_marked: bool = False


class Found(NamedTuple):
    reading: Reading
    target: TargetResult

    @property
    def value(self) -> float | None:
        return _shown_value(self.target)

    @property
    def caveats(self) -> list[str]:
        return [*self.reading.caveats, *[_PARTIAL] * (self.target.value is None)]


class Bound(NamedTuple):
    """A stretch of the axis over which a target had one bound."""

    start: float
    end: float
    value: float


@dataclass(frozen=True)
class Trend(Chart):
    bounds: Sequence[Bound] = ()
    qualified: Sequence[Point] = field(default_factory=list)
    """The points of audits that are in doubt, filtered or measured only in part."""

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        across, up = super().scales
        return replace(across, ticks=across.ticks[:: math.ceil(len(across.ticks) / _MOST_TICKS)]), up


def target_title(target: TargetResult) -> str:
    label = f" for {target.label}" if target.label else ""
    controls = f", within {joined(target.control_for)}" if target.control_for else ""
    return f"{heading(target.measure)} by {joined(target.attributes)}{label}{controls}"


def _shown_value(target: TargetResult) -> float | None:
    """A target can fail although some group has no rate. The figure of the other groups then shows why."""
    return target.partial_value if target.value is None else target.value


def _target_words(target: TargetResult) -> str:
    return "advisory target" if target.advisory else "target"


def _figure_in_words(target: TargetResult) -> str:
    value = figure(_shown_value(target), term(target.measure).unit, target.min, target.max)
    among = f" {_PARTIAL}" * (target.partial_value is not None)
    return f"{target_title(target)}: {value}{among} ({_target_words(target)}: {requirement(target)})"


def main_figures(targets: Sequence[TargetResult]) -> list[str]:
    """The few figures that a list shows for one audit, with the deciding one first."""
    return [_figure_in_words(target) for target in worst_first(targets)[:_MOST_FIGURES]]


def trend_charts(readings: Sequence[Reading], axis: str) -> list[Trend]:
    """Draws a chart for each target and breakdown, with a line for each series. `readings` come oldest first.

    Series that do not fit in one chart go on in the next. Those whose newest audit failed come first.
    """
    by_title: dict[str, list[Found]] = defaultdict(list)
    for reading in readings:
        for title, target in {target_title(each): each for each in reversed(worst_first(reading.targets))}.items():
            by_title[title].append(Found(reading, target))
    charts = []
    for title, found in sorted(by_title.items()):
        verdicts = {each.reading.series: each.target.verdict for each in found}
        drawn = {each.reading.series for each in found if each.value is not None}
        names = sorted((name for name in verdicts if name in drawn), key=lambda name: WORST_FIRST.index(verdicts[name]))
        for start in range(0, len(names), MOST_SERIES):
            shown = names[start : start + MOST_SERIES]
            part = f" (lines {start + 1} to {start + len(shown)} of {len(names)})" * (len(names) > MOST_SERIES)
            chart = _chart(title + part, [each for each in found if each.reading.series in shown], axis)
            charts.append((verdicts[shown[0]] != "fail", chart))
    return [chart for _, chart in sorted(charts, key=lambda each: each[0])]


def _bounds_of(target: TargetResult) -> list[float]:
    return [bound for bound in (target.min, target.max) if bound is not None]


def _point(place: int, found: Found) -> Point:
    reading, target = found
    bounds = _bounds_of(target)
    label = f"{figure(found.value, term(target.measure).unit, *bounds)} on {reading.made_at:%Y-%m-%d}"
    # A pass on filtered or incomplete rows must not read as a plain one, so the caveats take its place.
    verdict = "" if reading.caveats and target.verdict == "pass" else f"{target.verdict}, "
    notes = [label, *[f"{verdict}{_target_words(target)} {requirement(target)}"] * bool(bounds), *found.caveats]
    has_failed = target.verdict == "fail" and not target.advisory
    return Point(place, found.value or 0, (None, None), (target.low, target.high), "; ".join(notes), has_failed)


def _stretches(found: list[Found]) -> list[Bound]:
    ends: dict[float, list[Bound]] = defaultdict(list)
    for place, (_, target) in enumerate(found):
        for value in _bounds_of(target):
            goes_on = ends[value] and ends[value][-1].end == place - 0.5
            ends[value].append(Bound(ends[value].pop().start if goes_on else place - 0.5, place + 0.5, value))
    return [bound for bounds in ends.values() for bound in bounds]


def _caption(found: list[Found], unmeasured: list[Found]) -> str:
    (first, _), (last, newest) = found[0], found[-1]
    demands = list(dict.fromkeys(filter(None, (requirement(each.target) for each in found))))
    value = figure(found[-1].value, term(newest.measure).unit, *_bounds_of(newest))
    sentences = [
        f"The dashed line is the target: {''.join(demands)}." * (len(demands) == 1),
        f"Each audit's own target is dashed: {', or '.join(demands)}." * (len(demands) > 1),
        "A ring marks a failed audit." * bool(demands),
        "A question mark means a filter, a doubt or a part that was not judged." * any(each.caveats for each in found),
        f"Left out for lack of a value: {counted(len(unmeasured), 'audit')}." * bool(unmeasured),
        f"The newest value{' drawn' * bool(unmeasured)} is {value}. Bars are confidence intervals.",
        f"The audits are from {first.made_at:%Y-%m-%d} to {last.made_at:%Y-%m-%d}.",
    ]
    return " ".join(filter(None, sentences))


def _chart(title: str, audited: list[Found], axis: str) -> Trend:
    found = [each for each in audited if each.value is not None]
    newest, bounds = found[-1].target, _stretches(found)
    points = [_point(place, each) for place, each in enumerate(found)]
    lines: dict[str, Series] = {}
    has_releases = not all(each.reading.is_batch for each in found)
    for point, (reading, _) in zip(points, found, strict=True):
        lines.setdefault(
            reading.series, Series(reading.series, [], small=reading.is_batch and has_releases)
        ).points.append(point)
    unit, ticks = term(newest.measure).unit, [each.reading.tick for each in found]
    upright = (
        f"{heading(newest.measure)}{' in points' * (unit == 'points')}. {fairer_end(newest).capitalize()} is fairer"
    )
    return Trend(
        title,
        Axis(axis, names=[tick if len(tick) <= _LONGEST_TICK else f"…{tick[1 - _LONGEST_TICK :]}" for tick in ticks]),
        Axis(upright, unit, include=[bound.value for bound in bounds]),
        list(lines.values()),
        _caption(found, [each for each in audited if each.value is None]),
        marked_x=next((place for place, each in enumerate(found) if each.reading.is_marked), None),
        bounds=bounds,
        qualified=[point for point, each in zip(points, found, strict=True) if each.caveats],
    )
