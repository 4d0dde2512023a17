"""The table of tasks that a spec can name. Specs, the engine and the reports all read it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaskInfo:
    accuracy: str
    """The overall metric that says how good a model is. A repair's `max_accuracy_drop` limits it."""

    row_scores: tuple[str, ...] = ()
    """The scores from 0 to 1 that the task gives each row. Each becomes a group metric, and its gap a target."""


# Each has a module of the same name in the engine's `outcomes/tasks`.
TASKS = {
    "classification": TaskInfo("accuracy"),
    "regression": TaskInfo("root_mean_squared_error"),
    "multilabel": TaskInfo("accuracy"),
    "situation": TaskInfo("value_accuracy", ("verb_accuracy", "value_accuracy", "value_all_accuracy")),
    "transcription": TaskInfo("word_error_rate"),
    "labels": TaskInfo("accuracy"),
}
ROW_SCORES = tuple(name for task in TASKS.values() for name in task.row_scores)
ERROR_RATES = ("word_error_rate", "character_error_rate")
