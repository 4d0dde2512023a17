"""Describe the repair of each outcome, and join those into one result."""

import itertools
from collections import Counter
from typing import Any

from evenhand_engine.audit.model_check.run import MODEL_DOUBTS
from evenhand_engine.audit.outcomes import about_labels, gather_notes
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.files.hashes import file_sha256
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.repair.certification.fixed_sequence import Certificate
from evenhand_engine.repair.certification.judge import Judged
from evenhand_engine.repair.certification.shipping import Saved, Verified
from evenhand_engine.repair.job import Job, Proposal
from evenhand_engine.repair.results import side_effects
from evenhand_engine.repair.results.conditions import check_conditions, training_sizes
from evenhand_engine.repair.results.decision_changes import decision_changes
from evenhand_engine.repair.results.verification import (
    UNCERTIFIED,
    audit_of,
    in_doubt,
    missed_targets,
    misses_of,
    only_inconclusive,
    why_not,
    withhold_pass,
)
from evenhand_engine.repair.saving.saved_rules import describe_rules
from evenhand_engine.repair.search.candidates import SearchLog
from evenhand_engine.repair.settings import Settings
from evenhand_engine.verdicts.gate import record_notes
from evenhand_schemas.methods import DEFAULT_METHOD
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import (
    Condition,
    DecisionRule,
    LabelRepair,
    LabelRules,
    RemediationResult,
    RepairedModel,
    RowUse,
)
from evenhand_schemas.results.targets import RowsNeeded

_MOST_REASONS = 3
_UNCHANGED = "The model already meets the targets, so it is unchanged."


def describe_repair(
    settings: Settings,
    jobs: list[Job],
    proposal: Proposal,
    certificates: list[Certificate],
    before: Verified,
    saved: Saved,
) -> RemediationResult:
    split, rows, original = jobs[0].split, jobs[0].rows, before.audit.predicted
    repair, after, extras = saved.repair, saved.after, proposal.finish(saved.places)
    loaded = Notes(doubts=[doubt for doubt in after.result.doubts if doubt.code in MODEL_DOUBTS] + split.notes.doubts)
    tables = [part.table for part in (split.training, split.extra) if part and part.table is not original.table]
    of_training = [text for table in tables for text in table.summary().notes.texts()]
    parts, noticed, lists = [], {}, dict[str, Any]()
    for job, log, certificate, place, judged in zip(
        jobs, proposal.logs, certificates, saved.places, saved.judged, strict=True
    ):
        if log.method and not (place in certificate.certified and judged.is_certified(certificate.error_share)):
            withhold_pass(after.result, job.outcome, judged, certificate.error_share)
        was, now = (audit_of(job.outcome, each.result) for each in (before, after))
        notes = loaded + side_effects.degradation(was, now)
        parts.append(_describe_outcome(job, log, certificate, judged, was, now, notes))
        parts[-1].warnings += [*split.notes.warnings, *of_training]
        noticed[parts[-1].name] = notes
        for field, entries in _listed_by_outcome(job.outcome, log, before, after).items():
            lists.setdefault(field, []).extend(entries)
    record_notes(after.result, gather_notes(noticed, names_all=False), settings.plan.accept)
    methods = Counter(part.method for part in parts if part.method)
    if repair.rules is not None and methods:
        describe_rules(repair.rules, after.result)
    reason = _why_not_met(parts, after.result)
    labels, name = [part for part in parts if part.name], repair.file.name
    hashes = {uri: digest for table in (*tables, original.table) for uri, digest in table.summary().hashes.items()}
    return RemediationResult(
        target_met=reason is None,
        reason=reason
        or _about_each([part for part in parts if part.reason != _UNCHANGED])
        or (None if methods else _UNCHANGED),
        rows_needed=_most_of_each([need for part in parts for need in part.rows_needed]),
        method=methods.most_common(1)[0][0] if methods else None,
        samples_used=sum(part.samples_used for part in parts),
        training_steps=sum(log.training_steps for log in proposal.logs),
        rows=RowUse(
            training=len(rows.all_training) + len(rows.extra),
            search=len(rows.held_out),
            training_in_search=len(rows.lent),
            verification=rows.evaluation_size,
            certifying=len(rows.verification),
            also_in_training=split.also_in_training,
        ),
        before=before.result,
        after=after.result,
        over_corrected=any(part.over_corrected for part in parts),
        levelled_down=any(part.levelled_down for part in parts),
        objective=None if labels else parts[0].objective,
        conditions=[] if labels else parts[0].conditions,
        rule=repair.rules if isinstance(repair.rules, DecisionRule) else None,
        label_rules=repair.rules if isinstance(repair.rules, LabelRules) else None,
        labels=labels,
        model=RepairedModel(
            uri=name, file_name=name, sha256=file_sha256(repair.file), size_bytes=repair.file.stat().st_size
        ),
        files=extras.files,
        alternatives=extras.alternatives,
        doubts=after.result.doubts,
        accepted_doubts=after.result.accepted_doubts,
        warnings=gather_notes({part.name: Notes(part.warnings) for part in parts}, names_all=False).warnings,
        provenance=provenance_of(settings.plan.recorded, hashes, original.predictor.info),
        **lists,
    )


def _describe_outcome(
    job: Job,
    log: SearchLog,
    certificate: Certificate,
    judged: Judged,
    before: AuditResult,
    after: AuditResult,
    notes: Notes,
) -> LabelRepair:
    """`notes` are what casts doubt on this outcome's figures."""
    settings = job.settings
    if job.is_tuned and (absent := [name for name, size in training_sizes(settings, job.rows).items() if not size]):
        log.note(f"The training data has no labelled example of {listed(absent)}.")
    standing = [doubt for doubt in notes.doubts if doubt.code not in settings.plan.accept]
    misses, unsure = misses_of(job, after, judged), only_inconclusive(job, before)
    is_withheld = any(target.advice == UNCERTIFIED for target in after.targets)
    passes = (judged.passes or after.verdict == "pass") and not is_withheld
    falls_short = bool(misses) or (job.judge.settings.aims_to_pass and not passes)
    reasons = [f"On the verification rows, {'; '.join(misses)}."] if misses else [in_doubt(standing)]
    if falls_short:
        reasons += [
            UNCERTIFIED * is_withheld,
            *why_not(job, log, certificate, meets=not misses),
            unsure,
            *log.notes * bool(misses),
        ]
    if certificate.lacks_margin and settings.assurance:
        log.note("No model within the limits had the margin that assurance asks for, so the fairest was returned.")
    flipped, levelled = [*side_effects.over_corrections(before, after)], [*side_effects.levelling_down(before, after)]
    conditions, unmet = list[Condition](), list[str]()
    if DEFAULT_METHOD in (settings.method.name, log.method):
        conditions, unmet = check_conditions(settings, job.rows, before, unfair=job.needs_repair)
    worse = side_effects.worsened(side_effects.changes(before, after))
    return LabelRepair(
        name=job.outcome.name or "",
        target_met=not misses and not standing,
        reason=" ".join(filter(None, reasons)) or (None if log.method else _UNCHANGED),
        rows_needed=job.sizes.rows_needed if falls_short else [],
        method=log.method,
        samples_used=log.chosen.samples,
        over_corrected=bool(flipped),
        levelled_down=bool(levelled),
        objective=log.evaluator.objective.description,
        conditions=conditions,
        warnings=[
            *flipped,
            *levelled,
            *worse,
            *([unsure] if unsure and log.method else []),
            *log.notes,
            *(unmet if log.method else []),
        ],
    )


def _listed_by_outcome(outcome: Outcome, log: SearchLog, before: Verified, after: Verified) -> dict[str, list[Any]]:
    """Give one outcome's entries in the result's lists, each with the outcome's name."""
    lists: dict[str, list[Any]] = {
        "changes": side_effects.changes(audit_of(outcome, before.result), audit_of(outcome, after.result)),
        "decision_changes": decision_changes(outcome, before.audit, after.audit),
        "search": log.search,
        "candidates": log.candidates,
        "frontier": log.frontier,
        "sweep": log.sweep,
    }
    for entry in itertools.chain(*lists.values()):
        entry.label = outcome.name
    return lists


def _most_of_each(needs: list[RowsNeeded]) -> list[RowsNeeded]:
    return list({tuple(need.group): need for need in sorted(needs, key=lambda need: need.rows)}.values())


def _about_each(parts: list[LabelRepair]) -> str:
    return _joined({part.name: part.reason for part in parts if part.reason})


def _why_not_met(parts: list[LabelRepair], after: AuditResult) -> str | None:
    """A label that was left alone is verified too, since only the saved file can show that it has not moved."""
    missed = {part.name: str(part.reason) for part in parts if not part.target_met}
    repaired = {part.name for part in parts}
    for name in (label.name for label in after.labels if label.name not in repaired):
        if missed_targets(after.of_label(name)):
            missed[name] = "It met its targets before the repair, and misses them in the saved file."
    return _joined(missed) or in_doubt(after.doubts)


def _joined(by_label: dict[str, str]) -> str:
    reasons = [f"{about_labels([name])} {reason}" if name else reason for name, reason in by_label.items()]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"These labels missed too: {listed([*by_label][_MOST_REASONS:])}."]
    return " ".join(reasons)
