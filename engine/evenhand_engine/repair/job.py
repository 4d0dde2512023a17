"""What the search for one outcome is given, and what the searches for all outcomes give back."""

from dataclasses import dataclass, field
from pathlib import Path

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.context import Context
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.repair.search.candidates import SearchLog
from evenhand_engine.repair.settings import Settings
from evenhand_schemas.results.remediation import DecisionRule, LabelRules


@dataclass(frozen=True)
class Job:
    outcome: Outcome
    settings: Settings
    split: DataSplit
    """Its samples hold this outcome's labels alone."""

    rows: RepairRows
    needs_repair: bool
    is_tuned: bool
    """Whether the model is to change. Otherwise the repair is a decision rule."""

    context: Context


@dataclass(frozen=True)
class Repair:
    file: Path
    logs: list[SearchLog]
    """One for each job."""

    predicted: PredictedTable
    """The evaluation table, with the saved file's predictions on the verification rows."""

    rules: DecisionRule | LabelRules | None = None
    exports: list[str] = field(default_factory=list)
