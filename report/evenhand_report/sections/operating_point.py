"""The threshold of an operating point, each group's errors there, and its error trade-off curve."""

from collections.abc import Iterator

from evenhand_report.blocks import Cell, Section, Table
from evenhand_report.figures import UNDEFINED, exact
from evenhand_report.glossary import term
from evenhand_report.names import joined
from evenhand_report.plots import MOST_SERIES, Axis, Chart, Point, Series
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import FoundOperatingPoint
from evenhand_schemas.results.groups import Breakdown, Population

_MOST_CURVES = 60


def _errors(group: Population, rate: str, count: int) -> list[Cell]:
    """Rare errors need more digits than other rates."""
    found = group.metrics[rate]
    value, low, high = (
        UNDEFINED if end is None else f"{100 * end:.3g}" for end in (found.value, found.low, found.high)
    )
    return [Cell(f"{count:,}"), Cell(value) if found.value is None else Cell(f"{value}%", f"{low} to {high}")]


def _table(result: AuditResult, breakdown: Breakdown) -> Table:
    named = [*((joined(group.values), group) for group in breakdown.groups), ("All rows", result.overall)]
    rows = [
        [
            Cell(name),
            *_errors(group, "false_positive_rate", group.confusion.false_positives),
            *_errors(group, "false_negative_rate", group.confusion.false_negatives),
        ]
        for name, group in named
        if group.confusion
    ]
    by = joined(breakdown.attributes)
    headings = [by, "False positives", "False positive rate", "False negatives", "False negative rate"]
    return Table(f"Errors at the threshold by {by}, with 95% intervals", headings, rows)


def _charts(point: FoundOperatingPoint, attributes: list[str]) -> Iterator[Chart]:
    curves = [curve for curve in point.curves if curve.attributes == attributes]
    for start in range(0, min(len(curves), _MOST_CURVES), MOST_SERIES):
        series = []
        for curve in curves[start : start + MOST_SERIES]:
            places = zip(curve.false_positive_rate, curve.false_negative_rate, point.curve_thresholds, strict=True)
            points = [Point(x, y, ringed=threshold == point.threshold) for x, y, threshold in places if x and y]
            series.append(Series(joined(curve.values), points, markers=False))
        caption = (
            "Both axes are logarithmic, and nearer the bottom left is better. A ring marks the threshold. "
            "A curve ends where the group has no error of one kind."
        )
        caption += f" Groups {start + 1} to {start + len(series)} of {len(curves)}." * (len(curves) > MOST_SERIES)
        if any(each.points for each in series):
            axes = (Axis(f"False {kind} rate", "share", is_log=True) for kind in ("positive", "negative"))
            yield Chart(f"Error trade-off by {joined(attributes)}", next(axes), next(axes), series, caption)


def operating_point_section(result: AuditResult) -> Section:
    if (point := result.operating_point) is None:
        return Section("", [])
    alone = [each for each in result.breakdowns if len(each.attributes) == 1]
    intro = (
        f"The threshold for a {term(point.metric).title} of {exact(point.wanted, 'share')} is {point.threshold:g} "
        f"(95% interval {point.threshold_low:g} to {point.threshold_high:g}). "
        "Every rate's interval allows for its having been chosen on these rows."
    )
    tables = [_table(result, each) for each in alone if any(group.confusion for group in each.groups)]
    charts = [chart for each in alone for chart in _charts(point, each.attributes)]
    return Section("At the operating point", [*tables, *charts], intro)
