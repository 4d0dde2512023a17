"""Each group's rates: plots, the heat map of an intersection, curves and the table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.denominators import FEW_ROWS, denominator, row_noun, rows_behind
from evenhand_report.figures import UNDEFINED, bounds_on, counted, exact, requirement
from evenhand_report.glossary import heading, higher_is_worse, term
from evenhand_report.names import is_bin, joined, name_order
from evenhand_report.plots import MOST_SERIES, Axis, Chart, HeatCell, HeatMap, IntervalPlot, IntervalRow, Point, Series
from evenhand_report.sections.calibration import calibration_sentences
from evenhand_report.sections.group_sources import source_notes
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.groups import Breakdown, Group, Population
from evenhand_schemas.tasks import ERROR_RATES, OF_RANKINGS, ROW_SCORES

_USUAL = (
    "accuracy", "selection_rate", "true_positive_rate", "false_positive_rate",
    "mean_absolute_error", "mean_error", "mean_prediction", *ROW_SCORES, *ERROR_RATES, *OF_RANKINGS,
)  # fmt: skip
_FEW_GROUPS = 12
_MOST_PLOTTED = 100
_MOST_CURVES = 60
_MOST_HEAT_COLUMNS = 12
_SMALLEST_BIN = 10
_ABSENT = Estimate(value=None)


def _targeted_rates(result: AuditResult) -> list[str]:
    rates = dict.fromkeys(rate for target in result.targets for rate in target.info.group_metrics)
    return [rate for rate in rates if rate in result.overall.metrics]


def shown_rates(result: AuditResult) -> list[str]:
    """The rates that the targets compare, and then the usual ones that could be measured."""
    known = [rate for rate in _USUAL if rate in result.overall.metrics]
    known += ["observed_to_expected"] * bool(calibration_sentences(result))
    measured = [rate for rate in known if result.overall.metrics[rate].value is not None]
    return list(dict.fromkeys([*_targeted_rates(result), *(measured or known)]))


def _in_order(breakdown: Breakdown) -> list[Group]:
    return sorted(breakdown.groups, key=lambda group: name_order(group.values))


def groups_table(result: AuditResult, breakdown: Breakdown) -> Table:
    rates = shown_rates(result)

    def cell(population: Population, rate: str) -> Cell:
        found, rows = (
            Cell.of(population.metrics.get(rate), term(rate).unit, *bounds_on(result, rate)),
            denominator(population, rate),
        )
        return (
            replace(found, note=f"{found.note}, of {rows} rows")
            if found.note and rows < min(FEW_ROWS, population.n)
            else found
        )

    def row(name: Cell, population: Population) -> list[Cell]:
        known = population.known if isinstance(population, Group) else None
        size = Cell(f"{population.n:,}") if known is None else Cell(f"about {population.n:,}", f"{known:,} known")
        return [name, size, *(cell(population, rate) for rate in rates)]

    rows = [
        row(Cell(joined(group.values), "" if group.judged else "not judged"), group) for group in _in_order(breakdown)
    ]
    reasons = [
        f"Where the {term(rate).title} is {UNDEFINED}: {estimate.reason}."
        for rate in rates
        for group in breakdown.groups
        if (estimate := group.metrics.get(rate, _ABSENT)).value is None and estimate.reason
    ]
    return Table(
        f"Rates by {joined(breakdown.attributes)}, with 95% intervals",
        [joined(breakdown.attributes), "Rows", *map(heading, rates)],
        [*rows, row(Cell("All rows"), result.overall)],
        notes=[*source_notes(result, breakdown), *dict.fromkeys(reasons)],
    )


def _target_range(
    result: AuditResult, rate: str, breakdown: Breakdown
) -> tuple[tuple[float | None, float | None] | None, str]:
    """The range in which a target wants every group's rate, given the best-off group's, and that range in words."""
    judged = [group for group in breakdown.groups if group.judged and group.metrics[rate].value is not None]
    large = [group for group in judged if denominator(group, rate) >= FEW_ROWS]
    values = [group.metrics[rate].value or 0 for group in large or judged]
    from_lowest = higher_is_worse(rate, adverse=result.adverse)
    best = f"the {'lowest' if from_lowest else 'highest'} {'rate' if term(rate).unit == 'share' else 'value'}"
    best += f" from at least {FEW_ROWS} rows" * (0 < len(large) < len(judged))
    # A target with a control judges other rates than these, and an advisory one asks nothing of them.
    for target in (target for target in result.targets if not target.control_for and not target.advisory):
        if not values or target.attributes != breakdown.attributes or rate not in target.info.group_metrics:
            continue
        low, high = min(values), max(values)
        if target.info.standardized:
            continue
        if target.against:
            bases = [group.metrics[rate].value for group in judged if group.values == target.reference_group]
            if not bases or (base := bases[0]) is None:
                continue
            ends = [
                end if end is None else end * base if target.info.is_ratio else end + base
                for end in (target.min, target.max)
            ]
            how = "times" if target.info.is_ratio else "from"
            return (ends[0], ends[1]), f"{requirement(target)} {how} that of {joined(target.reference_group or [])}"
        match target.info.comparison:
            case "gap" if target.max is not None:
                words = f"within {exact(target.max, term(target.measure).unit)} of {best}"
                return (low, low + target.max) if from_lowest else (high - target.max, high), words
            case "ratio" if target.min and from_lowest:
                return (low, low / target.min), f"at most {1 / target.min:.3g} times {best}"
            case "ratio" if target.min:
                return (target.min * high, high), f"at least {target.min:g} times {best}"
            case "lowest" | "highest":
                return (target.min, target.max), requirement(target)
    return None, ""


def _rate_plot(result: AuditResult, rate: str, breakdowns: Sequence[Breakdown]) -> IntervalPlot:
    """Plots one breakdown, or the same breakdown before and after a repair."""
    last = breakdowns[-1]
    found = [{tuple(group.values): group.metrics[rate] for group in each.groups} for each in breakdowns]
    groups = sorted(last.groups, key=lambda group: ((value := group.metrics[rate].value) is None, value or 0))
    band, meaning = _target_range(result, rate, last)
    caption = "Bars are 95% intervals." + (f" Shaded: the target, {meaning}." if band else "")
    if len(groups) > _MOST_PLOTTED:
        measured = [group for group in groups if group.metrics[rate].value is not None]
        half = _MOST_PLOTTED // 2
        groups = measured[:half] + measured[half:][-half:]
        caption += f" These are the lowest and the highest {len(groups)} of {len(last.groups):,} groups."
    elif all(is_bin(value) for group in groups for value in group.values):
        groups = _in_order(last)
    rows = [
        IntervalRow(
            joined(group.values),
            [each.get(tuple(group.values), _ABSENT) for each in found],
            rows_behind(group, rate) + ("" if group.judged else ", not judged"),
        )
        for group in groups
    ]
    title, series = f"{heading(rate)} by {joined(last.attributes)}", ("before", "after") if len(breakdowns) > 1 else ()
    return IntervalPlot(title, term(rate).unit, rows, caption, series, band, bounds=bounds_on(result, rate))


def _heat_map(result: AuditResult, rate: str, breakdown: Breakdown) -> HeatMap:
    """Maps an intersection. The attribute with the fewest values goes across."""
    levels = [set(values) for values in zip(*(group.values for group in breakdown.groups), strict=True)]
    across = min(range(len(levels)), key=lambda i: len(levels[i]))
    cells: dict[tuple[str, ...], dict[str, HeatCell]] = {}
    for group in breakdown.groups:
        others, rows = tuple(value for i, value in enumerate(group.values) if i != across), denominator(group, rate)
        cells.setdefault(others, {})[group.values[across]] = HeatCell(group.metrics[rate].value, rows, rows < FEW_ROWS)
    columns = sorted(levels[across], key=lambda name: name_order([name]))[:_MOST_HEAT_COLUMNS]
    noun = row_noun(rate) if breakdown.groups[0].confusion else "row"
    caption = f"Darker is higher. n counts {noun}s."
    if any(cell.is_rough for line in cells.values() for cell in line.values()):
        caption += f" A striped cell has under {FEW_ROWS}, so its rate is rough."
    if len(columns) < len(levels[across]):
        caption += f" These are the first {len(columns)} of {len(levels[across])} columns; the table has all."
    lines = [(joined(name), [cells[name].get(column) for column in columns]) for name in sorted(cells, key=name_order)]
    title = f"{heading(rate)} across {joined(breakdown.attributes)}"
    return HeatMap(title, term(rate).unit, columns, lines, caption, bounds_on(result, rate))


def _curves(breakdown: Breakdown) -> Iterator[Chart]:
    scored = [group for group in breakdown.groups if group.roc_curve or group.calibration_curve]
    largest = sorted(scored, key=lambda group: -group.n)[:_MOST_CURVES]
    for start in range(0, len(largest), MOST_SERIES):
        groups = largest[start : start + MOST_SERIES]
        which = f" Groups {start + 1} to {start + len(groups)} of {len(scored)}, by size." * (len(scored) > MOST_SERIES)
        roc, calibration = [], []
        for group in groups:
            curve = group.roc_curve
            pairs = zip(curve.false_positive_rate, curve.true_positive_rate, strict=True) if curve else ()
            roc.append(Series(joined(group.values), [Point(x, y) for x, y in pairs], markers=False))
            bins = [
                Point(each.mean_score, each.observed.value, label=counted(each.n, "row"))
                for each in group.calibration_curve or []
                if each.observed.value is not None and each.n >= _SMALLEST_BIN
            ]
            calibration.append(Series(joined(group.values), bins))
        if any(series.points for series in roc):
            axes = Axis("False positive rate", "share", (0, 1)), Axis("True positive rate", "share")
            yield Chart("ROC curves", *axes, roc, f"Nearer the top left ranks better.{which}", diagonal=True)
        if any(series.points for series in calibration):
            axes = Axis("Mean score", "number", (0,)), Axis("Share truly positive", "share")
            caption = (
                f"On the diagonal, a score is the true chance. Bins under {_SMALLEST_BIN} rows are left out.{which}"
            )
            yield Chart("Calibration", *axes, calibration, caption, diagonal=True)


def _disparities_table(result: AuditResult, breakdown: Breakdown) -> Table:
    cells = {
        heading(name): Cell.of(value, term(name).unit, *bounds_on(result, name))
        for name, value in breakdown.disparities.items()
    }
    rows = [[Cell(name), Cell(cell.text), Cell(cell.note)] for name, cell in cells.items()]
    reasons = [each.reason for each in breakdown.disparities.values() if each.value is None and each.reason]
    notes = [f"{UNDEFINED}: {reason}." for reason in dict.fromkeys(reasons)]
    return Table("Every disparity", ["Disparity", "Value", "95% interval"], rows, notes=notes)


def _ratios_table(result: AuditResult, breakdown: Breakdown, reference: list[str]) -> Table:
    rates = [rate for rate in shown_rates(result) if rate in breakdown.groups[0].ratios]
    rows = [
        [
            Cell(joined(group.values)),
            *(Cell.of(group.ratios.get(rate), "number", *bounds_on(result, "impact_ratio")) for rate in rates),
        ]
        for group in _in_order(breakdown)
    ]
    return Table(f"Rates as multiples of those for {joined(reference)}", ["Group", *map(heading, rates)], rows)


def breakdown_section(result: AuditResult, breakdown: Breakdown, before: Breakdown | None = None) -> Section:
    main_rates = _targeted_rates(result) or shown_rates(result)[:1]
    rates = shown_rates(result) if len(breakdown.groups) <= _FEW_GROUPS else main_rates
    blocks: list[Block] = []
    if len(breakdown.attributes) > 1 and breakdown.groups:
        blocks += [_heat_map(result, rate, breakdown) for rate in main_rates]
    blocks += [_rate_plot(result, rate, [before, breakdown] if before else [breakdown]) for rate in rates]
    if len(breakdown.attributes) == 1:
        blocks += _curves(breakdown)
    blocks.append(groups_table(result, breakdown))
    if breakdown.reference_group is not None:
        blocks.append(_ratios_table(result, breakdown, breakdown.reference_group))
    if breakdown.disparities:
        blocks.append(_disparities_table(result, breakdown))
    intro = "Tables, curves and heat maps show the model after the repair." if before else ""
    return Section(f"By {joined(breakdown.attributes)}", blocks, intro)


def classes_section(*results: AuditResult) -> Section:
    """Plots each class's share of the predictions, which `prediction_ratio` compares."""
    names = list(results[-1].overall.per_class)
    rows = [
        IntervalRow(name, [each.overall.per_class.get(name, {}).get("selection_rate", _ABSENT) for each in results])
        for name in names
    ]
    series = ("before", "after") if len(results) > 1 else ()
    plot = IntervalPlot("Share of all predictions", "share", rows, "Bars are 95% intervals.", series)
    return Section("By predicted class", [plot] if rows else [])
