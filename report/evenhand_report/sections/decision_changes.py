"""Whose predictions a repair changes, and in which direction."""

from itertools import groupby

from evenhand_report.blocks import Cell, Table
from evenhand_report.figures import counted, figure
from evenhand_report.names import group_in_prose, joined, name_order
from evenhand_report.sections.headline import outcome_in_prose
from evenhand_schemas.results.remediation import DecisionChanges, RemediationResult


def _by_breakdown(result: RemediationResult) -> list[list[DecisionChanges]]:
    changes = [each for each in result.decision_changes if each.n] if result.method else []
    return [list(groups) for _, groups in groupby(changes, key=lambda each: each.attributes)]


def _signed(value: float | None) -> str:
    return "+" * ((value or 0) > 0) + figure(value, "number")


def _count(count: int | None, group: DecisionChanges) -> Cell:
    return Cell(f"{count or 0:,}", figure((count or 0) / group.n, "share"))


def _direction(group: DecisionChanges) -> float:
    if group.mean_change is not None:
        return group.mean_change
    if group.to_positive is None or group.from_positive is None:
        return group.changed / group.n
    return (group.to_positive - group.from_positive) / group.n


def _phrase(group: DecisionChanges, outcome: str) -> str:
    name = group_in_prose(group.attributes, group.values)
    if group.mean_change is not None:
        return f"for {name}, predictions move by {_signed(group.mean_change)} on average"
    if group.to_positive is None:
        return f"for {name}, the prediction changes in {group.changed:,} of {counted(group.n, 'row')}"
    moved = f"{group.to_positive:,} of {counted(group.n, 'row')}"
    get, do = "gets" if group.to_positive == 1 else "get", "does" if group.from_positive == 1 else "do"
    return f"for {name}, {moved} newly {get} {outcome} and {group.from_positive:,} no longer {do}"


def _places_moved(group: DecisionChanges) -> str:
    name, change = group_in_prose(group.attributes, group.values), group.mean_change or 0
    return f"for {name}, rows move {figure(abs(change), 'number')} places {'down' if change > 0 else 'up'} on average"


def affected_sentence(result: RemediationResult, attributes: list[str]) -> str:
    """Names the two groups of a breakdown whose predictions moved most differently."""
    groups = next((each for each in _by_breakdown(result) if each[0].attributes == attributes), None)
    if groups is None:
        return ""
    ranked = sorted(groups, key=_direction, reverse=True)
    outcomes = (f"the {'adverse ' * result.after.adverse}outcome {outcome_in_prose(result.after)}", "it")
    ends = [ranked[0], *ranked[1:][-1:]]
    phrases = map(_places_moved, ends) if result.after.is_ranking else map(_phrase, ends, outcomes)
    return f"Who is affected: {'; '.join(phrases)}."


def _table(result: RemediationResult, groups: list[DecisionChanges]) -> Table:
    groups = sorted(groups, key=lambda group: name_order(group.values))
    columns = {"Rows": [Cell(f"{group.n:,}") for group in groups]}
    if any(group.mean_change is not None for group in groups):
        title = "Change in mean place" if result.after.is_ranking else "Mean change"
        columns[title] = [Cell(_signed(group.mean_change)) for group in groups]
    else:
        columns["Changed"] = [_count(group.changed, group) for group in groups]
    if groups[0].to_positive is not None:
        outcome = outcome_in_prose(result.after)
        columns[f"Newly {outcome}"] = [_count(group.to_positive, group) for group in groups]
        columns[f"No longer {outcome}"] = [_count(group.from_positive, group) for group in groups]
    rows = [[Cell(joined(group.values)), *cells] for group, *cells in zip(groups, *columns.values(), strict=True)]
    by = joined(groups[0].attributes)
    overlaps = any(
        each.overlapping_rows and each.attributes == groups[0].attributes for each in result.after.breakdowns
    )
    notes = ["A row that is in several groups counts in each of them."] * overlaps
    return Table(f"Predictions that change, by {by}", [by, *columns], rows, notes=notes)


def decision_tables(result: RemediationResult) -> list[Table]:
    return [_table(result, groups) for groups in _by_breakdown(result)]
