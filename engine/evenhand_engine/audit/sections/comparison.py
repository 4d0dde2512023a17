"""Measure other models on an audit's rows, and say which of them another beats on both accuracy and disparity.

Selecting more people can improve both, so every model is judged at the audited model's selection rate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from evenhand_engine.audit.audit import PredictedTable, TableAudit
from evenhand_engine.audit.measure import measure
from evenhand_engine.audit.requirements import check_measurable
from evenhand_engine.audit.run import open_predictor, open_sample, start_audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Codes
from evenhand_engine.data.names import find_name
from evenhand_engine.figures.disparities import Disparity, GroupDisparity
from evenhand_engine.figures.kinds import compare_groups
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.figures.paired_models import Loss, draw_blocks
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import judged_columns
from evenhand_engine.plan.plan import Plan
from evenhand_engine.plan.targets import Target, excess
from evenhand_engine.sample.selection_rates import Cut, are_alike, cut_at_rates, selected_class, selection_rates
from evenhand_engine.statistics.estimates import TAIL, finite
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.comparison import AUDITED, Candidate, ComparedModel, MatchedFigures, ModelComparison
from evenhand_schemas.metrics import Comparison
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
    yardstick = _Yardstick(target, accuracy, blocks)

    models: dict[str, ComparedModel] = {}
    judged: dict[str, _Losses] = {}
    for name, (its_plan, predicted) in runs.items():
        own = start_audit(its_plan, predicted, rows, context)
        found, losses, ranking = measure(own), yardstick.losses(own.whole), yardstick.ranking_loss(own.whole)
        rate = found.overall.metrics.get("selection_rate")
        model = models[name] = ComparedModel(
            name=name,
            accuracy=found.overall.metrics[accuracy],
            disparity=yardstick.disparity(own.whole),
            selection_rate=rate if rate and rate.value is not None else None,
            roc_auc=found.overall.metrics.get("roc_auc") if ranking else None,
            verdict=found.verdict,
            doubts=found.doubts,
            checkpoint_sha256=found.provenance.checkpoint_sha256,
        )
        if name == AUDITED:
            audited, audited_ranking, judged[name] = own.whole, ranking, losses
            continue
        model.accuracy_change, model.disparity_change = yardstick.changes(losses, judged[AUDITED])
        if ranking and audited_ranking:
            model.roc_auc_change = _change(ranking, audited_ranking, negated=True)
        wanted, decided = _decisions_of(audited, own.whole), own.predictions
        rates = selection_rates(own.sample, wanted)
        if cut := cut_at_rates(own.sample, own.predictions, rates):
            losses = yardstick.losses(replace(own.whole, predictions=wanted), matching=True)
            model.matched, decided = _matched(yardstick, own.whole, cut, losses, judged[AUDITED]), cut.predictions
        model.rate_differs = not are_alike(selection_rates(own.sample, decided), rates)
        if not model.rate_differs:
            judged[name] = losses

    pairs = list(permutations(judged, 2))
    for loser, winner in pairs:
        both = list(zip(judged[loser], judged[winner], strict=True))
        # Twelve digits drop the rounding errors of two equal models.
        excesses = [round(worse.value - better.value, 12) for worse, better in both]
        if not models[winner].doubts and all(each >= 0 for each in excesses) and any(each > 0 for each in excesses):
            models[loser].beaten_by.append(winner)
            if all(worse.least_excess_over(better, 2 * TAIL / len(pairs)) > 0 for worse, better in both):
                models[loser].surely_beaten_by.append(winner)
    return ModelComparison(metric=target.measure, rows=len(rows), models=list(models.values()))


class _Losses(NamedTuple):
    error: Loss
    disparity: Loss


@dataclass(frozen=True)
class _Yardstick:
    """The target, the measure of accuracy and the jackknife's blocks, which all the models share."""

    target: Target
    accuracy: str
    blocks: Codes

    def disparity(self, whole: MeasuredOutcome) -> Estimate:
        estimates = [compare_groups(self.target, part).estimate() for part in _judged_parts(whole, self.target)]
        return _worst(estimates, self.target)

    def losses(self, whole: MeasuredOutcome, *, matching: bool = False) -> _Losses:
        """With `matching`, the scores are cut at the selection rate of the answers beside them.

        The jackknife then finds both the rate and the cut again for each block that it leaves out.
        """

        def loss(compare: Callable[[MeasuredGroups], Disparity], parts: list[MeasuredGroups]) -> Loss:
            return Loss.of(lambda part: compare(_cut_to_match(part) if matching else part), parts, self.blocks)

        return _Losses(
            loss(partial(_overall, self.accuracy), [whole.everyone]),
            loss(partial(compare_groups, self.target), _judged_parts(whole, self.target)),
        )

    def ranking_loss(self, whole: MeasuredOutcome) -> Loss | None:
        has_scores = "roc_auc" in whole.everyone.metric_names
        return Loss.of(partial(_overall, "roc_auc"), [whole.everyone], self.blocks) if has_scores else None

    def changes(self, new: _Losses, old: _Losses) -> tuple[Estimate, Estimate]:
        return (
            _change(new.error, old.error, negated=group_metrics()[self.accuracy].better > 0),
            _change(new.disparity, old.disparity, negated=self.target.info.higher_is_fairer),
        )


def _decisions_of(audited: MeasuredOutcome, own: MeasuredOutcome) -> Predictions:
    """Put the audited model's decisions beside a candidate's scores, in the candidate's order of classes or labels."""
    theirs, ours, answers = audited.sample.task, own.sample.task, audited.predictions.answers
    if ours.names:
        # The audited model selects nobody for a label that only the candidate names.
        places = [find_name(name, theirs.names) for name in ours.names]
        answers = np.pad(answers, ((0, 0), (0, 1)))[:, [-1 if at is None else at for at in places]]
    elif (chosen := selected_class(ours)) is not None:
        same = find_name(ours.classes[chosen], theirs.classes)
        selected = answers == (selected_class(theirs) if same is None else same)
        answers = np.where(selected, chosen, int(not chosen)).astype(np.int32)
    return replace(audited.predictions, answers=answers, scores=own.predictions.scores)


def _cut_to_match(part: MeasuredGroups) -> MeasuredGroups:
    cut = cut_at_rates(part.sample, part.predictions, selection_rates(part.sample, part.predictions))
    assert cut is not None
    return MeasuredGroups(part.grouping, part.sample, cut.predictions)


def _matched(yardstick: _Yardstick, own: MeasuredOutcome, cut: Cut, new: _Losses, old: _Losses) -> MatchedFigures:
    whole, names = replace(own, predictions=cut.predictions), own.sample.task.names
    accuracy_change, disparity_change = yardstick.changes(new, old)
    return MatchedFigures(
        threshold=dict(zip(names, cut.thresholds, strict=True)) if names else cut.thresholds[0],
        accuracy=whole.everyone.estimates(yardstick.accuracy).estimates()[0],
        disparity=yardstick.disparity(whole),
        accuracy_change=accuracy_change,
        disparity_change=disparity_change,
    )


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


def _overall(metric: str, everyone: MeasuredGroups) -> GroupDisparity:
    comparison: Comparison = "lowest" if group_metrics()[metric].better > 0 else "highest"
    return GroupDisparity(comparison, {metric: everyone.estimates(metric)}, everyone.grouping)


def _worst(estimates: list[Estimate], target: Target) -> Estimate:
    """Pick the least fair of the breakdowns. One that cannot be computed might be the least fair of all."""
    return max(estimates, key=lambda each: np.inf if each.value is None else excess(target, each.value))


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
