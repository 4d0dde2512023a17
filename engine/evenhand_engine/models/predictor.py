"""The interface of a predictor, and the simplest predictor: a table's own column."""

from dataclasses import dataclass, field
from typing import Protocol

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.table import Table
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.features.endpoints import EndpointUsage
from evenhand_schemas.model_spec import Preprocess


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """What a result says about its predictor. It can be kept without the model itself."""

    classes: tuple[str, ...] = ()
    input_names: tuple[str, ...] = ()
    """The columns that the model names as its inputs, if it does."""

    reads_columns: bool = False
    """Whether its inputs are a table's numbers and categories, and not images or texts."""

    reads_text: bool = False

    preprocess: Preprocess | None = None
    """The preprocessing that is really applied."""

    processor: str | None = None
    """The settings, as JSON, of a transformers image processor that does the preprocessing."""

    sha256: str | None = None
    adapter_sha256: str | None = None
    usage: EndpointUsage | None = None
    """An endpoint's own running count, which goes on rising as it is called."""

    judge: "ModelInfo | None" = None
    """Where the model writes free text: the model that judges it."""

    device: str = "cpu"
    libraries: tuple[str, ...] = ()
    guesses: list[str] = field(default_factory=list)
    """What the loader had to assume, because the file does not say."""


class Predictor(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        """Return an entry for each of the table's rows, though only these ascending rows need to be predicted.

        A row that cannot be predicted is rejected through the table.
        """


class ColumnPredictor:
    """Reads the predictions or scores that the table already holds."""

    info = ModelInfo()

    def predict(self, table: Table, task: Task, rows: Rows, context: Context) -> Predictions:
        return task.read_predictions(table)
