"""All that the steps of one job share, and the models that they must train."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from evenhand_engine.amplification.designs import Design
from evenhand_engine.amplification.group_tasks import ExperimentRows, GroupTask, Stitch, class_task, stitched_task
from evenhand_engine.amplification.splits import Quota, RunSplit, split_task
from evenhand_engine.context import Context
from evenhand_schemas.base import Document
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.results.rows import RowCounts
from evenhand_schemas.specs.amplification import AmplificationSpec

# A fit's task, where it is not an index: telling all classes apart.
CLASSES = -1
# A fit's arm, where it is not the index of the one group trained on.
JOINT = -1
SIZE_MATCHED = -2

_ROWS_FILE = "rows.npz"


class Fit(NamedTuple):
    """One model to train."""

    design: int
    task: int
    arm: int
    run: int


class PreparedInputs(Document):
    """Where a design's prepared inputs are kept, and what it costs to train on them."""

    file: str
    work_per_row: float
    """Roughly the arithmetic of one forward pass."""

    checkpoint_sha256: str | None = None


class ExperimentPlan(Document):
    seed: int
    protocol: AmplificationSpec
    columns: list[str]
    classes: list[str]
    scored_class: int | None
    designs: list[Design]
    """As the spec gives them, with no repeats."""

    sources: list[PreparedInputs] = Field(default_factory=list)
    """One for each design."""

    group_names: list[str] = Field(default_factory=list)
    group_rows: tuple[int, int] | None = None
    """Where heads are trained: the training and test rows that every run can give each of those groups."""

    stitches: list[Stitch] = Field(default_factory=list)
    class_pairs: bool = False
    class_distances: list[list[float]] | None = None
    rows: RowCounts
    provenance: Provenance = Field(default_factory=Provenance)
    warnings: list[str] = Field(default_factory=list)
    doubts: list[Doubt] = Field(default_factory=list)


@dataclass
class Experiment:
    plan: ExperimentPlan
    rows: ExperimentRows
    _splits: dict[tuple[int, int], RunSplit] = field(default_factory=dict)

    @classmethod
    def load(cls, plan_file: str, context: Context) -> Self:
        plan = ExperimentPlan.model_validate_json(context.earlier_output(plan_file).read_bytes())
        with np.load(context.earlier_output(_ROWS_FILE)) as arrays:
            return cls(plan, ExperimentRows(**arrays))

    def save_rows(self, context: Context) -> None:
        np.savez(context.outputs / _ROWS_FILE, **vars(self.rows))

    @property
    def task_count(self) -> int:
        return len(self.plan.stitches) or int(bool(self.plan.group_names))

    @property
    def group_count(self) -> int:
        """In each task."""
        return len(self.plan.group_names) or 2

    def task(self, index: int) -> GroupTask:
        plan, experiment_rows = self.plan, self.rows
        if index == CLASSES:
            return class_task(experiment_rows, len(plan.classes))
        if plan.stitches:
            return stitched_task(experiment_rows, plan.stitches[index], plan.classes)
        return GroupTask(plan.group_names, len(plan.classes), experiment_rows.groups, experiment_rows.labels)

    def split(self, task: int, run: int) -> RunSplit:
        """The same for every design and arm, so that all comparisons are paired."""
        if (task, run) not in self._splits:
            protocol = self.plan.protocol
            # A stitched group has two classes, and the task of all classes gives each as many rows.
            scale = len(self.plan.classes) / 2 if task == CLASSES else 1
            train = protocol.rows_per_group and round(protocol.rows_per_group * scale)
            quota = Quota(train, round(protocol.test_rows_per_group * scale), protocol.match_labels)
            if task != CLASSES and self.plan.group_rows is not None:
                quota = Quota(*self.plan.group_rows, protocol.match_labels)
            seed = [self.plan.seed, task - CLASSES]
            self._splits[task, run] = split_task(self.task(task), self.rows.units, quota, run, seed)
        return self._splits[task, run]

    def fit(self, design: int, task: int, arm: int, run: int) -> Fit:
        """Designs that differ only by a boost to one group share the fits that it does not touch."""
        designs = self.plan.designs
        if arm != JOINT or task == CLASSES:
            design = designs.index(designs[design].plain())
        return Fit(design, task, arm, run)

    def class_fits(self) -> list[Fit]:
        return self._distinct_fits([CLASSES] * self.plan.class_pairs, [JOINT])

    def group_fits(self) -> list[Fit]:
        arms = [JOINT, *[SIZE_MATCHED] * self.plan.protocol.size_matched_control, *range(self.group_count)]
        return self._distinct_fits(list(range(self.task_count)), arms)

    def _distinct_fits(self, tasks: list[int], arms: list[int]) -> list[Fit]:
        def every_fit() -> Iterator[Fit]:
            for design in range(len(self.plan.designs)):
                for task in tasks:
                    for arm in arms:
                        first = self.fit(design, task, arm, 0)
                        yield from (first._replace(run=run) for run in range(self.plan.protocol.runs))

        return list(dict.fromkeys(every_fit()))
