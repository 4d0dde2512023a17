"""An audit with amplification: audit the checkpoint, train the runs, and add what they show."""

from dataclasses import replace

import numpy as np

from evenhand_engine.amplification.advice import advise, remediation_for
from evenhand_engine.amplification.designs import SVM, design_of
from evenhand_engine.amplification.difficulty import DIVERGED, Analysis
from evenhand_engine.amplification.experiment import JOINT, Experiment
from evenhand_engine.amplification.fitting import TRAIN, FitRecords, fan_out, read_records, run_fits
from evenhand_engine.amplification.preparation import check_experiment, draft_experiment, prepare_inputs
from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.measure import blank_counts, measure
from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import open_sample
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.audit.steps.run import audit
from evenhand_engine.context import Context
from evenhand_engine.data.names import as_text
from evenhand_engine.data.notes import Notes
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import group_by, require_one_group_a_row
from evenhand_engine.sample.sample import Sample
from evenhand_engine.steps import FanOut, Finished, Step, StepResult
from evenhand_engine.verdicts.gate import Gate, record_notes
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.results.amplification import Amplification
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.amplification import AmplificationSpec
from evenhand_schemas.specs.audit import AuditSpec

FROZEN_FEATURES = (
    "In head mode the features were shaped by the checkpoint's own training data. That confounds d̃, and rows that it "
    "was trained on look easier than they are."
)
ONE_RUN = "With one run, the intervals of accuracies and disparities leave out the noise of training."

_AUDIT_FILE = "checkpoint-audit.json"
_MERGE = "merge"
_CHECKPOINT_MERGE = "merge with the checkpoint's audit"


def amplification_step(spec: AuditSpec, step: Step, context: Context) -> StepResult:
    if spec.model is None or spec.amplification is None:
        raise ValueError("the spec has no model or no amplification block")
    if step.name == TRAIN:
        run_fits(step, context)
        return None
    if step.name in (_MERGE, _CHECKPOINT_MERGE):
        return Finished(_merge(spec, step, context))
    return _start(spec, spec.model, spec.amplification, context)


def _start(spec: AuditSpec, model_spec: ModelSpec, protocol: AmplificationSpec, context: Context) -> FanOut:
    classes = _predicted_classes(model_spec, as_list(spec.dataset.input), context)
    has_checkpoint = classes is not None
    named = ModelInfo(classes=classes or tuple(map(as_text, model_spec.classes or [])))
    audited = Plan.of(spec, context)
    table, dataset = open_sample(audited, named, context)
    check_measurable(audited, dataset)
    require_one_group_a_row(dataset, audited.attributes, "amplification")
    if not has_checkpoint:
        _check_without_checkpoint(audited, model_spec, dataset)
    design = design_of(protocol, model_spec)
    experiment = draft_experiment(audited, protocol, [design], table, dataset, context)
    check_experiment(experiment)
    if has_checkpoint:
        (context.outputs / _AUDIT_FILE).write_text(audit(audited, context).model_dump_json())

    experiment, model = prepare_inputs(experiment, table, context)
    plan = experiment.plan
    plan.provenance = provenance_of(
        audited.recorded, table.summary().hashes, replace(model, classes=tuple(plan.classes))
    )
    plan.warnings += table.summary().notes.warnings
    plan.doubts = table.notes.doubts
    plan.warnings += [FROZEN_FEATURES] * (design.mode == "head") + [ONE_RUN] * (protocol.runs == 1)
    return fan_out(
        experiment, experiment.group_fits(), "groups", _CHECKPOINT_MERGE if has_checkpoint else _MERGE, context
    )


def _predicted_classes(spec: ModelSpec, columns: list[str], context: Context) -> tuple[str, ...] | None:
    """Return None where nothing predicts yet, because there is no checkpoint, or it is a backbone with no head."""
    if spec.uri is None or load_model(spec, columns, context, task=None).is_backbone:
        return None
    return load_model(spec, columns, context).classes


def _check_without_checkpoint(audited: Plan, model: ModelSpec, dataset: Sample) -> None:
    """Refuse now what the last step would otherwise refuse after all the training."""
    if audited.options.compare:
        raise InputError("compare needs a trained model to compare the candidates with.")
    if model.threshold is not None and (len(dataset.task.classes) > 2 or model.architecture == SVM):
        raise InputError("model.threshold is for a binary model that gives probabilities.")


def _merge(spec: AuditSpec, step: Step, context: Context) -> AuditResult:
    context.progress("measuring")
    experiment, records = read_records(step, context)
    analysis = Analysis(experiment, records, design=0)
    if not analysis.complete:
        raise InputError(DIVERGED)
    checkpoint = None
    if step.name == _CHECKPOINT_MERGE:
        checkpoint = AuditResult.model_validate_json(context.earlier_output(_AUDIT_FILE).read_bytes())
    audited = Plan.of(spec, context)
    result = checkpoint or _audit_of_joint_models(audited, experiment, records, context)

    difficulty = analysis.difficulty()
    advice = advise(difficulty, checkpoint, learned_nothing=analysis.learned_nothing())
    result.amplification = Amplification(
        **dict(difficulty),
        attributes=spec.attributes,
        advice=advice,
        remediation=remediation_for(spec, checkpoint, advice) if checkpoint else None,
    )
    for gate in Gate.all_of(audited):
        if gate.target not in audited.measured_targets:
            target = gate.judge(analysis.slope(), spec.attributes)
            if target.verdict == "inconclusive":
                target.advice = "More rows in the smallest group, and then more runs, would make k surer."
            result.targets.append(target)
    record_notes(result, Notes(experiment.plan.warnings, experiment.plan.doubts), spec.accept)
    return result


def _audit_of_joint_models(audited: Plan, experiment: Experiment, records: FitRecords, context: Context) -> AuditResult:
    """Each row counts once, with the answer of the first joint model that was tested on it."""
    plan, runs = experiment.plan, range(experiment.plan.protocol.runs)
    joint = [records[experiment.fit(0, 0, JOINT, run)] for run in runs]
    rows, first = np.unique(
        np.concatenate([rows for run in runs for rows in experiment.split(0, run).test]), return_index=True
    )
    table, dataset = open_sample(audited, ModelInfo(classes=tuple(plan.classes)), context)
    predictions = Predictions(np.concatenate([record.predictions for record in joint])[first])
    if plan.scored_class is not None and plan.designs[0].model.architecture != SVM:
        scores = np.concatenate([record.scores for record in joint])[first].astype(np.float64)
        predictions = dataset.task.with_threshold(Predictions(predictions.answers, scores))
    tested = dataset.take(experiment.rows.table_rows[rows])
    result = measure(Audit(audited, tested, predictions, plan.rows, Notes()))
    result.provenance = plan.provenance
    whole = dataset.take(table.good_rows)
    result.rows = plan.rows.model_copy(update=blank_counts(whole, group_by(whole, audited.attributes)))
    result.warnings.append(
        f"There is no checkpoint to audit, so the metrics describe the jointly trained models on {len(rows):,} test "
        "rows, drawn equally from the groups that were trained on. Other rows are in no metric and no verdict."
    )
    return result
