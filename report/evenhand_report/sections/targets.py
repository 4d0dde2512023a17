"""The table and the plots of the targets and their verdicts."""

import math

from evenhand_report.blocks import Block, Cell, Table
from evenhand_report.figures import UNDEFINED, figure, requirement
from evenhand_report.glossary import heading, term
from evenhand_report.names import group_in_prose, in_words, joined, name_order
from evenhand_report.plots import IntervalPlot, IntervalRow
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult

_BOUNDS = "Each end of an interval is a one-sided bound at the target's confidence."
_SOURCES = {True: ", set by the policy", False: ", added by the spec", None: ""}


def verdict_cell(target: TargetResult) -> Cell:
    """An advisory target gets no badge, since a badge reads as the job's outcome."""
    return Cell(f"advisory: {target.verdict}") if target.advisory else Cell(target.verdict, outcome=target.verdict)


def qualifiers(target: TargetResult) -> str:
    """What sets a target apart from another on the same metric. It follows the metric's name."""
    return (
        f", controlling for {in_words(target.control_for)}" * bool(target.control_for) + " (advisory)" * target.advisory
    )


def _partial(target: TargetResult) -> str:
    """For a target with no value, the figure over the groups that could be measured."""
    if target.value is not None or target.partial_value is None:
        return ""
    return f"{figure(target.partial_value, term(target.measure).unit, target.min, target.max)} where measured"


def value_cell(target: TargetResult) -> Cell:
    if target.value is None:
        return Cell(UNDEFINED, _partial(target))
    return Cell.of(target, term(target.measure).unit, target.min, target.max)


def judged_cell(target: TargetResult) -> Cell:
    """The figure over all groups. Where another pair decides the verdict, the cell gives the headline's figure too."""
    cell, pair = value_cell(target), target.deciding_pair
    if pair is None or pair.value is None or target.value is None or math.isclose(pair.value, target.value):
        return cell
    groups = dict.fromkeys(group_in_prose(target.attributes, values) for values in (pair.lowest, pair.highest))
    size = figure(pair.value, term(target.measure).unit, target.min, target.max)
    return Cell(cell.text, "; ".join(filter(None, [cell.note, f"decided by {in_words([*groups])}, at {size}"])))


def rule_of(target: TargetResult) -> str:
    how = "on the estimate alone" if target.rule == "point" else f"at {100 * target.confidence:g}% confidence"
    return f"{requirement(target)}, {how}{_SOURCES[target.from_policy]}"


def targets_table(result: AuditResult) -> Table:
    rows = [
        [
            Cell(heading(each.measure) + qualifiers(each), rule_of(each)),
            Cell(joined(each.attributes)),
            judged_cell(each),
            verdict_cell(each),
        ]
        for each in result.targets
    ]
    notes = [f"{heading(t.measure)} by {joined(t.attributes)}: {t.reason}" for t in result.targets if t.reason]
    return Table("Targets", ["Target", "By", "Value", "Verdict"], rows, 2, notes)


def _row(targets: tuple[TargetResult, ...]) -> IntervalRow:
    # A repair's outcome also depends on what it cost, so its verdicts are in the table that says both.
    cell = verdict_cell(targets[0]) if len(targets) == 1 else Cell("")
    note = ", ".join(filter(None, [_partial(targets[-1]), "" if cell.outcome else cell.text]))
    return IntervalRow(f"By {joined(targets[0].attributes)}", list(targets), note, cell.outcome)


def reference_tables(result: AuditResult) -> list[Table]:
    """A table for each target with `against`, in which each group has its own figure."""
    tables = {}
    for target in (target for target in result.targets if target.against_reference):
        rates, unit = target.info.group_metrics, target.info.unit
        cells: dict[tuple[str, ...], list[Cell]] = {}
        for each in target.against_reference:
            cells.setdefault(tuple(each.values), []).append(Cell.of(each, unit, target.min, target.max))
        how = "over" if target.info.is_ratio else "minus"
        title = (
            f"Each group {how} {joined(target.reference_group or [])}, by {joined(target.attributes)}"
            f"{', in standard deviations' * target.info.standardized}{qualifiers(target)}"
        )
        rows = [[Cell(joined(values)), *cells[values]] for values in sorted(cells, key=name_order)]
        tables[title, rates] = Table(title, ["Group", *map(heading, rates)], rows, notes=["Intervals are 95%."])
    return list(tables.values())


def target_plots(*results: AuditResult) -> list[Block]:
    """A plot for each target, with a row for each breakdown. A repair gives its two audits."""
    alike: dict[tuple[str, str, str], list[tuple[TargetResult, ...]]] = {}
    for targets in zip(*(result.targets for result in results), strict=True):
        alike.setdefault((targets[0].measure, qualifiers(targets[0]), rule_of(targets[0])), []).append(targets)
    return [
        IntervalPlot(
            heading(metric) + qualified,
            term(metric).unit,
            [_row(targets) for targets in rows],
            f"Shaded: the target, {rule}. {_BOUNDS}",
            ("before", "after") if len(results) > 1 else (),
            band=(rows[0][0].min, rows[0][0].max),
            bounds=(rows[0][0].min, rows[0][0].max),
        )
        for (metric, qualified, rule), rows in alike.items()
    ]
