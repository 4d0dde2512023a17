"""What lies behind a target with `control_for`: the figure with and without the control, and each stratum's rates."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.denominators import row_noun
from evenhand_report.figures import counted, figure, requirement
from evenhand_report.glossary import heading, term
from evenhand_report.names import group_in_prose, in_words, joined, name_order
from evenhand_report.plots import IntervalPlot, IntervalRow
from evenhand_report.sections.headline import compared_groups, for_deciding_pair
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.results.findings import Strata, Stratum, StratumGroup
from evenhand_schemas.results.groups import Breakdown
from evenhand_schemas.results.targets import TargetResult

_MOST_GROUPS_ACROSS = 5


def control_caveat(target: TargetResult) -> str:
    controls = in_words(target.control_for)
    return f"A control can itself carry the bias: any unfairness in {controls} is hidden in the adjusted figure."


def _left_out(strata: Strata) -> str:
    if not strata.rows_not_compared:
        return ""
    rows = counted(strata.rows_compared + strata.rows_not_compared, "row")
    return f" Left out, because their stratum lacks a group or its rate: {strata.rows_not_compared:,} of {rows}."


def _unadjusted_pair(result: AuditResult, target: TargetResult) -> tuple[str, float] | None:
    """With several groups, name the deciding pair and give its own plain figure, so that like is set beside like."""
    pair = for_deciding_pair(target)
    breakdown = next(each for each in result.breakdowns if each.attributes == target.attributes)
    groups = compared_groups(result, pair.model_copy(update={"strata": None}))
    values = [value for group in groups if (value := group.metrics[pair.group_metric or ""].value) is not None]
    if not values or len(values) < len(groups) or target.info.standardized:
        return None
    if sum(group.judged for group in breakdown.groups) <= len(groups):
        return None
    names = in_words([group_in_prose(target.attributes, group.values) for group in groups])
    if len(values) == 1:
        return (names, values[0]) if target.info.comparison in ("lowest", "highest") else None
    is_reversed = pair.lowest == target.reference_group if target.against else not target.info.is_ratio
    first, second = values[::-1] if is_reversed else values
    if target.info.is_ratio:
        return (names, first / second) if second else None
    return names, first - second


def control_sentence(result: AuditResult, target: TargetResult) -> str:
    metric = term(target.measure)
    plain = figure(target.unadjusted, metric.unit, target.min, target.max)
    if pair := _unadjusted_pair(result, target):
        own = figure(pair[1], metric.unit, target.min, target.max)
        plain = f"{own} for {pair[0]}" + f", and {plain} over all groups" * (own != plain)
    left_out = _left_out(target.strata) if target.strata else ""
    return (
        f"Without controlling for {in_words(target.control_for)}, the {metric.title} by {joined(target.attributes)} "
        f"is {plain}. {control_caveat(target)}{left_out}"
    )


def _adjusted_table(target: TargetResult, strata: Strata, breakdown: Breakdown, plain: Estimate) -> Table:
    rates, groups = target.info.group_metrics, {tuple(group.values): group for group in breakdown.groups}
    rows = [
        [Cell(joined(group.values), heading(rate))]
        + [Cell.of(each.metrics.get(rate), term(rate).unit) for each in (groups[tuple(group.values)], group)]
        for rate in rates
        for group in sorted(strata.standardised, key=lambda group: name_order(group.values))
    ]
    figures = [Cell.of(each, term(target.measure).unit, target.min, target.max) for each in (plain, target)]
    header = [joined(target.attributes), "Unadjusted", "Adjusted"]
    return Table(
        "With and without the control",
        header,
        [*rows, [Cell(heading(target.measure), "over all groups" * (len(groups) > 2)), *figures]],
    )


def _stratum_cell(stratum: Stratum) -> Cell:
    return Cell(joined(stratum.values), counted(stratum.n, "row") + ", left out" * (not stratum.compared))


def _rate_cell(group: StratumGroup | None, rate: str) -> Cell:
    if group is None:
        return Cell("no rows")
    cell = Cell.of(group.metrics.get(rate), term(rate).unit)
    return Cell(cell.text, "; ".join(filter(None, [cell.note, counted(group.n, "row")])))


def _strata_table(target: TargetResult, strata: Strata, rate: str) -> Table:
    """A line for each stratum, with the groups across. Many groups get a line each."""
    listed = sorted(strata.tables, key=lambda stratum: name_order(stratum.values))
    names = sorted({tuple(group.values) for stratum in listed for group in stratum.groups}, key=name_order)
    title, first = f"{heading(rate)} in each stratum, with 95% intervals", joined(target.control_for)
    notes = [f"These are the {len(listed):,} largest of {strata.count:,} strata."] * (len(listed) < strata.count)
    if row_noun(rate) != "row":
        notes.append(f"The counts are of all rows. This rate rests only on the {row_noun(rate)}s among them.")
    if len(names) > _MOST_GROUPS_ACROSS:
        rows = [
            [_stratum_cell(stratum), Cell(joined(group.values)), _rate_cell(group, rate)]
            for stratum in listed
            for group in stratum.groups
        ]
        return Table(title, [first, joined(target.attributes), heading(rate)], rows, 2, notes)
    rows = []
    for stratum in listed:
        groups = {tuple(group.values): group for group in stratum.groups}
        rows.append([_stratum_cell(stratum), *(_rate_cell(groups.get(name), rate) for name in names)])
    return Table(title, [first, *map(joined, names)], rows, notes=notes)


def strata_sections(result: AuditResult) -> Iterator[Section]:
    for target in result.targets:
        if (strata := target.strata) is None:
            continue
        breakdown = next(each for each in result.breakdowns if each.attributes == target.attributes)
        plain = breakdown.disparities.get(target.measure) or Estimate(value=target.unadjusted)
        controls, bounds = in_words(target.control_for), (target.min, target.max)
        rows = [IntervalRow("Unadjusted", [plain]), IntervalRow("Adjusted", [target], "judged")]
        caption = f"Shaded: the target, {requirement(target)}."
        if pair := _unadjusted_pair(result, target):
            rows = [
                IntervalRow("Unadjusted", [Estimate(value=pair[1])], pair[0]),
                IntervalRow("Adjusted", [for_deciding_pair(target)], pair[0]),
                *(replace(row, name=f"{row.name}, over all groups") for row in rows),
            ]
        blocks: list[Block] = [
            IntervalPlot(heading(target.measure), term(target.measure).unit, rows, caption, band=bounds, bounds=bounds),
            _adjusted_table(target, strata, breakdown, plain),
            *(_strata_table(target, strata, rate) for rate in target.info.group_metrics),
        ]
        intro = (
            f"An adjusted rate is what a group's rate would be if every group had the same mix of {controls}. "
            f"{control_caveat(target)}{_left_out(strata) or ' Every stratum holds every group.'}"
        )
        yield Section(
            f"{heading(target.measure)} by {joined(target.attributes)}, controlling for {controls}", blocks, intro
        )
