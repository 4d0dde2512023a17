"""Files for a team that must retrain in its own stack: the generated samples, and a weight for each training row."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from scipy import special

from evenhand_engine.data.arrays import Rows, divide
from evenhand_engine.data.cells import plain
from evenhand_engine.models.abilities import Logits, TrainingSample
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.repair.search.candidates import Origin
from evenhand_engine.repair.search.problem import RepairProblem
from evenhand_schemas.base import as_list

# A change that says less than this about the groups is treated as the same for all of them.
_LEAST_EXPLAINED = 0.01


def write_exports(tables: dict[str, list[pa.Table]], folder: Path) -> list[str]:
    """Each file has a part for each outcome."""
    for name, parts in tables.items():
        pq.write_table(pa.concat_tables(parts, promote_options="permissive"), folder / name)
    return [*tables]


def export_tables(problem: RepairProblem, origin: Origin, logits: Logits) -> dict[str, pa.Table]:
    """Make the tables that this repair can give, each under its file's name. The logits are on the search rows."""
    tables = {}
    if origin.samples:
        tables["samples.parquet"] = pa.concat_tables(_sample_table(problem, sample) for sample in origin.samples)
    has_weights = problem.rows.task.classes and len(problem.rows.all_training) and not problem.is_paired
    if has_weights:
        tables["row-weights.parquet"] = _weight_table(problem, logits)
    return tables


def _describe_rows(problem: RepairProblem, rows: Rows) -> dict[str, Any]:
    """Give each training row's number in its file, its label as the file has it, and its groups."""
    part = problem.split.training
    source, table_rows, outcome = part.table.spec, part.rows[rows], problem.outcome
    label_column = source.label_column if outcome.name is None else None
    named = [*filter(None, [source.id, label_column]), *filter(part.table.stored.has, problem.settings.plan.attributes)]
    columns = {name: plain(part.table.column(name).cells.take(table_rows)) for name in named}
    labels = {} if label_column else {"label": np.array(problem.rows.task.classes)[problem.rows.labels[rows]]}
    of_outcome = {} if outcome.name is None else {"label_name": [outcome.name] * len(rows)}
    return {**of_outcome, "row": part.table.stored_rows[table_rows], **columns, **labels}


def _sample_table(problem: RepairProblem, sample: TrainingSample) -> pa.Table:
    inputs, names = problem.model.inputs, as_list(problem.split.training.table.spec.input)
    if isinstance(inputs, RawColumns):
        frame = pa.Table.from_pandas(inputs.frame(sample.inputs))
        columns = dict(zip(inputs.headings(problem.split.training.table), frame.columns, strict=True))
    elif sample.inputs.dtype == np.uint8:
        columns = {names[0]: [_png(image) for image in sample.inputs]}
    else:
        # Images that a model's own processor has normalised cannot be given back, but the rows that they came from can.
        columns = dict(zip(names, sample.inputs.T, strict=True)) if sample.inputs.ndim == 2 else {}
    return pa.table(_describe_rows(problem, sample.rows) | columns)


def _png(pixels: Batch) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels.transpose(1, 2, 0)).save(file, "PNG")
    return file.getvalue()


def _weight_table(problem: RepairProblem, logits: Logits) -> pa.Table:
    """Weighting a group's rows of one class by exp(λ) adds λ × P(group | inputs) to that class's logit.

    So the weights come from the λ that best explain what the repair did to the logits near the decision boundary.
    """
    rows, grouping, before = problem.rows, problem.rows.breakdowns[-1], problem.original.logits.astype(np.float64)
    change = logits - before
    change -= change.mean(axis=1, keepdims=True)
    surest = special.softmax(problem.from_boundary(before + change / 2), axis=1).max(axis=1)
    nearness = surest * (1 - surest) + 1e-9
    nearness /= nearness.sum()
    # The last column stands for the rows that are in no group.
    members = 1.0 * ((grouping.codes[rows.search] % (grouping.count + 1))[:, None] == np.arange(grouping.count + 1))
    shares, mean = nearness @ members, nearness @ change
    # Regressing each group's indicator on the change estimates how P(group | inputs) rises with it.
    slopes = divide((members.T * nearness) @ (change - mean), nearness @ (change - mean) ** 2, 0)
    lift = divide(slopes, shares[:, None], 0)
    explained = (lift * slopes).sum(axis=0) * (nearness @ (change - mean) ** 2)
    multipliers = mean + np.where(explained > _LEAST_EXPLAINED, divide(lift, (lift * slopes).sum(axis=0), 0), 0)
    weights = np.exp(multipliers.clip(-3, 3))[grouping.codes[rows.all_training], rows.labels[rows.all_training]]
    weights *= rows.weights[rows.all_training]
    return pa.table(_describe_rows(problem, rows.all_training) | {"weight": weights / (weights.mean() or 1)})
