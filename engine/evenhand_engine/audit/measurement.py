"""The figures of one set of labels and predictions, and the verdicts on them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from evenhand_engine.audit.controls import ControlledTarget
from evenhand_engine.audit.populations import describe_groups
from evenhand_engine.audit.sections.baseline import Baseline
from evenhand_engine.audit.sections.reference_group import add_reference_ratios
from evenhand_engine.audit.steps.looks import Look
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.disparities import Growable, as_estimate, too_few_groups
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.figures.prediction_ratio import PredictionRatio, wanted_balance
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.task import Task
from evenhand_engine.sample.groups import Grouping, group_by
from evenhand_engine.sample.sample import Dataset
from evenhand_engine.verdicts.gate import Gate
from evenhand_engine.verdicts.rows_needed import what_would_decide
from evenhand_schemas.metrics import METRICS
from evenhand_schemas.results.audit import Breakdown, Population, TargetResult
from evenhand_schemas.results.estimate import Estimate
from evenhand_schemas.specs.audit import MeasurementSpec


class Measurement:
    """An audit has one of these. A multi-label audit has a further one for each label."""

    def __init__(
        self,
        spec: MeasurementSpec,
        dataset: Dataset[Any],
        predictions: Predictions,
        groupings: list[Grouping],
        look: Look | None = None,
    ) -> None:
        self.spec, self.dataset, self.predictions, self.look = spec, dataset, predictions, look
        self.everyone = MeasuredGroups(group_by(dataset, []), dataset, predictions)
        self.by_breakdown = [MeasuredGroups(grouping, dataset, predictions) for grouping in groupings]

    @cached_property
    def overall(self) -> Population:
        task, counts = self.dataset.task, self.everyone.balanced_counts
        overall = Population.model_validate(dict(describe_groups(self.everyone, task)[0]))
        if counts is not None:
            # The ratio that is shown is the one that a target judges, where there is such a target.
            target = next((target for target in self.spec.targets if target.metric == "prediction_ratio"), None)
            ratio = PredictionRatio(wanted_balance(target, task.balanced_classes), counts)
            overall.metrics["prediction_ratio"] = as_estimate(ratio)
        return overall

    def breakdowns(self, reference: dict[str, str], notes: Notes) -> list[Breakdown]:
        return [_breakdown(each, self.dataset.task, self.overall, reference, notes) for each in self.by_breakdown]

    def judge(self, gates: list[Gate], earlier: Baseline | None, notes: Notes) -> list[TargetResult]:
        spec = self.spec
        if self.look is not None:
            gates = [replace(gate, error_share=self.look.error_share, advises=not self.look.is_early) for gate in gates]
        return [
            judge_target(
                gate, self.by_breakdown[spec.breakdowns.index(names)], self.everyone, earlier, notes, spec.accept
            )
            for gate in gates
            if gate.target.metric != "amplification_factor"
            for names in spec.breakdowns_of(gate.target)
        ]


def _breakdown(
    measured: MeasuredGroups, task: Task[Any], overall: Population, reference: dict[str, str], notes: Notes
) -> Breakdown:
    grouping, available = measured.grouping, measured.metric_names
    disparities = {
        name: as_estimate(measured.disparity(name))
        for name, metric in METRICS.items()
        if metric.group_metrics and metric.group_metrics[0] in available
    }
    disparities |= {name: as_estimate(disparity) for name, disparity in measured.paired.items()}
    if "prediction_ratio" in overall.metrics:
        alone = Estimate(value=None, reason=too_few_groups(grouping))
        disparities["prediction_ratio"] = alone if grouping.count < 2 else overall.metrics["prediction_ratio"]
    breakdown = Breakdown(
        attributes=grouping.attributes,
        groups=describe_groups(measured, task),
        disparities=disparities,
        overlapping_rows=grouping.overlapping_rows,
    )
    add_reference_ratios(breakdown, measured, reference, notes)
    return breakdown


def judge_target(
    gate: Gate,
    measured: MeasuredGroups,
    everyone: MeasuredGroups,
    earlier: Baseline | None,
    notes: Notes,
    accept: list[str],
) -> TargetResult:
    metric, growing = gate.target.metric, measured.grouping
    disparity: Growable
    controlled = ControlledTarget(gate.target, measured) if gate.target.controls else None
    if controlled is not None:
        disparity = controlled.disparity
    elif metric == "prediction_ratio" and everyone.balanced_counts is not None:
        disparity, growing = (
            PredictionRatio(
                wanted_balance(gate.target, everyone.dataset.task.balanced_classes), everyone.balanced_counts
            ),
            everyone.grouping,
        )
    elif METRICS[metric].paired:
        disparity, growing = measured.paired[metric], everyone.grouping
    elif metric == "group_accuracy_drop" and earlier is not None:
        disparity = earlier.accuracy_drop(measured)
    else:
        disparity = measured.disparity(metric)
    result = gate.judge(disparity, measured.grouping.attributes)
    if result.verdict == "inconclusive" and gate.advises:
        result.rows_needed, result.advice = what_would_decide(gate, disparity, growing)
    if controlled is not None:
        controlled.describe(result, notes, accept)
    return result
