"""Make the figure of a target that compares groups, from each group's estimates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evenhand_engine.data.arrays import Floats
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.against_reference import AgainstReference, why_no_reference
from evenhand_engine.figures.both_ends import BothEnds, lowest_is_worse
from evenhand_engine.figures.disparities import Disparity, GroupDisparity, compare
from evenhand_engine.figures.figure import Figure, PointEstimate
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.sample.groups import Grouping
from evenhand_engine.statistics.contrasts import contrasted
from evenhand_engine.statistics.estimates import GroupEstimates, add_estimates
from evenhand_schemas.measures import STANDARDIZED_MEAN
from evenhand_schemas.results.findings import StandardisedGroup
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.targets import FairnessTarget


@dataclass(frozen=True)
class Described(Disparity):
    """A disparity that a subclass says more about in the result."""

    figure: Disparity

    @property
    def parts(self) -> list[tuple[GroupDisparity, float]]:
        return self.figure.parts

    @property
    def point(self) -> PointEstimate:
        return self.figure.point

    def bounds(self, low_alpha: float, high_alpha: float) -> tuple[float, float]:
        return self.figure.bounds(low_alpha, high_alpha)

    def deciding(self, low_alpha: float, high_alpha: float) -> Figure:
        return self.figure.deciding(low_alpha, high_alpha)

    def grown(self, factor: Floats) -> Self:
        return replace(self, figure=self.figure.grown(factor))


@dataclass(frozen=True)
class _InDeviations(Described):
    means: GroupEstimates
    grouping: Grouping

    def describe(self, result: TargetResult, notes: Notes, accept: list[str]) -> None:
        self.figure.describe(result, notes, accept)
        groups = [StandardisedGroup(values=values, metrics={}) for values in self.grouping.values]
        add_estimates(groups, STANDARDIZED_MEAN, self.means)
        result.standardized_means = [groups[at] for at in np.flatnonzero(self.grouping.judged)]


def compared_metrics(target: FairnessTarget, measured: MeasuredGroups) -> tuple[str, ...]:
    """Only its predictions show that a model gives no scores. Its decisions are then standardized."""
    lacks_scores = target.info.standardized and target.info.group_metrics[0] not in measured.metric_names
    return ("selection_rate",) if lacks_scores else target.info.group_metrics


def disparity_of(
    target: FairnessTarget, estimates: Mapping[str, GroupEstimates], measured: MeasuredGroups
) -> Disparity:
    if not target.info.standardized:
        return _compared(target, estimates, measured.grouping)
    ((name, plain),) = estimates.items()
    means = measured.spread(name).standardize(plain)
    return _InDeviations(_compared(target, {name: means}, measured.grouping), means, measured.grouping)


def _compared(target: FairnessTarget, estimates: Mapping[str, GroupEstimates], grouping: Grouping) -> Disparity:
    ends = [
        AgainstReference.of(side.info, estimates, grouping)
        if target.against
        else GroupDisparity(side.info.comparison, estimates, grouping)
        for side in target.sides
    ]
    return BothEnds(target, *ends) if len(ends) > 1 else ends[0]


def bare_values(target: FairnessTarget, values: Floats, grouping: Grouping) -> Any:
    """Give the target's value, with no interval, for each of several cases. `values` is cases × metrics × groups."""
    info, judged, at = target.info, grouping.judged, grouping.reference_index
    if info.contrast:
        if at is None or why_no_reference(grouping):
            return np.full(len(values), np.nan)
        values, judged = contrasted(info.contrast, values, values[..., [at]]), judged & (np.arange(len(judged)) != at)
    lowest, highest = values[..., judged].min(axis=2), values[..., judged].max(axis=2)
    if len(target.sides) > 1:
        lowest, highest = lowest.min(axis=1), highest.max(axis=1)
        return np.where(lowest_is_worse(target, lowest, highest), lowest, highest)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = compare(info.comparison, lowest, highest)
    return found.min(axis=1) if info.higher_is_fairer else found.max(axis=1)
