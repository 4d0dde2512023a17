"""What a result says about the model that ran, and whether it is the caller's."""

from evenhand_engine.audit.audit import PredictedTable, TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.data.arrays import Rows
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.models.predictor import ModelInfo
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.endpoints import EndpointUsage
from evenhand_schemas.results.audit import AuditResult, PredictionCheck

# Another batch size or device flips a row in a few thousand, where two classes all but tie.
_HARMLESS_DISAGREEMENT = 0.001


def _prediction_check(audit: TableAudit, result: AuditResult) -> PredictionCheck | None:
    predicted, check = audit.predicted, None
    if not predicted.is_original:
        return None
    if (columns := predicted.table.spec.prediction) is not None:
        check = _compare_with_table(predicted, audit.rows)
    review_model(predicted.predictor.info, check, columns, audit.notes)
    return check


def _compare_with_table(predicted: PredictedTable, rows: Rows) -> PredictionCheck:
    """The table's own predictions are read as if there were no model, and a blank only spares its row the check."""
    task, table = predicted.sample.task, predicted.table.apart(score=None)
    try:
        theirs = task.read_predictions(table).answers
    except InputError:
        if not table.bad.all():
            raise
        return PredictionCheck(compared=0, different=0)
    given = rows[~table.bad[rows]]
    same = task.agree(predicted.predictions.answers[given], theirs[given]) if len(given) else given
    return PredictionCheck(compared=len(given), different=len(given) - int(same.sum()))


def review_model(
    model: ModelInfo, check: PredictionCheck | None, columns: str | list[str] | None, notes: Notes
) -> None:
    """Ask whether the model that ran is the caller's. Agreeing with the caller's own predictions settles any guess."""
    if check is not None and check.different > _HARMLESS_DISAGREEMENT * check.compared:
        notes.doubt(
            "model_disagrees",
            f'The model\'s predictions differ from those in "{listed(as_list(columns))}" on {check.different:,} of '
            f"{check.compared:,} rows.",
            "Check model.preprocess, the order of model.classes and the threshold. To audit the decisions in that "
            "column, leave the model out.",
        )
    for guess in model.guesses:
        if check is not None and check.compared:
            notes.warn(guess)
        else:
            notes.doubt(
                "model_guessed", guess, "To confirm it, name the model's own predictions in dataset.prediction."
            )


def _usage(audit: TableAudit, result: AuditResult) -> EndpointUsage | None:
    if (usage := audit.predicted.predictor.info.usage) is None:
        return None
    if len(usage.served_models) > 1:
        audit.notes.doubt(
            "endpoint_changed",
            f"The endpoint's replies came from more than one model: {listed(usage.served_models)}.",
            "Call one fixed version of the model.",
        )
    return usage.model_copy()


SECTIONS = [
    Section("prediction_check", TableAudit, _prediction_check, lambda plan: plan.model),
    Section("usage", TableAudit, _usage, lambda plan: plan.model),
]
