"""Rank candidates by their predictions on the search rows: the most accurate that meets the targets surely enough."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import Floats, Mask
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.search.constraints import BalanceConstraint, Constraint, GroupValues, constraints_of
from evenhand_engine.repair.search.held_rate import HELD_METRICS
from evenhand_engine.repair.search.limits import Limit, all_limits
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions, MeasuredRows, standard_errors
from evenhand_engine.repair.search.objective import objective_of
from evenhand_engine.repair.settings import Settings
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.sums import ClassCounts

# Certification starts further along the line through a candidate, and walks back until a model just passes. So the
# candidate should lie about where that walk will end, on a line whose fairest point is nearly sure to pass.
_AT_THE_END, _SURE_ENOUGH, _FURTHER = 0.4, 0.97, (1.0, 1.15, 1.3, 1.6)
# Few search rows cannot be that sure, and certification has a second start.
# Nor is any candidate surer than a perfectly fair one.
_SURE_ENOUGH_ON_FEW_ROWS, _NEARLY_PERFECT = 0.9, 0.35
# Where that cannot be had, a standard error of margin is worth this much accuracy.
_WORTH_OF_MARGIN = 0.01
# Beyond that chance, margin only settles near ties. Balance is cheap to move, so it leans further to the centre.
_WORTH_OF_SPARE_MARGIN, _WORTH_OF_SPARE_BALANCE = 0.0002, 0.002
# Short of the target, a point of closeness is worth four of accuracy, and no more.
_WORTH_OF_ACCURACY = 0.25
# Near a team's own cut-off both errors cost the same, so without a price on change, noise would choose how far to go.
_PRICE_OF_CHANGE = 0.3

# Whether it is affordable, whether it meets the targets, whether it does so surely enough, and its merit.
Rank = tuple[bool, bool, bool, float]


@dataclass(frozen=True)
class Assessment:
    accuracy: float
    objective: float
    affordable: bool
    within_targets: bool
    chance_to_hold: float
    is_assured: bool
    merit: float

    @property
    def meets_targets(self) -> bool:
        return self.within_targets and self.affordable

    @property
    def is_settled(self) -> bool:
        return self.meets_targets and self.is_assured

    @property
    def rank(self) -> Rank:
        return self.affordable, self.meets_targets, self.is_settled, self.merit


class CandidateEvaluator:
    def __init__(
        self, settings: Settings, rows: RepairRows, original: Predictions, *, holds_the_rate: bool = False
    ) -> None:
        """`original` holds the unchanged model's predictions on the search rows."""
        self.rows, self.search = rows, MeasuredRows(rows, rows.search, rows.search_weights)
        self.objective = objective_of(settings, rows, original)
        self.original = MeasuredPredictions(self.search, original)
        targets = settings.plan.counting_targets
        self.by_target = [each for target in targets for each in constraints_of(target, settings, rows, self.original)]
        self.constraints = [constraint for each in self.by_target for constraint in each]
        self.limits = [
            each for each in all_limits(settings, rows.task) if not (holds_the_rate and each.metric in HELD_METRICS)
        ]
        names = [limit.metric for limit in self.limits]
        self.before = {name: self.original.estimates(rows.everyone, group_metrics()[name]) for name in names}
        limits_scores = any(group_metrics()[name].reads is not ClassCounts for name in names)
        self.reads_scores = rows.top is not None or limits_scores or any(each.reads_scores for each in self.constraints)
        self._original_values = [constraint.values(self.original) for constraint in self.constraints]
        draws = int(np.clip(40_000 // sum(map(len, self._original_values)), 200, 2000))
        self._noise = [
            _paired_noise((each.attributes, each.metric.name), len(values), draws)
            for each, values in zip(self.constraints, self._original_values, strict=True)
        ]
        balance = all(isinstance(constraint, BalanceConstraint) for constraint in self.constraints)
        self._worth_of_spare = _WORTH_OF_SPARE_BALANCE if balance else _WORTH_OF_SPARE_MARGIN
        self.wants_better_predictions = any(measures_quality(constraint.metric) for constraint in self.constraints)
        perfect = special.ndtr(special.ndtri(self._chance_with_equal_groups()) - _NEARLY_PERFECT)
        self._sure_enough = float(
            np.clip(perfect, 0.5, _SURE_ENOUGH_ON_FEW_ROWS if rows.search_may_mislead else _SURE_ENOUGH)
        )
        self._errors_before = {name: float(standard_errors(each)[0]) for name, each in self.before.items()}
        self.keeps_cut_off = self.objective.is_weighted and settings.costs is None

    def assess(self, measured: MeasuredPredictions) -> Assessment:
        found = [constraint.measure(measured) for constraint in self.constraints]
        shortfalls = list(map(_shortfall, self.constraints, found, self._original_values))
        within = max(shortfalls) <= 0
        rooms, chances = zip(*self._rooms(measured, with_margin=not within), strict=True)
        room = min(rooms) if measured.is_finite else -np.inf
        further = _FURTHER[: 1 if self.wants_better_predictions or not within else None]
        along = [float(np.all(self._holds(self._extended(found, share)), axis=0).mean()) for share in further]
        here, chance = along[0] * float(np.prod(chances)), max(along) * float(np.prod(chances))
        margin = min(_standard_errors_over(here, _AT_THE_END), _standard_errors_over(chance, self._sure_enough))
        objective = self.objective.value(measured)
        if room < 0:
            merit = room
        elif within:
            merit = objective + margin * (_WORTH_OF_MARGIN if margin < 0 else self._worth_of_spare)
            merit -= _PRICE_OF_CHANGE * self._changed_share(measured) if self.keeps_cut_off else 0
        else:
            distance = sum(map(_distance, self.constraints, shortfalls, found, self._original_values))
            merit = _WORTH_OF_ACCURACY * objective - distance / self.objective.unit
        accuracy = self.objective.accuracy(measured) if self.objective.is_weighted else objective
        return Assessment(accuracy, objective, room >= 0, within, here, margin >= 0, float(merit))

    def margin(self, measured: MeasuredPredictions) -> float:
        """Say by about how many standard errors the verification would succeed. Below 0 it would not."""
        risk = sum(constraint.risk(constraint.measure(measured))[0] for constraint in self.constraints)
        return float(special.ndtri_exp(-max(risk, 1e-300))) if measured.is_finite else -np.inf

    def unsettled(self, measured: MeasuredPredictions) -> list[Constraint]:
        """List the constraints that are not yet surely inside their targets."""
        holds = self._holds([constraint.measure(measured) for constraint in self.constraints])
        return [each for each, held in zip(self.constraints, holds, strict=True) if held.mean() < self._sure_enough]

    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        """Say how much more each of the repair's rows should count in training."""
        weights = [constraint.row_weights(measured) for constraint in self.unsettled(measured)]
        return np.sum(weights, axis=0) / np.sqrt(len(weights)) if weights else np.zeros(self.rows.sample.size)

    def overall(self, measured: MeasuredPredictions, metric: str) -> float:
        return float(measured.estimates(self.rows.everyone, group_metrics()[metric]).value[0])

    def _noise_of(self, limit: Limit, measured: MeasuredPredictions) -> float:
        """Say how far a limited metric's change may differ between the search rows and the verification rows."""
        before, growth = self.before[limit.metric], np.sqrt(1 + len(self.rows.search) / len(self.rows.verification))
        change = measured.noise_of_change(self.original, group_metrics()[limit.metric], before.value)
        return float(np.nan_to_num(growth * change[0] * self._errors_before[limit.metric]))

    def _changed_share(self, measured: MeasuredPredictions) -> float:
        was, now = (self.objective.losses(each) for each in (self.original, measured))
        return float(self.objective.shares @ (was != now))

    def _rooms(self, measured: MeasuredPredictions, *, with_margin: bool) -> Iterator[tuple[float, float]]:
        """Yield the share of each limit that is left, and the chance that the verification finds it kept.

        A model that misses its targets has no reason to risk a limit as well, so it is held to a margin.
        """
        for limit in self.limits:
            if np.isnan(was := float(self.before[limit.metric].value[0])):
                continue
            noise, allowed = self._noise_of(limit, measured), limit.allowed(was)
            room = float(np.nan_to_num(limit.room(was, self.overall(measured, limit.metric)), nan=-1))
            margin = with_margin * min(1.5 * noise, limit.most_margin * allowed)
            yield (room - margin) / (allowed + 1e-3), float(special.ndtr(room / noise)) if noise else 1.0

    def _chance_with_equal_groups(self) -> float:
        """The chance of success of a model with no disparity at all, for the targets that compare groups."""
        found = [
            (each, each.measure(self.original), noise)
            for each, noise in zip(self.constraints, self._noise, strict=True)
        ]
        holds = [
            each.holds(replace(own, values=0 * own.values + np.nanmean(own.values)), noise)
            for each, own, noise in found
            if (each.info.is_gap or each.info.is_ratio) and not np.isnan(own.values).all()
        ]
        return float(np.all(holds, axis=0).mean())

    def _extended(self, found: list[GroupValues], share: float) -> list[GroupValues]:
        """Estimate the values that this share of a candidate's change would give."""
        pairs = zip(found, self._original_values, strict=True)
        return [
            replace(each, values=each.values + (share - 1) * np.nan_to_num(each.values - was)) for each, was in pairs
        ]

    def _holds(self, found: list[GroupValues]) -> list[Mask]:
        return list(map(Constraint.holds, self.constraints, found, self._noise))


def _standard_errors_over(chance: float, wanted: float) -> float:
    return float(special.ndtri(np.clip(chance, 0.001, 0.995)) - special.ndtri(wanted))


def _shortfall(constraint: Constraint, found: GroupValues, original: Floats) -> float:
    """A group that loses its value, as precision does when nobody is selected, makes the target undefined."""
    if (np.isnan(found.values) & ~np.isnan(original)).any():
        return 1.0
    return float(np.nan_to_num(constraint.shortfall(constraint.disparity(found.values))))


def _distance(constraint: Constraint, shortfall: float, found: GroupValues, original: Floats) -> float:
    if constraint.comparison != "gap" or not measures_quality(constraint.metric):
        return max(shortfall, 0)
    # Only lifting the worst group counts as coming closer, never harming the best.
    sign = constraint.metric.better
    lifted = np.fmax.reduce(sign * original) - np.fmin.reduce(sign * found.values)
    return max(float(np.nan_to_num(constraint.shortfall(lifted))), 0) + 0.1 * max(shortfall, 0)


def measures_quality(metric: GroupMetric[Any]) -> bool:
    """Whether a metric says how good the predictions are, so that no mere shift of them can improve it much."""
    return bool(metric.better) and metric.needs_labels and not metric.needs_positive


def _paired_noise(source: object, groups: int, draws: int) -> Floats:
    """Every candidate meets the same draws, in opposite pairs, so that luck does not rank them."""
    half = np.random.default_rng([*repr(source).encode()]).standard_normal((groups, draws // 2))
    return np.concatenate([half, -half], axis=1)
