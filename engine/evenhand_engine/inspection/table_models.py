"""What a table model needs from a spec. A trial on some rows shows which column it predicts, and in which order."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats, Rows
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.numbers import numbers
from evenhand_engine.data.table import Table
from evenhand_engine.inspection.tables import ColumnFacts
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.model import Model
from evenhand_schemas.errors import InputError
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.names import name_key
from evenhand_schemas.specs.dataset import DatasetSpec, TableFile

_TRIAL_ROWS = 5_000
# A column that follows the model's outputs less closely than this is no guess at its label.
_LEAST_CORRELATION = 0.1


@dataclass(frozen=True)
class Label:
    column: str
    classes: list[str]
    """The column's values, in the order of the model's outputs. It is empty for a quantity."""

    correlation: float


@dataclass(frozen=True)
class TableModelFacts:
    architecture: str
    is_regression: bool
    """Whether it gives a quantity, as a ranker does too."""

    outputs: int
    classes: list[str]
    """The classes that the file names."""

    inputs: list[str]
    """The inputs that the file names."""

    input_count: int
    absent_inputs: list[str] = field(default_factory=list)
    need_blank_text: list[str] = field(default_factory=list)
    """The columns that have blank cells, although the model takes no blank text."""

    label: Label | None = None
    obstacle: str | None = None
    """Why the model could not run on the table."""

    is_ranker: bool = False


def describe_table_model(
    uri: str,
    architecture: str,
    table: TableFile | None,
    columns: list[ColumnFacts],
    labels: list[ColumnFacts],
    context: Context,
) -> TableModelFacts:
    """`columns` describe the table, if there is one. `labels` are those of them that could be the label."""
    # Any text will do for a blank in the trial. The draft asks for the real one.
    spec = ModelSpec(uri=uri, architecture=architecture, missing_category="")
    model = load_model(spec, [], context, task=None)
    features = model.inputs.features if isinstance(model.inputs, RawColumns) else []
    names, count = list(model.input_names), len(features)
    is_ranker, outputs = model.task == "ranking", max(model.count_outputs(count), 2)
    facts = TableModelFacts(
        architecture,
        is_ranker or model.task == "regression",
        outputs,
        [*model.classes],
        names,
        count,
        is_ranker=is_ranker,
    )
    if table is None or not names:
        return facts
    by_key = {column_key(column.name): column for column in columns}
    if absent := [name for name in names if column_key(name) not in by_key]:
        return replace(facts, absent_inputs=absent)
    read = {by_key[column_key(name)].name: feature for name, feature in zip(names, features, strict=True)}
    facts = replace(facts, need_blank_text=[each.name for each in columns if _needs_text(read.get(each.name), each)])
    labels = [column for column in labels if column.name not in read]
    try:
        rows = Table(DatasetSpec(**table.model_dump(), input=names), [column.name for column in labels], context)
        return replace(facts, label=_best_label(model, facts, rows, labels, context))
    except InputError as error:
        return replace(facts, obstacle=str(error))


def _needs_text(feature: Feature | None, column: ColumnFacts) -> bool:
    return feature is not None and feature.is_category and not feature.takes_blanks and column.has_blanks


def _best_label(
    model: Model, facts: TableModelFacts, table: Table, columns: list[ColumnFacts], context: Context
) -> Label | None:
    spread = np.unique(np.linspace(0, table.size - 1, _TRIAL_ROWS).astype(np.intp))
    rows, batch = next(model.inputs.reader(table, context).batches(spread, _TRIAL_ROWS))
    outputs = np.asarray(model.outputs(batch).values, np.float64)
    if facts.is_regression:
        quantities = (column.name for column in columns if column.kind == "numbers")
        found = [
            Label(name, [], _correlation(outputs[:, 0], numbers(table.column(name))[0][rows])) for name in quantities
        ]
    else:
        outputs = np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs
        fitting = (column for column in columns if len(column.values) == facts.outputs)
        found = [_as_classes(column, table, rows, outputs, facts.classes) for column in fitting]
    best = max(found, key=lambda label: label.correlation, default=None)
    return best if best and best.correlation >= _LEAST_CORRELATION else None


def _as_classes(column: ColumnFacts, table: Table, rows: Rows, outputs: Floats, own: list[str]) -> Label:
    """Pair each output with the value that it rises with. Classes that the model names itself keep their order."""
    found = table.categories(column.name)
    cells = np.array([*map(name_key, found.names), ""])[found.codes[rows]]
    fit = np.array(
        [[_correlation(output, cells == name_key(value)) for value in column.values] for output in outputs.T]
    )
    keys, own_keys = [*map(name_key, column.values)], [*map(name_key, own)]
    is_named = sorted(keys) == sorted(own_keys)
    order = [*map(keys.index, own_keys)] if is_named else linear_sum_assignment(fit, maximize=True)[1]
    return Label(column.name, [column.values[at] for at in order], float(fit[range(len(order)), order].mean()))


def _correlation(first: Floats, second: Floats) -> float:
    known = np.isfinite(first) & np.isfinite(second)
    first, second = first[known], second[known].astype(np.float64)
    return float(np.corrcoef(first, second)[0, 1]) if known.any() and first.std() and second.std() else 0.0
