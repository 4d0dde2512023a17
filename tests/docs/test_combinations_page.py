"""The page of features that cannot go together lists exactly those that a spec refuses."""

from pathlib import Path

from evenhand_schemas.specs.conflicts import CONFLICTS, TASK_LIMITS

PAGE = Path(__file__).parents[2] / "docs/reference/combinations.md"


def named(features):
    return ", ".join(name if " " in name else f"`{name}`" for name in features)


def refused_rows():
    return [
        *(f"| {named([each.feature])} | any task but {named(each.tasks)} | {each.reason} |" for each in TASK_LIMITS),
        *(f"| {named([each.feature])} | {named(each.others)} | {each.reason} |" for each in CONFLICTS),
    ]


def test_the_page_has_each_refusal_with_its_reason():
    rows = [line for line in PAGE.read_text().splitlines() if line.startswith("|")][2:]
    assert [row for row in rows if not row.endswith("† |")] == refused_rows()
