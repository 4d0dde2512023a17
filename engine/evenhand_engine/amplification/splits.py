"""Each run's training and test rows, equal in size and in labels across the groups."""

from dataclasses import dataclass

import numpy as np

from evenhand_engine.amplification.group_tasks import GroupTask
from evenhand_engine.data.arrays import BLANK, Codes, Rows, apportion
from evenhand_engine.data.names import listed
from evenhand_schemas.errors import InputError

FOLDS = 5
_FEWEST_TRAINING_ROWS = 8


@dataclass(frozen=True)
class Quota:
    """The most rows of each group."""

    train: int | None
    test: int
    match_labels: bool


@dataclass(frozen=True)
class RunSplit:
    """Each list has one entry a group. Any leading part of an entry has about the whole entry's mix of labels."""

    train: list[Rows]
    test: list[Rows]
    spare: list[Rows]
    """Rows that could have been trained on, and were left over."""


def split_task(task: GroupTask, units: Codes, quota: Quota, run: int, seed: list[int]) -> RunSplit:
    """Repeated cross-validation: five runs in a row test on five disjoint fifths, which never part a cluster."""
    repeat, fold = divmod(run, FOLDS)
    random = np.random.default_rng([*seed, repeat])
    rows = random.permutation(np.flatnonzero(task.groups != BLANK))
    # Dealing the clusters out in order of group and label gives each fold its share of both.
    _, first, unit = np.unique(units[rows], return_index=True, return_inverse=True)
    folds = np.empty(len(first), int)
    folds[np.lexsort((first, task.labels[rows[first]], task.groups[rows[first]]))] = np.arange(len(first)) % FOLDS
    held_out = folds[unit] == fold

    random = np.random.default_rng([*seed, repeat, fold + 1])
    train, spare = _equalised(task, random.permutation(rows[~held_out]), quota.train, quota.match_labels)
    test, _ = _equalised(task, rows[held_out], quota.test, quota.match_labels)
    if len(train[0]) < _FEWEST_TRAINING_ROWS or not len(test[0]):
        sizes = [len(np.unique(units[task.groups == group])) for group in range(len(task.names))]
        smallest = listed([f"{task.names[group]} ({sizes[group]:,})" for group in np.argsort(sizes)[:3]])
        raise InputError(
            f"With the groups made equal, each has {len(train[0])} rows to train on and {len(test[0])} to test on, "
            f"which is too few. The groups with the fewest independent rows are {smallest}. Leave them out with "
            "min_group_size or dataset.filter; or, if the groups share few labels, set match_labels to false."
        )
    return RunSplit(train, test, spare)


def _equalised(task: GroupTask, rows: Rows, most: int | None, match_labels: bool) -> tuple[list[Rows], list[Rows]]:
    """Each group's share of these shuffled rows, and what is left of it."""
    width = task.class_count if match_labels else 1
    label = task.labels[rows] if match_labels else np.zeros(len(rows), int)
    cell = task.groups[rows].astype(np.int64) * width + label
    counts = np.bincount(cell, minlength=len(task.names) * width)
    wanted = counts.reshape(-1, width).min(axis=0)
    wanted = wanted if most is None or wanted.sum() <= most else apportion(wanted, most)
    order = np.argsort(cell, kind="stable")
    rank = np.empty(len(rows), int)
    rank[order] = np.arange(len(rows)) - (np.cumsum(counts) - counts)[cell[order]]
    kept = rank < wanted[label]
    members = [task.groups[rows] == group for group in range(len(task.names))]
    # Interleave the labels.
    place = rank / np.maximum(wanted[label], 1)
    chosen = [rows[member & kept][np.argsort(place[member & kept], kind="stable")] for member in members]
    return chosen, [rows[member & ~kept] for member in members]
