"""Packs all that shows what a job did into one zip, and signs it."""

import hashlib
import io
import json
import zipfile
from typing import Any

from evenhand_report.outline import Result, summarise
from evenhand_report.pages import to_html
from evenhand_schemas.results.evidence import CHECKSUMS, MANIFEST, REPORT, RESULT, SIGNATURE, SPEC, Manifest
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.signatures import public_half, sign


def evidence_zip(
    spec: dict[str, Any], result: Result, files: dict[str, bytes], private_key: str | None, **job: Any
) -> bytes:
    """`files` are added as they are, and may hold the result as it was stored. `job` are fields of the manifest."""
    # A webhook's address may hold a secret, and evidence is made to be handed on.
    spec = {name: value for name, value in spec.items() if name != "webhook_url"}
    files = {
        SPEC: json.dumps(spec, indent=2).encode(),
        RESULT: files.get(RESULT) or result.model_dump_json().encode(),
        REPORT: to_html(result).encode(),
    } | files
    provenance = result.provenance
    manifest = Manifest(
        accepted_doubts=summarise(result).accepted_doubts,
        inputs=provenance.data_sha256 | provenance.model_hashes(spec.get("model") or {}),
        repaired_model_sha256=result.model.sha256 if isinstance(result, RemediationResult) else None,
        files={name: _sha256(content) for name, content in files.items()},
        signed_by=public_half(private_key) if private_key else None,
        **job,
    )
    files[MANIFEST] = manifest.model_dump_json(indent=2).encode()
    if private_key:
        files[SIGNATURE] = sign(private_key, files[MANIFEST])
    files[CHECKSUMS] = "".join(f"{_sha256(content)}  {name}\n" for name, content in files.items()).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
