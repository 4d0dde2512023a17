"""The rows that one model is trained and tested on, and the order it sees them in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenhand_engine.amplification.experiment import JOINT, SIZE_MATCHED, Experiment, Fit
from evenhand_engine.amplification.splits import RunSplit
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.data.names import find_name, listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.amplification import Training
from evenhand_schemas.specs.study import GroupBoost

_TRAINING_ROWS_CHECKED = 400


@dataclass(frozen=True)
class TrainingRun:
    train: Rows
    weights: Floats | None
    """How often to draw each training row, where that is not equal."""

    test: Rows
    """Group after group, equally many of each."""

    checked: Rows
    """A sample of the training rows, laid out as `test` is."""

    seed: int
    """Shared by a run's isolated and joint models, so that they start from the same weights."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.train), len(self.test), len(self.checked)

    def steps(self, training: Training) -> int:
        return training.steps or training.epochs * math.ceil(len(self.train) / training.batch_size)

    def recorded_steps(self, training: Training, points: int) -> list[int]:
        """Closer together early on, where the gap changes fastest."""
        return [math.ceil(self.steps(training) * point**2 / points**2) for point in range(1, points + 1)]

    def batches(self, batch_size: int) -> Iterator[Rows]:
        """Without end. Batches are of near-equal size, since batch norm cannot learn from a last batch of one."""
        random, size = np.random.default_rng(self.seed), len(self.train)
        while True:
            rows = self.train
            if self.weights is not None:
                # Systematic resampling: each row is drawn its expected number of times, give or take one.
                order = random.permutation(size)
                ends = np.cumsum(self.weights[order])
                rows = rows[order[np.searchsorted(ends, (np.arange(size) + random.random()) * ends[-1] / size)]]
            yield from np.array_split(random.permutation(rows), math.ceil(size / batch_size))


def boosted_group(boost: GroupBoost, names: list[str]) -> int:
    group = find_name(boost.group, names)
    if group is None:
        raise InputError(f'The sweep names the group "{boost.group}". The groups are {listed(names)}.')
    return group


def extra_rows(boost: GroupBoost, names: list[str], split: RunSplit) -> Rows:
    group = boosted_group(boost, names)
    return split.spare[group][: round((boost.factor - 1) * len(split.train[group]))]


def training_run_for(experiment: Experiment, fit: Fit) -> TrainingRun:
    plan, split = experiment.plan, experiment.split(fit.task, fit.run)
    design, train, test = plan.designs[fit.design], split.train, split.test
    if fit.arm == SIZE_MATCHED:
        train = [rows[: max(2, len(rows) // len(train))] for rows in train]
    elif fit.arm != JOINT:
        train, test = [train[fit.arm]], [test[fit.arm]]
    checked = np.concatenate([rows[:_TRAINING_ROWS_CHECKED] for rows in train])
    if design.extra_data is not None:
        train = [*train, extra_rows(design.extra_data, plan.group_names, split)]
    rows, weights = np.concatenate(train), None
    if design.oversample is not None:
        boosted = experiment.rows.groups[rows] == boosted_group(design.oversample, plan.group_names)
        weights = np.where(boosted, design.oversample.factor, 1.0)
    seed = int(np.random.SeedSequence([plan.seed, fit.task + 1, fit.run]).generate_state(1)[0])
    return TrainingRun(rows, weights, np.concatenate(test), checked, seed)
