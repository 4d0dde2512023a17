"""What the search for one outcome is given, and what the searches for all outcomes give back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from evenhand_engine.audit.audit import PredictedTable
from evenhand_engine.context import Context
from evenhand_engine.outcomes.task import Outcome
from evenhand_engine.repair.certification.group_sizes import GroupSizes
from evenhand_engine.repair.certification.judge import Judge
from evenhand_engine.repair.certification.path import ModelPath
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.rows.splitting import DataSplit
from evenhand_engine.repair.search.candidates import SearchLog
from evenhand_engine.repair.settings import Settings
from evenhand_schemas.results.alternatives import Alternatives
from evenhand_schemas.results.remediation import DecisionRule, LabelRules


@dataclass(frozen=True)
class Job:
    outcome: Outcome
    settings: Settings
    """What the search aims for. Where the groups are too small for a pass, that is only to meet the targets."""

    split: DataSplit
    """Its samples hold this outcome's labels alone."""

    rows: RepairRows
    judge: Judge
    sizes: GroupSizes
    needs_repair: bool
    is_tuned: bool
    """Whether the model is to change. Otherwise the repair is a decision rule."""

    context: Context


@dataclass(frozen=True)
class Repair:
    file: Path
    predicted: PredictedTable
    """The evaluation table, with the saved file's predictions."""

    rules: DecisionRule | LabelRules | None = None


@dataclass(frozen=True)
class Extras:
    """What goes into the result beside the model."""

    files: list[str] = field(default_factory=list)
    alternatives: Alternatives | None = None


class Proposal(Protocol):
    """The searches' findings. Each list has an entry for each job, and `places` name a model on each path."""

    logs: list[SearchLog]
    paths: list[ModelPath]

    def save(self, places: list[int]) -> Repair:
        """Write one file that holds those models, and predict from it. A later call replaces the file."""

    def finish(self, places: list[int]) -> Extras:
        """Record the choice in the logs, and write any further files that go with it."""
