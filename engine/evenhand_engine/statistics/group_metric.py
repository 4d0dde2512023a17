"""A metric that has one value in each group. The audit, the repair search and training all use this definition."""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from evenhand_engine.data.arrays import Numbers
from evenhand_engine.statistics.estimates import GroupEstimates
from evenhand_engine.statistics.grouped_rows import GroupedRows

NO_LABELS = "there are no labels"
NO_LABELLED_ROWS = "no labelled rows"

StatisticsT = TypeVar("StatisticsT", bound=GroupedRows)
Terms = tuple[GroupedRows, Numbers]
"""The entries that a mean is taken over, and the value of each."""


@dataclass(frozen=True)
class GroupMetric(Generic[StatisticsT]):
    name: str
    reads: type[StatisticsT]
    estimate: Callable[[StatisticsT], GroupEstimates]
    """Gives the value in each group, with its variance."""

    better: Literal[-1, 0, 1] = 1
    """This is 1 where a higher value is better, -1 where a lower one is, and 0 where that depends on the outcome."""

    needs_labels: bool = True
    needs_positive: bool = False
    terms: Callable[[StatisticsT], Terms] | None = None
    """A metric that is a weighted mean gives its terms, so that it can be standardised and take estimated groups."""

    moves_with: tuple[str, ...] = ("accuracy",)
    """For a metric with no terms: the means whose extremes also take it furthest."""

    @property
    def task(self) -> str:
        return self.reads.task

    def can_read(self, sums: GroupedRows) -> bool:
        return isinstance(sums, self.reads) and sums.gives(self.name)


@functools.cache
def group_metrics() -> dict[str, GroupMetric[Any]]:
    """Collect the `DEFINITIONS` of every module in the folder `definitions`."""
    package = importlib.import_module("evenhand_engine.statistics.definitions")
    names = [module.name for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    return {metric.name: metric for name in names for metric in importlib.import_module(name).DEFINITIONS}
