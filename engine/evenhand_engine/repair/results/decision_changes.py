"""Whose decisions a repair changes."""

from evenhand_engine.audit.audit import Audit
from evenhand_engine.data.arrays import totals
from evenhand_engine.outcomes.task import Outcome
from evenhand_schemas.results.remediation import DecisionChanges


def decision_changes(outcome: Outcome, before: Audit, after: Audit) -> list[DecisionChanges]:
    was, now = (outcome.predictions_in(each.predictions).answers for each in (before, after))
    positive = outcome.task.positive
    by_row = {"changed": was != now}
    if was.dtype.kind == "f":
        by_row["mean_change"] = now - was
    if positive is not None:
        by_row["to_positive"] = (was != positive) & (now == positive)
        by_row["from_positive"] = (was == positive) & (now != positive)
    found = []
    for grouping in after.whole.groupings:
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
