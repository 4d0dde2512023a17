"""The report of a multi-label audit. It opens on the labels that fail, and shows only a few labels in full."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evenhand_report.blocks import Block, Cell, Folded, Section, Summary, Table
from evenhand_report.figures import counted
from evenhand_report.glossary import heading, term
from evenhand_report.names import in_words, joined
from evenhand_report.plots import IntervalPlot, IntervalRow
from evenhand_report.sections.advice import next_steps, rows_needed
from evenhand_report.sections.audit import audit_sections, scope_of, warnings_of
from evenhand_report.sections.baseline import worse_changes
from evenhand_report.sections.comparison import comparison_sections, comparison_sentence
from evenhand_report.sections.group_sources import estimated_sentence
from evenhand_report.sections.groups import groups_table
from evenhand_report.sections.headline import target_details, target_sentence, widest_gap_sentence
from evenhand_report.sections.optional import optional_sections
from evenhand_report.sections.targets import judged_cell, qualifiers, rule_of, verdict_cell
from evenhand_schemas.results.audit import AuditResult, LabelResult
from evenhand_schemas.results.deciding import urgency
from evenhand_schemas.results.targets import FEW_ROWS, TargetResult

MOST_IN_FULL, MOST_LINES = 3, 20
_MOST_NAMED = 5


def quoted(names: Sequence[str]) -> str:
    """Names a few labels in a sentence, and counts the rest."""
    rest = len(names) - _MOST_NAMED
    return in_words([*(f"“{name}”" for name in names[:_MOST_NAMED]), *[f"{rest:,} more"] * (rest > 0)])


def label_audit(result: AuditResult, name: str) -> AuditResult:
    """One label as a binary audit, whose sentences take that label for the outcome."""
    dataset = result.provenance.spec.get("dataset")
    spec = result.provenance.spec | {"dataset": (dataset if isinstance(dataset, dict) else {}) | {"label": name}}
    return result.of_label(name).model_copy(update={"provenance": result.provenance.model_copy(update={"spec": spec})})


def _widest_gap(result: AuditResult) -> dict[str, float]:
    """Each label's gap among the groups that are not tiny."""

    def gap(label: LabelResult, rate: str) -> float:
        groups = [group for group in label.breakdowns[0].groups if group.judged]
        groups = large if len(large := [group for group in groups if group.n >= FEW_ROWS]) > 1 else groups
        values = [value for group in groups if (value := group.metrics[rate].value) is not None]
        return max(values, default=0) - min(values, default=0)

    return {label.name: gap(label, "accuracy") or gap(label, "selection_rate") for label in result.labels}


def ranked_labels(result: AuditResult) -> list[str]:
    """The labels with the worst targets come first. Those with no target follow, by their widest gap."""
    gaps = _widest_gap(result)
    judged = (str(target.label) for target in sorted(result.targets, key=urgency))
    return list(dict.fromkeys([*judged, *sorted(gaps, key=lambda name: -gaps[name])]))


def _in_full(result: AuditResult) -> list[str]:
    """The labels that fail or else are inconclusive. Where there are none, the one that came closest."""
    verdicts, ranked = {label.name: label.verdict for label in result.labels}, ranked_labels(result)
    holding = [name for name in ranked if verdicts[name] == result.verdict and result.verdict not in ("pass", None)]
    return holding[:MOST_IN_FULL] or ranked[:1]


def _headline(result: AuditResult) -> str:
    verdicts = {label.name: label.verdict for label in result.labels if label.verdict}
    names, total = [name for name in ranked_labels(result) if verdicts.get(name) == result.verdict], len(verdicts)
    count = f"{len(names):,} of {counted(total, 'label')}"
    if result.verdict == "fail":
        return f"{count} fail{'s' * (len(names) == 1)}: {quoted(names)}."
    if result.verdict is None:
        return f"{counted(len(result.labels), 'label')} measured, with no verdict."
    if result.doubts:
        return "No label fails, but the figures are in doubt, so this cannot pass."
    if result.verdict == "inconclusive":
        return f"No label fails, but these rows cannot decide {count}: {quoted(names)}."
    judged = " that a target judges" * (total < len(result.labels))
    return f"Every label{judged} meets its targets: {count}."


def _details(result: AuditResult) -> list[str]:
    details = []
    for place, name in enumerate(_in_full(result)):
        audit = label_audit(result, name)
        target = audit.deciding_target
        lead = f"Closest to its bound is “{name}”" if result.verdict == "pass" else f"“{name}”"
        sentences = [target_sentence(audit, target) if target else widest_gap_sentence(audit)]
        details.append(
            " ".join([f"{lead}:", *sentences, *(target_details(audit, target) if target and not place else [])])
        )
    counts = Counter(label.verdict for label in result.labels)
    if result.verdict == "fail" and (counts["pass"] or counts["inconclusive"]):
        details.append(
            f"Labels that pass: {counts['pass']:,}. Labels that are inconclusive: {counts['inconclusive']:,}."
        )
    advised = (str(target.label) for target in result.targets if target.advisory and target.verdict == "fail")
    remarks = {
        "The verdict does not cover {}.": [
            label.name for label in result.labels if result.verdict and not label.verdict
        ],
        "All rows get the same prediction for {}, so no group can differ in it.": [
            label.name for label in result.labels if label.is_constant
        ],
        "An advisory target fails for {}.": list(dict.fromkeys(advised)),
        "Since the earlier audit, some group is worse off for {}.": [
            label.name for label in result.labels if label.baseline and worse_changes(result.of_label(label.name))
        ],
    }
    details += [text.format(quoted(names)) for text, names in remarks.items() if names]
    return details + ([estimated_sentence(result.estimated_groups)] if result.estimated_groups else [])


def target_cells(target: TargetResult) -> list[Cell]:
    measure = f"{heading(target.measure)} by {joined(target.attributes)}{qualifiers(target)}"
    return [Cell(str(target.label)), Cell(measure, rule_of(target))]


def _targets_table(title: str, targets: list[TargetResult], total: int) -> Table:
    rows = [[*target_cells(each), judged_cell(each), verdict_cell(each)] for each in targets]
    notes = [f"These are the worst {len(rows):,} of {total:,}. The HTML and CSV reports have them all."]
    return Table(title, ["Label", "Target", "Value", "Verdict"], rows, 2, notes * (len(rows) < total))


def _of_all_labels(result: AuditResult) -> list[Section]:
    return [*comparison_sections(result), *optional_sections(result)]


def labels_summary(result: AuditResult) -> Summary:
    names, targets = _in_full(result), sorted(result.targets, key=urgency)
    steps = next_steps(label_audit(result, names[0]))
    if result.verdict == "inconclusive" and not result.doubts:
        own = rows_needed(label_audit(result, names[0]))
        steps = [steps[0], *rows_needed(result), *(f"For “{names[0]}”: {step}" for step in steps[1 + len(own) :])]
    elif result.verdict == "fail" and not result.doubts:
        steps = [steps[0], *(f"For “{names[0]}”: {step}" for step in steps[1:])]
    tables = [
        replace(table, title=f"“{name}”: {table.title}")
        for name, audit in ((name, result.of_label(name)) for name in names)
        for table in (groups_table(audit, breakdown) for breakdown in audit.breakdowns)
    ]
    tables += [table for section in _of_all_labels(result) for table in section.tables()]
    return Summary(
        title="Fairness audit",
        outcome=result.outcome,
        headline=_headline(result),
        details=_details(result) + ([comparison_sentence(result.comparison)] if result.comparison else []),
        doubts=result.doubts,
        accepted_doubts=result.accepted_doubts,
        next_steps=steps,
        scope=scope_of(result, result.provenance),
        verdict_table=_targets_table("Targets", targets[:MOST_LINES], len(targets)) if targets else None,
        tables=tables,
        warnings=warnings_of(result.warnings, steps, [*result.doubts, *result.accepted_doubts]),
    )


def _target_plots(result: AuditResult) -> list[Block]:
    """A plot for each target on each breakdown, with a row for each of the worst labels."""
    alike: dict[tuple[str, str], list[TargetResult]] = {}
    for target in sorted(result.targets, key=urgency):
        measure = target_cells(target)[1]
        alike.setdefault((measure.text, measure.note), []).append(target)
    return [
        IntervalPlot(
            title,
            term(targets[0].measure).unit,
            [
                IntervalRow(
                    str(each.label), [each], verdict_cell(each).text * each.advisory, verdict_cell(each).outcome
                )
                for each in targets[:MOST_LINES]
            ],
            f"Shaded: the target, {rule}. The end of an interval that could fail allows for the number of labels."
            + f" These are the worst {MOST_LINES} of {len(targets):,} labels." * (len(targets) > MOST_LINES),
            band=(targets[0].min, targets[0].max),
            bounds=(targets[0].min, targets[0].max),
        )
        for (title, rule), targets in alike.items()
    ]


def every_label_section(result: AuditResult) -> Section:
    labels, targets = {label.name: label for label in result.labels}, sorted(result.targets, key=urgency)
    rates, gaps = ("selection_rate", "accuracy"), ("demographic_parity_difference", "accuracy_gap")
    rows = [
        [
            Cell(name),
            *(Cell.of(labels[name].overall.metrics[rate], "share") for rate in rates),
            *(Cell.of(labels[name].breakdowns[0].disparities[gap], "points") for gap in gaps),
        ]
        for name in ranked_labels(result)
    ]
    title = f"Overall rates, and gaps by {joined(result.breakdowns[0].attributes)}"
    tables = [_targets_table("Targets", targets, len(targets))] * bool(targets)
    tables.append(Table(title, ["Label", *map(heading, (*rates, *gaps))], rows))
    blocks: list[Block] = [Folded(table) if len(table.rows) > MOST_LINES else table for table in tables]
    return Section("Every label", blocks, "The CSV report has the rates of every group for every label.")


def of_label_sections(name: str, sections: list[Section]) -> list[Section]:
    return [replace(section, title=f"“{name}”: {section.title}") for section in sections]


def labels_sections(result: AuditResult) -> list[Section]:
    # The first section of a label's own report is its targets, which the plots here have shown already.
    in_full = (of_label_sections(name, audit_sections(label_audit(result, name))[1:]) for name in _in_full(result))
    return [
        Section("Against the target", _target_plots(result)),
        *_of_all_labels(result),
        every_label_section(result),
        *(section for sections in in_full for section in sections),
    ]
