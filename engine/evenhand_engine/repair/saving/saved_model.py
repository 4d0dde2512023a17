"""Search for a change to the model for each outcome, save them all in one file, and load that file again."""

import operator
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.models.abilities import ShiftsBias
from evenhand_engine.models.inputs.readers import Batch, hold
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import files_of, local_model_files
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.certification.path import AS_IT_STANDS, UNCHANGED, lay_out
from evenhand_engine.repair.job import Extras, Job, Repair
from evenhand_engine.repair.methods.auto import find_repair
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.repair.saving.exports import export_tables, write_exports
from evenhand_engine.repair.search.held_rate import HeldRate
from evenhand_engine.repair.search.line_logits import logits_along
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_schemas.base import as_list

# Where the logits are not linear in the change, the model is run at points this many standard errors apart.
_BETWEEN_RUNS = 3


class _OutcomeLine:
    """The line from the original through the best candidate for one outcome."""

    def __init__(self, job: Job, model: Model, evaluation_inputs: Callable[[], Batch]) -> None:
        self.problem = problem = RepairProblem(job, model)
        problem.log.candidates.append(problem.original.step)
        self.candidate = find_repair(problem) if job.needs_repair else problem.original
        is_linear = problem.tuner.scales_logits(self.candidate.update)
        known = {0.0: problem.original.logits, 1.0: self.candidate.logits}
        self.search_logits = logits_along(
            lambda share: known[share] if share in known else problem.tuner.search_logits(self.update(share)),
            1.0,
            None if is_linear else 0.5,
        )
        if self.candidate is problem.original:
            self.line = UNCHANGED
        else:
            self.line = AS_IT_STANDS if job.settings.method.sample_size else lay_out(problem.evaluator, self.measured)
        self._logits = logits_along(
            lambda share: problem.tuner.logits(self.update(share), evaluation_inputs()),
            self.line.shares[self.line.start],
            None if is_linear else _BETWEEN_RUNS * self.line.standard_error,
        )
        self.path = self.line.path(self._predict)

    def update_to_save(self, share: float) -> Any:
        if not share or self._held is None:
            return self.update(share)
        shift = self._held.shift(self._logits(share))
        return self.problem.tuner.as_saved(self.problem.tuner_that(ShiftsBias).shift_bias(self.update(share), shift))

    def _predict(self, share: float) -> Predictions:
        logits = self._logits(share)
        return self.problem.predict(
            logits if self._held is None else logits + self._held.shift(logits), with_scores=True
        )

    @cached_property
    def _held(self) -> HeldRate | None:
        sample, rows = self.problem.split.verification.sample, self.problem.split.evaluation_rows
        weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows]
        return self.problem.held_rate(lambda: self._logits(0.0), weights)

    def update(self, share: float) -> Any:
        tuner = self.problem.tuner
        return (
            tuner.as_saved(tuner.between(tuner.unchanged, self.candidate.update, share)) if share else tuner.unchanged
        )

    def measured(self, share: float) -> MeasuredPredictions:
        return self.problem.measured(self.search_logits(share))


class TunedModel:
    def __init__(self, jobs: list[Job], model: Model, split: DataSplit) -> None:
        self._job, self._model, self._split = jobs[0], model, split
        rows, context = split.evaluation_rows, jobs[0].context
        inputs = cache(lambda: hold(split.search.inputs, rows, context, "reading the evaluation rows")[1])
        self._outcomes = [_OutcomeLine(job, model, inputs) for job in jobs]
        self.logs, self.paths = [each.problem.log for each in self._outcomes], [each.path for each in self._outcomes]

    def save(self, places: list[int]) -> Repair:
        shares = [each.line.shares[place] for each, place in zip(self._outcomes, places, strict=True)]
        update = reduce(operator.add, map(_OutcomeLine.update_to_save, self._outcomes, shares))
        write = partial(self._outcomes[-1].problem.tuner.save, update)
        return save_and_load(write, self._model, self._job, self._split, is_changed=any(shares))

    def finish(self, places: list[int]) -> Extras:
        exports = defaultdict[str, list[pa.Table]](list)
        for each, place in zip(self._outcomes, places, strict=True):
            problem, share = each.problem, each.line.shares[place]
            problem.log.choose(each.candidate.step, share, each.measured)
            if share:
                note_attributes_read(problem)
                for name, table in export_tables(problem, each.candidate.origin, each.search_logits(share)).items():
                    exports[name].append(table)
        return Extras(write_exports(exports, self._job.context.outputs))


def save_and_load(
    write: Callable[[Path], Path], model: Model, job: Job, split: DataSplit, *, is_changed: bool
) -> Repair:
    spec, context = job.settings.plan.model, job.context
    assert spec is not None
    context.progress("saving the model")
    if model.source is None or is_changed:
        file = write(context.outputs)
    else:
        file = Path(shutil.copyfile(model.source, context.outputs / f"model{Path(spec.uri or '').suffix}"))
    files = local_model_files(file, file.name, context)
    if spec.adapter or job.settings.method.adapter:
        files = replace(files_of(spec, context), adapter=files)
    saved = load_model(spec, as_list(split.search.table.spec.input), context, task=job.settings.plan.task, files=files)
    return Repair(file, replace(split.predicted(saved, split.evaluation_rows, context), is_original=False))


def note_attributes_read(problem: RepairProblem) -> None:
    inputs = {column_key(name) for name in as_list(problem.split.search.table.spec.input)}
    if read := [name for name in problem.settings.plan.attributes if column_key(name) in inputs]:
        problem.log.note(
            f"The model reads {listed(read)} as an input, so the repair may treat people by that directly."
        )
