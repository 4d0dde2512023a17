"""The stages of a repair, in order: split the rows, measure, search, save, and verify the saved file once."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.audit.run import audit_rows
from evenhand_engine.audit.sections.model import review_model
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.files.hashes import file_sha256
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.model_files import files_of, local_model_files
from evenhand_engine.models.predictor import ColumnPredictor, Predictor
from evenhand_engine.plan.plan import Baseline, Plan, recorded
from evenhand_engine.repair import side_effects
from evenhand_engine.repair.candidates import Candidate, SearchLog
from evenhand_engine.repair.conditions import check_conditions, training_sizes
from evenhand_engine.repair.exports import export_tables, write_exports
from evenhand_engine.repair.lent_rows import lend_training_rows
from evenhand_engine.repair.limits import check_limits
from evenhand_engine.repair.methods.threshold import apply_rule, describe_rule, find_rule
from evenhand_engine.repair.model_card import model_card
from evenhand_engine.repair.problem import RepairProblem
from evenhand_engine.repair.repair_rows import RepairRows, gather_rows
from evenhand_engine.repair.search import find_repair
from evenhand_engine.repair.splitting import DataSplit, split_rows
from evenhand_engine.repair.trade_offs import decision_changes, trace_frontier
from evenhand_engine.repair.verification import succeeds, why_not_met
from evenhand_engine.sample.groups import require_one_group_a_row
from evenhand_engine.steps import Finished, Step
from evenhand_engine.verdicts.gate import record_notes
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import Condition, DecisionRule, RemediationResult, RepairedModel, RowUse
from evenhand_schemas.specs.remediation import RemediationSpec


@dataclass(frozen=True)
class Job:
    spec: RemediationSpec
    split: DataSplit
    rows: RepairRows
    original: PredictedTable
    """The evaluation table, with the unchanged model's predictions."""

    needs_repair: bool
    context: Context


@dataclass(frozen=True)
class Repair:
    file: Path
    log: SearchLog
    predicted: PredictedTable
    """The evaluation table, with the saved file's predictions on the verification rows."""

    rule: DecisionRule | None = None
    exports: list[str] = field(default_factory=list)


def repair_step(spec: RemediationSpec, step: Step, context: Context) -> Finished:
    model = load_model(spec.model, as_list(spec.dataset.input), context, task=spec.task) if spec.model else None
    tunes = is_tuned(spec, model)
    split = split_rows(spec, model, tunes, context)
    if tunes and model:
        split = lend_training_rows(spec, model, split, context)
    original = predict(
        model or ColumnPredictor(), split, np.union1d(split.search.rows, split.verification.rows), context
    )
    split = replace(split, search=split.search.good(), verification=split.verification.good())
    before = audit_original(spec, original, split.verification.rows, context)
    check_limits(spec, before)
    both = np.union1d(split.search.rows, split.verification.rows)
    fair = succeeds(spec, before) and succeeds(spec, audit_original(spec, original, both, context))

    job = Job(spec, split, gather_rows(spec, split, with_training=tunes), original, not fair, context)
    repair = _repair_model(job, model) if tunes and model else repair_rule(job)
    after = audit_repaired(spec, repair.predicted, split.verification.good().rows, before, context)
    result = describe_repair(job, repair, before, after)
    (context.outputs / "model-card.md").write_text(model_card(result), encoding="utf-8")
    return Finished(result)


def audit_original(spec: RemediationSpec, original: PredictedTable, rows: Rows, context: Context) -> AuditResult:
    plan = replace(Plan.of(spec, context), source=spec.measured_dataset)
    if any(target.info.figure == "drop" for target in plan.targets):
        plan = replace(plan, baseline=Baseline(audit_rows(replace(plan, targets=[]), original, rows, context)))
    return audit_rows(plan, original, rows, context)


def audit_repaired(
    spec: RemediationSpec, repaired: PredictedTable, rows: Rows, before: AuditResult, context: Context
) -> AuditResult:
    plan = replace(Plan.of(spec, context), source=spec.measured_dataset, baseline=Baseline(before))
    return audit_rows(plan, replace(repaired, is_original=False), rows, context)


def model_doubts(original: PredictedTable, before: AuditResult) -> Notes:
    notes = Notes()
    review_model(original.predictor.info, before.prediction_check, original.table.spec.prediction, notes)
    return notes


def is_tuned(spec: RemediationSpec, model: Model | None) -> bool:
    if spec.method.name == "threshold" or (spec.method.per_group and spec.model and spec.model.architecture == "onnx"):
        # Released callers expect a rule from `auto` with `per_group` on an ONNX model.
        return False
    tunable = model is not None and model.can_be_tuned
    why = f", since {model.why_not_tunable}" if model and model.why_not_tunable else ""
    if not tunable and spec.task == "regression":
        raise InputError(
            f"This model cannot be changed{why}. A threshold is only for classes, so it can only be audited."
        )
    if not tunable and spec.method.name != "auto":
        raise InputError(f'This model cannot be trained, as {spec.method.name} needs{why}. Use the method "threshold".')
    return tunable


def predict(predictor: Predictor, split: DataSplit, rows: Rows, context: Context) -> PredictedTable:
    table, sample = split.search.table, split.search.sample
    return PredictedTable(table, sample, predictor.predict(table, sample.task, rows, context), predictor)


def _repair_model(job: Job, model: Model) -> Repair:
    problem, chosen = search_model(job, model)
    save, is_changed = partial(problem.tuner.save, chosen.update), chosen is not problem.original
    file, verified = save_and_reload(job.spec, model, save, job.split, job.context, is_changed=is_changed)
    return Repair(
        file, problem.log, verified, exports=write_exports(export_tables(problem, chosen), job.context.outputs)
    )


def search_model(job: Job, model: Model) -> tuple[RepairProblem, Candidate]:
    spec = job.spec
    problem = RepairProblem(spec, model, job.split, job.rows, job.context)
    problem.log.candidates.append(problem.original.step)
    chosen = find_repair(problem) if job.needs_repair else problem.original
    chosen.step.chosen = True
    trace_frontier(problem, chosen)
    inputs = {column_key(name) for name in as_list(job.original.table.spec.input)}
    if chosen is not problem.original and (read := [name for name in spec.attributes if column_key(name) in inputs]):
        problem.log.note(
            f"The model reads {listed(read)} as an input, so the repair may treat people by that directly."
        )
    return problem, chosen


def save_and_reload(
    spec: RemediationSpec,
    model: Model,
    save: Callable[[Path], Path],
    split: DataSplit,
    context: Context,
    *,
    is_changed: bool,
) -> tuple[Path, PredictedTable]:
    """Return the saved file, and its predictions on the verification rows."""
    assert spec.model is not None
    context.progress("saving the model")
    if not is_changed and model.source is not None:
        file = Path(shutil.copyfile(model.source, context.outputs / f"model{Path(spec.model.uri or '').suffix}"))
    else:
        file = save(context.outputs)
    files = local_model_files(file, file.name, context)
    if spec.model.adapter or spec.method.adapter:
        files = replace(files_of(spec.model, context), adapter=files)
    saved = load_model(spec.model, as_list(split.search.table.spec.input), context, task=spec.task, files=files)
    return file, predict(saved, split, split.verification.rows, context)


def repair_rule(job: Job) -> Repair:
    spec, original, task = job.spec, job.original, job.rows.task
    if spec.method.per_group:
        require_one_group_a_row(original.sample, spec.attributes, "per_group")
    if len(task.classes) != 2 or task.scored_class is None:
        raise InputError(f"A threshold chooses between two classes, and there are {len(task.classes)}.")
    if original.predictions.scores is None:
        raise InputError("A threshold cuts a score, and this model gives only classes. Have it give probabilities.")
    cut = task.threshold
    current = DecisionRule(positive_label=task.classes[task.scored_class], threshold=0.5 if cut is None else cut)
    job.context.progress("searching: threshold")
    rule, log = find_rule(
        spec,
        job.rows,
        original.predictions.take(job.split.search.rows),
        current,
        given_threshold=cut,
        needed=job.needs_repair,
    )
    file = job.context.outputs / "rule.json"
    file.write_text(rule.model_dump_json(indent=2), encoding="utf-8")
    rule = DecisionRule.model_validate_json(file.read_bytes())
    if rule.groups:
        log.note("This rule treats people differently by group, and needs their group when it is used.")
    return Repair(
        file, log, replace(original, predictions=apply_rule(rule, original.sample, original.predictions)), rule
    )


def describe_repair(job: Job, repair: Repair, before: AuditResult, after: AuditResult) -> RemediationResult:
    spec, split, rows, log = job.spec, job.split, job.rows, repair.log
    chosen = next(step for step in log.search if step.chosen)
    method = None if chosen.method == "original" else chosen.method
    if repair.rule is None and (absent := [name for name, size in training_sizes(spec, rows).items() if not size]):
        log.note(f"The training data has no labelled example of {listed(absent)}.")
    # A doubt about which model was loaded still stands after that model is repaired.
    loaded = model_doubts(job.original, before)
    record_notes(after, loaded + side_effects.degradation(before, after), spec.accept)
    if repair.rule is not None and method is not None:
        after.selection = describe_rule(repair.rule, after.positive_label)
    reason = why_not_met(spec, before, after, chosen, log)
    changes = side_effects.changes(before, after)
    flipped, levelled = [*side_effects.over_corrections(before, after)], [*side_effects.levelling_down(before, after)]
    warnings = [*flipped, *levelled, *side_effects.worsened(changes), *split.warnings, *log.notes]
    conditions: list[Condition] = []
    if "samplation" in (spec.method.name, method):
        conditions, unmet = check_conditions(spec, rows, before, unfair=job.needs_repair)
        warnings += unmet if method else []
    training = [
        part.table.summary() for part in (split.training, split.extra) if part and part.table is not split.search.table
    ]
    warnings += [text for summary in training for text in summary.notes.texts()]
    hashes = {
        uri: digest for summary in (*training, split.search.table.summary()) for uri, digest in summary.hashes.items()
    }
    name, verified = repair.file.name, split.verification.good().rows
    return RemediationResult(
        target_met=reason is None,
        reason=reason or (None if method else "The model already meets the targets, so it is unchanged."),
        method=method,
        samples_used=chosen.samples,
        training_steps=log.training_steps,
        rows=RowUse(
            training=len(rows.all_training) + len(rows.extra),
            search=len(rows.held_out),
            training_in_search=len(rows.lent),
            verification=len(rows.verification),
            also_in_training=split.also_in_training,
        ),
        before=before,
        after=after,
        changes=changes,
        over_corrected=bool(flipped),
        levelled_down=bool(levelled),
        search=log.search,
        candidates=log.candidates,
        objective=log.objective,
        frontier=log.frontier,
        decision_changes=decision_changes(
            spec,
            job.original.sample.take(verified),
            job.original.predictions.take(verified),
            repair.predicted.predictions.take(verified),
        ),
        sweep=log.sweep,
        conditions=conditions,
        rule=repair.rule,
        model=RepairedModel(
            uri=name, file_name=name, sha256=file_sha256(repair.file), size_bytes=repair.file.stat().st_size
        ),
        files=repair.exports,
        doubts=after.doubts,
        accepted_doubts=after.accepted_doubts,
        warnings=warnings,
        provenance=provenance_of(recorded(spec), hashes, job.original.predictor.info),
    )
