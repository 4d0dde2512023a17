"""Mark which of a result's targets are the policy's."""

from evenhand_schemas.base import folded
from evenhand_schemas.names import name_key
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.targets import FairnessTarget

_TERMS = ("measure", "min", "max", "confidence", "rule", "advisory")


def mark_policy_targets(spec: MeasurementSpec, result: AuditResult) -> None:
    """The policy's targets are judged first, so of two results that look alike, the first is the policy's."""
    if spec.policy_targets is None:
        return
    for judged in result.targets:
        judged.from_policy = False
    for target in spec.targets[: spec.policy_targets]:
        found, breakdowns = set(), spec.breakdowns_of(target)
        for judged in result.targets:
            place = (judged.label, *judged.attributes)
            is_open = not judged.from_policy and place not in found
            if is_open and judged.attributes in breakdowns and _is_result_of(judged, target):
                judged.from_policy = True
                found.add(place)


def _is_result_of(judged: TargetResult, target: FairnessTarget) -> bool:
    return (
        all(getattr(judged, name) == getattr(target, name) for name in _TERMS)
        and folded(judged.control_for) == folded(target.controls)
        and (not target.labels or _label_key(judged.label or "") in map(_label_key, target.labels))
    )


def _label_key(label: str) -> str:
    """A target may name a label as a column of the joined table."""
    return name_key(label).removeprefix("joined.")
