"""Run the checks in order, and say how far the model is known to be the caller's."""

import hashlib
from functools import partial

import numpy as np

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.judged_targets import JudgedTarget
from evenhand_engine.audit.model_check.dead_inputs import review_inputs
from evenhand_engine.audit.model_check.fit import CONFIRM, FAR, lost_offset, misfit_of, some_rows
from evenhand_engine.audit.model_check.own_outputs import Comparison, compare_with_table
from evenhand_engine.audit.model_check.readings import open_readings, review_reading
from evenhand_engine.data.arrays import Mask
from evenhand_engine.data.formats.stored_table import column_key
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.models.cache import CachedModel, model_of
from evenhand_engine.models.inputs.raw_columns import RawColumns
from evenhand_engine.models.inputs.readers import Batch, MatrixReader
from evenhand_engine.models.model import Model
from evenhand_engine.models.tables.offsets import takes_an_offset
from evenhand_engine.statistics.likeness import first_difference
from evenhand_schemas.base import as_list
from evenhand_schemas.results.audit import AuditResult, ModelCheck

# The doubts about which model was loaded. They still stand after that model is repaired.
MODEL_DOUBTS = ("model_disagrees", "model_guessed", "unseen_categories", "dead_input", "open_reading", "model_misfit")
_ROWS_SAMPLED, _VALUES_COMPARED, _FALSE_ALARMS = 2_000, 10, 0.0001


def check_model(audit: TableAudit, result: AuditResult) -> ModelCheck | None:
    """The caller's own outputs settle the most. Without them, the model is tried against its file and the labels."""
    notes, info, spec = audit.notes, audit.predicted.predictor.info, audit.plan.model
    assert spec is not None
    if not audit.predicted.is_original and audit.plan.baseline:
        original = audit.plan.baseline.result
        notes.doubts = [each for each in notes.doubts if each.code not in MODEL_DOUBTS]
        notes.doubts += [each for each in (*original.doubts, *original.accepted_doubts) if each.code in MODEL_DOUBTS]
        return original.model_check
    targets = JudgedTarget.all_of(audit.plan, audit.whole, result)
    if (compared := compare_with_table(audit)) is not None:
        result.prediction_check = compared.check
        if compared.is_telling and not compared.disagrees:
            notes.warnings += [
                *info.guesses,
                *(each.detail for each in notes.doubts if each.code == "unseen_categories"),
            ]
            notes.doubts = [each for each in notes.doubts if each.code != "unseen_categories"]
            if info.reads_columns and not compared.rows.all():
                _try_readings(audit, model_of(audit.predicted.predictor), targets, compared.rows)
            return "unchecked" if any(each.code == "open_reading" for each in notes.doubts) else "confirmed"
        _note_unconfirmed(audit, compared)
    for guess in info.guesses:
        notes.doubt("model_guessed", guess, CONFIRM)
    is_live = spec.architecture == "live"
    if info.reads_columns:
        _try_inputs(audit, targets)
    if any(each.code == "swapped_classes" for each in notes.doubts):
        return "unchecked"
    fits = _fits_the_labels(audit, result, is_live=is_live)
    if any(each.code in MODEL_DOUBTS for each in notes.doubts):
        return "unchecked"
    return "confirmed" if is_live else "consistent" if fits else "unchecked"


def _note_unconfirmed(audit: TableAudit, compared: Comparison) -> None:
    spec, check = audit.predicted.table.spec, compared.check
    columns = listed([*as_list(spec.prediction), *spec.score_columns])
    if compared.disagrees:
        audit.notes.doubt(
            "model_disagrees",
            f'The model\'s outputs differ from those in "{columns}" on {check.different:,} of {check.compared:,} rows.',
            "Check how the model is fed: model.preprocess, model.missing, model.offset, model.categories, the order of "
            "model.classes and the threshold. To audit the table's own outputs, leave the model out.",
        )
    else:
        audit.notes.warn(
            f'The {check.compared:,} outputs in "{columns}" are too few, or too alike, to confirm the model. '
            "Give a few hundred, for rows drawn at random."
        )


def _try_inputs(audit: TableAudit, targets: list[JudgedTarget]) -> None:
    table, predictor, task = audit.predicted.table, audit.predicted.predictor, audit.predicted.sample.task
    tried = ["inputs", audit.plan.seed, hashlib.sha256(task.labels.tobytes()).hexdigest()], table, task, audit.rows
    if isinstance(predictor, CachedModel) and predictor.has_passed(*tried):
        return
    model = model_of(predictor)
    inputs, names = _inputs(audit, model), _input_names(audit, model)
    rows = np.random.default_rng(audit.plan.seed).choice(len(inputs), min(len(inputs), _ROWS_SAMPLED), False)

    def reveals_a_group(at: int) -> bool:
        """A model that ignores the group itself is doing as it should."""
        traits = [(name, audit.sample.attributes[name].codes[rows]) for name in audit.plan.attributes]
        values, sizes = np.unique(inputs[rows, at], return_counts=True)
        parts = (inputs[rows, at] == value for value in values[np.argsort(-sizes)[:_VALUES_COMPARED]])
        is_attribute = column_key(names[at]) in map(column_key, audit.plan.group_columns)
        return not is_attribute and any(first_difference(part, traits, _FALSE_ALARMS, None) for part in parts)

    check = partial(review_inputs, model, inputs[rows], names, reveals_a_group, audit.plan.seed)
    noticed = table.once("dead inputs", model, check)
    notes = audit.notes
    notes += noticed
    if not _try_readings(audit, model, targets) and isinstance(predictor, CachedModel) and noticed == Notes():
        predictor.note_passed(*tried)


def _try_readings(audit: TableAudit, model: Model, targets: list[JudgedTarget], confirmed: Mask | None = None) -> bool:
    """Say whether any reading is open. An endpoint is the caller's own code, so it leaves none open."""
    if not model.is_free_to_run:
        return False
    readings = list(open_readings(audit, model, _inputs(audit, model), _input_names(audit, model), confirmed))
    for reading in readings:
        review_reading(reading, audit, targets)
    return bool(readings)


def _fits_the_labels(audit: TableAudit, result: AuditResult, *, is_live: bool) -> bool:
    rows = some_rows(audit)
    if (misfit := misfit_of(audit, audit.before_quota.take(rows), rows)) is None:
        return bool(audit.sample.task.labelled.any())
    # A target on the balance of the classes is for a model that is known to be skewed.
    is_skewed = any(target.info.figure == "class_balance" for target in audit.plan.targets)
    if not misfit.description or not audit.predicted.predictor.info.reads_columns:
        return not misfit.is_far
    model = model_of(audit.predicted.predictor)
    is_booster = takes_an_offset(model)
    if is_booster and (column := lost_offset(audit, model, _inputs(audit, model))):
        remedy = f'If the model was trained on top of that score, set model.offset to "{column}". {CONFIRM}'
        audit.notes.doubt("model_misfit", f'{misfit.description} Adding "{column}" to its margin mends that.', remedy)
    elif (is_booster and misfit.spread > FAR) if is_live else misfit.is_far:
        causes = "A lost offset, inputs on another scale, class weights or a repair would do that."
        if (is_booster and not is_skewed) or any(each.verdict != "fail" for each in result.targets):
            remedy = "If the model has an offset, name its column in model.offset. " * is_booster + CONFIRM
            audit.notes.doubt("model_misfit", f"{misfit.description} {causes}", remedy)
        else:
            audit.notes.warn(f"{misfit.description} {causes}")
    return not misfit.is_far


def _inputs(audit: TableAudit, model: Model) -> Batch:
    reader = model.inputs.reader(audit.predicted.table, audit.context)
    assert isinstance(reader, MatrixReader)
    return reader.matrix if audit.sample.size == len(reader.matrix) else reader.matrix[audit.rows]


def _input_names(audit: TableAudit, model: Model) -> list[str]:
    table = audit.predicted.table
    return model.inputs.headings(table) if isinstance(model.inputs, RawColumns) else as_list(table.spec.input)
