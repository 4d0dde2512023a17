"""The kinds of job. Routes, queues and the API's reference all follow from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from evenhand_schemas.features.inspection import InspectionResult, InspectionSpec
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult, RepairedModel
from evenhand_schemas.results.study import StudyResult
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.remediation import RemediationSpec
from evenhand_schemas.specs.study import StudySpec

Queue = Literal["light", "inference", "training"]
QUEUES: tuple[Queue, ...] = get_args(Queue)


JobResult = AuditResult | RemediationResult | StudyResult


def _audit_queue(spec: AuditSpec) -> Queue:
    if spec.amplification is not None:
        return "training"
    return "inference" if spec.model or any(candidate.model for candidate in spec.compare) else "light"


def _may_be_short(spec: AuditSpec) -> bool:
    # Interrupting an endpoint's audit would waste calls that are paid for.
    return spec.amplification is None and not (spec.model is not None and spec.model.calls_an_endpoint)


@dataclass(frozen=True)
class Kind:
    """Everything that the gateway and the worker do differently for one kind of job."""

    name: str
    plural: str
    """The first segment of the kind's routes."""

    spec: type[JobSpec]
    result: type[Any]
    queue: Callable[[Any], Queue] = lambda spec: "training"
    """Returns the queue that a spec belongs on."""

    may_be_short: Callable[[Any], bool] = lambda spec: False
    """Returns whether a worker should try a spec ahead of long jobs, and interrupt it if it is long too."""

    final_audit: Callable[[Any], AuditResult | None] = lambda result: None
    """Returns the audit in a result whose disparities the job list and the metrics show."""

    saved_model: Callable[[Any], RepairedModel | None] = lambda result: None
    """Returns the model file that a result describes. The worker stores the file and fills in its `uri`."""


PUBLIC_KINDS = {
    kind.name: kind
    for kind in [
        Kind(
            "audit",
            "audits",
            AuditSpec,
            AuditResult,
            queue=_audit_queue,
            may_be_short=_may_be_short,
            final_audit=lambda result: result,
        ),
        Kind(
            "remediation",
            "remediations",
            RemediationSpec,
            RemediationResult,
            final_audit=lambda result: result.after,
            saved_model=lambda result: result.model,
        ),
        Kind("study", "studies", StudySpec, StudyResult),
    ]
}

# The gateway cannot read a table, so a worker does that for the site's form. No route or list shows such a job.
INSPECTION = Kind(
    "inspection",
    "inspections",
    InspectionSpec,
    InspectionResult,
    queue=lambda spec: "inference" if spec.model else "light",
    may_be_short=lambda spec: True,
)
KINDS = PUBLIC_KINDS | {INSPECTION.name: INSPECTION}
