"""Measure other models on an audit's rows, and say which of them another beats on both accuracy and disparity."""

from functools import partial, reduce
from itertools import permutations

import numpy as np

from evenhand_engine.audit.audit import PredictedTable, TableAudit
from evenhand_engine.audit.measure import measure
from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import open_predictor, open_sample, start_audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes
from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.figures.kinds import compare_groups
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.figures.paired_models import Loss, draw_blocks
from evenhand_engine.outcomes.task import judged_columns
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target
from evenhand_engine.statistics.estimates import TAIL, finite
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.comparison import AUDITED, Candidate, ComparedModel, ModelComparison
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate

_MOST_GROUPS = 100


def _compare_models(audit: TableAudit, result: AuditResult) -> ModelComparison:
    plan, context, accuracy = audit.plan.without_options(), audit.context, result.accuracy_metric
    target = min((each for each in plan.targets if each.info.group_metrics), key=lambda each: bool(each.controls))
    if max(audit.whole.by(names).grouping.count for names in target.judged_on) > _MOST_GROUPS:
        raise InputError(f"Models are compared on up to {_MOST_GROUPS} groups. Give the target fewer breakdowns.")
    runs = {AUDITED: (plan, audit.predicted)}
    runs |= {each.name: _predict(plan, each, context) for each in audit.plan.options.compare}
    rows = reduce(np.intersect1d, [predicted.table.good_rows for _, predicted in runs.values()])
    if not len(rows):
        raise InputError("No row has a prediction from every model, so they cannot be compared.")
    blocks = draw_blocks(audit.predicted.sample.take(rows), plan.seed)
    higher_is_better, higher_is_fairer = group_metrics()[accuracy].better > 0, target.info.higher_is_fairer

    models, errors, disparities = {}, {}, {}
    for name, (its_plan, predicted) in runs.items():
        own = start_audit(its_plan, predicted, rows, context)
        found, parts = measure(own), _judged_parts(own.whole, target)
        errors[name] = _error(own.whole, accuracy, blocks, higher_is_better=higher_is_better)
        disparities[name] = Loss.of(partial(compare_groups, target), parts, blocks)
        models[name] = ComparedModel(
            name=name,
            accuracy=found.overall.metrics[accuracy],
            disparity=_worst(
                [compare_groups(target, part).estimate() for part in parts], higher_is_fairer=higher_is_fairer
            ),
            verdict=found.verdict,
            doubts=found.doubts,
            checkpoint_sha256=found.provenance.checkpoint_sha256,
        )
        if name != AUDITED:
            models[name].accuracy_change = _change(errors[name], errors[AUDITED], negated=higher_is_better)
            models[name].disparity_change = _change(disparities[name], disparities[AUDITED], negated=higher_is_fairer)

    pairs = list(permutations(runs, 2))
    for loser, winner in pairs:
        excesses = [losses[loser].value - losses[winner].value for losses in (errors, disparities)]
        if not models[winner].doubts and all(each >= 0 for each in excesses) and any(each > 0 for each in excesses):
            models[loser].beaten_by.append(winner)
            if all(
                each[loser].least_excess_over(each[winner], 2 * TAIL / len(pairs)) > 0 for each in (errors, disparities)
            ):
                models[loser].surely_beaten_by.append(winner)
    return ModelComparison(metric=target.metric, rows=len(rows), models=list(models.values()))


def _predict(plan: Plan, candidate: Candidate, context: Context) -> tuple[Plan, PredictedTable]:
    own = plan.for_candidate(candidate)
    try:
        predictor = open_predictor(own, context)
        table, sample = open_sample(own, predictor.info, context)
        check_measurable(own, sample)
        predictions = predictor.predict(table, sample.task, table.good_rows, context)
    except InputError as error:
        raise InputError(f'The candidate "{candidate.name}": {error}') from error
    return own, PredictedTable(table, sample, predictions, predictor)


def _judged_parts(whole: MeasuredOutcome, target: Target) -> list[MeasuredGroups]:
    columns = judged_columns(target, whole.sample.task)
    outcomes = [whole.of(outcome) for outcome in whole.sample.task.outcomes() if outcome.column in columns]
    return [outcome.by(names) for outcome in outcomes for names in target.judged_on]


def _error(whole: MeasuredOutcome, metric: str, blocks: Codes, *, higher_is_better: bool) -> Loss:
    def alone(everyone: MeasuredGroups) -> GroupDisparity:
        estimates = {metric: everyone.estimates(metric)}
        return GroupDisparity("lowest" if higher_is_better else "highest", estimates, everyone.grouping)

    return Loss.of(alone, [whole.everyone], blocks)


def _worst(estimates: list[Estimate], *, higher_is_fairer: bool) -> Estimate:
    """Pick the least fair of the breakdowns. One that cannot be computed might be the least fair of all."""
    return max(
        estimates, key=lambda each: np.inf if each.value is None else each.value * (-1 if higher_is_fairer else 1)
    )


def _change(new: Loss, old: Loss, *, negated: bool) -> Estimate:
    if negated:
        new, old = old, new
    low, high = finite(new.least_excess_over(old, TAIL)), finite(-old.least_excess_over(new, TAIL))
    if (value := finite(new.value - old.value)) is None:
        return Estimate(value=None, reason="it cannot be computed for one of the two models")
    if low is None or high is None:
        return Estimate(value=value, reason="too few rows for an interval")
    return Estimate(value=value, low=low, high=high)


SECTIONS = [
    Section(
        "comparison",
        TableAudit,
        _compare_models,
        # Models are compared on their accuracy, which waits for the labels.
        lambda plan: plan.options.compare and not plan.pending_labels,
        why_all_rows="models are compared on every row",
    )
]
