"""What a result says about whose model it measured, and about the rows that it could not judge."""

from evenhand_report.blocks import Cell, Section, Table
from evenhand_report.figures import counted
from evenhand_report.names import group_in_prose, in_words
from evenhand_schemas.results.audit import AuditResult

_MOST_GROUPS_NAMED = 5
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


def small_group_sentences(result: AuditResult) -> list[str]:
    """A verdict says nothing of a group that `min_group_size` left out, so the box that gives it must name them."""
    judged = [target.attributes for target in result.targets if not target.advisory and not target.info.is_overall]
    names = [
        f"{group_in_prose(breakdown.attributes, group.values)} ({counted(group.n, 'row')})"
        for breakdown in result.breakdowns
        for group in breakdown.groups
        if breakdown.attributes in judged and not group.judged
    ]
    if (rest := len(names) - _MOST_GROUPS_NAMED) > 1:
        names[_MOST_GROUPS_NAMED:] = [f"{rest:,} more groups"]
    return [f"The verdict does not cover {in_words(names)}, which min_group_size leaves out."] if names else []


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
