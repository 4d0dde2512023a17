"""The audit of the data alone, in which each row's label stands for the decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand_engine.data.arrays import BLANK, Codes
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.classification import Classification
from evenhand_engine.plan.decision import Decision
from evenhand_engine.plan.plan import Plan
from evenhand_schemas.base import as_list
from evenhand_schemas.specs.dataset import DatasetSpec


@dataclass(frozen=True, kw_only=True)
class Labels(Classification):
    """No truth is left to compare the decisions with, so the rows count as unlabelled."""

    recorded: Codes

    @classmethod
    def read(cls, plan: Plan, table: Table, model_classes: Sequence[str] | None) -> Self:
        read = Classification.read(plan, table, None)
        blank = np.full(table.size, BLANK, np.int32)
        return cls(labels=blank, has_labels=False, classes=read.classes, positive=read.positive, recorded=read.labels)

    def read_predictions(self, table: Table) -> Predictions:
        table.leave_out_unpredicted(self.recorded == BLANK, table.spec.label_column or as_list(table.spec.input)[0])
        return Predictions(self.recorded)

    def describe_selection(self, decision: Decision, source: DatasetSpec) -> str:
        selected = f' A row counts as selected where its label is "{self.positive_label}".' * (
            self.positive is not None
        )
        return f"This audits the data alone, and no model: each label stands for the decision.{selected}"


TASK = Labels
