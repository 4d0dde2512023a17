"""Packs all that shows what a job did into one zip."""

import hashlib
import io
import json
import zipfile

from evenhand_report.outline import summarise
from evenhand_report.pages import to_html
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.evidence import BASELINE, CHECKSUMS, MANIFEST, REPORT, RESULT, SPEC, Manifest, Submitter
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_service.gateway import Gateway
from evenhand_service.lookup import result_or_409
from evenhand_service.reports import read_stored
from evenhand_store.access.keys import key_name
from evenhand_store.policies import find_policy
from evenhand_store.queue.jobs import find_job, find_output
from evenhand_store.queue.records import JobRecord

_MODEL_CARD = "model-card.md"


def evidence_zip(gateway: Gateway, job: JobRecord) -> bytes:
    database, summary, kind = gateway.database, job.summary, KINDS[job.summary.kind]
    result_json = result_or_409(job)
    result = kind.result.model_validate_json(result_json)
    # A webhook's address may hold a secret, and evidence is made to be handed on.
    spec = {name: value for name, value in json.loads(job.spec_json).items() if name != "webhook_url"}
    files = {
        SPEC: json.dumps(spec, indent=2).encode(),
        RESULT: result_json.encode(),
        REPORT: to_html(result).encode(),
    }
    version = PolicyVersion.parse(summary.policy) if summary.policy else None
    if version and (policy := find_policy(database, job.project, version)):
        # The evidence shows the policy as it stood when it gated the job.
        later = {"retired_at", "retired_by"}
        files["policy.json"] = policy.model_dump_json(indent=2, exclude_unset=True, exclude=later).encode()
    if (baseline := find_job(database, job.project, "audit", spec.get("baseline") or "")) and baseline.result_json:
        files[BASELINE] = baseline.result_json.encode()
    if card := find_output(database, job.seq, _MODEL_CARD):
        files[_MODEL_CARD] = read_stored(gateway, card)

    provenance, repaired, key_id = result.provenance, kind.saved_model(result), summary.submitted_by
    model = {spec["model"].get("uri"): provenance.checkpoint_sha256} if provenance.checkpoint_sha256 else {}
    manifest = Manifest(
        job_id=summary.id,
        kind=summary.kind,
        project=job.project,
        outcome=summary.outcome,
        created_at=summary.created_at,
        ended_at=summary.ended_at,
        submitted_by=Submitter(key_id=key_id, name=key_name(database, key_id) or "") if key_id else None,
        policy=version,
        accepted_doubts=summarise(result).accepted_doubts,
        inputs=provenance.data_sha256 | model,
        repaired_model_sha256=repaired.sha256 if repaired else None,
        files={name: _sha256(content) for name, content in files.items()},
    )
    files[MANIFEST] = manifest.model_dump_json(indent=2).encode()
    files[CHECKSUMS] = "".join(f"{_sha256(content)}  {name}\n" for name, content in files.items()).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
