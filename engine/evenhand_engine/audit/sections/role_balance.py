"""The balance of a role's predicted nouns, overall and for each verb, beside that of the training annotations."""

from collections import Counter

import numpy as np

from evenhand_engine.audit.audit import Audit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import BLANK, Counts, row_counts
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.situation import SituationRecognition, situations_in
from evenhand_engine.statistics.estimates import TAIL, as_estimates, estimate_rates
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.features.situations import NounBalance, RoleBalance
from evenhand_schemas.results.audit import AuditResult


def _of_audit(audit: Audit, result: AuditResult) -> RoleBalance:
    task, counts = audit.sample.task, audit.whole.balanced_counts
    assert isinstance(task, SituationRecognition)
    assert counts is not None
    return role_balance(task, audit.predictions, counts)


def role_balance(task: SituationRecognition, predictions: Predictions, counts: ClassCounts) -> RoleBalance:
    names, named = task.groups.names, np.flatnonzero(counts.prediction != BLANK)
    verbs, counts = np.array([each.verb for each in situations_in(predictions)])[named], counts.take(named)
    distinct: list[str] = np.unique(verbs).tolist()

    def balance(verb: str | None) -> NounBalance:
        own = counts if verb is None else counts.take(np.flatnonzero(verbs == verb))
        found = NounBalance(
            verb=verb,
            predicted=dict(zip(names, row_counts(own.prediction, len(names)).tolist(), strict=True)),
            prediction_ratio=PredictionRatio(wanted_balance(None, names), own).estimate(),
        )
        if task.training is not None:
            sizes = _training_sizes(task.training, verb, len(names))
            _compare_with_training(found, own, sizes, names, 1 if verb is None else len(distinct))
        return found

    return RoleBalance(role=task.groups.role, overall=balance(None), verbs=list(map(balance, distinct)))


def _training_sizes(training: Counter[tuple[str, int]], verb: str | None, count: int) -> Counts:
    verbs = {each for each, _ in training} if verb is None else {verb}
    return np.array([sum(training[each, group] for each in verbs) for group in range(count)])


def _compare_with_training(
    found: NounBalance, counts: ClassCounts, sizes: Counts, names: tuple[str, ...], comparisons: int
) -> None:
    """The training images are all known, so only the predictions' share is uncertain."""
    found.training = dict(zip(names, sizes.tolist(), strict=True))
    found.training_ratio = float(sizes.min() / sizes.max()) if sizes.any() else None
    if np.count_nonzero(sizes == sizes.max()) > 1:
        return
    majority, share = int(sizes.argmax()), sizes.max() / sizes.sum()
    predicted = estimate_rates(counts, counts.prediction == majority, "no prediction names one of the groups")
    low, high = predicted.bounds(TAIL)
    found.training_majority = names[majority]
    found.amplification = as_estimates(predicted.value - share, (low - share, high - share), predicted.reason)[0]
    found.is_amplified = bool(predicted.bounds(TAIL / comparisons)[0][0] > share)


SECTIONS = [Section("role_balance", Audit, _of_audit, lambda plan: plan.situation and plan.situation.groups)]
