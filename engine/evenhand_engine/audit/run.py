"""The stages of an audit. A repair runs the same stages before and after it changes the model."""

from evenhand_engine.audit.audit import PredictedTable, TableAudit
from evenhand_engine.audit.measure import measure
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.data.table import JOINED, Table
from evenhand_engine.models.cache import CachedModel
from evenhand_engine.models.predictor import ColumnPredictor, ModelInfo
from evenhand_engine.plan.plan import Plan
from evenhand_engine.sample.sample import Sample, read_sample
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult


def open_predictor(plan: Plan, context: Context) -> ColumnPredictor | CachedModel:
    if plan.model is None:
        return ColumnPredictor()
    return CachedModel(plan.model, as_list(plan.source.input), plan.task, context, may_round=plan.may_round_scores)


def open_sample(plan: Plan, model: ModelInfo, context: Context) -> tuple[Table, Sample]:
    context.progress("reading the table")
    plan = plan.reading_inputs(model.input_names)
    offset = as_list(plan.model.offset) if plan.model else []
    _refuse_prohibited(plan, [*as_list(plan.source.input), *model.input_names, *offset])
    table = Table(plan.source, [*plan.group_columns, *offset], context, merges_rows=plan.merges_rows)
    return table, read_sample(plan, table, model.classes if plan.model or model.classes else None)


def _refuse_prohibited(plan: Plan, inputs: list[str]) -> None:
    prohibited = plan.model.prohibited_inputs if plan.model else []
    keys = {column_key(name.removeprefix(JOINED)) for name in inputs}
    if read := [name for name in prohibited if column_key(name) in keys]:
        raise InputError(f"The model reads {listed(read)}, which prohibited_inputs forbids. Train it without that.")


def start_audit(plan: Plan, predicted: PredictedTable, rows: Rows | None, context: Context) -> TableAudit:
    """Take these rows, or all good ones, with all that the earlier stages noticed."""
    table, sample, predictions = predicted.table, predicted.sample, predicted.predictions
    if rows is None and table.bad.any():
        rows = table.good_rows
    if rows is not None and len(rows) < sample.size:
        sample, predictions = sample.take(rows), predictions.take(rows)
    summary = table.summary()
    counts = summary.rows.model_copy(update={"predicted": sample.row_count})
    return TableAudit(plan, sample, predictions, counts, summary.notes, predicted, rows, context)


def audit_rows(plan: Plan, predicted: PredictedTable, rows: Rows | None, context: Context) -> AuditResult:
    context.progress("measuring")
    return measure(start_audit(plan, predicted, rows, context))
