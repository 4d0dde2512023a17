"""The sections of a repair's report, below its summary."""

from urllib.parse import quote

from evenhand_report.blocks import Cell, DescriptionList, Download, Downloads, Section, Table
from evenhand_report.figures import bounds_on, figure
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_report.sections.alternatives import alternatives_tables
from evenhand_report.sections.decision_changes import decision_tables
from evenhand_report.sections.endpoints import unanswered_sections
from evenhand_report.sections.groups import breakdown_section, classes_section
from evenhand_report.sections.pairs import pair_sections
from evenhand_report.sections.repair_summary import main_target, outcome_table
from evenhand_report.sections.search import search_section
from evenhand_report.sections.side_effects import overall_changes
from evenhand_report.sections.situations import balance_sections
from evenhand_report.sections.strata import strata_sections
from evenhand_report.sections.targets import target_plots
from evenhand_schemas.results.remediation import DecisionRule, RemediationResult

_FILES = {
    "samples.parquet": "The generated samples that the model was tuned on. On the command line, --samples saves them.",
    "row-weights.parquet": (
        "A weight for each training row, as a starting point for training in your own stack. That will not reproduce "
        "this repair, so audit what you train. On the command line, --row-weights saves them."
    ),
}


def _changes_table(result: RemediationResult) -> Table:
    rows = [
        [
            Cell(heading(change.metric) + f" by {joined(change.attributes)}" * bool(change.attributes)),
            *(
                Cell(figure(value, term(change.metric).unit, *bounds_on(result.after, change.metric)))
                for value in (change.before, change.after)
            ),
            Cell("worse" * change.worse),
        ]
        for change in sorted([*result.changes, *overall_changes(result)], key=lambda change: not change.worse)
    ]
    return Table("Overall figures and every disparity, targeted or not", ["Measure", "Before", "After", "Change"], rows)


def _rule_table(rule: DecisionRule) -> Table:
    rows = [[Cell(joined(group.values)), Cell(repr(group.threshold))] for group in rule.groups]
    rows.append([Cell("Everyone else" if rule.groups else "Everyone"), Cell(repr(rule.threshold))])
    return Table(f"Predict “{rule.positive_label}” from this score up", ["Group", "Threshold"], rows)


def downloads(result: RemediationResult) -> Downloads:
    model = result.model
    what = "The decision rule" if result.is_a_rule else "The model, in the format that it came in"
    what = "The adapter, for the unchanged base model" if model.file_name == "adapter.zip" else what
    first = Download(model.file_name, "model", f"{what}: {model.size_bytes:,} bytes, SHA-256 {model.sha256}.")
    card = Download("model-card.md", "model-card", "A page to ship with it: what was changed, and how it held.")
    return Downloads(
        [first, card, *(Download(name, f"files/{quote(name)}", _FILES.get(name, "")) for name in result.files)]
    )


def repair_sections(result: RemediationResult, *, with_files: bool = True) -> list[Section]:
    _, target = main_target(result)
    breakdowns = zip(result.before.breakdowns, result.after.breakdowns, strict=True)
    unmet = {
        f"It is not so that {each.condition[0].lower()}{each.condition[1:]}": each.detail
        for each in result.conditions
        if each.holds is False and result.method
    }
    return [
        Section("Before and after", [*target_plots(result.before, result.after), outcome_table(result)]),
        Section("Who is affected", list(decision_tables(result))),
        Section("What else moved", [_changes_table(result)]),
        *strata_sections(result.after),
        *pair_sections(result.after, " after the repair"),
        *unanswered_sections(result.after),
        *balance_sections(result.after.role_balance, " after the repair"),
        *(breakdown_section(result.after, after, before) for before, after in breakdowns),
        classes_section(result.before, result.after),
        Section("Alternatives", [*alternatives_tables(result)])
        if result.alternatives
        else search_section(result, target),
        Section("Why samplation may not suit this job", [DescriptionList(unmet)] if unmet else []),
        Section(
            "The repaired model",
            [*[downloads(result)] * with_files, *([_rule_table(result.rule)] if result.rule else [])],
        ),
    ]
