"""The stages of every repair: split the rows, measure, search for each failing outcome, certify, save and verify."""

from dataclasses import replace

import numpy as np

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.audit.measure import measure
from evenhand_engine.audit.run import audit_rows, start_audit
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_engine.models.predictor import ColumnPredictor
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.plan.plan import Baseline, Plan
from evenhand_engine.repair.certification.fixed_sequence import certify
from evenhand_engine.repair.certification.group_sizes import check_group_sizes
from evenhand_engine.repair.certification.judge import Judge
from evenhand_engine.repair.certification.shipping import Verified, save_certified
from evenhand_engine.repair.job import Job, Proposal
from evenhand_engine.repair.methods import alternatives
from evenhand_engine.repair.results.result import describe_repair
from evenhand_engine.repair.results.verification import audit_of
from evenhand_engine.repair.rows.lent_rows import lend_training_rows
from evenhand_engine.repair.rows.repair_rows import gather_rows
from evenhand_engine.repair.rows.splitting import DataSplit, split_rows
from evenhand_engine.repair.saving.saved_alternatives import RetrainedModel
from evenhand_engine.repair.saving.saved_model import TunedModel
from evenhand_engine.repair.saving.saved_rules import DecisionRules
from evenhand_engine.repair.search.limits import check_limits
from evenhand_engine.repair.settings import Settings
from evenhand_engine.steps import FanOut, Finished, Step, StepResult
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import METHODS, RULE_METHOD, method_feature
from evenhand_schemas.specs.remediation import RemediationSpec


def repair_step(spec: RemediationSpec, step: Step, context: Context) -> StepResult:
    settings = Settings.of(spec, context)
    plan, columns = settings.plan, as_list((settings.training or settings.plan.source).input)
    model = load_model(plan.model, columns, context, task=plan.task) if plan.model else None
    tuned = alternatives.retrainable(model) if settings.method.info.trains_anew else _model_to_tune(settings, model)
    split = split_rows(settings, model, tuned is not None, context)
    if step.name == alternatives.TRAIN:
        alternatives.train_some(step, alternatives.retrainable(model), split, context)
        return None
    if tuned is not None:
        split = lend_training_rows(settings, tuned, split, context)
    original = split.predicted(model or ColumnPredictor(), split.evaluation_rows, context)
    split = replace(split, search=split.search.good(), verification=split.verification.good())
    before = _audit_original(plan, original, split.evaluation_rows, context)

    jobs = _jobs(settings, split, before, is_tuned=tuned is not None)
    proposal = _propose(jobs, tuned, split, before, step)
    if isinstance(proposal, FanOut):
        return proposal
    context.progress("certifying")
    certificates = [
        certify(path, job.judge, log.evaluator.objective)
        for path, job, log in zip(proposal.paths, jobs, proposal.logs, strict=True)
    ]
    plan = replace(plan, baseline=Baseline(before.result))
    saved = save_certified(
        proposal, jobs, certificates, lambda each: _verify(plan, each, split.evaluation_rows, context)
    )
    return Finished(describe_repair(settings, jobs, proposal, certificates, before, saved))


def _propose(jobs: list[Job], tuned: Model | None, split: DataSplit, before: Verified, step: Step) -> Proposal | FanOut:
    """Run the method. One that trains new models first spreads that training over the workers."""
    settings, original = jobs[0].settings, before.audit.predicted
    if tuned is None:
        return DecisionRules(jobs, original)
    if not settings.method.info.trains_anew:
        return TunedModel(jobs, tuned, split)
    model = alternatives.retrainable(tuned)
    if step.name == alternatives.CHOOSE:
        return RetrainedModel(jobs[0], model, original, alternatives.recipes_of(step))
    return alternatives.plan_training(settings.plan, model, split, before.result, jobs[0].context)


def _model_to_tune(settings: Settings, model: Model | None) -> Model | None:
    """Return None where the repair is to be a decision rule."""
    plan, method = settings.plan, settings.method
    if model is None or method.info.gives_a_rule:
        return None
    if model.why_not_tunable is None:
        return model
    why = f", since {model.why_not_tunable}"
    if plan.task not in METHODS[RULE_METHOD].tasks:
        raise InputError(
            f"This model cannot be changed{why}. A threshold is only for classes, so it can only be audited."
        )
    if plan.decision.top is not None:
        raise InputError(f"This model cannot be changed{why}. No threshold changes whom select_top selects.")
    if not method.info.tries_others:
        raise InputError(
            f"This model cannot be trained, as {method.name} needs{why}. Use {method_feature(RULE_METHOD)}."
        )
    return None


def _verify(plan: Plan, predicted: PredictedTable, rows: Rows, context: Context) -> Verified:
    context.progress("measuring")
    audit = start_audit(plan, predicted, rows, context)
    return Verified(audit, measure(audit))


def _audit_original(plan: Plan, original: PredictedTable, rows: Rows, context: Context) -> Verified:
    if any(target.info.figure == "drop" for target in plan.targets):
        plan = replace(plan, baseline=Baseline(audit_rows(replace(plan, targets=[]), original, rows, context)))
    return _verify(plan, original, rows, context)


def _jobs(settings: Settings, split: DataSplit, before: Verified, *, is_tuned: bool) -> list[Job]:
    task, certifying = before.audit.sample.task, np.searchsorted(split.evaluation_rows, split.verification.rows)

    def judge(outcome: Outcome, sharing: int) -> Judge:
        return Judge(settings.for_outcome(outcome, task, sharing), before.audit, outcome, certifying)

    judged = [
        each
        for each in before.audit.predicted.sample.task.outcomes()
        if audit_of(each, before.result).verdict is not None
    ]
    for outcome in judged:
        check_limits(settings, audit_of(outcome, before.result))
    failing = [each for each in judged if not judge(each, 1).original.succeeds]
    if failing:
        # If only the unlucky outcomes were repaired, each lucky one would add its own chance of a wrong pass.
        failing = [each for each in judged if not judge(each, len(judged)).original.succeeds]
    jobs = []
    # Where no outcome fails, one still goes through the stages, which then return the model unchanged.
    for outcome in failing or judged[:1]:
        own, own_split = judge(outcome, len(failing) or 1), split.of(outcome)
        sizes = check_group_sizes(own)
        aims = own.settings if sizes.allow_a_pass else own.settings.without_aim_to_pass()
        needs_repair = bool(failing) and (sizes.allow_a_pass or not own.original.meets)
        rows = gather_rows(aims, own_split, with_training=is_tuned)
        jobs.append(Job(outcome, aims, own_split, rows, own, sizes, needs_repair, is_tuned, before.audit.context))
    return jobs
