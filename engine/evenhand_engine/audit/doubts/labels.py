"""What the labels show about the columns beside them: a copy, a score that says nothing, or sets of unlike cases."""

import numpy as np
from scipy import special

from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.data.arrays import count_rows, distinct_keys, key_positions, totals
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.tasks.regression import Regression
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.statistics.estimates import TAIL
from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.tasks import TASKS

# With fewer rows than this that could have been wrong, a good model may well make no error.
_MANY_CHANCES = 500
# Scores are useless where they are not plainly better than chance, and are surely under this AUC or correlation.
_PLAINLY, _WEAK_AUC, _WEAK_CORRELATION = 0.001, 0.57, 0.12
_FEW_SETS = 0.1


def review_labels(plan: Plan, judged: JudgedTarget, notes: Notes) -> None:
    if not judged.outcome.task.has_labels:
        return
    if judged.target.info.figure == "paired_gap":
        _review_sets(plan, judged, notes)
    if plan.model is not None:
        return
    info, everyone = judged.target.info, judged.measured.everyone
    which = f' for "{judged.outcome.name}"' * bool(judged.outcome.name)
    is_on_errors = any(group_metric_info(name).needs_labels and name != "base_rate" for name in info.group_metrics)
    if (is_on_errors or info.figure == "drop") and _is_faultless(everyone):
        notes.doubt(
            "labels_are_predictions",
            f"Every prediction{which} is right, as if the labels were a copy of them. No group then has an error.",
            "Name the column of true outcomes in dataset.label.",
        )
    if finding := _like_chance(plan, everyone):
        notes.doubt(
            "model_misfit",
            f"The scores{which} say nothing about the labels: {finding}. Chance treats all groups alike.",
            "Check that the column holds the model's output, and that each is on the row of its label.",
        )


def _is_faultless(everyone: MeasuredGroups) -> bool:
    sample, task = everyone.sample, everyone.sample.task
    name = TASKS[task.name].accuracy
    if not abs(everyone.estimates(name).value[0] - (group_metric_info(name).better > 0)) < 1e-12:
        return False
    chances = task.labelled
    if task.name == "classification":
        # Rows of the commonest class are easy to get right.
        repeats = None if sample.repeats is None else sample.repeats[chances]
        chances = chances & (task.labels != np.bincount(task.labels[chances], repeats).argmax())
    return count_rows(chances, sample.repeats) >= _MANY_CHANCES


def _like_chance(plan: Plan, everyone: MeasuredGroups) -> str | None:
    """Give the figure that shows the scores to be useless, if they are. A ranking reviews its own order."""
    sample, task = everyone.sample, everyone.sample.task
    if isinstance(task, Regression):
        known = task.labelled
        both = np.array([task.labels[known], everyone.predictions.answers[known]])
        if not known.any() or not np.ptp(both, axis=1).all():
            return None
        covariance = np.cov(both, fweights=None if sample.repeats is None else sample.repeats[known])
        correlation = covariance[0, 1] / np.sqrt(covariance.diagonal()).prod()
        error = 1 / np.sqrt(count_rows(known, sample.repeats))
        low, high = (abs(correlation) + sign * special.ndtri(at) * error for sign, at in ((1, _PLAINLY), (-1, TAIL)))
        return f"their correlation is {correlation:.2f}" if low <= 0 and high < _WEAK_CORRELATION else None
    if plan.decision.made_by != "scores" or "roc_auc" not in everyone.metric_names:
        return None
    if task.describe_constant(everyone.predictions):
        return None
    auc = everyone.estimates("roc_auc")
    is_useless = auc.bounds(_PLAINLY)[0][0] <= 0.5 and 0.48 <= auc.interval()[1][0] < _WEAK_AUC
    return f"ROC AUC is {auc.value[0]:.2f}" if is_useless else None


def _review_sets(plan: Plan, judged: JudgedTarget, notes: Notes) -> None:
    """Averaging a group's rows in a set does no harm where each group has the same mix of cases there."""
    sample, task = judged.measured.sample, judged.outcome.task
    if not plan.source.pair_by or task.labels.ndim > 1:
        return
    sets = Sets.of(sample, judged.grouping)
    known = task.labelled[sets.rows]
    keys, labels = (sets.of_row * sets.group_count + sets.groups)[known], 1.0 * task.labels[sets.rows][known]
    cells, sizes = distinct_keys(keys, sets.count * sets.group_count)
    if len(cells) == len(keys):
        return
    of_row, of_cell = key_positions(keys, cells), cells // sets.group_count
    means = totals(of_row, len(cells), labels) / sizes
    set_means = totals(of_cell, sets.count, means)[of_cell] / np.bincount(of_cell)[of_cell]
    is_mixed = totals(of_cell[of_row], sets.count, 1.0 * ~np.isclose(labels, means[of_row])) > 0
    is_uneven = totals(of_cell, sets.count, 1.0 * ~np.isclose(means, set_means)) > 0
    if (share := np.mean(is_mixed & is_uneven)) > _FEW_SETS:
        notes.doubt(
            "unpaired_rows",
            f"In {share:.0%} of the sets, the rows of one group have different labels, and the groups have different "
            "mixes of them. So those rows differ in more than the group.",
            "Add the columns that tell the cases apart to dataset.pair_by. For real people, use control_for instead.",
        )
