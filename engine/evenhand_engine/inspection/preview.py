"""The one step of an inspection: a table's columns and first rows, with the roles that `inspect` guesses."""

import posixpath

import yaml

from evenhand_engine.context import Context
from evenhand_engine.data.formats.stored_table import StoredTable
from evenhand_engine.files.archives import is_archive, unpack
from evenhand_engine.inspection.draft import SavedModel, draft_lines
from evenhand_engine.inspection.saved_models import architecture_of
from evenhand_engine.inspection.tables import ColumnFacts, describe_columns, read_table
from evenhand_engine.steps import Finished, Step
from evenhand_schemas.features.inspection import InspectedColumn, InspectionResult, InspectionSpec

_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 5, 300, 80


def inspection_step(spec: InspectionSpec, step: Step, context: Context) -> Finished:
    context.progress("reading the table")
    table = read_table(spec.dataset, [], context)
    columns = describe_columns(table)
    context.progress("guessing what each column means")
    model = _saved_model(spec.model.uri, context) if spec.model else None
    draft = yaml.safe_load("\n".join(draft_lines(spec.dataset, columns, model, context)))
    shown = [_with_cells(table, column) for column in columns[:_MOST_COLUMNS]]
    return Finished(InspectionResult(rows=table.size, column_count=len(columns), columns=shown, draft=draft))


def _saved_model(uri: str, context: Context) -> SavedModel:
    # A file from a bucket is staged under another name, and its suffix tells its format.
    path = context.scratch / "inspected" / posixpath.basename(uri)
    path.parent.mkdir()
    path.symlink_to(context.files.stage(uri))
    if is_archive(path.name) and architecture_of(path) is None:
        folder = unpack(path, path.name, context)
        path = next((config.parent for config in sorted(folder.glob("*/config.json"))), folder)
    return SavedModel(uri, path)


def _with_cells(table: StoredTable, column: ColumnFacts) -> InspectedColumn:
    if column.kind == "images":
        cells = ["an image"] * min(_ROWS, table.size)
    else:
        first = table.read(table.header.index(column.name))[:_ROWS].to_pylist()
        cells = ["" if cell is None else str(cell)[:_LONGEST_CELL] for cell in first]
    return InspectedColumn(name=column.name, kind=column.kind, values=column.values, first_cells=cells)
