"""The pairs of features that cannot go together, each with its reason. Every other pair works."""

from collections.abc import Collection
from typing import NamedTuple

from evenhand_schemas.methods import METHODS, REPAIRED_TASKS, RULE_METHOD, method_feature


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
        ("classification", "ranking"),
        "A quota chooses between two classes. To select by a quantity, name it in dataset.score.",
    ),
    *(TaskLimit(name, ("ranking",), 'To audit places in lists, set task to "ranking".') for name in ("list", "rank")),
    TaskLimit("several positive labels", ("classification", "labels"), "They merge the classes of one column."),
    TaskLimit("operating_point", ("classification",), "A threshold chooses between two classes."),
    TaskLimit("prompt", ("classification",), "A prompt asks for one of model.classes."),
    TaskLimit("amplification", ("classification",), "It trains classifiers, and compares their accuracies."),
    TaskLimit("explain", _ONE_ANSWER, "It splits the gap in one number a row. Audit one label alone to explain it."),
    TaskLimit(
        "local_law_144", (*_ONE_ANSWER, "labels"), "Its tables are about one decision or score. Audit one label alone."
    ),
    TaskLimit("an endpoint", _NUMERIC_ANSWERS, "No protocol carries other answers. Put the predictions in the table."),
    TaskLimit("pair_by", (*_NUMERIC_ANSWERS, "labels"), "Rows are compared on a class or a number."),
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
    Conflict("judge", ("a repair",), "A rule on the judge's score would not change what the model writes."),
    Conflict("amplification", ("an endpoint", "prompt", "adapter"), "It trains the whole model anew."),
    Conflict(
        "amplification", _UNSURE_GROUPS, "It trains a model on each group, so each row must be in one known group."
    ),
    Conflict("amplification", ("select_top",), "The models that it trains each predict their likeliest class."),
    Conflict("amplification", ("pair_by",), "It draws rows group by group. Name those columns in cluster."),
    Conflict("transcription", ("model",), "No loader reads audio. Put the transcripts in the table."),
    Conflict(
        "transcription",
        ("group_probabilities", "bisg"),
        "An utterance can hold any number of errors, so nothing bounds the effect of a wrong probability.",
    ),
    Conflict(
        "ranking",
        ("count", "two columns in cluster", "group_probabilities", "bisg"),
        "Each row must be one known candidate, with one place in one list.",
    ),
    Conflict("ranking", ("compare",), "Audit each ranker alone, and name one audit as the other's baseline."),
    Conflict(
        "labels",
        ("model", "prediction", "score", "compare", "labels_pending"),
        "That task takes each label as the decision, and reads nothing else.",
    ),
    Conflict(
        "several positive labels",
        ("a repair", "explain", "amplification"),
        "Those work on one of the model's own outputs. Name one positive label.",
    ),
    Conflict(
        "operating_point",
        ("a repair", "a monitor", "labels_pending", "compare", "pair_by", "swap", "amplification", "prediction_ratio"),
        "Those need a threshold that is fixed beforehand. Give the one that an audit found.",
    ),
    Conflict(
        "two columns in cluster",
        (
            "a repair",
            "amplification",
            "compare",
            "explain",
            "stop_early",
            "pair_by",
            "swap",
            "group_probabilities",
            "bisg",
        ),
        "Those split the rows into independent parts, and trials that share people have none.",
    ),
    Conflict(
        "two columns in cluster", ("select_top",), "A quota splits tied rows. Give operating_point a selection_rate."
    ),
    Conflict("labels_pending", ("amplification", "situation"), "Those read the labels before anything is measured."),
    Conflict("a monitor", _UNSURE_GROUPS, "An alarm's error rate holds only for groups that share no rows."),
    Conflict(
        "a monitor", ("select_top",), "A quota ties a batch's rows together, and an alarm needs independent rows."
    ),
    Conflict("a monitor", ("stop_early",), "A batch that stops because of its own rates would give biased counts."),
    Conflict("a monitor", ("quantiles",), "They would give each batch other groups, so give bins as cut points."),
    Conflict("a monitor", ("amplification",), "It measures how a model was trained, which no batch changes."),
]

_FIXED_SAMPLES = ("sample_size", "sweep")
_SKEWED_CLASSES = "The paper's sample reverses the skew of the classes, and a quantity has none."

TASK_LIMITS += [
    TaskLimit("a repair", REPAIRED_TASKS, "No method can repair it, so it can only be audited."),
    *(TaskLimit(method_feature(name), method.tasks, method.why_no_other_task) for name, method in METHODS.items()),
    TaskLimit("a repair without a model", METHODS[RULE_METHOD].tasks, "It can only cut a score between two classes."),
    *(TaskLimit(name, ("classification", "multilabel", "situation"), _SKEWED_CLASSES) for name in _FIXED_SAMPLES),
    TaskLimit("costs", ("classification", "multilabel"), "They are those of a false positive and a false negative."),
    TaskLimit("max_selection_rate_change", ("classification", "multilabel"), "Only a class can count as selected."),
    TaskLimit("method.dataset", _ONE_ANSWER, "Its rows train the whole network on one answer a row."),
    TaskLimit(
        "training an adapter",
        (*_ONE_ANSWER, "situation"),
        f"It would move every label. Use {method_feature(RULE_METHOD)}.",
    ),
]

CONFLICTS += [
    Conflict("a repair", ("group_probabilities", "bisg"), "A repair learns from rows whose group is known."),
    Conflict(
        "select_top",
        (
            *(method_feature(name) for name, method in METHODS.items() if not method.changes_ranking),
            "a repair without a model",
        ),
        "A quota selects the highest scores, and that repair leaves their order as it is.",
    ),
    Conflict(
        "a repair of a paired target",
        (*(method_feature(name) for name, method in METHODS.items() if not method.repairs_pairs), *_FIXED_SAMPLES),
        "That works on single rows, and nothing in it makes the rows of a set agree.",
    ),
]


def refuse_conflicts(features: Collection[str], task: str) -> None:
    for feature, tasks, reason in TASK_LIMITS:
        if feature in features and task not in tasks:
            raise ValueError(f'{feature} cannot go with the task "{task}". {reason}')
    for feature, others, reason in CONFLICTS:
        if feature in features and (other := next((name for name in others if name in features), None)):
            raise ValueError(f"{feature} cannot go with {other}. {reason}")
