"""The one rule for rows that a figure leaves out.

A pass stands if they look like the others in what is known of them, or if the least fair way to fill them in would
still pass. Otherwise it is in doubt.
"""

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.ledger.entries import Entry, ledger_of
from evenhand_engine.audit.ledger.filling import could_worsen
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.names import listed
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.rows import UnjudgedRows


def _unjudged_rows(audit: Audit, result: AuditResult) -> list[UnjudgedRows]:
    # The caller's own outputs show that their code meets the same unknown categories.
    settled = "unseen_categories" if result.model_check == "confirmed" else None
    if not (entries := [entry for entry in ledger_of(audit) if entry.code != settled]):
        return []
    standing = [each for each in JudgedTarget.all_of(audit.plan, audit.whole, result) if not each.has_failed]
    found = [_review(entry, standing, audit) for entry in entries]
    for entry, each in zip(entries, found, strict=True):
        if entry.example and each.finding != "in_doubt":
            audit.notes.warn(f"{entry.count:,} rows {entry.reason}. {entry.example}")
    return found


def _review(entry: Entry, standing: list[JudgedTarget], audit: Audit) -> UnjudgedRows:
    found = UnjudgedRows(rows=entry.count, reason=entry.reason, differ_in=entry.differ_in, finding="in_doubt")
    rows = f"{entry.count:,} rows {entry.reason}"
    if entry.lost_groups:
        detail = f"{rows}, and they include every row of {listed(entry.lost_groups)}."
        audit.notes.doubt("group_dropped", f"{detail} {entry.example}".strip(), entry.remedy)
        return found
    # An early look has too few rows to show that some are like the others.
    if entry.differ_in is None and not audit.plan.is_early:
        return found.model_copy(update={"finding": "like_the_others"})
    changed = next((each for each in standing if could_worsen(entry, each)), None)
    # With no pass to protect, rows that are in no figure at all still make every figure unsure.
    if changed is None and (standing or entry.outside is None or audit.plan.is_early):
        return found.model_copy(update={"finding": "cannot_change_a_pass"})
    effect = f"the {changed.target.info.title} miss its target" if changed else "the figures wrong"
    detail = f"{rows}. They differ from the others in {entry.differ_in or 'unknown ways'}, and could make {effect}."
    audit.notes.doubt(entry.code, f"{detail} {entry.example}".strip(), entry.remedy)
    return found


SECTIONS = [Section("unjudged_rows", Audit, _unjudged_rows)]
