"""Which audits need only how often each distinct row occurs, so that a table of any length can stream through them."""

from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.dataset import Quantiles, TableFile
from evenhand_schemas.specs.job import JobSpec

# A field that is not listed keeps the rows apart. That is always right, and only takes more memory.
_OF_THE_SPEC = {
    *JobSpec.model_fields, "dataset", "group_attribute", "bins", "positive_label", "adverse", "accept", "policy",
    "policy_targets", "fairness_target", "min_group_size", "reference_group", "baseline", "slices", "local_law_144",
    "group_map",
}  # fmt: skip
_OF_THE_DATASET = {
    *TableFile.model_fields, "label", "label_map", "label_threshold", "unknown", "prediction", "prediction_map",
    "filter", "on_bad_row", "count",
}  # fmt: skip


def needs_only_counts(spec: AuditSpec) -> bool:
    return (
        spec.model_dump(exclude_defaults=True).keys() <= _OF_THE_SPEC
        and spec.dataset.model_dump(exclude_defaults=True).keys() <= _OF_THE_DATASET
        and not any(isinstance(bins, Quantiles) for bins in spec.bins.values())
    )
