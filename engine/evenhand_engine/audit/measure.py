"""From some rows and their predictions to an audit's figures and verdict."""

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.baseline import review_baseline
from evenhand_engine.audit.doubts.predictions import review_predictions
from evenhand_engine.audit.doubts.question import review_question
from evenhand_engine.audit.doubts.warnings import find_warnings
from evenhand_engine.audit.outcomes import judge_outcomes
from evenhand_engine.audit.populations import describe_breakdowns, describe_everyone
from evenhand_engine.audit.requirements import check_request
from evenhand_engine.audit.sections.section import sections_of
from evenhand_engine.data.arrays import count_rows
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.sample import Sample
from evenhand_engine.verdicts.gate import record_notes
from evenhand_schemas.results.audit import AuditResult


def measure(audit: Audit) -> AuditResult:
    plan, sample, notes = audit.plan, audit.sample, audit.notes
    check_request(plan, sample)
    whole = audit.whole
    rows = audit.counts.model_copy(update=blank_counts(sample, whole.groupings[-1]))
    for review in (review_predictions, review_baseline):
        review(plan, whole, notes)
    notes.warnings += find_warnings(plan, whole, rows)
    result = AuditResult(
        verdict=None,
        rows=rows,
        classes=list(sample.task.classes),
        positive_label=sample.task.positive_label,
        adverse=plan.adverse,
        overall=describe_everyone(plan, whole),
        breakdowns=describe_breakdowns(plan, whole, notes),
        targets=[],
    )
    judge_outcomes(plan, whole, result, notes)
    review_question(audit, result)
    for section in sections_of(plan):
        if isinstance(audit, section.reads):
            setattr(result, section.field, section.find(audit, result))
    record_notes(result, notes, plan.accept)
    return result


def blank_counts(sample: Sample, finest: Grouping) -> dict[str, int]:
    unlabelled = count_rows(~sample.task.labelled, sample.repeats) if sample.task.has_labels else 0
    ungrouped = finest.rows_in_no_group if sample.repeats is None else sample.row_count - int(finest.sizes.sum())
    return {"missing_group": ungrouped, "missing_label": unlabelled}
