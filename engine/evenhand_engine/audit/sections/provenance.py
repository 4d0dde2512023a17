"""Record what is needed to repeat a result."""

import json
from typing import Any

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.models.versions import library_versions
from evenhand_schemas.base import as_list
from evenhand_schemas.results.audit import AuditResult, Provenance


def provenance_of(spec: dict[str, Any], data_hashes: dict[str, str], model: ModelInfo) -> Provenance:
    """`spec` is the one that a plan has recorded."""
    preprocess = model.preprocess and model.preprocess.model_dump(mode="json", exclude_none=True)
    if given := spec.get("model"):
        known = {"classes": list(model.classes) if model.classes and len(model.classes) > 1 else None}
        # Written into the spec, a guess would come back as the caller's word, and raise no doubt.
        spec = spec | {"model": given | known | ({} if model.guesses else {"preprocess": preprocess})}
    return Provenance(
        checkpoint_sha256=model.sha256,
        adapter_sha256=model.adapter_sha256,
        data_sha256=data_hashes,
        spec=spec,
        preprocess=preprocess,
        image_processor=json.loads(model.processor) if model.processor else None,
        seed=spec["seed"],
        device=model.device,
        versions=library_versions(model.libraries),
    )


def _provenance(audit: TableAudit, result: AuditResult) -> Provenance:
    return provenance_of(audit.plan.recorded, audit.predicted.table.summary().hashes, audit.predicted.predictor.info)


SECTIONS = [
    Section("provenance", TableAudit, _provenance),
    Section("filter", TableAudit, lambda audit, _: as_list(audit.plan.source.filter)),
]
