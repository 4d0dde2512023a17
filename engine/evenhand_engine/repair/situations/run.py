"""The stages of a repair of situations. They are those of any repair, with a search of their own."""

from dataclasses import replace

import numpy as np

from evenhand_engine.audit.sections.provenance import provenance_of
from evenhand_engine.context import Context
from evenhand_engine.files.hashes import file_sha256
from evenhand_engine.models.loading import load_model
from evenhand_engine.models.networks.architectures.situation_model import SituationModel
from evenhand_engine.plan.plan import recorded
from evenhand_engine.repair import side_effects
from evenhand_engine.repair.conditions import conditions_given_sizes
from evenhand_engine.repair.exports import write_exports
from evenhand_engine.repair.model_card import model_card
from evenhand_engine.repair.run import audit_original, audit_repaired, model_doubts, predict, save_and_reload
from evenhand_engine.repair.situations.samplation import Samplation
from evenhand_engine.repair.splitting import split_rows
from evenhand_engine.repair.trade_offs import decision_changes
from evenhand_engine.repair.verification import succeeds, why_not_met
from evenhand_engine.steps import Finished, Step
from evenhand_engine.verdicts.gate import record_notes
from evenhand_schemas.base import as_list
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.remediation import RemediationResult, RepairedModel, RowUse
from evenhand_schemas.specs.remediation import RemediationSpec


def repair_situations(spec: RemediationSpec, step: Step, context: Context) -> Finished:
    assert spec.model is not None
    model = load_model(spec.model, as_list(spec.dataset.input), context, task=spec.task)
    assert isinstance(model, SituationModel)
    if model.inputs.name != "image":
        raise InputError("Samplation for situations makes new images, and this model reads none.")
    split = split_rows(spec, model, True, context)
    original = predict(model, split, np.union1d(split.search.rows, split.verification.rows), context)
    split = replace(split, search=split.search.good(), verification=split.verification.good())
    before = audit_original(spec, original, split.verification.rows, context)
    both = np.union1d(split.search.rows, split.verification.rows)
    is_unfair = not (succeeds(spec, before) and succeeds(spec, audit_original(spec, original, both, context)))

    searched = original.predictions.take(split.search.rows)
    search = Samplation(spec, model, split, searched, context)
    chosen = search.run() if is_unfair else search.original
    log, is_changed, save = search.log, chosen is not search.original, model.save
    chosen.measured.step.chosen = True
    assert save is not None
    core = search.network_of(chosen.weights).core
    file, repaired = save_and_reload(
        spec, model, lambda folder: save(core, folder), split, context, is_changed=is_changed
    )

    verified = split.verification.good().rows
    after = audit_repaired(spec, repaired, verified, before, context)
    # A doubt about which model was loaded still stands after that model is repaired.
    record_notes(after, model_doubts(original, before), spec.accept)
    reason, changes = why_not_met(spec, before, after, chosen.measured.step, log), side_effects.changes(before, after)
    flipped, levelled = [*side_effects.over_corrections(before, after)], [*side_effects.levelling_down(before, after)]
    conditions, unmet = conditions_given_sizes(spec, search.reserves.sizes, before, unfair=is_unfair)
    training = split.training.table.summary()
    warnings = [*flipped, *levelled, *side_effects.worsened(changes), *split.warnings, *log.notes, *unmet * is_changed]
    warnings += training.notes.texts() if split.training.table is not original.table else []
    exports = {"samples.parquet": search.reserves.table(chosen.samples)} if is_changed else {}
    result = RemediationResult(
        target_met=reason is None,
        reason=reason or (None if is_changed else "The model already meets the targets, so it is unchanged."),
        method="samplation" if is_changed else None,
        samples_used=chosen.measured.step.samples,
        training_steps=log.training_steps,
        rows=RowUse(
            training=len(split.training.rows),
            search=len(split.search.rows),
            verification=len(verified),
            also_in_training=split.also_in_training,
        ),
        before=before,
        after=after,
        changes=changes,
        over_corrected=bool(flipped),
        levelled_down=bool(levelled),
        search=log.search,
        candidates=[search.original.measured.step, *[chosen.measured.step] * is_changed],
        objective="The search kept the model that was likeliest to stay balanced within the value accuracy allowed.",
        decision_changes=decision_changes(
            spec,
            original.sample.take(verified),
            original.predictions.take(verified),
            repaired.predictions.take(verified),
        ),
        sweep=log.sweep,
        conditions=conditions,
        model=RepairedModel(
            uri=file.name, file_name=file.name, sha256=file_sha256(file), size_bytes=file.stat().st_size
        ),
        files=write_exports(exports, context.outputs),
        doubts=after.doubts,
        accepted_doubts=after.accepted_doubts,
        warnings=warnings,
        provenance=provenance_of(recorded(spec), training.hashes | original.table.summary().hashes, model.info),
    )
    (context.outputs / "model-card.md").write_text(model_card(result), encoding="utf-8")
    return Finished(result)
