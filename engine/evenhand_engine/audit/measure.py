"""From a dataset and its predictions to an audit's figures and verdict."""

from typing import Any

from evenhand_engine.audit.doubts.known_groups import review_known_groups
from evenhand_engine.audit.doubts.predictions import find_doubts
from evenhand_engine.audit.doubts.warnings import find_warnings
from evenhand_engine.audit.labels import measure_labels
from evenhand_engine.audit.measurement import Measurement
from evenhand_engine.audit.requirements import check_request
from evenhand_engine.audit.sections.baseline import Baseline
from evenhand_engine.audit.sections.local_law_144 import impact_tables
from evenhand_engine.audit.sections.reference_group import reference_values
from evenhand_engine.audit.sections.situations import review_situations, role_balance
from evenhand_engine.audit.sections.slices import find_worst_slices
from evenhand_engine.audit.sections.threshold_curve import threshold_curve
from evenhand_engine.audit.steps.looks import Look
from evenhand_engine.data.arrays import count_rows
from evenhand_engine.data.notes import Notes
from evenhand_engine.outcomes.predictions import Predictions, SituationPredictions
from evenhand_engine.outcomes.tasks.multilabel import Multilabel
from evenhand_engine.outcomes.tasks.situation import SituationRecognition
from evenhand_engine.sample.groups import Grouping, find_groupings
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.verdicts.gate import Gate, record_notes
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult, RowCounts
from evenhand_schemas.specs.audit import AuditSpec, MeasurementSpec


def measure(
    spec: MeasurementSpec,
    dataset: Dataset[Any],
    predictions: Predictions,
    rows: RowCounts,
    *,
    noticed: Notes | None = None,
    baseline: AuditResult | None = None,
    max_groups: int | None = None,
    look: Look | None = None,
) -> AuditResult:
    """`noticed` holds the warnings and doubts of the earlier stages."""
    check_request(spec, dataset)
    task = dataset.task
    groupings = find_groupings(spec, dataset, max_groups)
    measured = Measurement(spec, dataset, predictions, groupings, look)
    everyone, breakdowns = measured.everyone, measured.by_breakdown
    rows = rows.model_copy(update=blank_counts(dataset, breakdowns[-1].grouping))
    notes = (noticed or Notes()) + find_doubts(spec, everyone, task, predictions)
    notes += Notes([*find_warnings(spec, dataset, rows, everyone, breakdowns)])
    earlier = None
    if baseline is not None and bool(baseline.labels) != isinstance(task, Multilabel):
        raise InputError("Only one of this audit and its baseline is multi-label, so they cannot be compared.")
    if isinstance(spec, AuditSpec) and spec.baseline is not None and baseline is not None:
        earlier = Baseline(spec.baseline, baseline, task.positive_label, spec.attributes, adverse=spec.adverse)
        notes += earlier.notes(breakdowns, spec.gated_breakdowns)
    elif baseline is not None:
        # In a repair, the baseline is the original model on the same rows.
        earlier = Baseline("", baseline, task.positive_label, spec.attributes, adverse=spec.adverse)

    reference = reference_values(spec, dataset)
    result = AuditResult(
        verdict=None,
        rows=rows,
        classes=list(task.classes),
        positive_label=task.positive_label,
        adverse=spec.adverse,
        estimated_groups=review_known_groups(spec, dataset, predictions, notes),
        overall=measured.overall,
        breakdowns=measured.breakdowns(reference, notes),
        targets=[],
        threshold_curve=threshold_curve(spec, dataset, predictions, groupings) if isinstance(spec, AuditSpec) else None,
    )
    if isinstance(task, Multilabel):
        result.labels, result.targets = measure_labels(measured, reference, earlier, notes)
    else:
        result.targets = measured.judge(Gate.all_of(spec), earlier, notes)
        result.baseline = earlier.compare(breakdowns) if earlier and isinstance(spec, AuditSpec) else None
    if isinstance(task, SituationRecognition) and isinstance(predictions, SituationPredictions):
        review_situations(task, predictions, notes)
        if (counts := everyone.balanced_counts) is not None:
            result.role_balance = role_balance(task, predictions, counts)
    if isinstance(spec, AuditSpec) and spec.slices is not None:
        result.slices = find_worst_slices(spec.slices, spec.attributes, dataset, predictions)
    if isinstance(spec, AuditSpec) and spec.local_law_144 is not None:
        result.local_law_144 = impact_tables(spec.local_law_144, dataset, predictions, max_groups)
    record_notes(result, notes, spec.accept)
    return result


def blank_counts(dataset: Dataset[Any], finest: Grouping) -> dict[str, int]:
    unlabelled = count_rows(~dataset.task.labelled, dataset.repeats) if dataset.task.has_labels else 0
    ungrouped = finest.rows_in_no_group if dataset.repeats is None else dataset.row_count - int(finest.sizes.sum())
    return {"missing_group": ungrouped, "missing_label": unlabelled}
