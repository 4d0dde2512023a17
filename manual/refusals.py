"""The references of the doubts, and of the features that cannot go together."""

from collections.abc import Iterable

from evenhand_schemas.results.doubt_meanings import DOUBTS
from evenhand_schemas.specs.conflicts import CONFLICTS, TASK_LIMITS
from manual.markdown import page, table

# The engine finds these, since they depend on the table or the model.
_FOUND_LATER = [
    (
        "`control_for`, `explain`, `local_law_144`, `per_group`, a study",
        "a column of theirs whose groups overlap or are estimated",
        "Each needs each row to be in one known group of that column.",
    ),
    (
        "estimated groups",
        "groups that overlap",
        "Their intersection would need the chance of each combination of memberships.",
    ),
    (
        "`control_for`",
        "a target on ROC AUC or balanced accuracy",
        "Only a rate or a mean can be standardised.",
    ),
    (
        "`control_for`",
        "estimated groups with no known row",
        "Strata are compared on the rows whose group is known.",
    ),
    (
        "`select_top`",
        "more than two classes",
        "A quota chooses between two classes.",
    ),
    (
        "`local_law_144`",
        "a quota that splits a tie",
        "The law's tables count whole people.",
    ),
    (
        "`compare`, `explain`",
        "`amplification` with no trained model",
        "There is no model to compare or to explain.",
    ),
    (
        "`baseline`",
        "a baseline of which only one is multi-label",
        "The two audits have no outcome in common.",
    ),
]


def doubts_page() -> str:
    rows = (
        [f"`{code}`", each.cause + " †" * each.is_about_unjudged_rows, each.remedy] for code, each in DOUBTS.items()
    )
    return page(
        "Doubts",
        "While [a doubt](../verdicts.md#if-there-is-a-doubt) stands, nothing passes. One that is marked † follows "
        "[the rule for unjudged rows](../verdicts.md#if-rows-were-not-judged).",
        table(["code", "it is raised when", "what to do"], rows),
    )


def combinations_page() -> str:
    rows = [
        *([_named([each.feature]), f"any task but {_named(each.tasks)}", each.reason] for each in TASK_LIMITS),
        *([_named([each.feature]), _named(each.others), each.reason] for each in CONFLICTS),
        *([feature, others, f"{reason} †"] for feature, others, reason in _FOUND_LATER),
    ]
    return page(
        "What cannot go together",
        "Any two features work together, except for these pairs. A spec that has one is refused before anything runs. "
        "A reason marked † depends on the table or the model, so the job fails with it once those have been read.",
        table(["feature", "it cannot go with", "reason"], rows),
        "An option is also refused where it would mean nothing, such as a threshold beside a quota.",
    )


def _named(features: Iterable[str]) -> str:
    return ", ".join(name if " " in name else f"`{name}`" for name in features)
