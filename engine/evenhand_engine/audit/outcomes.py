"""Judge each outcome of a task on its targets. Several outcomes share the chance of error."""

from evenhand_engine.audit.baseline import compare_with_baseline
from evenhand_engine.audit.doubts.predictions import review_label
from evenhand_engine.audit.populations import describe_breakdowns, describe_everyone
from evenhand_engine.data.names import listed
from evenhand_engine.data.notes import Notes
from evenhand_engine.figures.kinds import figure_of
from evenhand_engine.figures.measured_outcome import MeasuredOutcome
from evenhand_engine.outcomes.task import Outcome, Task, judged_columns
from evenhand_engine.plan.plan import Plan
from evenhand_engine.verdicts.gate import Gate
from evenhand_engine.verdicts.rows_needed import what_would_decide
from evenhand_schemas.errors import InputError
from evenhand_schemas.results.audit import AuditResult, LabelResult
from evenhand_schemas.results.targets import TargetResult

# Beyond this many labels, the curves would make a result too large.
_MOST_LABELS_WITH_CURVES = 20
LEAVE_OUT = "To go on without that label, list the others in the target's labels."


def judge_outcomes(plan: Plan, whole: MeasuredOutcome, result: AuditResult, notes: Notes) -> None:
    """Add the targets to the result. An outcome that has a name also gets figures and notes of its own."""
    task, noticed = whole.sample.task, {}
    count = len(task.names) or 1
    gates = gates_by_outcome(plan, task)
    for outcome, own_gates in gates:
        measured, own = whole.of(outcome), notes if outcome.name is None else Notes()
        targets = [target for gate in own_gates for target in judge(plan, gate, measured, own)]
        result.targets += targets
        baseline = compare_with_baseline(plan, measured, count)
        if outcome.name is None:
            result.baseline = baseline
            continue
        for target in targets:
            target.label = outcome.name
            if target.value is None and target.advice and not plan.pending_labels:
                target.advice += f" {LEAVE_OUT}"
        label = LabelResult(
            name=outcome.name,
            verdict=None,
            threshold=outcome.task.threshold,
            missing_label=int((~outcome.task.labelled).sum()) * task.has_labels,
            is_constant=review_label(measured, count, own),
            overall=describe_everyone(plan, measured),
            breakdowns=describe_breakdowns(plan, measured, notes),
            baseline=baseline,
        )
        result.labels.append(label if count <= _MOST_LABELS_WITH_CURVES else _without_curves(label))
        is_gated = not plan.measured_targets or any(not gate.target.advisory for gate in own_gates)
        noticed[outcome.name] = own if is_gated else Notes(own.texts())
    notes += gather_notes(noticed, names_all=True)


def gates_by_outcome(plan: Plan, task: Task) -> list[tuple[Outcome, list[Gate]]]:
    gates = [
        (gate, set(judged_columns(gate.target, task)))
        for gate in Gate.all_of(plan, len(task.names) or 1)
        if gate.target in plan.measured_targets
    ]
    return [(each, [gate for gate, judged in gates if each.column in judged]) for each in task.outcomes()]


def judge(plan: Plan, gate: Gate, outcome: MeasuredOutcome, notes: Notes) -> list[TargetResult]:
    """Judge one target on each of its breakdowns."""
    results = []
    for measured in map(outcome.by, gate.target.judged_on):
        if (figure := figure_of(gate.target, measured, outcome)) is None:
            raise InputError(f"{gate.target.measure} cannot be measured on these predictions.")
        result = gate.judge(figure, measured.grouping.attributes)
        if result.value is None and plan.pending_labels and not gate.target.info.compares_predictions_alone:
            result.advice = "This can be judged once the labels are known."
        elif result.verdict == "inconclusive" and gate.advises:
            growing = measured if figure.grows_by_group else outcome.everyone
            result.rows_needed, result.advice = what_would_decide(gate, figure, growing.grouping)
        figure.describe(result, notes, plan.accept)
        results.append(result)
    return results


def gather_notes(noticed: dict[str, Notes], *, names_all: bool) -> Notes:
    """Say each thing once, with the labels that it concerns. `names_all` names them even where that is all of them."""

    def about(kind: str, entry: object) -> str:
        names = [name for name, own in noticed.items() if entry in getattr(own, kind)]
        return f"{about_labels(names)} " if names_all or len(names) < len(noticed) else ""

    found = sum(noticed.values(), Notes())
    return Notes(
        [about("warnings", text) + text for text in found.warnings],
        [doubt.model_copy(update={"detail": about("doubts", doubt) + doubt.detail}) for doubt in found.doubts],
    )


def about_labels(names: list[str]) -> str:
    """Open a sentence that concerns only these labels."""
    return f'The label "{names[0]}":' if len(names) == 1 else f"Each of the labels {listed(names)}:"


def _without_curves(label: LabelResult) -> LabelResult:
    for population in (label.overall, *(group for breakdown in label.breakdowns for group in breakdown.groups)):
        population.roc_curve = population.calibration_curve = None
    return label
