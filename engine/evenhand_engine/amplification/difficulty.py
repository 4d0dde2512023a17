"""What one design's runs show: d̃, d and k, by pair, by group and by step."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from evenhand_engine.amplification.designs import SVM
from evenhand_engine.amplification.experiment import JOINT, SIZE_MATCHED, Experiment, Fit
from evenhand_engine.amplification.factor import Slope, differs_from_zero
from evenhand_engine.amplification.fitting import FitRecords
from evenhand_engine.amplification.joint_estimates import JointEstimates, estimate_accuracies
from evenhand_engine.amplification.training_runs import training_run_for
from evenhand_engine.data.arrays import Floats, Mask
from evenhand_engine.statistics.estimates import TAIL
from evenhand_schemas.results.amplification import CurvePoint, Difficulty, Factor, GroupDifficulty, PairDifficulty

DIVERGED = "Training diverged: the loss stopped being a number. Lower training.learning_rate."

_FINAL = -1
_NEAR_CHANCE = 0.02


@dataclass(frozen=True)
class Analysis:
    """Accuracies are laid out task by task and group by group: first the isolated models', then the joint ones'."""

    experiment: Experiment
    records: FitRecords
    design: int
    controls: Floats | None = None

    @property
    def complete(self) -> bool:
        arms = [JOINT, *[SIZE_MATCHED] * self.experiment.plan.protocol.size_matched_control]
        fits = (
            self._fit(task, arm, run) for task, group in self._groups for arm in (group, *arms) for run in self._runs
        )
        return all(fit in self.records for fit in fits)

    def slope(self, point: int = _FINAL, arm: int = JOINT) -> Slope:
        accuracies = self._final if (point, arm) == (_FINAL, JOINT) else self._accuracies(point, arm)
        disparities = accuracies.combined(np.kron(np.eye(2), self._pair_contrasts))
        return Slope(disparities, sampled=self.experiment.task_count > 2)

    def difficulty(self) -> Difficulty:
        experiment, count = self.experiment, len(self._groups)
        splits = [experiment.split(task, run) for task in range(experiment.task_count) for run in self._runs]
        mean_of_joint = np.concatenate([np.zeros(count), np.full(count, 1 / count)])
        return Difficulty(
            **dict(self._factor(JOINT)),
            mode=experiment.plan.designs[self.design].mode,
            runs=len(self._runs),
            train_rows_per_group=min(len(split.train[0]) for split in splits),
            test_rows_per_group=min(len(split.test[0]) for split in splits),
            accuracy=self._final.combined(mean_of_joint[None]).estimates(TAIL, 0, 1)[0],
            groups=self._by_group(),
            curve=self._curve(),
            size_matched=self._factor(SIZE_MATCHED) if experiment.plan.protocol.size_matched_control else None,
        )

    def learned_nothing(self) -> bool:
        """Whether the isolated or the joint models do no better than always naming the commonest class."""
        experiment = self.experiment
        tested = (experiment.task(task).labels[experiment.split(task, 0).test[group]] for task, group in self._groups)
        chance = np.mean([np.bincount(labels).max() / len(labels) for labels in tested])
        return bool(self._final.value.reshape(2, -1).mean(axis=1).min() < chance + _NEAR_CHANCE)

    @property
    def _runs(self) -> range:
        return range(self.experiment.plan.protocol.runs)

    @cached_property
    def _groups(self) -> list[tuple[int, int]]:
        experiment = self.experiment
        return [(task, group) for task in range(experiment.task_count) for group in range(experiment.group_count)]

    @cached_property
    def _names(self) -> list[str]:
        return [name for task in range(self.experiment.task_count) for name in self.experiment.task(task).names]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return [
            (a, b) for a, b in combinations(range(len(self._groups)), 2) if self._groups[a][0] == self._groups[b][0]
        ]

    @cached_property
    def _pair_contrasts(self) -> Floats:
        identity = np.eye(len(self._groups))
        return np.array([identity[first] - identity[second] for first, second in self._pairs])

    @cached_property
    def _final(self) -> JointEstimates:
        return self._accuracies(_FINAL, JOINT)

    def _fit(self, task: int, arm: int, run: int) -> Fit:
        return self.experiment.fit(self.design, task, arm, run)

    def _hits(self, task: int, group: int, arm: int, run: int) -> tuple[Mask, Mask]:
        """One group's part of a record, by step: on its test rows, and on the sample of its training rows."""
        hits, size = self.records[self._fit(task, arm, run)].hits, len(self.experiment.split(task, run).test[group])
        parts, place = (1, 0) if arm == group else (self.experiment.group_count, group)
        test, checked = (np.split(block, parts, axis=1)[place] for block in np.split(hits, [size * parts], axis=1))
        return test, checked

    def _accuracies(self, point: int, arm: int) -> JointEstimates:
        experiment = self.experiment
        cells = [(task, group, arm if joint else group) for joint in (False, True) for task, group in self._groups]
        trials = [
            [
                (
                    experiment.rows.units[experiment.split(task, run).test[group]],
                    self._hits(task, group, model, run)[0][point],
                )
                for run in self._runs
            ]
            for task, group, model in cells
        ]
        return estimate_accuracies(trials, [task for task, _, _ in cells])

    def _factor(self, arm: int) -> Factor:
        slope = self.slope(arm=arm)
        pairs = [
            PairDifficulty(groups=[self._names[first], self._names[second]], **found)
            for (first, second), found in zip(self._pairs, _both_ways(slope.disparities, len(self._pairs)), strict=True)
        ]
        return Factor(k=slope.estimate(), k_ols=slope.least_squares(self.controls), pairs=pairs)

    def _by_group(self) -> list[GroupDifficulty]:
        size, count = self.experiment.group_count, len(self._groups)
        against_the_rest = np.kron(np.eye(2 * self.experiment.task_count), (size * np.eye(size) - 1) / (size - 1))
        # Two groups make one comparison, seen from either side.
        disparities = _both_ways(self._final.combined(against_the_rest), count if size > 2 else count // 2)
        accuracies = self._final.estimates(TAIL, 0, 1)
        return [
            GroupDifficulty(
                group=self._names[index],
                task=self._groups[index][0] if self.experiment.plan.stitches else None,
                isolated_accuracy=accuracies[index],
                joint_accuracy=accuracies[count + index],
                effect="unclear"
                if not differs_from_zero(found["excess"])
                else "amplified"
                if abs(found["observed"].value) > abs(found["estimated"].value)
                else "attenuated",
                **found,
            )
            for index, found in enumerate(disparities)
        ]

    def _curve(self) -> list[CurvePoint]:
        plan = self.experiment.plan
        design = plan.designs[self.design]
        if design.model.architecture == SVM:
            return []
        training_runs = (training_run_for(self.experiment, self._fit(0, arm, 0)) for arm in (JOINT, 0))
        joint_steps, isolated_steps = (
            training_run.recorded_steps(design.training, plan.protocol.curve_points) for training_run in training_runs
        )

        def by_step(*, joint: bool, part: int) -> list[list[float]]:
            means = [
                [self._hits(task, group, JOINT if joint else group, run)[part].mean(axis=1) for run in self._runs]
                for task, group in self._groups
            ]
            return list(np.mean(means, axis=1).T.tolist())

        curves = {
            f"{arm}_{rows}": by_step(joint=arm == "joint", part=part)
            for arm in ("joint", "isolated")
            for part, rows in enumerate(("test", "train"))
        }
        last_at_each_step = {step: point for point, step in enumerate(joint_steps)}
        return [
            CurvePoint(
                step=step,
                isolated_step=isolated_steps[point],
                k=self.slope(point).estimate(),
                **{name: curve[point] for name, curve in curves.items()},
            )
            for step, point in last_at_each_step.items()
        ]


def _both_ways(disparities: JointEstimates, comparisons: int) -> list[dict[str, Any]]:
    """From every d̃ and then every d, the fields of `Disparities` for each."""
    count, alpha = len(disparities.value) // 2, TAIL / comparisons
    gaps = disparities.estimates(alpha, -1, 1)
    excess = disparities.combined(np.kron([[-1.0, 1.0]], np.eye(count))).estimates(alpha, -2, 2)
    return [{"estimated": gaps[at], "observed": gaps[count + at], "excess": excess[at]} for at in range(count)]
