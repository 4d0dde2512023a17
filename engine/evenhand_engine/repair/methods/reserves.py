"""Samplation's reserves: for each cell, a stream of augmented copies of its real rows."""

from functools import cached_property

import numpy as np

from evenhand_engine.data.arrays import Floats, Numbers, Rows, apportion, combined_codes
from evenhand_engine.models.abilities import Inapplicable, TrainingSample
from evenhand_engine.models.inputs.raw_columns import category_mask
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.repair.methods.smote import Smote
from evenhand_engine.repair.search.problem import RepairProblem

_COPIES = 4


def reservoir_sample(length: int, size: int, random: np.random.Generator) -> Rows:
    """Algorithm R: item i of the stream takes a random one of i + 1 slots, of which the first `size` are kept."""
    reservoir, later = np.arange(size), np.arange(size, length)
    slots = random.integers(0, later + 1)
    np.maximum.at(reservoir, slots[slots < size], later[slots < size])
    return reservoir


class Reserves:
    """There is one reserve for each (group, label) cell of some training rows. Only the rows drawn are ever decoded."""

    def __init__(self, problem: RepairProblem, rows: Rows, labels: Numbers) -> None:
        self._problem, self._rows = problem, rows
        self._cell_of_row = combined_codes([problem.rows.breakdowns[-1].codes[rows], labels])

    def totals(self, by_row: Floats) -> Floats:
        """Sum a figure of the rows for each reserve."""
        return np.bincount(self._cell_of_row, by_row).astype(float)

    def draw(
        self, shares: Floats, size: int, random: np.random.Generator, priority: Floats | None = None
    ) -> TrainingSample:
        """Draw `size` new samples in these shares. Within a reserve, a row is used as often as its `priority` says."""
        if not shares.any():
            raise Inapplicable("the training data has no rows of the groups and labels that the model under-serves")
        draws = []
        for index, count in enumerate(apportion(shares, size).tolist()):
            if count:
                cell = np.flatnonzero(self._cell_of_row == index)
                length = len(cell) * max(_COPIES, -(-count // len(cell)))
                stream = np.repeat(cell, apportion(np.ones(len(cell)) if priority is None else priority[cell], length))
                draws.append((stream[reservoir_sample(len(stream), count, random)], cell))
        seeds, inputs = self._generate(draws, random, 1 if priority is None else 0.5)
        return TrainingSample(inputs, self._problem.rows.labels[seeds], seeds)

    def _generate(
        self, draws: list[tuple[Rows, Rows]], random: np.random.Generator, reach: float
    ) -> tuple[Rows, Batch]:
        problem, seeds = self._problem, self._rows[np.concatenate([rows for rows, _ in draws])]
        if problem.model.inputs.name == "numbers":
            return seeds, np.concatenate([self._smote.generate(rows, cell, random, reach) for rows, cell in draws])
        readable, inputs = problem.training_inputs(np.unique(seeds))
        seeds = seeds[np.isin(seeds, readable)]
        copies = inputs[np.searchsorted(readable, seeds)]
        if problem.model.inputs.name != "image":
            return seeds, copies
        # Imported here, since a repair of a table needs no torch.
        from evenhand_engine.models.networks.training.image_transforms import augmented

        return seeds, augmented(copies, problem.settings.method.augmentation, random)

    @cached_property
    def _smote(self) -> Smote:
        numbers = self._problem.training_inputs(self._rows)[1]
        return Smote(numbers, category_mask(self._problem.model.inputs, numbers.shape[1]))
