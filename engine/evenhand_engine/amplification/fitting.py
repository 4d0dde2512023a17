"""Share a job's fits out among steps, run one such step, and read back what they all left."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import special

from evenhand_engine.amplification.architectures import Build, builder
from evenhand_engine.amplification.designs import SVM
from evenhand_engine.amplification.experiment import CLASSES, JOINT, Experiment, Fit
from evenhand_engine.amplification.group_tasks import GroupTask
from evenhand_engine.amplification.inputs import load_inputs
from evenhand_engine.amplification.stacks import Stack, stack_size
from evenhand_engine.amplification.trainer import Heads, Trainer, TrainingResult
from evenhand_engine.amplification.training_runs import TrainingRun, training_run_for
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes, Floats, Mask
from evenhand_engine.models.abilities import Diverged
from evenhand_engine.models.networks.network import Network
from evenhand_engine.models.networks.running.device import pick_device, seeded
from evenhand_engine.steps import FanOut, Step
from evenhand_schemas.errors import InputError

TRAIN = "train"

# In units of a forward pass's arithmetic: some seconds on a CPU. Short steps lose little, and let small jobs in.
_WORK_A_STEP = {"full": 3e10, "head": 1e11}
_OVERHEAD_A_BATCH = {"full": 3e7, "head": 1e6}
_FITS_A_STEP = 40
_MOST_SVM_ROWS = 50_000
_HEAD_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class FitRecord:
    """What is kept of a trained model."""

    hits: Mask
    """Recorded steps × the run's test rows, then its checked rows."""

    predictions: Codes
    scores: Floats
    """For the plan's scored class. Empty where there is none."""

    wins: Floats
    """For the task of all classes: how many test rows of one class gave it a higher logit than another. Else empty."""


# A model whose training diverged has no record.
FitRecords = dict[Fit, FitRecord]


def fan_out(
    experiment: Experiment, fits: list[Fit], stage: str, then: str, context: Context, earlier: Any = ()
) -> FanOut:
    """`then` gets the arguments `plan`, for `Experiment.load`, and `records`, which includes the `earlier` ones."""
    plan_file = f"plan-{stage}.json"
    (context.outputs / plan_file).write_text(experiment.plan.model_dump_json())
    parts = [
        Step(
            TRAIN,
            {"plan": plan_file, "file": f"fits-{stage}-{index}.npz", "fits": [list(fit) for fit in batch]},
            len(batch),
        )
        for index, batch in enumerate(_batched(experiment, fits))
    ]
    files = [*earlier, *(part.arguments["file"] for part in parts)]
    return FanOut(parts, Step(then, {"plan": plan_file, "records": files}, units=0))


def _batched(experiment: Experiment, fits: list[Fit]) -> list[list[Fit]]:
    """Like fits share a step. Slow and quick kinds take turns, so that the runs done so far foretell the time left."""
    kinds: dict[object, list[Fit]] = defaultdict(list)
    for fit in fits:
        kinds[fit.design, fit.task == CLASSES, fit.arm == JOINT].append(fit)
    placed = []
    for alike in kinds.values():
        work, mode = sum(_work(experiment, fit) for fit in alike), experiment.plan.designs[alike[0].design].mode
        stacks = math.ceil(len(alike) / _stack_size(experiment, alike[0]))
        count = min(math.ceil(max(work / _WORK_A_STEP[mode], len(alike) / _FITS_A_STEP)), stacks)
        ends = [len(alike) * index // count for index in range(count + 1)]
        placed += [((index + 0.5) / count, alike[start:end]) for index, (start, end) in enumerate(pairwise(ends))]
    return [batch for _, batch in sorted(placed)]


def _work(experiment: Experiment, fit: Fit) -> float:
    design, per_row = experiment.plan.designs[fit.design], experiment.plan.sources[fit.design].work_per_row
    run = training_run_for(experiment, fit._replace(run=0))
    train, test, checked = run.shape
    if design.model.architecture == SVM:
        if train > _MOST_SVM_ROWS:
            raise InputError(
                f"{SVM} would train on {train:,} rows, and its limit is {_MOST_SVM_ROWS:,}. Set rows_per_group."
            )
        return per_row * train * (train + test) / 40
    training = design.training
    a_step = per_row * min(train, training.batch_size) * (1 if training.gradient_penalty is None else 3)
    evaluation = per_row * (test + checked) * experiment.plan.protocol.curve_points / 3
    return run.steps(training) * (a_step + _OVERHEAD_A_BATCH[design.mode]) + evaluation


def run_fits(step: Step, context: Context) -> None:
    arguments: dict[str, Any] = step.arguments
    context.progress("training")
    experiment = Experiment.load(arguments["plan"], context)
    fits = [Fit(*fit) for fit in arguments["fits"]]
    arrays: dict[str, Any] = {}
    for fit, run, trained in _trained(experiment, fits, context):
        record = _record(experiment, fit, run, trained)
        arrays |= {" ".join([*map(str, fit), name]): array for name, array in vars(record).items()}
    np.savez_compressed(context.outputs / arguments["file"], **arrays)


def read_records(step: Step, context: Context) -> tuple[Experiment, FitRecords]:
    arguments: dict[str, Any] = step.arguments
    fields: dict[Fit, dict[str, Any]] = defaultdict(dict)
    for file in arguments["records"]:
        with np.load(context.earlier_output(file)) as arrays:
            for key, array in arrays.items():
                *numbers, name = key.split()
                fields[Fit(*map(int, numbers))][name] = array
    return Experiment.load(arguments["plan"], context), {fit: FitRecord(**arrays) for fit, arrays in fields.items()}


def _trained(
    experiment: Experiment, fits: list[Fit], context: Context
) -> Iterator[tuple[Fit, TrainingRun, TrainingResult]]:
    """Train these fits, which are all of one design."""
    plan, device = experiment.plan, pick_device()
    design = plan.designs[fits[0].design]
    inputs = load_inputs(plan.sources[fits[0].design].file, context)
    build = None if design.mode == "head" else builder(design.model, plan.columns, context)
    at_once = len(fits) if build is None else _stack_size(experiment, fits[0])
    alike: dict[object, list[tuple[Fit, TrainingRun]]] = defaultdict(list)
    for fit in fits:
        run = training_run_for(experiment, fit)
        alike[fit.task if build is None else experiment.task(fit.task).class_count, run.shape].append((fit, run))

    def train_together(tasks: list[GroupTask], runs: list[TrainingRun]) -> list[TrainingResult]:
        classes, labels = tasks[0].class_count, tasks[0].labels
        if build is None:
            network = Network(Heads([run.seed for run in runs], inputs.shape[1], classes))
            rows_at_once = _HEAD_ROWS_AT_ONCE
        else:
            model = build(classes)
            network = model.network.to(device)
            rows_at_once = model.batch_size(context)
            if len(runs) > 1:
                network.core = Stack([_fresh_core(build, classes, run.seed) for run in runs])
                labels = np.stack([task.labels for task in tasks])
            elif design.model.architecture.startswith("builtin:"):
                # Convolutions run faster this way, but not every outside network allows it.
                network = network.to(memory_format=torch.channels_last)
        trainer = Trainer(inputs, labels, design.training, plan.protocol.curve_points, rows_at_once)
        if design.model.architecture == SVM:
            return [trainer.fit_svm(network, runs[0], classes)]
        return trainer.fit(network.to(device), runs)

    waiting = [each[start : start + at_once] for each in alike.values() for start in range(0, len(each), at_once)]
    while waiting:
        members = waiting.pop(0)
        try:
            with seeded(members[0][1].seed):
                results = train_together([experiment.task(fit.task) for fit, _ in members], [run for _, run in members])
        except Diverged:
            # One run must not cost the others theirs. The step that merges the runs reports those that diverged alone.
            waiting += [[member] for member in members] if len(members) > 1 else []
            continue
        for (fit, run), trained in zip(members, results, strict=True):
            if np.isfinite(trained.logits).all():
                yield fit, run, trained


def _stack_size(experiment: Experiment, fit: Fit) -> int:
    return stack_size(experiment.plan.designs[fit.design], experiment.plan.sources[fit.design].work_per_row)


def _fresh_core(build: Build, classes: int, seed: int) -> torch.nn.Module:
    with seeded(seed):
        return build(classes).network.core


def _record(experiment: Experiment, fit: Fit, run: TrainingRun, trained: TrainingResult) -> FitRecord:
    logits, scored = trained.logits, experiment.plan.scored_class
    scores, wins = np.zeros(0), np.zeros(0)
    if scored is not None and experiment.plan.group_names and fit.task != CLASSES:
        scores = special.softmax(logits, axis=1)[:, scored]
    if fit.task == CLASSES:
        labels = experiment.rows.labels[run.test]
        wins = np.zeros((logits.shape[1],) * 2)
        np.add.at(wins, labels, (1 + np.sign(logits[np.arange(len(labels)), labels, None] - logits)) / 2)
    return FitRecord(trained.hits, logits.argmax(axis=1).astype(np.int32), scores, wins)
