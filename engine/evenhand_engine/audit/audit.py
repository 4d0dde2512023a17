"""An audit in progress, as its doubts and its sections see it."""

from dataclasses import dataclass
from functools import cached_property

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.data.table import Table
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.models.predictor import Predictor
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.groups import find_groupings
from evenhand_engine.sample.operating_point import cut_at
from evenhand_engine.sample.sample import Sample
from evenhand_engine.sample.top_selection import select_top
from evenhand_schemas.results.findings import FoundOperatingPoint, TopSelection
from evenhand_schemas.results.rows import RowCounts


@dataclass(frozen=True)
class Audit:
    """Some rows with their predictions. It needs no file, so a simulation can make one."""

    plan: Plan
    sample: Sample
    before_quota: Predictions
    counts: RowCounts
    notes: Notes

    @cached_property
    def decided(self) -> tuple[Predictions, TopSelection | FoundOperatingPoint | None]:
        """A quota and an operating point depend on the rows that are measured, so they apply here and nowhere else."""
        top, point = self.plan.decision.top, self.plan.decision.operating_point
        if point is not None:
            return cut_at(point, self.sample, self.before_quota)
        predictions = self.sample.task.decide(self.before_quota)
        return (predictions, None) if top is None else select_top(top, self.sample, predictions)

    @property
    def predictions(self) -> Predictions:
        return self.decided[0]

    @cached_property
    def whole(self) -> MeasuredOutcome:
        """The sums of the whole task. Where it has several outcomes, they are pooled here."""
        earlier = self.plan.baseline.result if self.plan.baseline else None
        return MeasuredOutcome(self.sample, self.predictions, find_groupings(self.plan, self.sample), earlier)


@dataclass(frozen=True)
class PredictedTable:
    """A table once its predictor has run. The sample and the predictions have an entry for each of its rows."""

    table: Table
    sample: Sample
    predictions: Predictions
    predictor: Predictor
    is_original: bool = True
    """This is false after a repair, when the predictions are meant to differ from any in the table."""


@dataclass(frozen=True)
class TableAudit(Audit):
    """An audit of some of a table's rows."""

    predicted: PredictedTable
    chosen: Rows | None
    """A long table's list of rows is large, so this is None where they are all measured."""

    context: Context

    @property
    def rows(self) -> Rows:
        return self.predicted.table.good_rows if self.chosen is None else self.chosen
