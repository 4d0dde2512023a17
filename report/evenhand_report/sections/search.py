"""The choice that a repair's search made: the frontier of accuracy against each target, and the other candidates."""

import math
from collections.abc import Iterator, Sequence

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.figures import counted, figure
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_report.plots import Axis, Chart, Point, Series
from evenhand_report.sections.repair_costs import objective_sentence
from evenhand_report.sections.targets import qualifiers
from evenhand_schemas.results.remediation import RemediationResult, SearchStep, TargetValue
from evenhand_schemas.results.targets import TargetResult

_MOST_FRONTIERS = 12


def searched_value(result: RemediationResult, step: SearchStep, target: TargetResult) -> TargetValue | None:
    """Finds one of `after`'s targets in a step. Those that differ only in a control or a bound keep their order."""
    key = target.measure, target.attributes
    alike = [each for each in result.after.targets if (each.measure, each.attributes) == key and not each.advisory]
    values = [each for each in step.targets if (each.metric, each.attributes) == key]
    return next((value for each, value in zip(alike, values, strict=False) if each is target), None)


def accuracy_name(result: RemediationResult) -> str:
    """What a step's `accuracy` holds."""
    return "explained_variance" if result.after.is_regression else result.after.accuracy_metric


def _is_weighted(result: RemediationResult) -> bool:
    return any(step.weighted_accuracy is not None for step in result.candidates)


def _title(target: TargetResult) -> str:
    return f"{term(target.measure).title} by {joined(target.attributes)}{qualifiers(target)}"


def _target_axis(target: TargetResult) -> Axis:
    unit = term(target.measure).unit
    return Axis(heading(target.measure) + " (points)" * (unit == "points"), unit)


def _bounds(target: TargetResult) -> list[float]:
    return [bound for bound in (target.min, target.max) if bound is not None]


def _around(
    value: float, noise: float | None, limits: tuple[float, float] | None = None
) -> tuple[float | None, float | None]:
    least, most = limits or (-math.inf, math.inf)
    return (max(value - noise, least), min(value + noise, most)) if noise else (None, None)


def _frontier_points(result: RemediationResult, steps: Sequence[SearchStep], target: TargetResult) -> list[Point]:
    points = []
    for step in steps:
        if (found := searched_value(result, step, target)) is not None and found.value is not None:
            # The recorded noise is that of plain accuracy, so it is not drawn around a weighted one.
            weighted = step.weighted_accuracy
            height, noise = step.accuracy if weighted is None else weighted, step.accuracy_noise
            label = f"{figure(found.value, term(target.measure).unit, *_bounds(target))} at {figure(height, 'share')}"
            ranges = _around(found.value, found.noise, target.info.limits), _around(height, noise)
            points.append(Point(found.value, height, *ranges, label, step.chosen))
    return points


def _frontier(result: RemediationResult, target: TargetResult) -> Chart:
    measure = "Weighted accuracy" if _is_weighted(result) else heading(accuracy_name(result))
    series = [
        Series("less or more of the chosen change", _frontier_points(result, result.frontier, target), small=True)
    ]
    for method in dict.fromkeys(step.method for step in result.candidates):
        steps = [step for step in result.candidates if step.method == method]
        series.append(Series(method.replace("_", " "), _frontier_points(result, steps, target), line=False))
    has_noise = any(point.x_range != (None, None) for each in series for point in each.points)
    caption = "The dashed line is the target, and the ring marks the model returned. Each method shows its best."
    caption += " A whisker reaches one standard error each way." * has_noise
    return Chart(
        f"{measure} against the {_title(target)}",
        _target_axis(target),
        Axis(measure, "share"),
        series,
        caption,
        upright_lines=_bounds(target),
    )


def _path_charts(result: RemediationResult, target: TargetResult) -> Iterator[Chart]:
    def chart(title: str, across: str, steps: list[SearchStep], places: Sequence[int], caption: str) -> Chart:
        # The empty series stands in for the frontier, so that a method has the same mark in both plots.
        series = {"": Series("", [])}
        for step, x in zip(steps, places, strict=True):
            if (found := searched_value(result, step, target)) is not None and found.value is not None:
                point = Point(x, found.value, label=step.setting, ringed=step.chosen)
                series.setdefault(step.method, Series(step.method.replace("_", " "), [])).points.append(point)
        caption = f"{caption} Plotted: the {_title(target)}. The dashed line is the target."
        axes = Axis(across, whole=True), _target_axis(target)
        return Chart(title, *axes, list(series.values()), caption, reference_lines=_bounds(target))

    tried = range(len(result.search))
    yield chart("The search path", "Candidate, in order", result.search, tried, "The ring marks the model returned.")
    if result.sweep:
        sizes, caption = [step.samples for step in result.sweep], "One fine-tuning at each τ, with no search."
        yield chart("Samplation by sample size", "Samples, τ", result.sweep, sizes, caption)


def _candidates_table(result: RemediationResult, target: TargetResult) -> Table:
    steps, unit = result.candidates, term(target.measure).unit
    values = [searched_value(result, step, target) for step in steps]
    columns = {
        heading(target.measure): [figure(found.value if found else None, unit, *_bounds(target)) for found in values],
        heading(accuracy_name(result)): [figure(step.accuracy, "share") for step in steps],
    }
    if _is_weighted(result):
        columns["Weighted accuracy"] = [figure(step.weighted_accuracy, "share") for step in steps]
    if result.after.classes:
        columns["Worst group"] = [figure(step.worst_group_accuracy, "share") for step in steps]
    columns["Meets all"] = ["yes" if step.meets_targets else "no" for step in steps]
    columns["Chance to hold"] = [figure(step.chance_to_hold, "share") for step in steps]
    rows = [
        [Cell(step.method.replace("_", " ") + " (returned)" * step.chosen, step.setting), *map(Cell, texts)]
        for step, *texts in zip(steps, *columns.values(), strict=True)
    ]
    note = f"The first figure is the {_title(target)}. The last is a rough chance of success on new rows."
    return Table("Candidates", ["Method", *columns], rows, notes=[note])


def search_section(result: RemediationResult, main_target: TargetResult) -> Section:
    targets = [target for target in result.after.targets if not target.advisory]
    frontiers = [_frontier(result, target) for target in targets[:_MOST_FRONTIERS]]
    lent = result.rows.training_in_search
    counts = (result.rows.search, "evaluation row"), (lent, "training row")
    rows = " and ".join(counted(count, noun) for count, noun in counts if count)
    sentences = [
        objective_sentence(result),
        f"Candidates were compared on {rows}, so these figures differ from the verified ones above.",
        *[f"The first {_MOST_FRONTIERS} targets are drawn."] * (len(targets) > _MOST_FRONTIERS),
    ]
    blocks: list[Block] = [*frontiers, *_path_charts(result, main_target), _candidates_table(result, main_target)]
    return Section("The choice", blocks, " ".join(sentences).strip())
