"""What an endpoint was asked, and how often a language model gave no answer."""

from evenhand_report.blocks import Block, Cell, Folded, Section, Table
from evenhand_report.figures import counted
from evenhand_report.names import joined
from evenhand_schemas.features.endpoints import EndpointUsage
from evenhand_schemas.results.audit import AuditResult

_MOST_SHOWN = 30


def usage_sentence(usage: EndpointUsage, subject: str = "The job") -> str:
    sentence = f"{subject} sent {counted(usage.requests, 'request')}"
    sentence += f", of which {usage.retries:,} had to be sent again" * bool(usage.retries)
    if usage.prompt_tokens is not None:
        sentence += f", and used {counted(usage.prompt_tokens + (usage.completion_tokens or 0), 'token')}"
    return f"{sentence}."


def unanswered_sections(result: AuditResult) -> list[Section]:
    blocks: list[Block] = []
    for attributes in dict.fromkeys(tuple(group.attributes) for group in result.unanswered):
        rows = [
            [
                Cell(joined(each.values)),
                Cell(f"{each.asked:,}"),
                Cell(f"{each.unanswered:,}"),
                Cell.of(each.rate, "share"),
            ]
            for each in result.unanswered
            if tuple(each.attributes) == attributes
        ]
        table = Table(f"By {joined(attributes)}", ["Group", "Asked", "Unanswered", "Rate"], rows)
        blocks.append(table if len(rows) <= _MOST_SHOWN else Folded(table))
    what = "no answer that could be judged" if result.free_text else "none of the allowed answers"
    intro = f"The model refused these rows, or gave {what}. They count in no other figure."
    return [Section("Rows with no answer", blocks, intro)] if blocks else []
