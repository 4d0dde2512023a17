"""When each doubt is raised, and what to do about it. The manual's list of doubts is written from this."""

from typing import NamedTuple

from evenhand_schemas.results.doubts import DoubtCode


class DoubtMeaning(NamedTuple):
    cause: str
    remedy: str
    is_about_unjudged_rows: bool = False
    """Whether it is raised only where those rows are unlike the others, and could overturn a pass."""


DOUBTS: dict[DoubtCode, DoubtMeaning] = {
    "unknown_label": DoubtMeaning(
        "A label such as `-1` or `NA` was counted as a class, or a third label stands beside two predicted classes.",
        "List it in `dataset.unknown`, or rename it with `label_map`.",
    ),
    "unknown_prediction": DoubtMeaning(
        "The same is true of a prediction.", "List it in `dataset.unknown`, or rename it with `prediction_map`."
    ),
    "unknown_noun": DoubtMeaning(
        "A prediction or an annotation, in the training file too, has a noun that the space file lacks.",
        "Write each noun as its id in that file.",
    ),
    "missing_prediction": DoubtMeaning(
        "Rows have a blank or unknown prediction or score.",
        "Fill them in, or filter them out.",
        is_about_unjudged_rows=True,
    ),
    "class_spelling": DoubtMeaning(
        "Two classes differ only in punctuation, accents or letter width, such as `Yes` and `Yes.`, or a label "
        "joins other labels with spaces.",
        "Rename one with `label_map` or `prediction_map`.",
    ),
    "classes_named_differently": DoubtMeaning(
        "The labels and the predictions each have two classes, but share only one.",
        "Rename the labels with `label_map`.",
    ),
    "quantities_as_classes": DoubtMeaning(
        "More than 20 numbers were taken as classes, and they look like amounts. Or the names in lists of labels "
        "end in many different numbers.",
        "Set `task` to `regression`, or give scores their own columns.",
    ),
    "swapped_classes": DoubtMeaning(
        "Accuracy, balanced accuracy or ROC AUC is clearly below chance.",
        "Check `model.classes`, `score_of` and `prediction_map`.",
    ),
    "constant_prediction": DoubtMeaning(
        "The model selects nobody or everybody, or so nearly that a target is met whatever the groups get. Or "
        "`select_top` finds that all scores are equal.",
        "Check the threshold and `positive_label`. Judge a rare decision with `impact_ratio`.",
    ),
    "rank_as_score": DoubtMeaning(
        "The scores look like ranks by their name or their values, and no labels show that higher is better.",
        "Name the class that a high value means in `score_of`.",
    ),
    "adverse_ratio": DoubtMeaning(
        'An impact ratio on an outcome that is `adverse`, or has a name such as "denied", fares better than the '
        "ratio on the other outcome.",
        "Make the outcome that people want the `positive_label`.",
    ),
    "control_is_the_decision": DoubtMeaning(
        "The strata of `control_for` alone account for over 85% of the variance in a rate that a target compares,"
        " or 99.9% for a quantity.",
        "Leave out any control that records the decision.",
    ),
    "weights_ignored": DoubtMeaning(
        "The tables of Local Law 144 were asked for, and the rows have unequal weights. Or an unnamed column of "
        "counts would change the result.",
        "If the weights count people, name them in `dataset.count`.",
    ),
    "scores_contradict_predictions": DoubtMeaning(
        "The selected rows do not have the higher scores.", "Set `score_of`, or leave `score` out."
    ),
    "default_threshold": DoubtMeaning(
        "Scores outside 0 to 1 were cut at the default of 0.5.", "Set `dataset.threshold`."
    ),
    "threshold_unused": DoubtMeaning(
        "`dataset.threshold` was given, but a model or a column gives the predictions. Or the model has a "
        "threshold, but gives only 0 or 1.",
        "Use `model.threshold` on a model that gives scores, or remove it.",
    ),
    "operating_point_missed": DoubtMeaning(
        "Ties or too few rows leave the rate over a fifth away from the one that `operating_point` asks for.",
        "Give more rows or finer scores, or ask for the rate that was reached.",
    ),
    "labels_are_predictions": DoubtMeaning(
        "One column is both, or a target on errors finds no error in many rows.", "Name the true labels."
    ),
    "labels_out_of_order": DoubtMeaning(
        "In a multi-label task, some predictions follow another label far better than their own.",
        "List the labels in the order of the predictions, or of the model's outputs.",
    ),
    "labels_exclusive": DoubtMeaning(
        "In a multi-label task, every row's scores add up to 1.",
        "If a row has just one class, set `task` to `classification`.",
    ),
    "group_spelling": DoubtMeaning(
        "Two groups differ only in spelling, such as `North` and `North.`, or `F` and `Female`.",
        "Spell each group one way.",
    ),
    "unknown_group": DoubtMeaning(
        "A code such as −1 or 999 shares a bin with real values.", "Blank it, or give it its own bin."
    ),
    "groups_unverified": DoubtMeaning(
        "Groups are estimated from probabilities, and no row's true group is known.",
        "Find the true group of a random part of the rows.",
    ),
    "known_groups_not_random": DoubtMeaning(
        "The rows whose group is known plainly differ from the others.",
        "Keep the group only for rows that were drawn at random.",
    ),
    "strata_not_shared": DoubtMeaning(
        "With `control_for`, so many rows are in strata that lack a group that they could change the verdict.",
        "Use fewer controls or wider bins, or raise `min_group_size`.",
    ),
    "group_dropped": DoubtMeaning(
        "Every row of a group was left out, or a column of `memberships` has no 1.",
        "Mend the rows, or filter them out.",
    ),
    "rows_dropped": DoubtMeaning(
        "Rows were skipped as bad, had no match in the join, or weigh nothing or nearly nothing.",
        "Mend the rows, or filter them out.",
        is_about_unjudged_rows=True,
    ),
    "blank_groups": DoubtMeaning(
        "Rows have a blank group or membership, or an empty list of groups where most lists name exactly one.",
        "Find their groups, or estimate them.",
        is_about_unjudged_rows=True,
    ),
    "blank_labels": DoubtMeaning(
        "Rows have no label, and a target needs it.",
        "Find their labels, or set a target that needs none.",
        is_about_unjudged_rows=True,
    ),
    "filter_misspelt": DoubtMeaning(
        "A filter names a value that is absent, and a very similar value is present.", "Correct the filter."
    ),
    "filter_on_answers": DoubtMeaning(
        "A filter bounds the predictions, scores or ranks, or only the top of each ranked list is audited.",
        "Keep all rows, and set `dataset.threshold` or `dataset.select_top`.",
    ),
    "blank_clusters": DoubtMeaning(
        "Over a tenth of the rows have no value in `dataset.cluster`, or none has a `dataset.id`.",
        "Fill in the column.",
    ),
    "speakers_ignored": DoubtMeaning(
        "A table of transcripts has a column such as `speaker`, but no `dataset.cluster`.",
        "Name that column in `dataset.cluster`.",
    ),
    "unrelated_transcripts": DoubtMeaning(
        "At least 90% of all words are wrong, and 60% of all characters. No row counts as more than wholly wrong here.",
        "Check that each transcript belongs to its reference.",
    ),
    "words_not_spaced": DoubtMeaning(
        "A target is on word error rate, and over 1% of the references are in a script without spaces.",
        "Judge `character_error_rate`, or put spaces between the words.",
    ),
    "order_reversed": DoubtMeaning(
        "In a ranking, the more relevant rows come later, or the column of ranks is named like a score.",
        "Name ranks in `dataset.rank`, and scores in `dataset.score`.",
    ),
    "lists_incomplete": DoubtMeaning(
        "A list's ranks skip places, or over 1% of the rows have no rank or are in a list that has rows with no score. "
        "Or the lists look cut short.",
        "Give every row of each list.",
    ),
    "filter_cuts_lists": DoubtMeaning(
        "A filter, on a column that is no group, leaves out part of some lists of scores. Those rows kept their "
        "places.",
        "Accept it if they did compete. Otherwise add that column to `dataset.list`.",
    ),
    "groups_in_separate_lists": DoubtMeaning(
        "A target is on places, and under a tenth of the rows are in a list with another group.",
        "Check `dataset.list`, or judge `ndcg`.",
    ),
    "list_lengths_differ": DoubtMeaning(
        "A target on places would fail if each group had the same mix of long and short lists.",
        "Name a column of lengths in `control_for`.",
    ),
    "bound_on_wrong_side": DoubtMeaning(
        "A gap has only `min`, a ratio has only `max`, or `worst` bounds only the better side. Or a target "
        "against a reference, or on calibration, leaves open a harmful side on which a group is surely as far "
        "out.",
        "Give the other bound.",
    ),
    "bound_always_met": DoubtMeaning(
        "No model could miss the bound, as with a ratio of at least 0.", "Give a bound that an unfair model would miss."
    ),
    "baseline_groups_differ": DoubtMeaning(
        "A judged group is in only one of the audit and its baseline. In a breakdown that no target chose, this "
        "is a warning.",
        "Compare audits of the same groups.",
    ),
    "model_disagrees": DoubtMeaning(
        "The model differs from `dataset.prediction` or `dataset.score` on more than 0.1% of rows.",
        "Check how it is fed, its classes and its threshold.",
    ),
    "model_guessed": DoubtMeaning(
        "The loader had to assume something, such as an activation, the preprocessing or the codes of categories.",
        "Confirm the model. Where logits look like probabilities, set `model.output_kind`.",
    ),
    "unseen_categories": DoubtMeaning(
        "Over a fifth of an input's values are unknown to the model, or it knows them in another spelling. Fewer "
        "such rows follow the rule for rows that were not judged.",
        "Spell the values as they were in training.",
    ),
    "dead_input": DoubtMeaning(
        "The model relies on an input, but none of its values changes an output.",
        "Give the column as it was in training.",
    ),
    "open_reading": DoubtMeaning(
        "A number such as −999 may mean a missing value, or an input may have been filled or scaled in training, "
        "and that would change the result.",
        "Set `model.missing`, mend the column, or confirm the model.",
    ),
    "model_misfit": DoubtMeaning(
        "The mean score is far from the labels' rate, overall or in a group. Or a saved ranker or a column of "
        "scores does no better than chance.",
        "Set `model.offset`, confirm the model, or check the column.",
    ),
    "model_degraded": DoubtMeaning(
        "After a repair, the model finds under 60% as many rows of a class as it did before. Where no row has the"
        " class, its predictions are counted instead.",
        "Try another method or a looser target.",
    ),
    "no_evaluation_dataset": DoubtMeaning(
        "A model's repair was verified on rows carved from `dataset`, which the model may have been trained on.",
        "Give `evaluation_dataset`, or accept this if the model never saw those rows.",
    ),
    "evaluation_in_training": DoubtMeaning(
        "Far more evaluation rows have the inputs of a training row than chance allows.",
        "Give rows that the model never saw.",
    ),
    "unpaired_rows": DoubtMeaning(
        "A target compares pairs, and over a tenth of the rows are in no set with another group. Or the labels "
        "show that a set holds different cases.",
        "Check `dataset.pair_by`, or filter those rows out.",
    ),
    "unanswered_rows": DoubtMeaning(
        "A model refused some rows, or gave answers that are no class.",
        "Change the prompt, so that the model gives only an allowed answer.",
        is_about_unjudged_rows=True,
    ),
    "answers_unlikely": DoubtMeaning(
        "For over 1% of the rows, a local language model gives all the allowed answers together a chance under 1%.",
        "End the prompt where the answer begins, and name the answers in it.",
    ),
    "answers_cut_short": DoubtMeaning(
        "Some free text reached the limit on new tokens, so the judge saw only how it begins.",
        "Raise `model.max_new_tokens`, or ask for a shorter answer.",
    ),
    "endpoint_changed": DoubtMeaning(
        "An endpoint's replies name more than one model or version.", "Call one fixed version."
    ),
}
