"""The evidence of a job that ran with no server."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evenhand.key_files import read_key
from evenhand.saving import saving
from evenhand_report.evidence import evidence_zip
from evenhand_report.model_card import model_card
from evenhand_report.outline import Result
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.evidence import BASELINE, MODEL_CARD
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.signatures import public_half


def read_private_key(path: Path) -> str:
    def checked(text: str) -> str:
        public_half(text)
        return text

    return read_key(path, checked)


def save_evidence(
    path: Path,
    result: Result,
    spec: dict[str, Any],
    baseline: AuditResult | None,
    signing_key: Path | None,
    *,
    overwrite: bool,
) -> None:
    files = {BASELINE: baseline.model_dump_json().encode()} if baseline else {}
    if isinstance(result, RemediationResult):
        files[MODEL_CARD] = model_card(result).encode()
    content = evidence_zip(
        spec,
        result,
        files,
        read_private_key(signing_key) if signing_key else None,
        job_id="local",
        kind=next(name for name, kind in KINDS.items() if isinstance(result, kind.result)),
        project="",
        outcome=result.outcome,
        created_at=datetime.now(UTC),
        ended_at=None,
        submitted_by=None,
        policy=getattr(result, "policy", None),
    )
    with saving(path, overwrite=overwrite) as partial:
        partial.write_bytes(content)
