"""The mean of each score that a task gives its rows, such as imSitu's verb accuracy."""

from evenhand_engine.statistics.estimates import Proportions, estimate_rates
from evenhand_engine.statistics.group_metric import NO_LABELLED_ROWS, GroupMetric, Terms
from evenhand_engine.statistics.grouped_rows import GroupedRows
from evenhand_engine.statistics.sums import RowScores
from evenhand_schemas.tasks import TASKS


class _MeanScore(GroupMetric[RowScores]):
    def __init__(self, name: str, task: str) -> None:
        super().__init__(name, RowScores, self._estimate, terms=self._terms)
        self._task = task

    @property
    def task(self) -> str:
        return self._task

    def can_read(self, sums: GroupedRows) -> bool:
        return isinstance(sums, RowScores) and self.name in sums.names

    def _terms(self, rows: RowScores) -> Terms:
        return rows, rows.of(self.name)

    def _estimate(self, rows: RowScores) -> Proportions:
        # A row counts as one trial, so the interval holds even if its parts are always right or wrong together.
        return estimate_rates(*self._terms(rows), NO_LABELLED_ROWS)


DEFINITIONS = [_MeanScore(score, name) for name, task in TASKS.items() for score in task.row_scores]
