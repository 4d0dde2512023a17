"""What the targets and accuracy would be at other thresholds."""

from collections.abc import Iterator, Sequence

from evenhand_report.blocks import Cell, Section, Table
from evenhand_report.figures import exact, figure
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_report.plots import MOST_SERIES, Axis, Chart, Point, Series
from evenhand_report.sections.headline import missed_bound
from evenhand_report.sections.targets import qualifiers
from evenhand_schemas.features.comparison import MOST_RATE_CHANGE
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import ThresholdCurve
from evenhand_schemas.results.targets import TargetResult

_LINES_IN_THE_TABLE = 6
_TARGETS_IN_THE_TABLE = 3

Curves = list[tuple[TargetResult, list[float | None]]]


def _curves(result: AuditResult, curve: ThresholdCurve) -> Curves:
    """Each target with its values. Those that count toward the verdict come first."""
    return sorted(
        ((result.targets[each.target], each.values) for each in curve.targets), key=lambda each: each[0].advisory
    )


def _used(curve: ThresholdCurve) -> int | None:
    return curve.thresholds.index(curve.threshold) if curve.threshold in curve.thresholds else None


def _meeting(result: AuditResult, curve: ThresholdCurve, curves: Curves) -> dict[int, float]:
    """The thresholds that meet the targets, each with the change that it makes to the overall selection rate."""
    now = result.overall.metrics["selection_rate"].value or 0
    return {
        at: round(selected - now, 6)
        for at, selected in enumerate(curve.selection_rate)
        # Selecting everybody, or nobody, meets most targets and is no model.
        if selected is not None
        and 0 < selected < 1
        and all(
            target.advisory or ((value := values[at]) is not None and missed_bound(target, value) is None)
            for target, values in curves
        )
    }


def _best(curve: ThresholdCurve, meeting: dict[int, float]) -> int | None:
    """Of those that select about as many as now, the most accurate or, with no labels, the nearest."""
    near = [at for at, change in meeting.items() if abs(change) <= MOST_RATE_CHANGE]
    return max(near, key=lambda at: (curve.accuracy[at] or 0, -abs(meeting[at])), default=None)


def _effect(curve: ThresholdCurve, at: int) -> str:
    accuracy = "" if curve.accuracy[at] is None else f" with an accuracy of {figure(curve.accuracy[at], 'share')}"
    return f"selects {figure(curve.selection_rate[at], 'share')} of the rows{accuracy}"


def threshold_sentence(result: AuditResult, curve: ThresholdCurve) -> str:
    used, curves = _used(curve), _curves(result, curve)
    now = "" if used is None else f"The threshold in use, {curve.thresholds[used]:g}, {_effect(curve, used)}. "
    if all(target.advisory for target, _ in curves):
        return now.strip()
    if not (meeting := _meeting(result, curve, curves)):
        return f"{now}No threshold that was tried meets these targets, short of selecting everybody or nobody."
    if (best := _best(curve, meeting)) is None:
        least = min(meeting, key=lambda at: abs(meeting[at]))
        way = "more" if meeting[least] > 0 else "fewer"
        return (
            f"{now}The thresholds tried meet these targets only by selecting {way} people: "
            f"{figure(curve.selection_rate[least], 'share')} of the rows at the nearest, a change of "
            f"{figure(abs(meeting[least]), 'points')}. That would be another policy, so none is recommended."
        )
    which = "nearest" if curve.accuracy[best] is None else "most accurate"
    found = "the one in use" if best == used else f"{curve.thresholds[best]:g}, which {_effect(curve, best)}"
    near = f"keep the selection rate within {exact(MOST_RATE_CHANGE, 'points')}"
    return f"{now}Of the thresholds tried that {near}, the {which} whose estimates meet these targets is {found}."


def _series(name: str, curve: ThresholdCurve, values: Sequence[float | None]) -> Series:
    points = [Point(x, y) for x, y in zip(curve.thresholds, values, strict=True) if y is not None]
    return Series(name, points, markers=False)


def _charts(curve: ThresholdCurve, curves: Curves) -> Iterator[Chart]:
    across = Axis(f"Threshold on the score for “{curve.score_of}”")
    in_use = "" if curve.threshold is None else " The upright line is the threshold in use."
    alike: dict[tuple[str, str, float | None, float | None], list[Series]] = {}
    for target, values in curves:
        series = _series(f"by {joined(target.attributes)}", curve, values)
        alike.setdefault((target.measure, qualifiers(target), target.min, target.max), []).append(series)
    for (metric, qualified, *bounds), lines in alike.items():
        unit = term(metric).unit
        yield Chart(
            f"{heading(metric)} at each threshold{qualified}",
            across,
            Axis(heading(metric) + " (points)" * (unit == "points"), unit),
            lines[:MOST_SERIES],
            f"The level dashed line is the target.{in_use}"
            + f" These are the first {MOST_SERIES} of {len(lines)} breakdowns." * (len(lines) > MOST_SERIES),
            reference_lines=[bound for bound in bounds if bound is not None],
            marked_x=curve.threshold,
        )
    overall = [_series("accuracy", curve, curve.accuracy), _series("selection rate", curve, curve.selection_rate)]
    up = Axis("Share of all rows", "share", (0, 1))
    title = f"{'Accuracy and selection' if overall[0].points else 'Selection'} at each threshold"
    yield Chart(title, across, up, overall, in_use.strip(), marked_x=curve.threshold)


def _table(curve: ThresholdCurve, curves: Curves, best: int | None) -> Table:
    count, used, shown = len(curve.thresholds), _used(curve), curves[:_TARGETS_IN_THE_TABLE]
    spread = (count * step // _LINES_IN_THE_TABLE for step in range(1, _LINES_IN_THE_TABLE))
    rates = {"Selected": curve.selection_rate} | ({"Accuracy": curve.accuracy} if any(curve.accuracy) else {})
    rows = [
        [
            Cell(f"{curve.thresholds[at]:g}", "in use" * (at == used)),
            *(Cell(figure(values[at], "share")) for values in rates.values()),
            *(Cell(figure(values[at], term(each.measure).unit, each.min, each.max)) for each, values in shown),
        ]
        for at in sorted({at for at in (*spread, used, best) if at is not None})
    ]
    names = [f"{heading(target.measure)} by {joined(target.attributes)}{qualifiers(target)}" for target, _ in shown]
    note = "These are bare estimates, so audit a new threshold on other rows. The CSV report has every figure."
    return Table("A few of those tried", ["Threshold", *rates, *names], rows, notes=[note])


def thresholds_section(result: AuditResult) -> Section:
    curve = result.threshold_curve
    if curve is None or len(curve.thresholds) < 2:
        return Section("", [])
    curves = _curves(result, curve)
    table = _table(curve, curves, _best(curve, _meeting(result, curve, curves)))
    return Section("Other thresholds", [*_charts(curve, curves), table], threshold_sentence(result, curve))
