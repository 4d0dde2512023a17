"""The stages of an audit. A repair runs the same stages before and after it changes the model."""

from dataclasses import dataclass
from typing import Any

from evenhand_engine.audit.doubts.dropped_rows import dropped_rows
from evenhand_engine.audit.doubts.predictions import endpoint_doubts, model_doubts
from evenhand_engine.audit.measure import measure
from evenhand_engine.audit.sections.pairs import review_sets
from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.audit.sections.unanswered import review_unanswered
from evenhand_engine.audit.steps.looks import Look
from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.table import Table
from evenhand_engine.models.cache import CachedModel
from evenhand_engine.models.predictor import ColumnPredictor, ModelInfo
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.sample.sample import Dataset, read_dataset
from evenhand_engine.sample.top_selection import describe_top, select_top
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.dataset import DatasetSpec


def open_predictor(spec: MeasurementSpec, context: Context) -> ColumnPredictor | CachedModel:
    if spec.model is None:
        return ColumnPredictor()
    return CachedModel(spec.model, as_list(spec.dataset.input), spec.task, context)


def open_dataset(
    spec: MeasurementSpec, source: DatasetSpec, model: ModelInfo, context: Context, *, merges_rows: bool = False
) -> tuple[Table, Dataset[Any]]:
    context.progress("reading the table")
    if spec.model is not None and (source.input is None or spec.model.prompt is not None):
        if not model.input_names:
            raise InputError("This model does not name its inputs. List their columns, in order, in dataset.input.")
        source = source.model_copy(update={"input": list(model.input_names)})
    table = Table(source, spec.group_columns, context, merges_rows=merges_rows)
    return table, read_dataset(spec, table, model.classes)


@dataclass(frozen=True)
class PredictedTable:
    """A table once its predictor has run. The dataset and the predictions have an entry for each of its rows."""

    table: Table
    dataset: Dataset[Any]
    predictions: Predictions
    model: ModelInfo
    is_original: bool = True
    """This is false after a repair, when the predictions are meant to differ from any in the table."""


def audit_rows(
    spec: MeasurementSpec,
    predicted: PredictedTable,
    rows: Rows | None,
    context: Context,
    *,
    baseline: AuditResult | None = None,
    look: Look | None = None,
) -> AuditResult:
    """Measure and judge these rows, or all good ones, and add all that the earlier stages noticed."""
    context.progress("measuring")
    table, dataset, predictions = predicted.table, predicted.dataset, predicted.predictions
    if rows is None and table.bad.any():
        rows = table.good_rows
    if rows is not None and len(rows) < dataset.size:
        dataset, predictions = dataset.take(rows), predictions.take(rows)
    top, selection = table.spec.select_top, None
    if top is not None:
        predictions, selection = select_top(top, dataset, predictions)
    summary = table.summary()
    notes, check = summary.notes + dropped_rows(table, predicted.dataset, spec), None
    measured = table.good_rows if rows is None and dataset.sets is not None else rows
    pairs = None if measured is None else review_sets(spec, table, measured, dataset, predictions, notes)
    unanswered = (
        [] if rows is None else review_unanswered(spec, table, predicted.dataset, predicted.predictions, rows, notes)
    )
    notes += endpoint_doubts(predicted.model)
    if predicted.is_original:
        if spec.model is not None and table.spec.prediction is not None:
            check = predicted.dataset.task.check_predictions(
                table, predicted.predictions, table.good_rows if rows is None else rows
            )
        notes += model_doubts(predicted.model, check, table.spec.prediction)
    result = measure(
        spec,
        dataset,
        predictions,
        summary.rows,
        noticed=notes,
        baseline=baseline,
        max_groups=context.limits.groups,
        look=look,
    )
    result.rows.predicted, result.filter = dataset.row_count, as_list(table.spec.filter)
    result.selection = dataset.task.describe_selection(table.spec, has_model=spec.model is not None)
    if top is not None and selection is not None:
        result.selection, result.top_selection = describe_top(top, selection, dataset.task), selection
    result.prediction_check, result.pairs, result.unanswered = check, pairs, unanswered
    result.usage = predicted.model.usage and predicted.model.usage.model_copy()
    result.provenance = provenance_of(spec, summary.hashes, predicted.model)
    return result
