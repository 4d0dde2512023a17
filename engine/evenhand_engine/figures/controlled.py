"""Compare groups among comparable rows, for a target with `control_for`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import divide
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import Disparity
from evenhand_engine.figures.group_targets import Described, bare_values, compared_metrics, disparity_of
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.plan.targets import meets
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.sample.strata import stratify
from evenhand_engine.statistics.estimates import GroupEstimates, Proportions, add_estimates
from evenhand_engine.statistics.group_metric import group_metrics
from evenhand_engine.statistics.standardised import Standardised
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.findings import StandardisedGroup, Strata, Stratum, StratumGroup
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.targets import FairnessTarget

_MOST_CELLS_LISTED = 2_000
# A quantity has no limits, so nothing bounds what the strata that were left out could do to its mean.
_FEW_LEFT_OUT = 0.02
# A target that is missed stays missed, but beyond this share its figure no longer describes the table.
_MANY_LEFT_OUT = 0.2
# A grade may well settle most of a salary, so only a copy of a quantity counts as the quantity itself.
_NEARLY_ALL_OF_A_RATE, _NEARLY_ALL_OF_A_QUANTITY = 0.85, 0.999


@dataclass(frozen=True)
class ControlledDisparity(Described):
    """A disparity between rates that have been standardised."""

    estimates: dict[str, GroupEstimates]
    grouping: Grouping
    _target: FairnessTarget
    _plain: Disparity
    _cells: MeasuredGroups
    _pooled: MeasuredGroups
    _rates: dict[str, Standardised]

    @classmethod
    def of(cls, target: FairnessTarget, measured: MeasuredGroups, plain: Disparity) -> Self:
        stratified = stratify(measured.grouping, measured.sample, target.controls)
        cells, pooled = (
            MeasuredGroups(each, measured.sample, measured.predictions)
            for each in (stratified.cells, stratified.pooled)
        )
        rates = {}
        for name in compared_metrics(target, measured):
            by_cell, by_stratum = cells.sums_for(name), pooled.sums_for(name)
            if by_cell is None or by_stratum is None:
                raise InputError(f"{target.measure} needs scores, and the model gives none.")
            rates[name] = Standardised(group_metrics()[name], by_cell, by_stratum, measured.grouping.judged)
        estimates = {name: rate.estimates() for name, rate in rates.items()}
        for name, found in estimates.items():
            ends = [
                Standardised(rates[name].metric, by_cell.sums[0], by_stratum.sums[0], measured.grouping.judged).values
                for by_cell, by_stratum in zip(cells.at_other_thresholds, pooled.at_other_thresholds, strict=True)
                if rates[name].metric.can_read(by_cell.sums[0])
            ]
            estimates[name] = measured.widened(name, found, ends) if ends and isinstance(found, Proportions) else found
        adjusted = disparity_of(target, estimates, measured)
        return cls(adjusted, estimates, measured.grouping, target, plain, cells, pooled, rates)

    def describe(self, result: TargetResult, notes: Notes, accept: list[str]) -> None:
        """Add the plain figure and the strata to the target's result, and note the rows that were not compared."""
        self.figure.describe(result, notes, accept)
        result.control_for = self._target.controls
        result.unadjusted = self._plain.point.value
        result.strata = strata = self._strata()
        explained = max(rate.share_explained for rate in self._rates.values())
        is_rate = all(isinstance(each, Proportions) for each in self.estimates.values())
        if explained > (_NEARLY_ALL_OF_A_RATE if is_rate else _NEARLY_ALL_OF_A_QUANTITY) and result.verdict != "fail":
            detail = (
                f"{listed(result.control_for)} alone accounts for {explained:.0%} of the variance in what the "
                f"{self._target.info.title} compares, so within its strata no group could fare differently."
            )
            remedy = "Leave out of control_for any column that records the decision, or that follows from it."
            self._hold_back(result, Doubt(code="control_is_the_decision", detail=detail, remedy=remedy), notes, accept)
        if not strata.rows_not_compared:
            return
        detail = (
            f"By {self.grouping.title}, {strata.rows_not_compared:,} of "
            f"{strata.rows_not_compared + strata.rows_compared:,} rows are in strata of {listed(result.control_for)} "
            f"that lack a group or its rate, so the adjusted {self._target.info.title} leaves them out."
        )
        remedy = "Control for fewer columns, use wider bins, or leave small groups out with min_group_size."
        if self._could_change_the_verdict(result):
            self._hold_back(result, Doubt(code="strata_not_shared", detail=detail, remedy=remedy), notes, accept)
        else:
            notes.warn(detail)

    def _hold_back(self, result: TargetResult, doubt: Doubt, notes: Notes, accept: list[str]) -> None:
        """An advisory target holds back only its own pass."""
        if not self._target.advisory:
            notes += Notes(doubts=[doubt])
            return
        notes.warn(doubt.detail)
        if result.verdict == "pass" and doubt.code not in accept:
            result.verdict, result.advice = "inconclusive", f"{doubt.detail} {doubt.remedy}"

    def _could_change_the_verdict(self, result: TargetResult) -> bool:
        left_out = max(rate.share_left_out for rate in self._rates.values())
        if not meets(self._target, result.value):
            return left_out > _MANY_LEFT_OUT
        if self._target.info.standardized or not all(isinstance(each, Proportions) for each in self.estimates.values()):
            return left_out > _FEW_LEFT_OUT
        rests_on_interval = result.verdict == "pass" and self._target.rule == "interval"
        alpha = 1 - self._target.confidence
        for side, (part, _) in zip(self._target.sides, self.parts, strict=True):
            # A pass must hold at the less fair end of its interval too.
            end = part.bounds(alpha, alpha)[part.is_a_maximum]
            margin = end - (part.point.value or 0) if rests_on_interval else 0
            if not all(meets(side, self._least_fair(side, rate) + margin) for rate in self._rates.values()):
                return True
        return False

    def _least_fair(self, side: FairnessTarget, rate: Standardised) -> float:
        """Give the target's value over all strata, if each rate that a stratum lacks were as unfair as it can be."""
        (low, high), info, judged = rate.range_over_all_strata(), side.info, self.grouping.judged
        if info.comparison in ("gap", "ratio"):
            pairs = ~np.eye(len(low), dtype=bool)
            is_ratio = info.comparison == "ratio"
            return float(divide(low[:, None], high, 1)[pairs].min() if is_ratio else (high[:, None] - low)[pairs].max())
        own, other = (low, high) if info.higher_is_fairer else (high, low)
        is_reference = bool(side.against) & (np.flatnonzero(judged) == self.grouping.reference_index)
        values = np.full(len(judged), np.nan)
        values[judged] = np.where(is_reference, other, own)
        return float(bare_values(side, values[None, None], self.grouping)[0])

    def _strata(self) -> Strata:
        grouping, strata = self.grouping, self._pooled.grouping
        compared = np.all([rate.compared for rate in self._rates.values()], axis=0)
        adjusted = [StandardisedGroup(values=values, metrics={}) for values in grouping.values]
        for name, estimates in self.estimates.items():
            add_estimates(adjusted, name, estimates)
        largest = np.argsort(-strata.sizes, kind="stable")[: max(1, _MOST_CELLS_LISTED // max(grouping.count, 1))]
        listed_strata = np.sort(largest[strata.sizes[largest] > 0])
        cells = np.arange(grouping.count)[:, None] * strata.count + listed_strata
        within = {name: self._cells.estimates(name).estimates(cells.T.ravel()) for name in self._rates}
        sizes = self._cells.grouping.sizes[cells]
        return Strata(
            count=int(np.count_nonzero(strata.sizes)),
            rows_compared=int(strata.sizes[compared].sum()),
            rows_not_compared=int(strata.sizes[~compared].sum()),
            standardised=[adjusted[at] for at in np.flatnonzero(grouping.judged)],
            tables=[
                Stratum(
                    values=strata.values[stratum],
                    n=int(strata.sizes[stratum]),
                    compared=bool(compared[stratum]),
                    groups=[
                        StratumGroup(
                            values=grouping.values[group],
                            n=int(sizes[group, place]),
                            metrics={name: within[name][place * grouping.count + group] for name in within},
                        )
                        for group in np.flatnonzero(sizes[:, place])
                    ],
                )
                for place, stratum in enumerate(listed_strata)
            ],
        )
