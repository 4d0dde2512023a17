"""The summary and the sections of any kind of result."""

from dataclasses import replace

from evenhand_report.blocks import Section, Summary
from evenhand_report.sections.appendix import appendix_sections
from evenhand_report.sections.audit import audit_sections, audit_summary
from evenhand_report.sections.label_repairs import label_repairs_sections, label_repairs_summary
from evenhand_report.sections.labels import labels_sections, labels_summary
from evenhand_report.sections.repair import repair_sections
from evenhand_report.sections.repair_summary import repair_summary
from evenhand_report.sections.study import study_sections, study_summary
from evenhand_report.sections.trust import model_sentences, small_group_sentences, unjudged_sections
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.results.study import StudyResult

Result = AuditResult | RemediationResult | StudyResult


def judged_audit(result: Result) -> AuditResult | None:
    """The audit whose verdict is the job's. A study has none."""
    if isinstance(result, StudyResult):
        return None
    return result.after if isinstance(result, RemediationResult) else result


def summarise(result: Result) -> Summary:
    summary, audit = _summary_of_its_kind(result), judged_audit(result)
    trust = [*small_group_sentences(audit), *model_sentences(audit)] if audit else []
    return replace(summary, details=[*summary.details, *trust])


def _summary_of_its_kind(result: Result) -> Summary:
    if isinstance(result, AuditResult):
        return labels_summary(result) if result.labels else audit_summary(result)
    if isinstance(result, RemediationResult) and result.labels:
        return label_repairs_summary(result)
    return repair_summary(result) if isinstance(result, RemediationResult) else study_summary(result)


def sections_of(result: Result, summary: Summary) -> list[Section]:
    if isinstance(result, AuditResult):
        body, rows = (labels_sections if result.labels else audit_sections)(result), result.rows
    elif isinstance(result, RemediationResult):
        body, rows = (label_repairs_sections if result.labels else repair_sections)(result), result.after.rows
    else:
        body, rows = study_sections(result), result.rows
    body += unjudged_sections(audit) if (audit := judged_audit(result)) else []
    appendix = appendix_sections(summary.warnings, judged_audit(result), result.provenance, rows)
    return [section for section in [*body, *appendix] if section.blocks or section.intro]
