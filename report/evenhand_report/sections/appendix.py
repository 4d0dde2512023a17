"""What every report ends with: warnings, definitions and provenance."""

import json

from evenhand_report.blocks import Bullets, CodeBlock, DescriptionList, Section
from evenhand_report.figures import UNDEFINED
from evenhand_report.glossary import heading, term
from evenhand_report.sections.groups import shown_rates
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.rows import RowCounts

_VERDICTS = {
    "Pass, fail, inconclusive": (
        "A target passes when its whole interval meets it, fails when none of it does, and is otherwise inconclusive. "
        "A target on the estimate alone ignores the interval. While a doubt stands, nothing passes."
    ),
}
_ALWAYS = {
    "Interval": "The range of true values that fit these rows. It allows for chance, not for wrong or skewed data.",
    "Points": "Percentage points: from 60% to 70% is 10 points.",
    UNDEFINED: "The figure cannot be computed from these rows. It never counts as 0, or as a pass.",
}
_OF_CONTROLS = {
    "Stratum, strata": "A stratum is the rows that agree in every control column, such as those of one department."
}
_OF_EXPLANATIONS = {
    "Shapley value": "An input's share of the gap: the change that it makes, averaged over all orders of the inputs."
}
_LOG_ODDS = {
    "Log-odds": "A model's score before it becomes a probability. 0 is an even chance, and 0.7 more doubles the odds."
}
_ROW_COUNTS = {
    "read": "read",
    "predicted": "predicted",
    "not_needed": "not needed for the verdict",
    "missing_group": "with a blank group",
    "missing_label": "with a blank label",
    "missing_prediction": "with no prediction",
    "without_terms": "with no term to swap",
    "filtered_out": "filtered out",
    "unmatched": "with no match",
    "unmatched_in_join": "with no match in the joined table",
    "skipped": "skipped as bad",
}


def _definitions(audit: AuditResult | None) -> DescriptionList:
    metrics = ["accuracy", "amplification_factor"]
    if audit is not None:
        metrics = [*(target.measure for target in audit.targets), *shown_rates(audit)]
        metrics += [metric for breakdown in audit.breakdowns for metric in breakdown.disparities]
        metrics += ["amplification_factor"] if audit.amplification else []
    meanings = {heading(metric): term(metric).meaning for metric in metrics if term(metric).meaning}
    if audit and any(target.control_for for target in audit.targets):
        meanings |= _OF_CONTROLS
    if audit and audit.explanation:
        meanings |= _OF_EXPLANATIONS | (_LOG_ODDS if "log-odds" in audit.explanation.scale else {})
    return DescriptionList((_VERDICTS if audit and audit.targets else {}) | _ALWAYS | meanings)


def _provenance(provenance: Provenance, rows: RowCounts) -> Section:
    facts = {
        "Rows": ", ".join(f"{count:,} {_ROW_COUNTS.get(name, name.replace('_', ' '))}" for name, count in rows if count)
    }
    hashes = {
        "Checkpoint": provenance.checkpoint_sha256,
        "Adapter": provenance.adapter_sha256,
        "Judge": provenance.judge_sha256,
        "Judge's adapter": provenance.judge_adapter_sha256,
    }
    facts |= {name: f"SHA-256 {sha256}" for name, sha256 in hashes.items() if sha256}
    for number, (uri, digest) in enumerate(provenance.data_sha256.items(), start=1):
        facts[f"Data {number}" if len(provenance.data_sha256) > 1 else "Data"] = f"{uri}, SHA-256 {digest}"
    facts["Seed and device"] = f"{provenance.seed}, {provenance.device}"
    if provenance.lower_precision:
        facts["Precision"] = f"{provenance.lower_precision}, with close calls run again in single precision"
    facts["Versions"] = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    spec = json.dumps(provenance.spec, indent=2, ensure_ascii=False).split("\n")
    return Section("Provenance", [DescriptionList(facts), CodeBlock("The spec, with its defaults", spec)])


def appendix_sections(
    warnings: list[str], audit: AuditResult | None, provenance: Provenance, rows: RowCounts
) -> list[Section]:
    return [
        Section("Warnings", [Bullets(warnings)] if warnings else []),
        Section("Definitions", [_definitions(audit)]),
        _provenance(provenance, rows),
    ]
