"""A result as test cases, for a CI system to show."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evenhand_report.blocks import Cell, Summary, doubt_sentence
from evenhand_report.figures import requirement
from evenhand_report.names import isolate_right_to_left, joined, printable
from evenhand_report.outline import Result, judged_audit, summarise
from evenhand_report.sections.amplification import effect_sentence
from evenhand_report.sections.audit import asked_sections
from evenhand_report.sections.baseline import change_sentence, worse_changes
from evenhand_report.sections.decision_changes import decision_tables
from evenhand_report.sections.headline import target_sentence
from evenhand_report.sections.strata import control_sentence
from evenhand_report.sections.targets import qualifiers
from evenhand_report.sections.thresholds import thresholds_section
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.results.study import StudyResult
from evenhand_schemas.results.targets import TargetResult

_MOST_LINES = 61


@dataclass(frozen=True)
class _Case:
    name: str
    message: str
    status: Literal["pass", "fail", "inconclusive", "missed", "doubt", "skipped"]


def _target_case(audit: AuditResult, target: TargetResult, *, skip_inconclusive: bool) -> _Case:
    name = f"{target.measure} by {joined(target.attributes)} is {requirement(target)}{qualifiers(target)}"
    if target.label is not None:
        name, audit = f"{target.label}: {name}", audit.of_label(target.label)
    message = target_sentence(audit, target) + (f" {control_sentence(audit, target)}" if target.control_for else "")
    is_excused = target.advisory or (skip_inconclusive and target.verdict == "inconclusive")
    return _Case(name, message, "skipped" if is_excused and target.verdict != "pass" else target.verdict)


def _table_lines(result: Result) -> Iterator[str]:
    """The tables of the explanation, the strata, the thresholds and a repair's changed predictions, as plain lines."""
    audit = judged_audit(result)
    sections = [*asked_sections(audit), thresholds_section(audit)] if audit else []
    tables = [table for section in sections for table in section.tables()]
    for table in tables + (decision_tables(result) if isinstance(result, RemediationResult) else []):
        yield table.title
        for name, *cells in table.rows[:_MOST_LINES]:
            named = (f"{column} {_plain(cell)}" for column, cell in zip(table.header[1:], cells, strict=True))
            yield f"  {_plain(name)}: {', '.join(named)}"
        yield from [f"  The full report has all {len(table.rows):,} lines."] * (len(table.rows) > _MOST_LINES)
        yield from table.notes


def _plain(cell: Cell) -> str:
    return f"{cell.text} ({cell.note})" if cell.note else cell.text


def _cases(result: Result, summary: Summary, *, skip_inconclusive: bool) -> list[_Case]:
    if isinstance(result, StudyResult):
        return [
            _Case(each.name, effect_sentence(each.difficulty.k) if each.difficulty else each.reason or "", "skipped")
            for each in result.settings
        ]
    audit = result.after if isinstance(result, RemediationResult) else result
    cases = [_target_case(audit, target, skip_inconclusive=skip_inconclusive) for target in audit.targets]
    cases = cases or [_Case("fairness", "No target was set, so nothing was judged.", "skipped")]
    if isinstance(result, RemediationResult):
        name = "the estimates meet every target within the accuracy allowed"
        cases.append(_Case(name, summary.headline, "missed" if result.outcome == "missed" else "pass"))
    return cases + [_Case(f"no doubt: {doubt.code}", doubt_sentence(doubt), "doubt") for doubt in summary.doubts]


def _text(text: str) -> str:
    return isolate_right_to_left(printable(text))


def to_junit(result: Result, *, allow_inconclusive: bool = False) -> str:
    """Writes a case for each target on each breakdown. What was not judged is skipped, and never shows as passed."""
    summary, audit = summarise(result), judged_audit(result)
    cases = _cases(result, summary, skip_inconclusive=allow_inconclusive and not summary.doubts)
    skipped = sum(case.status == "skipped" for case in cases)
    failures = sum(case.status not in ("pass", "skipped") for case in cases)
    totals = {"tests": str(len(cases)), "failures": str(failures), "errors": "0"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=summary.title, skipped=str(skipped))
    for case in cases:
        element = SubElement(suite, "testcase", classname="evenhand", name=printable(case.name))
        if case.status == "skipped":
            SubElement(element, "skipped", message=_text(case.message))
        elif case.status != "pass":
            SubElement(element, "failure", type=case.status, message=_text(case.message))
        SubElement(element, "system-out").text = _text(case.message)
    lines = [summary.headline, *summary.details, *map(change_sentence, worse_changes(audit) if audit else [])]
    lines += [*summary.doubt_sentences, *summary.next_steps, summary.scope, *summary.warnings]
    SubElement(suite, "system-out").text = "\n".join(map(_text, [*dict.fromkeys(lines), *_table_lines(result)]))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
