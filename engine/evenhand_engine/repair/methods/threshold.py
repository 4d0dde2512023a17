"""A decision rule on scores, for a model that cannot be trained."""

from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import Codes, Floats, Mask
from evenhand_engine.data.names import name_key
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import thresholded
from evenhand_engine.repair.candidates import ORIGINAL, Origin, SearchLog, search_step
from evenhand_engine.repair.evaluator import Assessment, CandidateEvaluator, Rank
from evenhand_engine.repair.outcomes import Outcomes
from evenhand_engine.repair.repair_rows import RepairRows
from evenhand_engine.repair.trade_offs import FRONTIER
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.remediation import DecisionRule, GroupThreshold
from evenhand_schemas.specs.remediation import RemediationSpec

_MOST_GROUPS_TO_REFINE = 30


def apply_rule(rule: DecisionRule, sample: Sample, predictions: Predictions) -> Predictions:
    assert predictions.scores is not None
    by_group = {tuple(map(name_key, group.values)): group.threshold for group in rule.groups}
    grouping = group_by(sample, rule.attributes)
    cuts = [by_group.get(tuple(map(name_key, values)), rule.threshold) for values in grouping.values]
    row_cuts = np.array([*cuts, rule.threshold])[grouping.codes]
    return replace(
        predictions, answers=thresholded(predictions.scores, row_cuts, sample.task.classes.index(rule.positive_label))
    )


def describe_rule(rule: DecisionRule, positive_label: str | None) -> str:
    cut = "its group's threshold" if rule.groups else f"{rule.threshold:g}"
    side = "at or above" if positive_label in (None, rule.positive_label) else "below"
    return f'A row counts as selected where its score for "{rule.positive_label}" is {side} {cut}.'


def find_rule(
    spec: RemediationSpec,
    rows: RepairRows,
    search: Predictions,
    current: DecisionRule,
    *,
    given_threshold: float | None,
    needed: bool,
) -> tuple[DecisionRule, SearchLog]:
    """`search` holds the search rows' scores and present predictions. If nothing beats `current`, it is returned."""
    assert search.scores is not None
    scores, scored = search.scores, rows.task.classes.index(current.positive_label)
    grouping, evaluator, log = rows.breakdowns[-1], CandidateEvaluator(spec, rows, search, given_threshold), SearchLog()
    groups = grouping.codes[rows.search]

    def rank(cuts: Floats) -> Rank:
        """`cuts` has a threshold for each group, then one for rows in none."""
        return assess(thresholded(scores, cuts[groups], scored))[1].rank

    def assess(predicted: Codes) -> tuple[Outcomes, Assessment]:
        outcomes = Outcomes(evaluator.search, replace(search, answers=predicted))
        assessment = evaluator.assess(outcomes)
        log.record(assessment, evaluator.original_accuracy)
        return outcomes, assessment

    def note(origin: Origin, predicted: Codes) -> Rank:
        outcomes, assessment = assess(predicted)
        log.search.append(search_step(evaluator, outcomes, assessment, origin, None))
        log.candidates.append(log.search[-1])
        return assessment.rank

    options = _between_scores(scores, 400)
    rules, ranks = [current], [note(ORIGINAL, search.answers)]
    if needed:
        single = float(max(options, key=lambda cut: rank(np.full(grouping.count + 1, cut))))
        rules.append(current.model_copy(update={"threshold": single}))
        ranks.append(
            note(
                Origin("threshold", f"one threshold, {single:g}"),
                apply_rule(rules[-1], rows.sample.take(rows.search), search).answers,
            )
        )
    if needed and spec.method.per_group:
        selected = rows.labels[rows.search] == scored
        families = (
            _equalising(scores, groups, among, grouping.count, options) for among in (selected | True, selected)
        )
        cuts = max((cuts for family in families for cuts in family), key=rank)
        # Free thresholds fit the search rows' noise, so they are a last resort.
        for group in list(range(min(grouping.count, _MOST_GROUPS_TO_REFINE))) * 2:
            if not rank(cuts)[1]:
                own = np.arange(len(cuts)) == group
                cuts = max([cuts, *(np.where(own, cut, cuts) for cut in options[:: len(options) // 40 + 1])], key=rank)
        each = [
            GroupThreshold(values=values, threshold=cut) for values, cut in zip(grouping.values, cuts, strict=False)
        ]
        rules.append(
            current.model_copy(update={"threshold": float(cuts[-1]), "attributes": grouping.attributes, "groups": each})
        )
        ranks.append(
            note(
                Origin("threshold", "one threshold a group"),
                apply_rule(rules[-1], rows.sample.take(rows.search), search).answers,
            )
        )
    chosen = ranks.index(max(ranks))
    log.search[chosen].chosen, log.objective = True, evaluator.objective.description
    final = {tuple(group.values): group.threshold for group in rules[chosen].groups}
    moves = (
        np.array(
            [
                *(final.get(tuple(values), rules[chosen].threshold) for values in grouping.values),
                rules[chosen].threshold,
            ]
        )
        - current.threshold
    )
    for alpha in FRONTIER if chosen else ():
        outcomes, assessment = assess(thresholded(scores, (current.threshold + alpha * moves)[groups], scored))
        log.frontier.append(search_step(evaluator, outcomes, assessment, Origin("threshold"), alpha))
    return rules[chosen], log


def _between_scores(scores: Floats, most: int) -> Floats:
    """List thresholds halfway between neighbouring scores, where rounding cannot move a row across."""
    distinct = np.unique(np.quantile(scores, np.linspace(0, 1, most), method="nearest"))
    everything = np.unique(scores)
    below = everything[np.maximum(np.searchsorted(everything, distinct) - 1, 0)]
    return np.asarray((distinct + below) / 2)


def _equalising(scores: Floats, groups: Codes, among: Mask, count: int, options: Floats) -> list[Floats]:
    """From each common threshold, step toward the thresholds that select the same share in every group."""
    members = [scores[among & (groups == group)] for group in range(count)]
    family = []
    for cut in options[:: len(options) // 50 + 1] if among.any() else []:
        share = float((scores[among] < cut).mean())
        equal = np.array([*(np.quantile(own, share) if len(own) else cut for own in members), cut])
        family += [cut + step * (equal - cut) for step in np.linspace(0.1, 1.1, 21)]
    return family
