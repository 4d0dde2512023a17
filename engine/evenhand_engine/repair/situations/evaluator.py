"""Measure a model of situations on the search rows, and say how likely it is to hold on the verification rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, divide
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.targets import meets
from evenhand_engine.repair.splitting import DataSplit
from evenhand_engine.sample.groups import group_by
from evenhand_engine.statistics.sums import RowScores
from evenhand_schemas.results.remediation import SearchStep, TargetValue
from evenhand_schemas.specs.remediation import RemediationSpec

_DRAWS = 2000


@dataclass(frozen=True)
class Measured:
    step: SearchStep
    ratio: PredictionRatio
    is_affordable: bool
    is_within_target: bool

    @property
    def relative(self) -> Floats:
        """Each group's count of predictions over its wanted share."""
        return divide(self.ratio.predicted, self.ratio.wanted, np.inf)

    @property
    def rank(self) -> tuple[bool, bool, float, float]:
        """Chances within two points of each other count as equal, and then the better balance wins."""
        step = self.step
        return self.is_affordable, step.meets_targets, round(50 * step.chance_to_hold), self.ratio.point.value or 0


class SituationEvaluator:
    def __init__(self, spec: RemediationSpec, split: DataSplit, original: Predictions) -> None:
        self._spec, self._sample = spec, split.search.sample.take(split.search.rows)
        (self._target,) = (target for target in spec.targets if not target.advisory)
        self._verified_per_searched = len(split.verification.rows) / len(split.search.rows)
        self._original = self._scores(self._measured(original))

    def measure(self, predictions: Predictions, **origin: object) -> Measured:
        """`origin` holds the fields of a `SearchStep` that say what made the candidate."""
        measured, target = self._measured(predictions), self._target
        counts = MeasuredOutcome(self._sample, predictions, []).balanced_counts
        assert counts is not None
        ratio = PredictionRatio(wanted_balance(target, self._sample.task.balanced_classes), counts)
        scores = self._scores(measured)
        losses, total = self._original.of("value_accuracy") - scores.of("value_accuracy"), scores.weight.sum()
        drop = float(scores.weight @ losses / total)
        noise = float(np.sqrt(scores.variance(losses - drop)[0][0]) / total)
        room = round(self._spec.max_accuracy_drop - drop, 12)
        is_within, spread = meets(target, ratio.point.value), noise * np.sqrt(1 + 1 / self._verified_per_searched)
        step = SearchStep.model_validate(
            origin
            | {
                "accuracy": measured.estimates("value_accuracy").value[0],
                "accuracy_noise": noise,
                "targets": [
                    TargetValue(metric=target.metric, attributes=names, value=ratio.point.value)
                    for names in self._spec.breakdowns_of(target)
                ],
                "meets_targets": is_within and room >= 0,
                "chance_to_hold": self._chance_of_balance(ratio)
                * (special.ndtr(room / spread) if spread else room >= 0),
            }
        )
        return Measured(step, ratio, room >= 0, is_within)

    def _measured(self, predictions: Predictions) -> MeasuredGroups:
        return MeasuredGroups(group_by(self._sample, []), self._sample, predictions)

    @staticmethod
    def _scores(measured: MeasuredGroups) -> RowScores:
        (scores,) = measured.sums
        assert isinstance(scores, RowScores)
        return scores

    def _chance_of_balance(self, ratio: PredictionRatio) -> float:
        """Draw the true shares that the search rows allow, and then the verification rows' counts from those."""
        if ratio.point.value is None:
            return 0.0
        # Every candidate gets the same draws, so that their noise does not decide between two of them.
        random, named = np.random.default_rng(0), ratio.counts.scaled(ratio.counts.prediction >= 0)
        size = float(named.effective_clusters()[0])
        shares = random.dirichlet(size * ratio.predicted / ratio.predicted.sum() + 0.5, _DRAWS)
        counts = random.multinomial(max(1, round(size * self._verified_per_searched)), shares)
        relative = divide(counts, ratio.wanted)
        ratios = divide(np.nanmin(relative, axis=1), np.nanmax(relative, axis=1), 0)
        return float((ratios >= (self._target.min or 0)).mean())
