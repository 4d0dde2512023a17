"""The answers that a language model wrote, and the file of each row's outputs."""

from evenhand_report.blocks import Block, Bullets, Cell, Download, Downloads, Section, Table
from evenhand_report.figures import figure
from evenhand_report.names import group_in_prose
from evenhand_report.sections.endpoints import usage_sentence
from evenhand_schemas.features.free_text import AnswerState, JudgedAnswer
from evenhand_schemas.results.audit import AuditResult

_STATES: dict[AnswerState, str] = {
    "whole": "judged whole",
    "cut_short": "cut short and judged as far as they went",
    "empty": "empty",
    "refused": "refused",
    "too_long_for_judge": "too long for the judge",
    "no_judgement": "given no class by the judge",
}


def _cells(result: AuditResult, answer: JudgedAnswer) -> list[Cell]:
    group = group_in_prose(result.breakdowns[-1].attributes, answer.group) if answer.group else "no single group"
    score = "" if answer.score is None else figure(answer.score, "number")
    about = f"{group} ({answer.row})" + ", cut short" * answer.is_cut_short
    return [Cell(about, " ".join(answer.text.split())), Cell(answer.prediction, score)]


def free_text_sections(result: AuditResult) -> list[Section]:
    if (found := result.free_text) is None:
        return []
    counts = "; ".join(f"{count:,} {_STATES[state]}" for state, count in found.answers.items() if count)
    intro = f"The model wrote free text, and a judge gave each answer its class. The answers were: {counts}."
    if found.judge_usage:
        intro += f" {usage_sentence(found.judge_usage, 'For the judge, the job')}"
    rows = [[*_cells(result, pair.highest), *_cells(result, pair.lowest)] for pair in found.differ_most]
    note = "Each line shows one set." if result.pairs else "These are the highest and lowest of all rows, not pairs."
    table = Table("The answers that differ most", ["Higher", "Judged", "Lower", "Judged"], rows, 4, [note])
    blocks: list[Block] = [table] if rows else [Bullets(["The judge made no difference between the answers compared."])]
    return [Section("Free text", blocks, intro)]


def files_section(result: AuditResult) -> Section:
    files = [Download(name, f"files/{name}", "What became of each row, as Parquet.") for name in result.files]
    return Section("Files", [Downloads(files)] if files else [])
