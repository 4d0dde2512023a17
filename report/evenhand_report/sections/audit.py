"""An audit's report."""

from typing import Any

from evenhand_report.blocks import Section, Summary
from evenhand_report.figures import bounds_on, counted
from evenhand_report.glossary import figure_kind, metrics_in_words
from evenhand_report.names import file_name, in_words, joined
from evenhand_report.sections.advice import next_steps
from evenhand_report.sections.amplification import accuracy_table, amplification_section, effect_sentence
from evenhand_report.sections.baseline import baseline_section, baseline_sentence, change_sentence, worse_changes
from evenhand_report.sections.calibration import calibration_sentences
from evenhand_report.sections.comparison import comparison_sections, comparison_sentence
from evenhand_report.sections.endpoints import unanswered_sections, usage_sentence
from evenhand_report.sections.explanation import explanation_section, explanation_sentence
from evenhand_report.sections.free_text import files_section, free_text_sections
from evenhand_report.sections.group_sources import estimated_sentence, overlap_sentence
from evenhand_report.sections.groups import breakdown_section, classes_section, groups_table
from evenhand_report.sections.headline import target_details, target_sentence, widest_gap_sentence
from evenhand_report.sections.operating_point import operating_point_section
from evenhand_report.sections.optional import optional_sections
from evenhand_report.sections.pairs import pair_sections, pair_sentences
from evenhand_report.sections.situations import balance_sections, balance_sentences
from evenhand_report.sections.strata import control_sentence, strata_sections
from evenhand_report.sections.targets import reference_tables, target_plots, targets_table
from evenhand_report.sections.thresholds import thresholds_section
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.targets import TargetResult

# The first screen names this many other failed targets, and this many rates that got worse.
_MOST_LISTED = 2


def _file_name(spec: dict[str, Any], field: str) -> str:
    return file_name((spec.get(field) or {}).get("uri") or "")


def _measured_dataset(spec: dict[str, Any]) -> dict[str, Any]:
    return spec.get("evaluation_dataset") or spec.get("dataset") or {}


def _merges(spec: dict[str, Any]) -> list[str]:
    return [
        f"By {attribute}, “{new}” takes in {in_words(list(map(str, old)))}."
        for attribute, merged in spec.get("group_map", {}).items()
        for new, old in merged.items()
    ]


def selection_sentence(result: AuditResult) -> str:
    """Says who counts as selected, and whether that is good for them."""
    fallback = (
        "" if result.positive_label is None else f"Rows that are predicted “{result.positive_label}” are selected."
    )
    return (result.selection or fallback) + " This outcome is adverse: people do not want it." * result.adverse


def scope_of(result: AuditResult, provenance: Provenance) -> str:
    """Names the files, so that a page which has been passed around still says what it is about."""
    model = _file_name(provenance.spec, "model")
    table = _file_name(provenance.spec, "evaluation_dataset") or _file_name(provenance.spec, "dataset")
    rows = counted(result.overall.n, "row") + f" of {table}" * bool(table)
    by = ", ".join(joined(breakdown.attributes) for breakdown in result.breakdowns)
    sentences = [f"Model: {model}."] * bool(model) + [f"Measured on {rows}, by {by}."]
    if result.filter:
        left_out = counted(result.rows.filtered_out, "row")
        sentences.append(f"Only rows where {in_words(result.filter)} were kept, which left out {left_out}.")
    if weight := _measured_dataset(provenance.spec).get("weight"):
        sentences.append(f"Each row counts by its weight in “{weight}”.")
    if count := _measured_dataset(provenance.spec).get("count"):
        sentences.append(f"Each row of the file stands for as many as “{count}” says.")
    sentences += _merges(provenance.spec)
    if policy := provenance.spec.get("policy"):
        name, _, version = str(policy).partition("@")
        sentences.insert(0, f"Policy: {name}, {f'version {version}' if version else 'from a file'}.")
    if missing := result.rows.missing_group:
        sentences.append(f"Of those, {missing:,} {'lacks' if missing == 1 else 'lack'} a group.")
    if spared := result.rows.not_needed:
        sentences.append(f"They were drawn at random. The verdict was decided without the other {spared:,}.")
    sentences += [
        overlap_sentence(each) for each in result.breakdowns if each.overlapping_rows and len(each.attributes) == 1
    ]
    sentences += [usage_sentence(result.usage)] if result.usage else []
    return " ".join([*sentences, selection_sentence(result)]).strip()


def warnings_of(warnings: list[str], steps: list[str], doubts: list[Doubt]) -> list[str]:
    """Leaves out each warning that only repeats a step or a doubt."""
    distinct = (text for text in dict.fromkeys(warnings) if not any(doubt.detail in text for doubt in doubts))
    return [text for text in map(metrics_in_words, distinct) if text not in " ".join(steps)]


def _listed(result: AuditResult, targets: list[TargetResult], label: str, headline: str, rest: str) -> list[str]:
    sentences = dict.fromkeys(target_sentence(result, target) for target in targets)
    lines = [f"{label}: {sentence}" for sentence in sentences if sentence != headline]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"{len(lines) - _MOST_LISTED} more {rest}. The list of targets has them all."]
    return lines


def _findings(result: AuditResult, target: TargetResult | None) -> list[str]:
    """What the spec asked for beside the targets, and how far the groups themselves can be trusted."""
    controlled = [each for each in [*filter(None, [target]), *result.targets] if each.control_for]
    judged = [each.attributes for each in result.targets if not each.advisory]
    unjudged = [joined(each.attributes) for each in result.breakdowns if each.attributes not in judged]
    # A target on k is judged on all the attributes together, without anyone choosing that.
    is_chosen = any(figure_kind(each.measure) != "training_runs" and not each.advisory for each in result.targets)
    return [
        *([f"The verdict does not cover {in_words(unjudged)}."] if unjudged and is_chosen else []),
        *(control_sentence(result, each) for each in controlled[:1]),
        *pair_sentences(result),
        *balance_sentences(result.role_balance),
        *([estimated_sentence(result.estimated_groups)] if result.estimated_groups else []),
        *([comparison_sentence(result.comparison)] if result.comparison else []),
        *([explanation_sentence(result.explanation)] if result.explanation else []),
    ]


def _opening_sentences(result: AuditResult) -> list[str]:
    """The headline, and then the details below it."""
    changes = [change_sentence(change) for change in worse_changes(result)[:_MOST_LISTED]]
    changes += [baseline_sentence(result)] if result.baseline else []
    bounds = bounds_on(result, "amplification_factor")
    factor = [effect_sentence(result.amplification.k, *bounds)] if result.amplification else []
    target = result.deciding_target
    # Where every target is advisory, those that pass are news too.
    advised = [each for each in result.targets if each.advisory and (each.verdict != "pass" or target is None)]
    advisory = _listed(result, advised, "Advisory only", "", "are advisory")
    calibration = calibration_sentences(result)
    if target is None:
        return [*calibration, *changes, *factor, *(advisory or [widest_gap_sentence(result)]), *_findings(result, None)]
    headline = target_sentence(result, target)
    failed = [each for each in result.targets if each.verdict == "fail" and not each.advisory]
    others = _listed(result, failed, "Also failed", headline, "failed")
    return [
        headline,
        *target_details(result, target),
        *_findings(result, target),
        *others,
        *calibration,
        *advisory,
        *changes,
        *factor,
    ]


def asked_sections(result: AuditResult) -> list[Section]:
    """The sections that answer the questions which follow a verdict."""
    explained = [explanation_section(result.explanation)] if result.explanation else []
    return [
        Section("Against the reference group", [*reference_tables(result)]),
        operating_point_section(result),
        *comparison_sections(result),
        *pair_sections(result),
        *free_text_sections(result),
        *unanswered_sections(result),
        *explained,
        *strata_sections(result),
        *balance_sections(result.role_balance),
    ]


def audit_summary(result: AuditResult) -> Summary:
    tables = [groups_table(result, breakdown) for breakdown in result.breakdowns]
    tables += [accuracy_table(result.amplification)] if result.amplification else []
    sections = [
        thresholds_section(result),
        baseline_section(result),
        *optional_sections(result),
        *asked_sections(result),
    ]
    tables += [table for section in sections for table in section.tables()]
    headline, *details = _opening_sentences(result)
    steps = next_steps(result)
    return Summary(
        title="Fairness audit",
        outcome=result.outcome,
        headline=headline,
        details=details,
        doubts=result.doubts,
        accepted_doubts=result.accepted_doubts,
        next_steps=steps,
        scope=scope_of(result, result.provenance),
        verdict_table=targets_table(result) if result.targets else None,
        tables=tables,
        warnings=warnings_of(result.warnings, steps, [*result.doubts, *result.accepted_doubts]),
    )


def audit_sections(result: AuditResult) -> list[Section]:
    return [
        Section("Against the target", target_plots(result)),
        *asked_sections(result),
        baseline_section(result),
        *([amplification_section(result.amplification)] if result.amplification else []),
        *(breakdown_section(result, breakdown) for breakdown in result.breakdowns),
        classes_section(result),
        thresholds_section(result),
        *optional_sections(result),
        files_section(result),
    ]
