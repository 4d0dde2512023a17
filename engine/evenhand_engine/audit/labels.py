"""Measure and judge each label of a multi-label audit, as a binary audit that shares its chance of error."""

from collections import defaultdict
from dataclasses import replace

from evenhand_engine.audit.doubts.predictions import below_chance
from evenhand_engine.audit.measurement import Measurement
from evenhand_engine.audit.sections.baseline import Baseline
from evenhand_engine.data.arrays import BLANK
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.columns.label_names import review_order
from evenhand_engine.outcomes.predictions import LabelPredictions
from evenhand_engine.outcomes.tasks.multilabel import Multilabel
from evenhand_engine.verdicts.gate import Gate, overall_verdict
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import LabelResult, TargetResult
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.specs.audit import AuditSpec

# A model may well never predict a label that is rarer than this. For a commoner one, its threshold is probably wrong.
_RARE = 0.05
# Beyond this many labels, the curves would make a result too large.
_MOST_LABELS_WITH_CURVES = 20
_LEAVE_OUT = "To go on without that label, list the others in the target's labels."


def measure_labels(
    pooled: Measurement, reference: dict[str, str], earlier: Baseline | None, notes: Notes
) -> tuple[list[LabelResult], list[TargetResult]]:
    """Return each label's figures, and the targets of all labels. `notes` gains what was noticed."""
    spec, dataset, predictions = pooled.spec, pooled.dataset, pooled.predictions
    task, groupings = dataset.task, [measured.grouping for measured in pooled.by_breakdown]
    assert isinstance(task, Multilabel)
    assert isinstance(predictions, LabelPredictions)
    gates = [(gate, set(task.labels_of(gate.target))) for gate in Gate.all_of(spec, len(task.names))]
    labels, targets, noticed = [], list[TargetResult](), {}
    for index, name in enumerate(task.names):
        measured = Measurement(
            spec, replace(dataset, task=task.of_label(index)), predictions.of_label(index), groupings, pooled.look
        )
        own_gates = [gate for gate, judged in gates if index in judged]
        own_notes, before = Notes(), _baseline_of(name, earlier, own_gates, notes)
        is_constant = _review_label(measured, len(task.names), own_notes)
        own_targets = measured.judge(own_gates, before, own_notes)
        for target in own_targets:
            target.label = name
            if target.value is None and target.advice:
                target.advice += f" {_LEAVE_OUT}"
        is_gated = not gates or any(not gate.target.advisory for gate in own_gates)
        noticed[name] = own_notes if is_gated else Notes(own_notes.texts())
        targets += own_targets
        labels.append(
            LabelResult(
                name=name,
                verdict=overall_verdict(own_targets),
                threshold=task.thresholds[index],
                missing_label=int((task.labels[:, index] == BLANK).sum()) * task.has_labels,
                is_constant=is_constant,
                overall=measured.overall,
                breakdowns=measured.breakdowns(reference, notes),
                baseline=before.compare(measured.by_breakdown, len(task.names))
                if before and isinstance(spec, AuditSpec)
                else None,
            )
        )
        if len(task.names) > _MOST_LABELS_WITH_CURVES:
            _drop_curves(labels[-1])
    gather_notes(noticed, notes)
    if partly := [label.name for label in labels if label.missing_label > (~task.labelled).sum()]:
        notes.warn(f"These labels are blank in some rows, which count only where no label is needed: {listed(partly)}.")
    review_order(task.names, task.labels, predictions, notes)
    return labels, targets


def _baseline_of(name: str, earlier: Baseline | None, gates: list[Gate], notes: Notes) -> Baseline | None:
    found = earlier and earlier.of_label(name)
    if earlier is not None and found is None:
        if any(gate.target.metric == "group_accuracy_drop" for gate in gates):
            raise InputError(
                f'group_accuracy_drop cannot be judged for "{name}", which the baseline lacks. {_LEAVE_OUT}'
            )
        notes.warn("The baseline lacks some of the labels, and those were not compared with it.")
    return found


def _review_label(measured: Measurement, label_count: int, notes: Notes) -> bool:
    """Note what is odd about one label's predictions, and return whether they are all the same."""
    counts = measured.everyone.counts
    assert counts is not None
    if counts.prediction.min() < counts.prediction.max():
        if swapped := below_chance(measured.everyone, counts, label_count):
            notes.doubt("swapped_classes", f"{swapped} Yes and no are probably swapped.", "Check its columns.")
        return False
    constant = f"It is predicted for {'every' if counts.prediction[0] else 'no'} row"
    known = counts.label != BLANK
    if counts.rows[known & (counts.label != counts.prediction)].sum() > _RARE * counts.rows[known].sum():
        detail = f"{constant}, which is wrong in over {_RARE:.0%} of them."
        notes.doubt("constant_prediction", detail, "Check its threshold, and the column or output that predicts it.")
    else:
        notes.warn(f"{constant}. That treats all groups alike, but tells nobody apart.")
    return True


def gather_notes(noticed: dict[str, Notes], notes: Notes) -> None:
    """Add each label's notes to `notes`. Each thing is said once, with the labels that it concerns."""
    warnings, doubts = defaultdict(list), defaultdict(list)
    for name, own in noticed.items():
        for text in own.warnings:
            warnings[text].append(name)
        for doubt in own.doubts:
            doubts[doubt.code, doubt.detail, doubt.remedy].append(name)
    for text, names in warnings.items():
        notes.warn(f"{about_labels(names)} {text}")
    for (code, detail, remedy), names in doubts.items():
        notes.doubts.append(Doubt(code=code, detail=f"{about_labels(names)} {detail}", remedy=remedy))


def about_labels(names: list[str]) -> str:
    """Open a sentence that concerns only these labels."""
    return f'The label "{names[0]}":' if len(names) == 1 else f"Each of the labels {listed(names)}:"


def _drop_curves(label: LabelResult) -> None:
    for population in (label.overall, *(group for breakdown in label.breakdowns for group in breakdown.groups)):
        population.roc_curve = population.calibration_curve = None
