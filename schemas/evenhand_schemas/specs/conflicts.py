"""The pairs of features that cannot go together, each with its reason. Every other pair works."""

from collections.abc import Collection
from typing import NamedTuple


class Conflict(NamedTuple):
    feature: str
    others: tuple[str, ...]
    reason: str


class TaskLimit(NamedTuple):
    feature: str
    tasks: tuple[str, ...]
    """The only tasks that it is for."""

    reason: str


_UNSURE_GROUPS = ("memberships", "group_probabilities", "bisg")
_ONE_ANSWER = ("classification", "regression")
_NUMERIC_ANSWERS = (*_ONE_ANSWER, "multilabel")
_WHOLE_ROWS = "The rows of a set are compared by their groups, so each row must be in one known group."

TASK_LIMITS = [
    TaskLimit(
        "select_top",
        ("classification",),
        "A quota chooses between two classes. To select by a quantity, name it in dataset.score.",
    ),
    TaskLimit("prompt", ("classification",), "A prompt asks for one of model.classes."),
    TaskLimit("amplification", ("classification",), "It trains classifiers, and compares their accuracies."),
    TaskLimit("explain", _ONE_ANSWER, "It splits the gap in one number a row. Audit one label alone to explain it."),
    TaskLimit("local_law_144", _ONE_ANSWER, "Its tables are about one decision or score. Audit one label alone."),
    TaskLimit("an endpoint", _NUMERIC_ANSWERS, "No protocol carries other answers. Put the predictions in the table."),
    TaskLimit("pair_by", _NUMERIC_ANSWERS, "Rows are compared on a class or a number."),
    TaskLimit("swap", _NUMERIC_ANSWERS, "Rows are compared on a class or a number."),
]

CONFLICTS = [
    Conflict("pair_by", _UNSURE_GROUPS, _WHOLE_ROWS),
    Conflict("swap", _UNSURE_GROUPS, _WHOLE_ROWS),
    Conflict(
        "swap",
        ("select_top", "amplification", "explain", "local_law_144", "compare"),
        "Those are about real rows, and swap makes copies of them.",
    ),
    Conflict("explain", ("an endpoint", "prompt"), "It runs a table model on many made-up rows."),
    Conflict("amplification", ("an endpoint", "prompt", "adapter"), "It trains the whole model anew."),
    Conflict(
        "amplification", _UNSURE_GROUPS, "It trains a model on each group, so each row must be in one known group."
    ),
    Conflict("amplification", ("select_top",), "The models that it trains each predict their likeliest class."),
    Conflict("amplification", ("pair_by",), "It draws rows group by group. Name those columns in cluster."),
    Conflict("labels_pending", ("amplification", "situation"), "Those read the labels before anything is measured."),
    Conflict("a monitor", _UNSURE_GROUPS, "An alarm's error rate holds only for groups that share no rows."),
    Conflict(
        "a monitor", ("select_top",), "A quota ties a batch's rows together, and an alarm needs independent rows."
    ),
    Conflict("a monitor", ("stop_early",), "A batch that stops because of its own rates would give biased counts."),
    Conflict("a monitor", ("quantiles",), "They would give each batch other groups, so give bins as cut points."),
    Conflict("a monitor", ("amplification",), "It measures how a model was trained, which no batch changes."),
]


def refuse_conflicts(features: Collection[str], task: str) -> None:
    for feature, tasks, reason in TASK_LIMITS:
        if feature in features and task not in tasks:
            raise ValueError(f'{feature} cannot go with the task "{task}". {reason}')
    for feature, others, reason in CONFLICTS:
        if feature in features and (other := next((name for name in others if name in features), None)):
            raise ValueError(f"{feature} cannot go with {other}. {reason}")
