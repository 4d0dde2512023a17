"""The examples of the API's reference, and the generated tables that let each of them run as it stands."""

import io
import random
import statistics
from copy import deepcopy
from typing import Any

from evenhand_schemas.specs.job import JobSpec
from evenhand_service.gateway import Gateway
from evenhand_service.specs import refuse
from evenhand_store.access.keys import Caller
from evenhand_store.files.uploads import save_upload

_LOANS, _LATER_LOANS = "example://loans.csv", "example://later-loans.csv"
_COLUMNS = {"label": "repaid", "score": "score"}
_TARGET = {"metric": "impact_ratio", "min": 0.8}
_GATE = {"group_attribute": "sex", "fairness_target": _TARGET}

AUDIT = {"dataset": {"uri": _LOANS} | _COLUMNS, **_GATE, "tags": {"model": "example"}}
JOBS: dict[str, dict[str, Any]] = {
    "audit": {
        "Gate a table of scores": AUDIT,
        "Compare two models": AUDIT | {"compare": [{"name": "challenger", "score": "challenger"}]},
    },
    "remediation": {
        "Find a threshold for each group": AUDIT
        | {"evaluation_dataset": {"uri": _LATER_LOANS} | _COLUMNS, "max_accuracy_drop": 0.05}
        | {"method": {"name": "threshold", "per_group": True}}
    },
    "study": {
        "Compare two widths of a network": {
            "model": {"architecture": "builtin:fc3", "width": 16},
            "dataset": {"uri": _LOANS, "input": ["income", "debt"], "label": "repaid"},
            "group_attribute": "sex",
            "sweep": {"width": [32]},
            "runs": 2,
        }
    },
}
POLICIES = {"The four-fifths rule": {"fairness_target": _TARGET, "description": "The four-fifths rule."}}
MONITORS = {
    "Watch approvals, with outcomes that follow later": {
        "name": "example approvals",
        "dataset": _COLUMNS | {"id": "id", "score": "challenger"},
        "group_attribute": "sex",
        "fairness_target": [_TARGET, {"metric": "accuracy_gap", "max": 0.1}],
        "labels_due_days": 30,
    }
}
BATCHES = {"One batch": {"uri": _LOANS}}
LABELS = {"The outcomes of the first batch": {"uri": _LOANS, "batch": 1}}
ACKNOWLEDGEMENTS = {"With a note": {"note": "We went back to the previous model."}}


def with_example_files(gateway: Gateway, caller: Caller, spec: JobSpec, document: Any) -> Any:
    """Stores each example table that the spec names as an upload, and returns a copy that names the uploads."""
    wanted = {field: uri for field, uri in spec.uris().items() if uri.startswith("example://")}
    if not wanted:
        return document
    document = deepcopy(document)
    for field, uri in wanted.items():
        if uri not in (_LOANS, _LATER_LOANS):
            refuse(f"the example tables are {_LOANS} and {_LATER_LOANS}", field)
        part = document
        for name in field.split(".")[:-1]:
            part = part[int(name) if isinstance(part, list) else name]
        name = uri.removeprefix("example://")
        part["uri"] = save_upload(gateway.database, gateway.storage, caller.project, name, _loans(name)).uri
    return document


def _loans(seed: str) -> io.BytesIO:
    """Generates applicants. The women among them have lower incomes, so the scores favour the men."""
    draw, chance = random.Random(seed), statistics.NormalDist().cdf
    lines = ["id,sex,income,debt,score,challenger,repaid"]
    for number in range(4_000):
        sex = draw.choice(["female", "male"])
        income, debt = draw.gauss(0.4 if sex == "male" else -0.3), draw.gauss()
        score = chance(income - debt / 2)
        figures = ",".join(f"{value:.3f}" for value in (income, debt, score, chance(income / 3 - debt)))
        lines.append(f"{number},{sex},{figures},{int(draw.random() < score)}")
    return io.BytesIO("\n".join(lines).encode())
