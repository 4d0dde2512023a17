"""A target as the search sees it. The values come from the audit's own metrics, so the two cannot disagree."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import special

from evenhand_engine.data.arrays import BLANK, Floats, Mask, divide, row_counts
from evenhand_engine.figures.against_reference import why_no_reference
from evenhand_engine.figures.counterfactual import CounterfactualGap, FlipRate
from evenhand_engine.figures.disparities import compare
from evenhand_engine.figures.prediction_ratio import Balance, PredictionRatio, wanted_balance
from evenhand_engine.plan.targets import Target
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.search.limits import accuracy_metric
from evenhand_engine.repair.search.measured_rows import MeasuredPredictions, standard_errors
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.paired_sets import Sets
from evenhand_engine.sample.strata import StratifiedGroups, stratify
from evenhand_engine.statistics.estimates import TAIL, GroupEstimates
from evenhand_engine.statistics.group_metric import GroupMetric, group_metrics
from evenhand_engine.statistics.rate import Rate
from evenhand_engine.statistics.rescaled import Spread
from evenhand_engine.statistics.standardised import Standardised
from evenhand_engine.statistics.sums import ClassCounts
from evenhand_schemas.errors import InputError
from evenhand_schemas.metrics import Comparison, MetricInfo

# The best of several candidates looks a little better on the search rows than it is, so errors are widened.
_OPTIMISM = 1.05
# In log-odds. A group that only just meets its bound is still pushed a little, for a margin.
_BEYOND_THE_BOUND = 0.2
_LARGEST_RATIO = 1e3


@dataclass(frozen=True)
class GroupValues:
    """What a constraint compares: a metric in each group, or each class's share over its wanted share."""

    values: Floats
    """A group that is not compared holds NaN."""

    errors: Floats
    """The standard error of the difference between each value and the same one on the verification rows."""

    reach: Floats
    """How far the verification's interval adds to a disparity on each value's side, where the aim is to pass."""


@dataclass(frozen=True, eq=False)
class Constraint(ABC):
    """One side of a target on one breakdown, for one of its group metrics. Equalized odds gives two constraints."""

    target: Target
    rows: RepairRows
    attributes: list[str]
    must_pass: bool
    metric: GroupMetric[Any]
    """A target that compares no group metric has the selection rate here, because it too reads the predictions."""

    grouping: Grouping | None

    @property
    def groupings(self) -> list[Grouping]:
        """The groups that a row's effect on this constraint depends on."""
        return [self.grouping] if self.grouping else []

    @abstractmethod
    def values(self, measured: MeasuredPredictions) -> Floats: ...

    @abstractmethod
    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        """Weigh each of the repair's rows: above 0 where predicting it rightly would narrow the disparity."""

    @abstractmethod
    def _noise(self, measured: MeasuredPredictions) -> tuple[Floats, Floats, Floats]:
        """Return the values, their errors, and their standard errors on the verification rows alone."""

    @cached_property
    def info(self) -> MetricInfo:
        return self.target.info

    @property
    def comparison(self) -> Comparison:
        return self.info.comparison

    @property
    def reads_scores(self) -> bool:
        return self.metric.reads is not ClassCounts

    def measure(self, measured: MeasuredPredictions) -> GroupValues:
        values, errors, verified = self._noise(measured)
        errors = errors * _OPTIMISM
        if not self.must_pass or self.target.rule == "point" or np.isnan(values).all():
            return GroupValues(values, errors, np.zeros_like(errors))
        reach = special.ndtri(self.target.confidence) * verified
        if self.info.is_gap or self.info.is_ratio:
            # The errors of two groups add as squares.
            ends = reach[self.pair(values)]
            reach = reach * divide(np.hypot(*ends), ends.sum(), 1)
        return GroupValues(values, errors, reach)

    def pair(self, values: Floats) -> list[int]:
        """Find the two groups that set the disparity."""
        return [int(np.nanargmin(values)), int(np.nanargmax(values))]

    def disparity(self, values: Floats, reach: Floats | float = 0) -> Floats:
        """Compare values along the first axis. A ratio of 0 to 0 counts as 0, so selecting nobody is never a repair."""
        lowest, highest = np.fmin.reduce(values - reach), np.fmax.reduce(values + reach)
        if self.comparison == "ratio":
            lowest, highest = np.maximum(lowest, 0), np.where(highest <= 0, np.inf, highest)
        return np.asarray(compare(self.comparison, lowest, highest))

    def shortfall(self, disparity: Floats) -> Floats:
        """Say how far a disparity lies outside the target. Below 0 is inside."""
        low, high = self.target.min, self.target.max
        below = -np.inf if low is None else low - disparity
        return np.asarray(np.round(np.maximum(below, -np.inf if high is None else disparity - high), 12), float)

    def holds(self, found: GroupValues, noise: Floats) -> Mask:
        """Simulate one verification for each column of standard normal noise, and mark those that succeed."""
        drawn = found.values[:, None] + found.errors[:, None] * noise
        return ~(self.shortfall(self.disparity(drawn, found.reach[:, None])) > 0)

    def risk(self, found: GroupValues) -> tuple[float, Floats]:
        """Give a smooth stand-in for minus the log of the chance to hold, and its slope in each value.

        Each pair of groups has its own slack: room + lower × one value − higher × the other.
        """
        least, most, known = self.target.min, self.target.max, ~np.isnan(found.values)
        bound = least if self.info.higher_is_fairer else most
        if bound is None:
            return 0.0, np.zeros(len(known))
        room, lower, higher = self._slack_terms(bound)
        values, errors = np.nan_to_num(found.values), found.errors + 1e-9
        slack = room + lower * (values - found.reach)[:, None] - higher * (values + found.reach)
        deviation = np.hypot(lower * errors[:, None], higher * errors)
        pairs = np.outer(known, known) & self._pairs(len(known))
        risks, slopes = chance_to_miss(slack, deviation)
        slopes = np.where(pairs, slopes, 0)
        return float(risks[pairs].sum()), lower * slopes.sum(axis=1) - higher * slopes.sum(axis=0)

    def _slack_terms(self, bound: float) -> tuple[float, float, float]:
        terms = {"gap": (bound, 1, 1), "ratio": (0, 1, bound), "lowest": (-bound, 1, 0), "highest": (bound, 0, 1)}
        return terms[self.comparison]

    def _pairs(self, count: int) -> Mask:
        """Mark the pairs that have a slack: the lower group by the higher one."""
        return np.asarray(np.eye(count, dtype=bool) != (self.comparison in ("gap", "ratio")))


def chance_to_miss(slack: Floats, deviation: Floats) -> tuple[Floats, Floats]:
    """Give minus the log of the chance that normal noise stays within the slack, and its slope in the slack."""
    margin = slack / deviation
    return -special.log_ndtr(margin), -np.sqrt(2 / np.pi) / special.erfcx(-margin / np.sqrt(2)) / deviation


@dataclass(frozen=True, eq=False)
class GroupConstraint(Constraint):
    """A target that compares a metric between groups, within strata if it has controls."""

    grouping: Grouping

    @property
    def groupings(self) -> list[Grouping]:
        return [self.grouping] + ([self._strata.cells] if self.target.controls else [])

    def values(self, measured: MeasuredPredictions) -> Floats:
        if self.target.controls and not self.info.standardized:
            return self._standardised(measured).values
        return np.where(self.grouping.judged, self._estimates(measured).value, np.nan)

    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        rate, rates = self._as_rate(measured)
        size = np.where(np.isnan(rates), 0, rate.effective_rows(measured.sums(self.grouping, ClassCounts)))
        odds = np.nan_to_num(special.logit((rates * size + 1) / (size + 2)))
        lag = np.where(size > 0, np.average(odds, weights=size + 1e-12) - odds, 0)
        if rate.needs_positive and not (self.info.is_gap or self.info.is_ratio):
            # Each group must reach the bound itself, wherever the others are.
            sign, bound = (1, self.target.min) if self.info.higher_is_fairer else (-1, self.target.max)
            if rate is self.metric and bound is not None:
                short = sign * (special.logit(np.clip(bound, 0.001, 0.999)) - odds) + _BEYOND_THE_BOUND
                lag = sign * short.clip(min=0) * (size > 0)
        if not rate.needs_positive:
            # For a rate such as accuracy, harming the best group would close the gap too, and help nobody.
            lag = lag.clip(min=0)
        lag_of_row, rate_of_row = (np.append(np.nan_to_num(each), 0)[self.grouping.codes] for each in (lag, rates))
        return np.asarray(lag_of_row * rate.row_effects(self.rows.labels, self.rows.task.positive, rate_of_row))

    def _as_rate(self, measured: MeasuredPredictions) -> tuple[Rate, Floats]:
        """Give a rate that training can move, and values from 0 to 1 that rise with it."""
        if isinstance(self.metric, Rate) and not self.info.standardized:
            return self.metric, self.values(measured)
        if self.metric.better:
            # A metric that is no rate, such as ROC AUC, improves where accuracy does.
            values = self.values(measured)
            return cast(Rate, group_metrics()["accuracy"]), values if self.metric.better > 0 else 1 - values
        values = np.where(self.grouping.judged, measured.estimates(self.grouping, self.metric).value, np.nan)
        # Higher scores raise the mean score, and lower the ratio of the observed to the expected.
        rising = 1 / (1 + values) if self.metric.name == "observed_to_expected" else values.clip(0, 1)
        return cast(Rate, group_metrics()["selection_rate"]), rising

    def _estimates(self, measured: MeasuredPredictions) -> GroupEstimates:
        if self.target.controls:
            found = self._standardised(measured).estimates()
        else:
            found = measured.estimates(self.grouping, self.metric)
        if not self.info.standardized:
            return found
        assert self.metric.terms is not None
        rows, values = self.metric.terms(measured.sums(self.rows.everyone, self.metric.reads))
        return Spread.of(rows, 1.0 * values).standardize(found)

    def _noise(self, measured: MeasuredPredictions) -> tuple[Floats, Floats, Floats]:
        estimates = self._estimates(measured)
        variance = standard_errors(estimates) ** 2
        verified = variance * self._search_over_verification
        unexplained = np.ones(1)
        if isinstance(self.metric, Rate) and self.rows.sample.clusters is None and not len(self.rows.lent):
            # The parts were given the same mix of labels, so they differ less than two random samples would.
            counts = measured.sums(self.grouping, ClassCounts)
            plain = self.metric.estimate(counts) if self.target.controls or self.info.standardized else estimates
            unexplained = self.metric.variance_given_labels(counts, plain.value) + 1e-3
            unexplained = np.fmin(unexplained / (plain.value * (1 - plain.value) + 1e-3), 1)
        values = np.where(self.grouping.judged, estimates.value, np.nan)
        return values, np.sqrt(unexplained * (variance + verified)), np.sqrt(verified)

    def _standardised(self, measured: MeasuredPredictions) -> Standardised:
        cells, pooled = (measured.sums(each, self.metric.reads) for each in (self._strata.cells, self._strata.pooled))
        return Standardised(self.metric, cells, pooled, self.grouping.judged)

    @cached_property
    def _strata(self) -> StratifiedGroups:
        return stratify(self.grouping, self.rows.sample, self.target.controls)

    @cached_property
    def _search_over_verification(self) -> Floats:
        parts = (self.rows.search, self.rows.verification)
        search, verification = (
            row_counts(self.grouping.take(part).members()[1], self.grouping.count) for part in parts
        )
        return np.asarray(search / np.maximum(verification, 1))


@dataclass(frozen=True, eq=False)
class ReferenceConstraint(GroupConstraint):
    """A target that compares each group with the reference group alone."""

    reference: int

    def disparity(self, values: Floats, reach: Floats | float = 0) -> Floats:
        """A ratio to 0 counts as far outside the target, so selecting nobody is never a repair."""
        sign = -1 if self.info.higher_is_fairer else 1
        own, base = np.delete(values + sign * reach, self.reference, axis=0), (values - sign * reach)[self.reference]
        extreme = (np.fmin if sign < 0 else np.fmax).reduce(own, initial=np.nan)
        if self.info.is_gap:
            return np.asarray(extreme - base)
        return np.where(base <= 0, 0 if sign < 0 else _LARGEST_RATIO, divide(np.maximum(extreme, 0), base))

    def pair(self, values: Floats) -> list[int]:
        others = np.nan_to_num(-values if self.info.higher_is_fairer else values, nan=-np.inf)
        others[self.reference] = -np.inf
        return [int(others.argmax()), self.reference]

    def _slack_terms(self, bound: float) -> tuple[float, float, float]:
        if self.info.higher_is_fairer:
            return (0, 1, bound) if self.info.is_ratio else (-bound, 1, 1)
        return (0, bound, 1) if self.info.is_ratio else (bound, 1, 1)

    def _pairs(self, count: int) -> Mask:
        is_reference = np.arange(count) == self.reference
        below = np.outer(~is_reference, is_reference)
        return below if self.info.higher_is_fairer else below.T


@dataclass(frozen=True, eq=False)
class DropConstraint(GroupConstraint):
    """A target on each group's fall in accuracy. In a repair, the baseline is the original model."""

    original: MeasuredPredictions

    def values(self, measured: MeasuredPredictions) -> Floats:
        return super().values(self.original) - super().values(measured)

    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        return np.append(np.nan_to_num(self.values(measured)).clip(min=0), 0)[self.grouping.codes]

    def _noise(self, measured: MeasuredPredictions) -> tuple[Floats, Floats, Floats]:
        accuracies, errors, verified = super()._noise(measured)
        # Both models see the same rows, but the verification's interval treats them as two samples.
        return (
            self.values(measured),
            errors * measured.noise_of_change(self.original, self.metric, accuracies),
            np.sqrt(2) * verified,
        )


@dataclass(frozen=True, eq=False)
class BalanceConstraint(Constraint):
    """A target on the balance of the predicted classes."""

    balance: Balance

    def shares(self, measured: MeasuredPredictions) -> tuple[Floats, Floats]:
        """Return the predicted shares and the wanted ones."""
        ratio = PredictionRatio(self.balance, measured.balanced_counts)
        return ratio.predicted / (ratio.predicted.sum() or 1), ratio.wanted / (ratio.wanted.sum() or 1)

    def values(self, measured: MeasuredPredictions) -> Floats:
        return divide(*self.shares(measured))

    def lag(self, measured: MeasuredPredictions) -> Floats:
        """Return the log of each class's wanted share over its predicted one."""
        (predicted, wanted), one_row = self.shares(measured), 1 / measured.rows.sample.size
        return np.asarray(np.log((wanted + one_row) / (predicted + one_row))[self.balance.of_class])

    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        lag = self.lag(measured)
        return np.asarray(np.append(lag - lag.mean(), 0)[self.rows.true_classes])

    def _noise(self, measured: MeasuredPredictions) -> tuple[Floats, Floats, Floats]:
        predicted, wanted = self.shares(measured)
        # A prediction may name none of the classes, and then it says nothing of their balance.
        counts = measured.balanced_counts
        named = max(1 - counts.weight[counts.prediction == BLANK].sum() / counts.weight.sum(), 1e-6)
        search, verification = named * measured.rows.sample.size, named * len(self.rows.verification)
        # Shares sum to 1, so their differences vary as those of independent Poisson counts do.
        one_row = divide(np.sqrt(predicted + 1 / search), wanted, 0)
        return (
            divide(predicted, wanted),
            one_row * np.sqrt(1 / search + 1 / verification),
            one_row / np.sqrt(verification),
        )


@dataclass(frozen=True, eq=False)
class PairedConstraint(Constraint):
    """A target on flips within sets, with one value, or on gaps within sets, with one for each two groups."""

    grouping: Grouping
    sets: Sets
    """The sets of the search rows."""

    @property
    def reads_scores(self) -> bool:
        return self.target.info.figure == "paired_gap"

    def values(self, measured: MeasuredPredictions) -> Floats:
        return self._noise(measured)[0]

    def row_weights(self, measured: MeasuredPredictions) -> Floats:
        """No weight on single rows makes two rows agree."""
        return np.zeros(self.rows.sample.size)

    def _noise(self, measured: MeasuredPredictions) -> tuple[Floats, Floats, Floats]:
        kind = CounterfactualGap if self.reads_scores else FlipRate
        found = kind.of(self.sets, self.grouping, measured.rows.sample.task, measured.predictions)
        values, errors, widths = np.full(1, np.nan), np.zeros(1), np.zeros(1)
        if isinstance(found, FlipRate):
            values, errors = found.rate.value, standard_errors(found.rate)
            widths = errors
        elif isinstance(found, CounterfactualGap) and len(found.differences.mean):
            values, errors = np.abs(found.differences.mean), found.differences.error
            widths = np.maximum(*(found.differences.margin_of_error(TAIL, side) for side in (0, 1))) / -special.ndtri(
                TAIL
            )
        ratio = len(self.rows.search) / len(self.rows.verification)
        return values, errors * np.sqrt(1 + ratio), widths * np.sqrt(ratio)


def constraints_of(
    target: Target, settings: Settings, rows: RepairRows, original: MeasuredPredictions
) -> list[list[Constraint]]:
    """List a target's constraints, breakdown by breakdown."""
    must_pass, info, search = settings.method.aim == "pass", target.info, original.rows
    selection = group_metrics()["selection_rate"]
    if info.figure == "class_balance":
        balance = wanted_balance(target, rows.task.balanced_classes)
        return [[BalanceConstraint(target, rows, target.judged_on[-1], must_pass, selection, None, balance)]]

    def on(grouping: Grouping) -> list[Constraint]:
        shared = target, rows, grouping.attributes, must_pass
        if info.paired:
            return [PairedConstraint(*shared, selection, grouping, Sets.of(search.sample, grouping.take(search.rows)))]
        if info.figure == "drop":
            return [DropConstraint(*shared, accuracy_metric(settings), grouping, original)]
        parts = [
            (side, *shared[1:], group_metrics()[name], grouping) for side in target.sides for name in info.group_metrics
        ]
        if not target.against:
            return [GroupConstraint(*each) for each in parts]
        if (reference := grouping.reference_index) is None or not grouping.judged[reference]:
            raise InputError(
                f"By {grouping.title}, {why_no_reference(grouping)}, so {target.measure} cannot be repaired."
            )
        return [ReferenceConstraint(*each, reference) for each in parts]

    return [on(rows.breakdowns[settings.plan.breakdowns.index(names)]) for names in target.judged_on]
