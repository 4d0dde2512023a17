"""The manifest of a job's evidence."""

from datetime import datetime

from pydantic import Field

from evenhand_schemas.base import Document
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.specs.policy import PolicyVersion

MANIFEST, SIGNATURE, CHECKSUMS = "manifest.json", "manifest.json.sig", "SHA256SUMS"
SPEC, RESULT, REPORT, BASELINE = "spec.json", "result.json", "report.html", "baseline.json"
POLICY, MODEL_CARD = "policy.json", "model-card.md"


class Submitter(Document):
    """The API key that submitted a job. The key itself is never recorded."""

    key_id: str
    name: str


class PublicKey(Document):
    """The public half of an Ed25519 key that signs evidence."""

    id: str
    """The first 16 hexadecimal digits of the SHA-256 of the key's 32 bytes."""

    pem: str
    """The key, as `evenhand verify --public-key` and OpenSSL read it."""


class ServerKey(PublicKey):
    """A key that signs this server's evidence, or that once did."""

    created_at: datetime
    is_current: bool


class Manifest(Document):
    """Says what a zip of evidence holds, and who asked for the job."""

    format_version: int = 1
    job_id: str
    """It is "local" for a job that ran with no server."""

    kind: str
    project: str
    outcome: Outcome | None
    created_at: datetime
    ended_at: datetime | None
    submitted_by: Submitter | None
    """It is null on a server without keys."""

    policy: PolicyVersion | None
    accepted_doubts: list[Doubt]
    inputs: dict[str, str]
    """The SHA-256 of each table and model that the job read, by URI."""

    repaired_model_sha256: str | None = None
    files: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each other file in the zip, but for the list of checksums and the signature."""

    signed_by: PublicKey | None = None
    """The key that signed this manifest. Only a copy of it from its owner shows who that is."""
