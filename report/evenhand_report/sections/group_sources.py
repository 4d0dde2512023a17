"""Says how rows were put in groups, where that was not by one plain value each."""

from evenhand_report.figures import counted
from evenhand_report.names import joined
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import EstimatedGroups
from evenhand_schemas.results.groups import Breakdown


def estimated_sentence(estimated: EstimatedGroups) -> str:
    source = "surnames and ZCTAs (BISG)" if estimated.source == "bisg" else "the table's probabilities"
    check = "No row's true group is known, so nothing checks them."
    if estimated.known_rows:
        check = f"The rates are corrected on the {counted(estimated.known_rows, 'row')} whose true group is known."
    return f"The groups of {estimated.attribute} are estimated from {source}. {check}"


def overlap_sentence(breakdown: Breakdown) -> str:
    rows = counted(breakdown.overlapping_rows or 0, "row")
    return f"The groups of {joined(breakdown.attributes)} overlap in {rows}. Such a row counts in each of its groups."


def source_notes(result: AuditResult, breakdown: Breakdown) -> list[str]:
    estimated = result.estimated_groups
    notes = [estimated_sentence(estimated)] if estimated and estimated.attribute in breakdown.attributes else []
    return notes + [overlap_sentence(breakdown)] * bool(breakdown.overlapping_rows)
