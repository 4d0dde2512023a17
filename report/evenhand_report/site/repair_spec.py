"""The repair that follows from an audit."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from evenhand_schemas.methods import AUTO_METHOD, RULE_METHOD
from evenhand_schemas.specs.dataset import TableFile
from evenhand_schemas.specs.remediation import RemediationSpec

_OF_THE_AUDITED_ROWS = {*TableFile.model_fields, "filter", "join", "select_top"}


def repair_of_audit(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The audit's table becomes the evaluation table. The training table has the same columns, and no file yet."""
    # Beside a model, these columns only confirm it, and a training table need not have them.
    left_out = _OF_THE_AUDITED_ROWS | ({"prediction", "score", "score_of", "threshold"} if spec.get("model") else set())
    return {name: value for name, value in spec.items() if name in RemediationSpec.model_fields} | {
        "dataset": {name: value for name, value in spec["dataset"].items() if name not in left_out},
        "evaluation_dataset": spec["dataset"],
        "method": {} if spec.get("model") else {"name": RULE_METHOD},
    }


def can_be_repaired(spec: Mapping[str, Any]) -> bool:
    """Whether the server would take that repair, given a training table and the right method."""
    repair = repair_of_audit(spec)
    repair["dataset"]["uri"] = spec["dataset"]["uri"]
    try:
        RemediationSpec.model_validate(repair | {"method": repair["method"] or {"name": AUTO_METHOD}})
    except ValidationError:
        return False
    return True
