"""The report of a multi-label repair. It opens on the labels that missed, or else on those that were repaired."""

from dataclasses import replace

from evenhand_report.blocks import Cell, Folded, Section, Summary, Table
from evenhand_report.figures import counted
from evenhand_report.sections.audit import warnings_of
from evenhand_report.sections.labels import (
    MOST_IN_FULL,
    MOST_LINES,
    every_label_section,
    label_audit,
    of_label_sections,
    quoted,
    ranked_labels,
)
from evenhand_report.sections.repair import downloads, repair_sections
from evenhand_report.sections.repair_summary import outcome_table, repair_steps, repair_summary
from evenhand_schemas.results.remediation import RemediationResult


def _ranked(result: RemediationResult) -> list[str]:
    """The labels that missed come first, and then those that were worst before."""
    places = {name: place for place, name in enumerate(ranked_labels(result.before))}
    return [label.name for label in sorted(result.labels, key=lambda label: (label.target_met, places[label.name]))]


def _label_repair(result: RemediationResult, name: str) -> RemediationResult:
    audits = {"before": label_audit(result.before, name), "after": label_audit(result.after, name)}
    return result.of_label(name).model_copy(update=audits)


def _headline(result: RemediationResult) -> str:
    changed, missed = (
        {each.name for each in result.labels if each.method},
        [each.name for each in result.labels if not each.target_met],
    )
    names = [name for name in _ranked(result) if name in changed]
    did = f"The repair changed {len(names):,} of {counted(len(result.after.labels), 'label')} ({quoted(names)})"
    did = did if names else "The model came back unchanged"
    if result.outcome == "pass":
        return f"{did}, and every target is met."
    if result.target_met:
        unsure = [label.name for label in result.after.labels if label.verdict == "inconclusive"]
        return f"{did}. The estimates meet every target, but these rows cannot confirm that for {quoted(unsure)}."
    if missed:
        return f"{did}. It missed for {quoted(missed)}."
    return (
        f"{did}, but {'the result is in doubt' if result.doubts else 'a label that it left alone misses its target'}."
    )


def _outcome_table(result: RemediationResult, names: list[str]) -> Table:
    """Nothing in a repair that missed is marked as a pass."""
    rows = [
        [
            Cell(name),
            *(Cell("within the bound") if cell.outcome == "pass" and not result.target_met else cell for cell in row),
        ]
        for name in names
        for row in outcome_table(result.of_label(name)).rows
    ]
    return Table("Targets and accuracy", ["Label", "Measure", "Before", "After", "Outcome"], rows, 2)


def label_repairs_summary(result: RemediationResult) -> Summary:
    names = _ranked(result)
    own = {name: repair_summary(_label_repair(result, name)) for name in names[:MOST_IN_FULL]}
    first = own[names[0]]
    details = [
        " ".join([f"“{name}”:", each.headline, *each.details[: 2 * (each is first)]]) for name, each in own.items()
    ]
    if 0 < (changed := sum(bool(label.method) for label in result.labels)) < len(result.after.labels):
        details.append(
            f"The predictions of the other {counted(len(result.after.labels) - changed, 'label')} did not change."
        )
    # The headline and the details have already said what the reason would.
    steps = repair_steps(result.model_copy(update={"reason": None}), has_doubts=bool(result.doubts))
    steps += [result.reason] if result.reason and not result.target_met and not result.doubts else []
    whole = repair_summary(
        _label_repair(result, names[0]).model_copy(
            update={"method": result.method, "samples_used": result.samples_used}
        )
    )
    return replace(
        whole,
        outcome=result.outcome,
        headline=_headline(result),
        details=details,
        next_steps=steps,
        verdict_table=_outcome_table(result, names),
        tables=[
            replace(table, title=f"“{name}”: {table.title}") for name, each in own.items() for table in each.tables
        ],
        warnings=warnings_of(
            [*result.warnings, *result.after.warnings], steps, [*whole.doubts, *whole.accepted_doubts]
        ),
    )


def label_repairs_sections(result: RemediationResult) -> list[Section]:
    names = _ranked(result)
    table = _outcome_table(result, names)
    in_full = (
        of_label_sections(name, repair_sections(_label_repair(result, name), with_files=False))
        for name in names[:MOST_IN_FULL]
    )
    return [
        Section("The labels that were searched", [Folded(table) if len(table.rows) > 2 * MOST_LINES else table]),
        replace(every_label_section(result.after), title="Every label, after the repair"),
        *(section for sections in in_full for section in sections),
        Section("The repaired model", [downloads(result)]),
    ]
