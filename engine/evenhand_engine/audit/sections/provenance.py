"""Record what is needed to repeat a result."""

import json

from evenhand_engine.models.predictor import ModelInfo
from evenhand_engine.models.versions import library_versions
from evenhand_schemas.results.audit import Provenance
from evenhand_schemas.specs.job import JobSpec


def provenance_of(spec: JobSpec, data_hashes: dict[str, str], model: ModelInfo) -> Provenance:
    # How a job is delivered does not bear on its result, and a webhook's address may hold a secret.
    resolved = spec.model_dump(mode="json", exclude=set(JobSpec.model_fields) - {"seed"})
    if used := resolved.get("model"):
        used["classes"] = list(model.classes or ()) or None
        used["preprocess"] = model.preprocess and model.preprocess.model_dump(mode="json", exclude_none=True)
    return Provenance(
        checkpoint_sha256=model.sha256,
        adapter_sha256=model.adapter_sha256,
        data_sha256=data_hashes,
        spec=resolved,
        image_processor=json.loads(model.processor) if model.processor else None,
        seed=spec.seed,
        device=model.device,
        versions=library_versions(model.libraries),
    )
