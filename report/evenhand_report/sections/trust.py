"""What a result says about whose model it measured, and about the rows that it could not judge."""

from evenhand_report.blocks import Cell, Section, Table
from evenhand_report.names import in_words
from evenhand_schemas.results.audit import AuditResult

_HOW_TO_CONFIRM = "To confirm it, add a few hundred of your own scores or predictions for these rows."
_FINDINGS = {
    "like_the_others": "They look like the other rows.",
    "cannot_change_a_pass": "They could not change a pass.",
    "in_doubt": "They raise a doubt.",
}


def model_sentences(result: AuditResult) -> list[str]:
    check = result.prediction_check
    how = f"It agrees with your own outputs on {check.compared:,} rows." if check else "It is the one that you gave."
    state = {
        "confirmed": f"Model check: confirmed. {how}",
        "consistent": f"Model check: consistent with the labels and with its own file. {_HOW_TO_CONFIRM}",
        "unchecked": f"Model check: unchecked, so it may not behave as your own code does. {_HOW_TO_CONFIRM}",
    }
    read = f"The model reads {in_words(result.attributes_read)} as an input, so it can treat people by that directly."
    return [*([state[result.model_check]] if result.model_check else []), *[read] * bool(result.attributes_read)]


def unjudged_sections(result: AuditResult) -> list[Section]:
    rows = [
        [Cell(f"Rows that {each.reason}"), Cell(_FINDINGS[each.finding]), Cell(f"{each.rows:,}")]
        for each in result.unjudged_rows
    ]
    intro = (
        "A pass stands if these rows look like the others in what is known of them, or if the least fair way to fill "
        "them in would still pass."
    )
    table = Table("By reason", ["Rows", "Finding", "Count"], rows, word_columns=2)
    return [Section("Rows that were not judged", [table], intro)] if rows else []
