"""The stages of a multi-label repair: search for each failing label, and then save and verify all labels once."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.context import Context
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.predictor import ColumnPredictor
from evenhand_engine.outcomes.task import Task, judged_columns
from evenhand_engine.repair.exports import export_tables, write_exports
from evenhand_engine.repair.labels.one_label import OneLabel, together
from evenhand_engine.repair.labels.result import describe_repairs
from evenhand_engine.repair.limits import check_limits
from evenhand_engine.repair.model_card import model_card
from evenhand_engine.repair.repair_rows import gather_rows
from evenhand_engine.repair.run import (
    Job,
    Repair,
    audit_original,
    audit_repaired,
    is_tuned,
    predict,
    repair_rule,
    save_and_reload,
    search_model,
)
from evenhand_engine.repair.splitting import DataSplit, Part, split_rows
from evenhand_engine.repair.verification import succeeds
from evenhand_engine.steps import Finished, Step
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.remediation import LabelRules
from evenhand_schemas.specs.remediation import RemediationSpec

_MOST_ASSURANCE = 0.99

Repaired = tuple[dict[int, Repair], PredictedTable]
"""The repair of each label, and the predictions for all labels afterwards."""


def repair_labels(spec: RemediationSpec, step: Step, context: Context) -> Finished:
    model = load_model(spec.model, as_list(spec.dataset.input), context, task=spec.task) if spec.model else None
    tunes = is_tuned(spec, model)
    split = split_rows(spec, model, tunes, context)
    task = split.search.sample.task
    if split.training.sample.task.names != task.names:
        raise InputError("dataset and evaluation_dataset must name the same labels, in the same order.")
    original = predict(
        model or ColumnPredictor(), split, np.union1d(split.search.rows, split.verification.rows), context
    )
    split = replace(split, search=split.search.good(), verification=split.verification.good())
    before = audit_original(spec, original, split.verification.rows, context)
    both = audit_original(spec, original, np.union1d(split.search.rows, split.verification.rows), context)
    judged = [index for index, label in enumerate(before.labels) if label.verdict is not None]
    failing = [
        index
        for index in judged
        if not all(succeeds(spec, each.of_label(task.names[index])) for each in (before, both))
    ]
    jobs = {}
    # Where no label fails, one of them still goes through the stages, which then return the model unchanged.
    for index in failing or judged[:1]:
        check_limits(spec, before.of_label(task.names[index]))
        own_spec, own_split = _spec_of(spec, task, index, len(failing)), _split_of(split, index)
        rows = gather_rows(own_spec, own_split, with_training=tunes)
        jobs[index] = Job(own_spec, own_split, rows, _predicted_of(original, index), bool(failing), context)

    repairs, predicted = _repair_model(spec, model, split, jobs) if tunes and model else _repair_rules(original, jobs)
    verified = split.verification.good().rows
    after = audit_repaired(spec, predicted, verified, before, context)
    result = describe_repairs(spec, {task.names[at]: (jobs[at], repairs[at]) for at in jobs}, before, after)
    (context.outputs / "model-card.md").write_text(model_card(result), encoding="utf-8")
    return Finished(result)


def _repair_model(spec: RemediationSpec, model: Model, split: DataSplit, jobs: dict[int, Job]) -> Repaired:
    names, context = split.search.sample.task.names, next(iter(jobs.values())).context
    logs, updates, exports, is_changed = {}, [], dict[str, list[pa.Table]](), False
    for index, job in jobs.items():
        problem, chosen = search_model(job, OneLabel(inputs=model.inputs, whole=model, index=index))
        logs[index], is_changed = problem.log, is_changed or chosen is not problem.original
        updates.append(chosen.update)
        for file_name, table in export_tables(problem, chosen).items():
            exports.setdefault(file_name, []).append(
                table.add_column(0, "label_name", pa.repeat(names[index], len(table)))
            )
    save = partial(problem.tuner.save, together(updates))
    file, predicted = save_and_reload(spec, model, save, split, context, is_changed=is_changed)
    tables = {name: pa.concat_tables(parts, promote_options="permissive") for name, parts in exports.items()}
    files = write_exports(tables, context.outputs)
    return {at: Repair(file, log, _predicted_of(predicted, at), exports=files) for at, log in logs.items()}, predicted


def _repair_rules(original: PredictedTable, jobs: dict[int, Job]) -> Repaired:
    predictions, rules = original.predictions, LabelRules(labels={})
    applies, repairs = predictions.answers.copy(), {index: repair_rule(job) for index, job in jobs.items()}
    for index, repair in repairs.items():
        if repair.rule is None or any(step.chosen and step.method == "original" for step in repair.log.search):
            repairs[index] = replace(repair, predicted=jobs[index].original)
        else:
            rules.labels[original.sample.task.names[index]] = repair.rule
            applies[:, index] = repair.predicted.predictions.answers == 1
    repair.file.write_text(rules.model_dump_json(indent=2), encoding="utf-8")
    return repairs, replace(original, predictions=replace(predictions, answers=applies))


def _spec_of(spec: RemediationSpec, task: Task, index: int, failing: int) -> RemediationSpec:
    """Give one label's repair as a binary one. The failing labels share the steps, and the chance of a miss."""
    count = max(failing, 1)
    assurance = min(spec.method.assurance ** (1 / count), _MOST_ASSURANCE)
    method = {"assurance": assurance, "max_steps": max(1, spec.method.max_steps // count)}
    threshold = [*task.outcomes()][index].task.threshold
    targets = [
        target.model_copy(update={"labels": None}) for target in spec.targets if index in judged_columns(target, task)
    ]
    return spec.model_copy(
        update={
            "task": "classification",
            "model": spec.model
            and spec.model.model_copy(update={"threshold": [*task.outcomes()][index].task.threshold}),
            "dataset": spec.dataset.model_copy(update={"label": None}),
            "fairness_target": targets,
            "method": spec.method.model_copy(update=method),
        }
    )


def _split_of(split: DataSplit, index: int) -> DataSplit:
    def of_label(part: Part) -> Part:
        return replace(part, sample=replace(part.sample, task=[*part.sample.task.outcomes()][index].task))

    search = of_label(split.search)
    if not len(search.labelled().rows):
        raise InputError(f'Too few rows have the label "{split.search.sample.task.names[index]}" to repair it.')
    training = of_label(split.training).labelled()
    return replace(split, training=training, search=search, verification=of_label(split.verification))


def _predicted_of(predicted: PredictedTable, index: int) -> PredictedTable:
    outcome = [*predicted.sample.task.outcomes()][index]
    sample = replace(predicted.sample, task=outcome.task)
    return replace(predicted, sample=sample, predictions=outcome.predictions_in(predicted.predictions))
