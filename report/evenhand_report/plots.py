"""The plots and their geometry. Templates draw them, so that every label stays text and wraps on a phone."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from evenhand_report.figures import bare
from evenhand_report.glossary import Unit
from evenhand_schemas.results.estimate import Estimate

_LETTER_PIXELS = 8
MOST_SERIES = 6
"""The style sheet has colours, dashes and markers for this many series."""


@dataclass(frozen=True)
class Scale:
    """An axis that starts and ends on round numbers."""

    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False
    """Whether `low` and `high` are powers of ten."""

    @classmethod
    def over(cls, values: Iterable[float | None], unit: Unit, *, whole: bool = False) -> "Scale":
        known = [value for value in values if value is not None] or [0.0, 1.0]
        low, high = min(known), max(known)
        span = max(high - low, 1e-6 * abs(high), 1e-12) if high > low else abs(high) / 5 or 1
        power = 10.0 ** math.floor(math.log10(span / 5))
        step = max(next(power * times for times in (1, 2, 5, 10) if power * times >= span / 5), whole)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        ticks = [(n * step, bare(n * step, unit)) for n in range(first, last + 1)]
        return cls(first * step, last * step, ticks)

    @classmethod
    def logarithmic(cls, values: Iterable[float | None], unit: Unit) -> "Scale":
        powers = [math.log10(value) for value in values if value] or [0.0]
        last = math.ceil(max(powers) - 1e-9)
        first = min(math.floor(min(powers) + 1e-9), last - 1)
        # The labels of small shares are long, so a phone has room for only a few.
        shown = range(last, first - 1, -math.ceil((last - first) / 5))
        return cls(first, last, [(10.0**power, bare(10.0**power, unit)) for power in reversed(shown)], is_log=True)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Scale":
        return cls(-0.5, len(names) - 0.5, list(enumerate(names)))

    def labels(self, width: int) -> list[tuple[float, str]]:
        """The ticks whose labels stay apart on an axis of this many pixels, which is the narrowest that it is drawn."""
        kept: list[tuple[float, str]] = []
        for value, text in (tick for tick in self.ticks if tick[1]):
            room = (self.at(value) - self.at(kept[-1][0])) * width / 100 if kept else math.inf
            if not kept or room >= _LETTER_PIXELS * (len(text) + len(kept[-1][1]) + 1) / 2:
                kept.append((value, text))
        return kept

    def at(self, value: float) -> float:
        """The place of a value along the axis, from 0 to 100."""
        value = math.log10(value) if self.is_log else value
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0), 100), 2)


@dataclass(frozen=True)
class IntervalRow:
    name: str
    estimates: list[Estimate]
    note: str = ""
    verdict: str | None = None


@dataclass(frozen=True)
class IntervalPlot:
    """A plot with a row for each name, and a dot and a bar for each estimate."""

    kind: ClassVar[str] = "intervals"
    title: str
    unit: Unit
    rows: list[IntervalRow]
    caption: str = ""
    series: Sequence[str] = ()
    band: tuple[float | None, float | None] | None = None
    """The shaded range. An end that is None is open."""

    reference_line: float | None = None
    bounds: Sequence[float | None] = ()
    """Values that rounding must not make an estimate look equal to."""

    @cached_property
    def scale(self) -> Scale:
        measured = [estimate for row in self.rows for estimate in row.estimates if estimate.value is not None]
        ends = [end for estimate in measured for end in (estimate.value, estimate.low, estimate.high)]
        scale = Scale.over([*ends, *(self.band or ()), self.reference_line], self.unit)
        least, most = self.band or (None, None)
        # A range that starts at the axis's end would have nothing to shade.
        step = (scale.high - scale.low) / (len(scale.ticks) - 1)
        above = least + step if least is not None and least != 1 and scale.at(least) == 100 else None
        below = most - step if most and scale.at(most) == 0 else None
        return Scale.over([*ends, least, most, self.reference_line, above, below], self.unit)

    def span(self, low: float | None, high: float | None) -> tuple[float, float]:
        """The places of an interval's ends. An end that is None lies at the edge."""
        return 0 if low is None else self.scale.at(low), 100 if high is None else self.scale.at(high)


@dataclass(frozen=True)
class HeatCell:
    value: float | None
    rows: int
    is_rough: bool = False
    """Whether it rests on too few rows to be shaded."""


@dataclass(frozen=True)
class HeatMap:
    kind: ClassVar[str] = "heat_map"
    title: str
    unit: Unit
    columns: list[str]
    rows: list[tuple[str, list[HeatCell | None]]]
    caption: str = ""
    bounds: Sequence[float | None] = ()

    @cached_property
    def _range(self) -> tuple[float, float]:
        cells = [cell for _, row in self.rows for cell in row if cell and not cell.is_rough]
        values = [cell.value for cell in cells if cell.value is not None]
        return min(values), max(values)

    def shade(self, value: float) -> int:
        """The shade of a value, from 0 for the lowest to 6 for the highest."""
        low, high = self._range
        return round(6 * (value - low) / (high - low)) if high > low else 3


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    x_range: tuple[float | None, float | None] = (None, None)
    y_range: tuple[float | None, float | None] = (None, None)
    label: str = ""
    ringed: bool = False


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]
    line: bool = True
    markers: bool = True
    small: bool = False
    """Whether its markers are small, so that those of other series stand out."""


@dataclass(frozen=True)
class Axis:
    title: str
    unit: Unit = "number"
    include: Sequence[float] = ()
    whole: bool = False
    names: Sequence[str] = ()
    """The names on an axis of categories. They lie at 0, 1, 2 and so on."""

    is_log: bool = False


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    caption: str = ""
    diagonal: bool = False
    """Draw the line y = x, on two axes of the same range."""

    reference_lines: Sequence[float] = field(default_factory=list)
    """Heights at which to draw a dashed line."""

    upright_lines: Sequence[float] = ()
    """Places along the x axis at which to draw a dashed line."""

    marked_x: float | None = None
    """Where to draw an upright line."""

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        points = [point for series in self.series for point in series.points]
        xs = [*self.x.include, *self.upright_lines, *(end for point in points for end in (point.x, *point.x_range))]
        ys = [*self.y.include, *self.reference_lines, *(end for point in points for end in (point.y, *point.y_range))]
        if self.diagonal:
            xs = ys = xs + ys
        if self.x.is_log and self.y.is_log:
            return Scale.logarithmic(xs, self.x.unit), Scale.logarithmic(ys, self.y.unit)
        across = Scale.of_names(self.x.names) if self.x.names else Scale.over(xs, self.x.unit, whole=self.x.whole)
        return across, Scale.over(ys, self.y.unit)
