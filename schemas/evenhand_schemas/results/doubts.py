"""Signs that a result may not mean what the caller thinks."""

from typing import Literal

from pydantic import Field

from evenhand_schemas.base import Document

# These codes are part of the API: a spec's `accept` names them. `doubt_meanings.py` explains each one.
DoubtCode = Literal[
    "unknown_label",
    "unknown_prediction",
    "unknown_noun",
    "missing_prediction",
    "class_spelling",
    "classes_named_differently",
    "quantities_as_classes",
    "swapped_classes",
    "constant_prediction",
    "rank_as_score",
    "adverse_ratio",
    "control_is_the_decision",
    "weights_ignored",
    "scores_contradict_predictions",
    "default_threshold",
    "threshold_unused",
    "operating_point_missed",
    "labels_are_predictions",
    "labels_out_of_order",
    "labels_exclusive",
    "group_spelling",
    "unknown_group",
    "groups_unverified",
    "known_groups_not_random",
    "strata_not_shared",
    "group_dropped",
    "rows_dropped",
    "blank_groups",
    "blank_labels",
    "filter_misspelt",
    "filter_on_answers",
    "blank_clusters",
    "speakers_ignored",
    "unrelated_transcripts",
    "words_not_spaced",
    "order_reversed",
    "lists_incomplete",
    "filter_cuts_lists",
    "groups_in_separate_lists",
    "list_lengths_differ",
    "bound_on_wrong_side",
    "bound_always_met",
    "baseline_groups_differ",
    "model_disagrees",
    "model_guessed",
    "unseen_categories",
    "dead_input",
    "open_reading",
    "model_misfit",
    "model_degraded",
    "no_evaluation_dataset",
    "evaluation_in_training",
    "unpaired_rows",
    "unanswered_rows",
    "answers_unlikely",
    "answers_cut_short",
    "endpoint_changed",
]


class Doubt(Document):
    """While a doubt stands, nothing passes. The spec's `accept` lifts it by its code."""

    code: str = Field(examples=["unknown_label"])
    """A stable name for this kind of doubt."""

    detail: str
    """What was seen in this job."""

    remedy: str
    """What to change in the spec or the data."""
