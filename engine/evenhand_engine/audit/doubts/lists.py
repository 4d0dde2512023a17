"""Targets on places that the lists themselves could meet, whatever their order."""

from dataclasses import replace

import numpy as np

from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.data.arrays import BLANK, Codes, divide
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.places import Placed
from evenhand_engine.outcomes.tasks.ranking import Ranking

_FEW_MEET = 0.1


def review_lists(judged: JudgedTarget, notes: Notes) -> None:
    task, placed = judged.measured.sample.task, judged.measured.predictions
    if not (isinstance(task, Ranking) and isinstance(placed, Placed) and judged.target.info.compares_predictions_alone):
        return
    if judged.grouping.overlap is None and judged.grouping.count > 1:
        _review_meetings(judged, task.lists, notes)
        _review_lengths(judged, placed, notes)


def _review_meetings(judged: JudgedTarget, lists: Codes, notes: Notes) -> None:
    """A list that holds one group gives that group the same places in any order."""
    known = judged.grouping.codes != BLANK
    lists, groups = lists[known], judged.grouping.codes[known]
    one_of_each = np.zeros(lists.max() + 1, groups.dtype)
    one_of_each[lists] = groups
    is_mixed = np.bincount(lists, groups != one_of_each[lists]) > 0
    if (share := is_mixed[lists].mean()) < _FEW_MEET:
        notes.doubt(
            "groups_in_separate_lists",
            f"By {judged.grouping.title}, {share:.0%} of the rows are in a list with another group, so the "
            f"{judged.target.info.title} says little about the order.",
            "Check dataset.list. Where each list belongs to one group, set a target on ndcg.",
        )


def _review_lengths(judged: JudgedTarget, placed: Placed, notes: Notes) -> None:
    """Short lists give everyone good places, which can hide that a group comes last in them."""
    sample, grouping = judged.measured.sample, judged.grouping
    # The longest list of a band is less than half as long again as the shortest.
    bands = (2 * np.log2(placed.length)).astype(np.intp)
    if bands.min() == bands.max():
        return
    weights, width = np.ones(sample.size) if sample.weights is None else sample.weights, bands.max() + 1
    cells = (grouping.codes + 1) * width + bands
    sizes = np.bincount(cells, weights, (grouping.count + 1) * width).reshape(-1, width)
    shared = (sizes[1:][grouping.judged] > 0).all(axis=0)
    same_mix = divide(np.outer(sizes.sum(axis=1), sizes.sum(axis=0) * shared), sizes * sizes.sum(), 0)
    if not shared.any():
        return
    other = judged.again(replace(sample, weights=weights * same_mix.ravel()[cells]), placed)
    if other.verdict == "fail" and other.value is not None:
        notes.doubt(
            "list_lengths_differ",
            f"By {grouping.title}, the groups are in lists of different lengths. With the same mix of lengths, the "
            f"{judged.target.info.title} is {other.value:.3f}, and fails.",
            "Add a column of the lists' lengths, and name it in the target's control_for.",
        )
