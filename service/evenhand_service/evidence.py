"""Gathers what a server knows of a job, for its evidence."""

import json

from evenhand_report.evidence import evidence_zip
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.evidence import BASELINE, MODEL_CARD, POLICY, RESULT, Submitter
from evenhand_schemas.specs.policy import PolicyVersion
from evenhand_service.gateway import Gateway
from evenhand_service.lookup import result_or_409
from evenhand_service.reports import read_stored
from evenhand_store.access.keys import key_name
from evenhand_store.access.signing_keys import current_private_key
from evenhand_store.policies import find_policy
from evenhand_store.queue.jobs import find_job, find_output
from evenhand_store.queue.records import JobRecord


def evidence_of(gateway: Gateway, job: JobRecord) -> bytes:
    database, summary, kind = gateway.database, job.summary, KINDS[job.summary.kind]
    result_json = result_or_409(job)
    result = kind.result.model_validate_json(result_json)
    spec, files = json.loads(job.spec_json), {RESULT: result_json.encode()}
    version = PolicyVersion.parse(summary.policy) if summary.policy else None
    if version and (policy := find_policy(database, job.project, version)):
        # The evidence shows the policy as it stood when it gated the job.
        later = {"retired_at", "retired_by"}
        files[POLICY] = policy.model_dump_json(indent=2, exclude_unset=True, exclude=later).encode()
    if (baseline := find_job(database, job.project, "audit", spec.get("baseline") or "")) and baseline.result_json:
        files[BASELINE] = baseline.result_json.encode()
    if card := find_output(database, job.seq, MODEL_CARD):
        files[MODEL_CARD] = read_stored(gateway, card)
    key_id = summary.submitted_by
    return evidence_zip(
        spec,
        result,
        files,
        current_private_key(database),
        job_id=summary.id,
        kind=summary.kind,
        project=job.project,
        outcome=summary.outcome,
        created_at=summary.created_at,
        ended_at=summary.ended_at,
        submitted_by=Submitter(key_id=key_id, name=key_name(database, key_id) or "") if key_id else None,
        policy=version,
    )
