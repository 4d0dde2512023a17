"""The six conditions under which the samplation paper says to use it (its section 3.1)."""

import numpy as np

from evenhand_engine.data.arrays import row_counts
from evenhand_engine.figures.prediction_ratio import wanted_balance
from evenhand_engine.repair.rows.repair_rows import RepairRows
from evenhand_engine.repair.settings import Settings
from evenhand_engine.sample.groups import group_name
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import Condition

_A_FEW = 5


def check_conditions(
    settings: Settings, rows: RepairRows, before: AuditResult, *, unfair: bool
) -> tuple[list[Condition], list[str]]:
    """Return the six conditions, and a warning for each that is known to fail."""
    sizes = training_sizes(settings, rows)
    smallest, largest = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    declared = settings.method.probability_sample
    selected = Condition(
        condition="The training data is no probability sample",
        holds=None if declared is None else not declared,
        detail="Data cannot show this; declare it in method.probability_sample."
        if declared is None
        else "The training data was declared a probability sample, and samplation is meant for other data."
        if declared
        else "As declared.",
    )
    trained = selected.model_copy(update={"condition": "The model was trained on such data"})
    measured = Condition(
        condition="The model is unfair by a measure chosen beforehand",
        holds=unfair,
        detail=f"The verdict before the repair is {before.verdict}.",
    )
    affordable = Condition(
        condition="Accuracy is second to fairness",
        holds=settings.max_accuracy_drop > 0,
        detail=f"It costs accuracy, and the spec allows a loss of {100 * settings.max_accuracy_drop:g} points.",
    )
    comparable = Condition(
        condition="The smallest group is more than a tenth of the largest",
        holds=10 * sizes[smallest] > sizes[largest],
        detail=f"{smallest} has {sizes[smallest]:,} training rows, and {largest} has {sizes[largest]:,}. "
        "It is meant for groups whose sizes are within a factor of ten.",
    )
    present = Condition(
        condition="Every group has a few examples",
        holds=sizes[smallest] >= _A_FEW,
        detail=f"{smallest} has {sizes[smallest]:,} training rows, and it needs {_A_FEW} to make new ones from.",
    )
    warnings = [
        f"Samplation may not suit this job. {each.detail}"
        for each in (selected, affordable, comparable, present)
        if each.holds is False
    ]
    return [selected, trained, measured, affordable, comparable, present], warnings


def training_sizes(settings: Settings, rows: RepairRows) -> dict[str, int]:
    """Count the training rows of each judged group or, where only their balance is asked for, of each class."""
    grouping = rows.breakdowns[-1]
    targets, training = settings.plan.counting_targets, rows.all_training
    is_of_balance = all(target.info.figure == "class_balance" for target in targets)
    if is_of_balance or (rows.task.classes and not grouping.judged.any()):
        balance = wanted_balance(targets[0], rows.task.balanced_classes)
        totals = balance.totals(rows.true_classes[training], np.ones(len(training)))
        return dict(zip(balance.names, map(int, totals), strict=True))
    counts = row_counts(grouping.take(training).members()[1], grouping.count)
    return {
        group_name(grouping.values[group]): int(counts[group])
        for group in np.flatnonzero(grouping.judged | ~grouping.judged.any())
    }
