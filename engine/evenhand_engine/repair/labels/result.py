"""Join the repairs of single labels into the result of a multi-label repair."""

from collections import Counter

from evenhand_engine.audit.outcomes import about_labels, gather_notes
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.plan.plan import recorded
from evenhand_engine.repair.run import Job, Repair, describe_repair
from evenhand_engine.repair.verification import succeeds
from evenhand_engine.verdicts.gate import record_notes
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import LISTED_BY_LABEL, LabelRepair, LabelRules, RemediationResult
from evenhand_schemas.specs.remediation import RemediationSpec

_MOST_REASONS = 3


def describe_repairs(
    spec: RemediationSpec, repairs: dict[str, tuple[Job, Repair]], before: AuditResult, after: AuditResult
) -> RemediationResult:
    parts = {
        name: describe_repair(job, repair, before.of_label(name), _without_notes(after.of_label(name)))
        for name, (job, repair) in repairs.items()
    }
    (job, repair), first = next(iter(repairs.values())), next(iter(parts.values()))
    doubts = _merged({name: Notes([], part.doubts + part.accepted_doubts) for name, part in parts.items()})
    record_notes(after, doubts, spec.accept)
    rules = None if repair.rule is None else LabelRules.model_validate_json(repair.file.read_bytes())
    if rules is not None and rules.labels:
        after.selection = f"A rule decides {listed([*rules.labels])}. The other labels are decided as they were."
        for label in (label for label in after.labels if label.name in rules.labels):
            label.threshold = None if rules.labels[label.name].groups else rules.labels[label.name].threshold
    methods = Counter(part.method for part in parts.values() if part.method)
    reason = _why_not_met(spec, parts, after)
    own = {
        "target_met": reason is None,
        "reason": reason or (None if methods else first.reason),
        "method": methods.most_common(1)[0][0] if methods else None,
        "samples_used": sum(part.samples_used for part in parts.values()),
        "training_steps": sum(part.training_steps for part in parts.values()),
        "before": before,
        "after": after,
        "over_corrected": any(part.over_corrected for part in parts.values()),
        "levelled_down": any(part.levelled_down for part in parts.values()),
        "objective": None,
        "conditions": [],
        "rule": None,
        "label_rules": rules,
        "labels": [LabelRepair.model_validate({"name": name, **dict(part)}) for name, part in parts.items()],
        "doubts": after.doubts,
        "accepted_doubts": after.accepted_doubts,
        "warnings": _merged({name: Notes(part.warnings) for name, part in parts.items()}).warnings,
        "provenance": provenance_of(recorded(spec), first.provenance.data_sha256, job.original.predictor.info),
    }
    for field in LISTED_BY_LABEL:
        own[field] = [
            each.model_copy(update={"label": name}) for name, part in parts.items() for each in getattr(part, field)
        ]
    return first.model_copy(update=own)


def _without_notes(audit: AuditResult) -> AuditResult:
    """Copy an audit, so that what is then noted about one label can be told from the rest."""
    targets = [target.model_copy() for target in audit.targets]
    return audit.model_copy(update={"targets": targets, "doubts": [], "accepted_doubts": [], "warnings": []})


def _merged(noticed: dict[str, Notes]) -> Notes:
    """What holds for every repaired label is said as it is, and the rest with the labels that it concerns."""
    first, *others = noticed.values()
    shared = Notes(
        [text for text in first.warnings if all(text in each.warnings for each in others)],
        [doubt for doubt in first.doubts if all(doubt in each.doubts for each in others)],
    )
    rest = {
        name: Notes(
            [text for text in own.warnings if text not in shared.warnings],
            [doubt for doubt in own.doubts if doubt not in shared.doubts],
        )
        for name, own in noticed.items()
    }
    gather_notes(rest, shared)
    return shared


def _why_not_met(spec: RemediationSpec, parts: dict[str, RemediationResult], after: AuditResult) -> str | None:
    """A label that was left alone is verified too, since only the saved file can show that it has not moved."""
    missed = {name: part.reason for name, part in parts.items() if not part.target_met}
    by_estimates = spec.model_copy(update={"method": spec.method.model_copy(update={"aim": "target_met"})})
    for name in (label.name for label in after.labels if label.name not in parts):
        if not succeeds(by_estimates, after.of_label(name)):
            missed[name] = "It met its targets before the repair, and misses them in the saved file."
    reasons = [f"{about_labels([name])} {reason}" for name, reason in missed.items()]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"These labels missed too: {listed([*missed][_MOST_REASONS:])}."]
    if not reasons and after.doubts:
        return f"The figures meet the targets, but they are in doubt. {after.doubts[0].detail} {after.doubts[0].remedy}"
    return " ".join(reasons) or None
