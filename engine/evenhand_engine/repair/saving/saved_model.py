"""Search for a change to the model for each outcome, save them all in one file, and load that file again."""

import operator
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from pathlib import Path

import pyarrow as pa

from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import files_of, local_model_files
from evenhand_engine.repair.job import Job, Repair
from evenhand_engine.repair.methods.auto import find_repair
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.repair.saving.exports import export_tables, write_exports
from evenhand_engine.repair.search.candidates import Candidate
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_schemas.base import as_list


def repair_model(jobs: list[Job], model: Model, split: DataSplit) -> Repair:
    logs, updates, exports = [], [], defaultdict[str, list[pa.Table]](list)
    for job in jobs:
        problem = RepairProblem(job, model)
        chosen = _search(problem, job)
        logs.append(problem.log)
        updates.append(chosen.update)
        for name, table in export_tables(problem, chosen).items():
            exports[name].append(table)
    spec, context = job.settings.plan.model, job.context
    assert spec is not None
    context.progress("saving the model")
    if model.source is not None and not any(log.method for log in logs):
        file = Path(shutil.copyfile(model.source, context.outputs / f"model{Path(spec.uri or '').suffix}"))
    else:
        file = problem.tuner.save(reduce(operator.add, updates), context.outputs)
    files = local_model_files(file, file.name, context)
    if spec.adapter or job.settings.method.adapter:
        files = replace(files_of(spec, context), adapter=files)
    saved = load_model(spec, as_list(split.search.table.spec.input), context, task=job.settings.plan.task, files=files)
    predicted = replace(split.predicted(saved, split.verification.rows, context), is_original=False)
    return Repair(file, logs, predicted, exports=write_exports(exports, context.outputs))


def _search(problem: RepairProblem, job: Job) -> Candidate:
    problem.log.candidates.append(problem.original.step)
    chosen = find_repair(problem) if job.needs_repair else problem.original
    chosen.step.chosen = True
    if chosen is not problem.original:
        problem.trace_frontier(chosen)
        inputs = {column_key(name) for name in as_list(job.split.search.table.spec.input)}
        if read := [name for name in job.settings.plan.attributes if column_key(name) in inputs]:
            problem.log.note(
                f"The model reads {listed(read)} as an input, so the repair may treat people by that directly."
            )
    return chosen
