"""The comparison with an earlier audit."""

from evenhand_report.blocks import Cell, Section, Table
from evenhand_report.figures import bounds_on, counted, figure
from evenhand_report.glossary import difference_unit, heading, term
from evenhand_report.names import group_in_prose, joined
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import GroupChange


def worse_changes(result: AuditResult) -> list[GroupChange]:
    """The rates that are significantly worse than in the earlier audit, with the largest change first."""
    changes = result.baseline.changes if result.baseline else []
    worse = [change for change in changes if change.worse]
    return sorted(worse, key=lambda change: -abs(change.after - change.before))


def change_sentence(change: GroupChange) -> str:
    rate, group = term(change.metric), group_in_prose(change.attributes, change.values)
    moved = "rose" if change.after > change.before else "fell"
    was, now = figure(change.before, rate.unit), figure(change.after, rate.unit)
    return f"Since the earlier audit, the {rate.title} for {group} {moved} from {was} to {now}."


def baseline_sentence(result: AuditResult) -> str:
    compared = counted(len(result.baseline.changes if result.baseline else []), "rate")
    return f"Of {compared} compared with the earlier audit, {len(worse_changes(result)):,} got significantly worse."


def baseline_section(result: AuditResult) -> Section:
    if result.baseline is None:
        return Section("", [])
    worse = worse_changes(result)
    # A drop in accuracy is a change with the opposite sign.
    bounds = [-bound for bound in bounds_on(result, "group_accuracy_drop") if bound is not None]

    def row(change: GroupChange, judgement: str) -> list[Cell]:
        return [
            Cell(joined(change.values), joined(change.attributes)),
            Cell(heading(change.metric)),
            *(Cell(figure(value, term(change.metric).unit)) for value in (change.before, change.after)),
            Cell.of(change.change, difference_unit(change.metric), *bounds),
            Cell(judgement),
        ]

    rows = [row(change, "yes") for change in worse]
    rows += [row(change, "no") for change in result.baseline.changes if not change.worse]
    table = Table("Every rate", ["Group", "Rate", "Then", "Now", "Change", "Surely worse"], rows, 2)
    intro = f"{baseline_sentence(result)} That audit is {result.baseline.audit_id}."
    return Section("Against the earlier audit", [table] if rows else [], intro)
