"""The balance of a role's predicted nouns, overall and for each verb, beside that of the training annotations."""

from collections import Counter

import numpy as np

from evenhand_engine.data.arrays import BLANK, Counts, row_counts
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import as_estimate
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.outcomes.predictions import SituationPredictions
from evenhand_engine.outcomes.tasks.situation import SituationRecognition, review_nouns
from evenhand_engine.statistics.estimates import TAIL, as_estimates, estimate_rates
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.situations import NounBalance, RoleBalance


def review_situations(task: SituationRecognition, predictions: SituationPredictions, notes: Notes) -> None:
    """Check that the predictions have only the verbs, roles and nouns of the space."""
    for situation in predictions.situations:
        try:
            task.space.check(situation)
        except InputError as error:
            raise InputError(f"The model was built for other verbs or roles: {error}") from error
    review_nouns(predictions.situations, task.space, "the predictions", notes)


def role_balance(task: SituationRecognition, predictions: SituationPredictions, counts: ClassCounts) -> RoleBalance:
    names, named = task.groups.names, np.flatnonzero(counts.prediction != BLANK)
    verbs, counts = np.array([each.verb for each in predictions.situations])[named], counts.take(named)
    distinct: list[str] = np.unique(verbs).tolist()

    def balance(verb: str | None) -> NounBalance:
        own = counts if verb is None else counts.take(np.flatnonzero(verbs == verb))
        found = NounBalance(
            verb=verb,
            predicted=dict(zip(names, row_counts(own.prediction, len(names)).tolist(), strict=True)),
            prediction_ratio=as_estimate(PredictionRatio(wanted_balance(None, names), own)),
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
