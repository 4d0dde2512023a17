"""The stages of every repair: split the rows, measure, search for each failing outcome, save, and verify once."""

from dataclasses import replace
from functools import cache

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
from evenhand_engine.repair.job import Job
from evenhand_engine.repair.results.result import Verified, describe_repair
from evenhand_engine.repair.results.verification import audit_of, succeeds
from evenhand_engine.repair.rows.lent_rows import lend_training_rows
from evenhand_engine.repair.rows.repair_rows import gather_rows
from evenhand_engine.repair.rows.splitting import DataSplit, split_rows
from evenhand_engine.repair.saving.saved_model import repair_model
from evenhand_engine.repair.saving.saved_rules import repair_rules
from evenhand_engine.repair.search.limits import check_limits
from evenhand_engine.repair.settings import Settings
from evenhand_engine.steps import Finished, Step
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.methods import METHODS, RULE_METHOD, method_feature
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.remediation import RemediationSpec


def repair_step(spec: RemediationSpec, step: Step, context: Context) -> Finished:
    settings = Settings.of(spec, context)
    plan, columns = settings.plan, as_list((settings.training or settings.plan.source).input)
    model = load_model(plan.model, columns, context, task=plan.task) if plan.model else None
    tuned = _model_to_tune(settings, model)
    split = split_rows(settings, model, tuned is not None, context)
    if tuned is not None:
        split = lend_training_rows(settings, tuned, split, context)
    original = split.predicted(model or ColumnPredictor(), split.evaluation_rows, context)
    split = replace(split, search=split.search.good(), verification=split.verification.good())
    before = _audit_original(plan, original, split.verification.rows, context)

    failing, judged = _failing_outcomes(settings, original, split, before, context)
    jobs = []
    # Where no outcome fails, one still goes through the stages, which then return the model unchanged.
    for outcome in failing or judged[:1]:
        check_limits(settings, audit_of(outcome, before))
        own, own_split = settings.for_outcome(outcome, original.sample.task, len(failing) or 1), split.of(outcome)
        rows = gather_rows(own, own_split, with_training=tuned is not None)
        jobs.append(Job(outcome, own, own_split, rows, bool(failing), tuned is not None, context))
    repair = repair_rules(jobs, original) if tuned is None else repair_model(jobs, tuned, split)

    plan, verified = replace(plan, baseline=Baseline(before)), split.verification.good().rows
    was, now = (start_audit(plan, each, verified, context) for each in (original, repair.predicted))
    context.progress("measuring")
    return Finished(describe_repair(settings, jobs, repair, Verified(was, before), Verified(now, measure(now))))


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


def _audit_original(plan: Plan, original: PredictedTable, rows: Rows, context: Context) -> AuditResult:
    if any(target.info.figure == "drop" for target in plan.targets):
        plan = replace(plan, baseline=Baseline(audit_rows(replace(plan, targets=[]), original, rows, context)))
    return audit_rows(plan, original, rows, context)


def _failing_outcomes(
    settings: Settings, original: PredictedTable, split: DataSplit, before: AuditResult, context: Context
) -> tuple[list[Outcome], list[Outcome]]:
    """List the outcomes that miss a target, on the verification rows or on all, and those that have a target."""
    on_all_rows = cache(lambda: _audit_original(settings.plan, original, split.evaluation_rows, context))
    judged = [each for each in original.sample.task.outcomes() if audit_of(each, before).verdict is not None]
    failing = [
        each
        for each in judged
        if not (succeeds(settings, audit_of(each, before)) and succeeds(settings, audit_of(each, on_all_rows())))
    ]
    return failing, judged
