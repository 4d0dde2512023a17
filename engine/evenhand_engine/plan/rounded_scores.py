"""Which audits rest on decisions alone, so that a lower precision may round the scores of their clear cases."""

from evenhand_schemas.group_metrics import group_metric_info
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.targets import FairnessTarget


def may_round_scores(spec: AuditSpec) -> bool:
    dataset = spec.dataset
    # A quota's cut and an operating point are known only once all rows have been scored.
    reads_scores = (
        *(dataset.select_top, dataset.operating_point, dataset.score, spec.compare, spec.local_law_144),
        *(spec.row_outputs, spec.amplification, dataset.has_sets and not spec.targets),
    )
    return spec.task == "classification" and not any(reads_scores) and all(map(_reads_decisions, spec.targets))


def _reads_decisions(target: FairnessTarget) -> bool:
    info = target.info
    if info.figure == "groups":
        return not info.standardized and not any(group_metric_info(name).of_scores for name in info.group_metrics)
    return info.figure in ("class_balance", "flips", "drop")
