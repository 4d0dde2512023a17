"""Measure other models on an audit's rows, and say which of them another beats on both accuracy and disparity."""

from functools import reduce
from itertools import permutations

import numpy as np

from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import PredictedTable, audit_rows, open_dataset, open_predictor
from evenhand_engine.context import Context
from evenhand_engine.figures.paired_models import Loss, draw_blocks
from evenhand_engine.sample.groups import find_groupings, group_by
from evenhand_engine.statistics.estimates import TAIL, finite
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.comparison import AUDITED, Candidate, ComparedModel, ModelComparison
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.audit import AuditSpec

_MOST_GROUPS = 100


def compare_models(
    spec: AuditSpec, audited: PredictedTable, baseline: AuditResult | None, context: Context
) -> ModelComparison:
    target = spec.compared_target
    assert target is not None
    info, own = METRICS[target.metric], spec.model_copy(update={"compare": [], "slices": None, "local_law_144": None})
    runs = {AUDITED: (own, audited)} | {each.name: _predict(own, each, context) for each in spec.compare}
    rows = reduce(np.intersect1d, [predicted.table.good_rows for _, predicted in runs.values()])
    if not len(rows):
        raise InputError("No row has a prediction from every model, so they cannot be compared.")
    shared = audited.dataset.take(rows)
    groupings = [each for each in find_groupings(spec, shared, None) if each.attributes in spec.breakdowns_of(target)]
    if max(grouping.count for grouping in groupings) > _MOST_GROUPS:
        raise InputError(f"Models are compared on up to {_MOST_GROUPS} groups. Give the target fewer breakdowns.")
    everyone, blocks = [group_by(shared, [])], draw_blocks(shared, spec.seed)
    is_regression = spec.task == "regression"

    models, errors, disparities = {}, {}, {}
    for name, (its_spec, predicted) in runs.items():
        result = audit_rows(its_spec, predicted, rows, context, baseline=baseline)
        measured = predicted.dataset.take(rows), predicted.predictions.take(rows), blocks
        errors[name] = Loss.of("highest" if is_regression else "lowest", [result.accuracy_metric], everyone, *measured)
        disparities[name] = Loss.of(info.comparison, info.group_metrics, groupings, *measured)
        found = [
            each.disparities[target.metric]
            for each in result.breakdowns
            if each.attributes in spec.breakdowns_of(target)
        ]
        models[name] = ComparedModel(
            name=name,
            accuracy=result.overall.metrics[result.accuracy_metric],
            disparity=_worst(found, higher_is_fairer=info.higher_is_fairer),
            verdict=result.verdict,
            doubts=result.doubts,
            checkpoint_sha256=predicted.model.sha256,
        )
        if name != AUDITED:
            models[name].accuracy_change = _change(errors[name], errors[AUDITED], negated=not is_regression)
            models[name].disparity_change = _change(
                disparities[name], disparities[AUDITED], negated=info.higher_is_fairer
            )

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


def _predict(spec: AuditSpec, candidate: Candidate, context: Context) -> tuple[AuditSpec, PredictedTable]:
    source, model = spec.dataset, spec.model
    score_of = source.score_of if model is None else model.score_of
    answers = {
        "prediction": candidate.prediction,
        "prediction_map": source.prediction_map if candidate.prediction else None,
        "score": candidate.score,
        "score_of": score_of if candidate.score else None,
    }
    answers |= {} if candidate.threshold is None else {"threshold": candidate.threshold}
    own = spec.model_copy(update={"model": candidate.model, "dataset": source.model_copy(update=answers)})
    try:
        predictor = open_predictor(own, context)
        table, dataset = open_dataset(own, own.dataset, predictor.info, context)
        check_measurable(own, dataset, context.limits.groups)
        predictions = predictor.predict(table, dataset.task, table.good_rows, context)
    except InputError as error:
        raise InputError(f'The candidate "{candidate.name}": {error}') from error
    return own, PredictedTable(table, dataset, predictions, predictor.info)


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
