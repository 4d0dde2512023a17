"""Decides whether a table of labels is the whole of a batch's labels, or only a part."""

import json
from typing import Any

from sqlalchemy import Row

from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.groups import Population
from evenhand_schemas.specs.allowances import USUAL_LABELLED_SHARE


def too_few_labels(monitor: Row[Any], result: AuditResult, batch_rows: int) -> str | None:
    """Says in a sentence how the labels fall short. `result` is the audit of the batch, joined to them."""
    needed = json.loads(monitor.spec).get("min_labelled_share", USUAL_LABELLED_SHARE) * batch_rows
    watched = {target.label for target in result.targets if not target.advisory}
    outcomes = [(label.overall, label.missing_label) for label in result.labels if label.name in watched]
    for overall, blank in outcomes or [(result.overall, result.rows.missing_label)]:
        if (labelled := overall.n - blank) < needed and _labelled_share_of_selected(overall) * overall.n < needed:
            return (
                f"Only {labelled:,} of its {batch_rows:,} rows have a label. "
                "Send a table with all the labels that are known, once there are more."
            )
    return None


def _labelled_share_of_selected(overall: Population) -> float:
    """Rejected applicants often have no outcome, so the labels of the selected rows may be all that there are."""
    if overall.confusion is None or not (rate := overall.metrics["selection_rate"].value):
        return 0
    return (overall.confusion.true_positives + overall.confusion.false_positives) / (rate * overall.n)
