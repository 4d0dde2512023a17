"""Save what became of each row, as Parquet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import Numbers
from evenhand_engine.data.cells import plain
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_schemas.base import as_list
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.rows import ROW_OUTPUTS

_PARTS_OF_AN_ANSWER = {"transcription": ("word_edits", "character_edits")}


def _save(audit: TableAudit, result: AuditResult) -> list[str]:
    table, spec = audit.predicted.table, audit.plan.source
    status = np.where(table.bad, "skipped", "not_needed").astype(object)
    status[table.faults.unpredicted], status[audit.rows] = "no_prediction", "measured"
    columns = {"row": pa.array(table.stored_rows), "status": pa.array(status, pa.string())}
    columns |= dict(_predictions(audit)) | dict(_free_text(audit))
    swapped = [spec.swap.column] if spec.swap else []
    own = [*as_list(spec.id), *as_list(spec.pair_by), *audit.plan.group_columns, *swapped]
    taken = set(map(column_key, columns))
    for name in (name for name in dict.fromkeys(own) if name not in audit.plan.grouped_by_labels):
        if table.has(name) or (spec.swap and name == audit.plan.attributes[0]):
            columns[f"table.{name}" if column_key(name) in taken else name] = plain(table.column(name).cells)
    pq.write_table(pa.table(columns), audit.context.outputs / ROW_OUTPUTS)
    return [ROW_OUTPUTS]


def _predictions(audit: TableAudit) -> Iterator[tuple[str, pa.Array]]:
    """These are the predictions that were measured, after any threshold or quota. Other rows get nulls."""
    place = np.full(audit.predicted.table.size, -1)
    place[audit.rows] = np.arange(len(audit.rows))
    places = pa.array(place, mask=place < 0)

    def spread(values: Numbers) -> pa.Array:
        return pa.array(values).take(places)

    for outcome in audit.sample.task.outcomes():
        own, classes = outcome.predictions_in(audit.predictions), outcome.task.classes
        suffix = "" if outcome.name is None else f".{outcome.name}"
        if own.answers.ndim > 1:
            yield from zip(_PARTS_OF_AN_ANSWER[outcome.task.name], map(spread, own.answers.T), strict=True)
            continue
        answers = spread(own.answers)
        yield (
            f"prediction{suffix}",
            pa.array(classes).take(answers) if classes and own.answers.dtype.kind == "i" else answers,
        )
        if own.scores is not None:
            yield f"score{suffix}", spread(own.scores)
        if own.tied is not None:
            yield f"tied{suffix}", spread(own.tied)


def _free_text(audit: TableAudit) -> Iterator[tuple[str, pa.Array]]:
    table, predictions = audit.predicted.table, audit.predicted.predictions
    was_not_asked = ~np.isin(np.arange(table.size), table.faults.asked)
    for name, values in (("answer", predictions.texts), ("answer_state", predictions.text_states)):
        if values is not None:
            yield name, pa.array([each.decode() for each in values.tolist()], pa.large_string(), mask=was_not_asked)


SECTIONS = [Section("files", TableAudit, _save, lambda plan: plan.options.row_outputs)]
