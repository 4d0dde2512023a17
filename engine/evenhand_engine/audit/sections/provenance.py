"""Record what is needed to repeat a result."""

import json
from typing import Any

from evenhand_engine.audit.audit import TableAudit
from evenhand_engine.audit.sections.section import Section
from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.models.versions import library_versions
from evenhand_schemas.base import as_list
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.provenance import Provenance


def provenance_of(spec: dict[str, Any], data_hashes: dict[str, str], model: ModelInfo) -> Provenance:
    """`spec` is the one that a plan has recorded."""
    if given := spec.get("model"):
        spec = spec | {"model": _completed(given, model)}
    return Provenance(
        checkpoint_sha256=model.sha256,
        adapter_sha256=model.adapter_sha256,
        judge_sha256=model.judge.sha256 if model.judge else None,
        judge_adapter_sha256=model.judge.adapter_sha256 if model.judge else None,
        data_sha256=data_hashes,
        spec=spec,
        preprocess=_preprocess(model.judge or model),
        image_processor=json.loads(model.processor) if model.processor else None,
        seed=spec["seed"],
        device=model.device,
        versions=library_versions(model.libraries),
    )


def _preprocess(model: ModelInfo) -> dict[str, Any] | None:
    return model.preprocess.model_dump(mode="json", exclude_none=True) if model.preprocess else None


def _completed(given: dict[str, Any], model: ModelInfo) -> dict[str, Any]:
    """Add to a model's spec what was read from its files."""
    if model.judge is not None:
        return given | {"judge": _completed(given["judge"], model.judge)}
    known = {"classes": list(model.classes) if model.classes and len(model.classes) > 1 else None}
    # Written into the spec, a guess would come back as the caller's word, and raise no doubt.
    return given | known | ({} if model.guesses else {"preprocess": _preprocess(model)})


def _provenance(audit: TableAudit, result: AuditResult) -> Provenance:
    found = provenance_of(audit.plan.recorded, audit.predicted.table.summary().hashes, audit.predicted.predictor.info)
    errors = audit.before_quota.rounding_errors
    found.lower_precision = "half precision" if errors is not None and errors.any() else None
    return found


SECTIONS = [
    Section("provenance", TableAudit, _provenance),
    Section("filter", TableAudit, lambda audit, _: as_list(audit.plan.source.filter)),
]
