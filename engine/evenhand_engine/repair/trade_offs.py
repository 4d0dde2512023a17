"""What the chosen repair trades: accuracy against the targets, and whose decisions change."""

from evenhand_engine.data.arrays import totals
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.plan.plan import Plan
from evenhand_engine.repair.candidates import Candidate, Origin, search_step
from evenhand_engine.repair.problem import RepairProblem
from evenhand_engine.sample.groups import find_groupings
from evenhand_engine.sample.sample import Sample
from evenhand_schemas.results.remediation import DecisionChanges
from evenhand_schemas.specs.remediation import RemediationSpec

FRONTIER = [step / 8 for step in range(13)]
"""Shares of the chosen change. At 0 the model is the original, and at 1 it is the one returned."""


def trace_frontier(problem: RepairProblem, chosen: Candidate) -> None:
    """Interpolate the logits, so that no model runs. Going on past the chosen model shows what more would cost."""
    start, origin = problem.original.logits, Origin(chosen.origin.method)
    for alpha in FRONTIER if chosen is not problem.original else ():
        logits = start + alpha * (chosen.logits - start)
        problem.log.frontier.append(
            search_step(problem.evaluator, problem.outcomes(logits), problem.assess(logits), origin, alpha)
        )


def decision_changes(
    spec: RemediationSpec, sample: Sample, before: Predictions, after: Predictions
) -> list[DecisionChanges]:
    """The sample and both predictions cover the verification rows."""
    was, now, positive = before.answers, after.answers, sample.task.positive
    by_row = {"changed": was != now}
    if was.dtype.kind == "f":
        by_row["mean_change"] = now - was
    if positive is not None:
        by_row["to_positive"] = (was != positive) & (now == positive)
        by_row["from_positive"] = (was == positive) & (now != positive)
    found = []
    for grouping in find_groupings(Plan.of(spec), sample):
        rows, groups = grouping.members()
        sums = {name: totals(groups, grouping.count, values[rows]) for name, values in by_row.items()}
        if "mean_change" in sums:
            sums["mean_change"] /= grouping.sizes
        found += [
            DecisionChanges.model_validate(
                {"attributes": grouping.attributes, "values": values, "n": int(grouping.sizes[at])}
                | {name: float(each[at]) for name, each in sums.items()}
            )
            for at, values in enumerate(grouping.values)
        ]
    return found
