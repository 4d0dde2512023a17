"""Upgrades results that an earlier release stored, as they are read. No other code needs to know their form."""

from evenhand_schemas.results.findings import BaselineComparison


def with_falls_in_selection_marked(baseline: BaselineComparison) -> BaselineComparison:
    """Release 0.1.0 never marked a selection rate as worse. It had no `adverse`, so the worse side is a fall."""
    changes = [
        each.model_copy(update={"worse": True})
        if each.metric == "selection_rate" and (each.change.high or 0) < 0
        else each
        for each in baseline.changes
    ]
    return baseline.model_copy(update={"changes": changes, "worse": [each for each in changes if each.worse]})
