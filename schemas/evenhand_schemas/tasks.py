"""The table of tasks that a spec can name. Specs, the engine and the reports all read it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TaskInfo:
    accuracy: str
    """The overall metric that says how good a model is. A repair's `max_accuracy_drop` limits it."""

    row_scores: tuple[str, ...] = ()
    """The scores from 0 to 1 that the task gives each row. Each becomes a group metric, and its gap a target."""

    slices_by: str | None = None
    """The metric that slices are ranked by, where that is not `accuracy`."""


# Each has a module of the same name in the engine's `outcomes/tasks`.
TASKS = {
    "classification": TaskInfo("accuracy"),
    # A root mean squared error would rank slices by their few largest errors.
    "regression": TaskInfo("root_mean_squared_error", slices_by="mean_absolute_error"),
    "multilabel": TaskInfo("accuracy"),
    "situation": TaskInfo("value_accuracy", ("verb_accuracy", "value_accuracy", "value_all_accuracy")),
    "transcription": TaskInfo("word_error_rate"),
    "labels": TaskInfo("accuracy"),
    "ranking": TaskInfo("ndcg", slices_by="exposure"),
}
ROW_SCORES = tuple(name for task in TASKS.values() for name in task.row_scores)
OF_RANKINGS = ("exposure", "mean_place", "ndcg")
ERROR_RATES = ("word_error_rate", "character_error_rate")
