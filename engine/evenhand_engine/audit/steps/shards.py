"""Split the prediction of many rows among steps, and put together what the steps found."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.row_faults import RowFindings
from evenhand_engine.data.table import Table
from evenhand_engine.files.folders import UnpackedFolder
from evenhand_engine.models.cache import CachedModel
from evenhand_engine.models.predictor import Predictor
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_schemas.errors import InputError

# A batch is about the same work for any network, so a shard takes a few seconds on a core or two.
_MOST_BATCHES_A_SHARD, _MOST_BATCHES_UNSPLIT, _MOST_SHARDS = 32, 64, 128
_TABLE_ROWS_A_SHARD, _MOST_TABLE_SHARDS = 250_000, 8
_FINDINGS = TypeAdapter(RowFindings)


def count_shards(predictor: CachedModel, table: Table, rows: int, context: Context) -> int:
    """The count never depends on the workers, so neither do the batches. A power of two divides well among them."""
    # Each shard would have to unpack the whole archive.
    if isinstance(table.source.folder, UnpackedFolder) or not predictor.model.is_worth_splitting:
        return 1
    if predictor.model.reads_columns:
        # Each shard reads all of the table's inputs again, so there are few.
        return min(1 << max((rows // _TABLE_ROWS_A_SHARD).bit_length() - 1, 0), _MOST_TABLE_SHARDS)
    batches = rows / predictor.model.batch_size(replace(context, batch_scale=1.0))
    if batches <= _MOST_BATCHES_UNSPLIT:
        return 1
    return int(min(2 ** math.ceil(math.log2(batches / _MOST_BATCHES_A_SHARD)), _MOST_SHARDS))


@dataclass(frozen=True)
class PredictedRows:
    """Some ascending rows of a table, with a prediction for each."""

    rows: Rows
    predictions: Predictions | None
    """This is None where every one of the rows turned out to be bad."""

    devices: set[str]
    """What they were predicted on. Workers that share an audit may have different devices."""

    @classmethod
    def of(cls, predictor: Predictor, table: Table, task: Task, rows: Rows, context: Context) -> Self:
        try:
            return cls(rows, predictor.predict(table, task, rows, context).take(rows), {predictor.info.device})
        except InputError:
            if table.spec.on_bad_row == "skip" and table.bad[rows].all() and not table.bad.all():
                return cls(rows, None, set())
            raise

    def save(self, table: Table, path: Path) -> None:
        """Save them with all that the table has noticed, for another step to load."""
        arrays = self.predictions.arrays() if self.predictions else {}
        with path.open("wb") as file:
            np.savez(
                file,
                rows=self.rows,
                devices=sorted(self.devices),
                findings=_FINDINGS.dump_json(table.faults.findings(table.notes)).decode(),
                image_hashes=table.image_hashes[self.rows],
                **{f"predicted_{name}": array for name, array in arrays.items()},
            )

    @classmethod
    def load(cls, table: Table, path: Path) -> Self:
        with np.load(path) as stored:
            rows = stored["rows"]
            findings = _FINDINGS.validate_json(stored["findings"].item())
            table.faults.add(findings)
            table.notes += findings.notes
            table.image_hashes[rows] = stored["image_hashes"]
            arrays = {name.removeprefix("predicted_"): stored[name] for name in stored if name.startswith("predicted_")}
            return cls(rows, Predictions(**arrays) if arrays else None, set(stored["devices"].tolist()))

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        if not (found := [part for part in parts if part.predictions is not None]):
            return cls(np.arange(0), None, set())
        if len(found) == 1:
            return found[0]
        rows = np.concatenate([part.rows for part in found])
        order = np.argsort(rows)
        return cls(
            rows[order],
            Predictions.merged([part.predictions for part in found if part.predictions is not None]).take(order),
            {device for part in found for device in part.devices},
        )

    def for_table(self, table: Table) -> Predictions:
        """Give an entry for each of the table's rows, as a predictor does."""
        if self.predictions is None:
            raise InputError("None of the rows needed has a readable input.")
        if len(self.rows) == table.size:
            return self.predictions
        position = np.zeros(table.size, np.intp)
        position[self.rows] = np.arange(len(self.rows))
        return self.predictions.take(position)
