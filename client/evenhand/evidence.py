"""Checks a zip of evidence: its hashes, its signature and, given the job's files, its figures."""

import hashlib
import json
import math
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError

from evenhand.errors import EvenhandError
from evenhand.key_files import read_key
from evenhand.specs import check_spec, named_files
from evenhand_report.names import file_name
from evenhand_report.pages import to_html
from evenhand_schemas.errors import InputError
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.evidence import (
    BASELINE,
    CHECKSUMS,
    MANIFEST,
    REPORT,
    RESULT,
    SIGNATURE,
    SPEC,
    Manifest,
    PublicKey,
)
from evenhand_schemas.results.provenance import Provenance
from evenhand_schemas.signatures import is_signed_by, public_keys

if TYPE_CHECKING:
    from evenhand.client import Client

_MOST_BYTES = 2**30
_MOST_DIFFERENCES = 10
# Another processor or library version may change a figure's last digits.
_TOLERANCE = 1e-6

Signature = Literal["trusted", "unknown_key", "unsigned", "invalid"]


@dataclass(frozen=True)
class Verification:
    manifest: Manifest
    faults: list[str]
    """Each way in which the evidence does not hold. It is empty where all that was checked is right."""

    figures_repeated: int = 0
    """How many of the result's numbers were computed again.

    It is 0 where no files were given, and for a repair from before repairs were certified, which searched otherwise.
    """

    report_confirmed: bool = False
    """Whether the zip's report is the one that this release or the server draws, or that a trusted key signed."""

    signature: Signature = "unsigned"
    """It is `trusted` where one of the public keys that you named signed the zip, and it is unchanged since."""


def verify(
    evidence: str | PathLike[str],
    files: Sequence[str | PathLike[str]] = (),
    *,
    public_key: str | PathLike[str] | None = None,
    client: "Client | None" = None,
) -> Verification:
    """Checks a zip's hashes. Given the job's tables and model, it also runs the job again and compares the figures.

    Whoever changes a zip can change its hashes too. With `public_key`, a PEM file of one key or several, the zip must
    be signed by one of them. With a `client`, the zip is compared with the server's own.
    """
    manifest, members = _read(Path(evidence))
    trusted = None if public_key is None else read_key(Path(public_key), public_keys)
    signature, unsigned = _signature(manifest, members, trusted)
    faults = [*_hash_faults(manifest, members)] or [*_manifest_faults(manifest, members)]
    found = _check(manifest, members, [*faults, *unsigned], files, client)
    is_vouched_for = signature == "trusted" and not faults
    return replace(found, signature=signature, report_confirmed=found.report_confirmed or is_vouched_for)


def _signature(
    manifest: Manifest, members: dict[str, bytes], trusted: list[PublicKey] | None
) -> tuple[Signature, list[str]]:
    """Says how the zip is signed, and lists what is wrong with that."""
    if (key := manifest.signed_by) is None and SIGNATURE not in members:
        return "unsigned", ["The zip is unsigned, so the public key cannot vouch for it."] * (trusted is not None)
    if key is None or not is_signed_by(key, members[MANIFEST], members.get(SIGNATURE, b"")):
        return "invalid", [f"The signature does not match {MANIFEST}. The zip was changed after it was signed."]
    if trusted is not None and key in trusted:
        return "trusted", []
    return "unknown_key", [f"The zip is signed by the key {key.id}, which you did not name."] * (trusted is not None)


def _check(
    manifest: Manifest,
    members: dict[str, bytes],
    faults: list[str],
    files: Sequence[str | PathLike[str]],
    client: "Client | None",
) -> Verification:
    confirmed = not faults and members.get(REPORT) == _report_of(manifest, members)
    if client is not None:
        with tempfile.TemporaryDirectory() as scratch:
            genuine, _ = _read(client.job(manifest.job_id).download_evidence(Path(scratch, "evidence.zip")))
        confirmed |= manifest.files.get(REPORT) == genuine.files[REPORT]
        # Another release words the report differently, so a difference there is no proof of a change.
        stored = [name for name in genuine.files if name != REPORT]
        faults += [f"{name} is not the server's." for name in stored if manifest.files.get(name) != genuine.files[name]]
        if manifest.model_dump(exclude={"files", "signed_by"}) != genuine.model_dump(exclude={"files", "signed_by"}):
            faults.append(f"{MANIFEST} is not the server's.")
    if faults or not files:
        return Verification(manifest, faults, report_confirmed=confirmed)
    stored_result, found = json.loads(members[RESULT]), _run_again(manifest, members, list(map(Path, files)))
    again = Provenance.model_validate(found["provenance"])
    hashes = {*again.data_sha256.values(), *again.model_hashes(found["provenance"]["spec"].get("model") or {}).values()}
    if others := [uri for uri, digest in manifest.inputs.items() if digest not in hashes]:
        return Verification(manifest, [f"The file given for {uri} is not the one that the job read." for uri in others])
    if manifest.kind == "remediation" and stored_result["rows"].get("certifying") is None:
        return Verification(manifest, [], report_confirmed=confirmed)
    pairs = list(_figures(stored_result, found, ""))
    faults = [f"{place} is {was} in the evidence, and {now} here." for place, was, now in pairs if not _same(was, now)]
    return Verification(manifest, faults[:_MOST_DIFFERENCES], len(pairs), confirmed)


def _read(path: Path) -> tuple[Manifest, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise EvenhandError(f"{path} unpacks to more than the limit of {_MOST_BYTES:,} bytes.")
            if len(set(archive.namelist())) < len(archive.namelist()):
                raise EvenhandError(f"{path} holds two files of one name, so it is not evidence from Evenhand.")
            members = {name: archive.read(name) for name in archive.namelist()}
        manifest = Manifest.model_validate_json(members[MANIFEST])
    except (zipfile.BadZipFile, zlib.error, KeyError, ValidationError):
        raise EvenhandError(f"{path} is damaged, or is not a zip of evidence with a {MANIFEST}.") from None
    return manifest, members


def _hash_faults(manifest: Manifest, members: dict[str, bytes]) -> Iterator[str]:
    found = {
        name: hashlib.sha256(content).hexdigest()
        for name, content in members.items()
        if name not in (CHECKSUMS, SIGNATURE)
    }
    for name in sorted({SPEC, RESULT, *manifest.files, *found} - {MANIFEST}):
        if name not in found:
            yield f"{name} is missing."
        elif found[name] != manifest.files.get(name):
            yield f"{name} has been changed or added."
    if f"{found[MANIFEST]}  {MANIFEST}".encode() not in members.get(CHECKSUMS, b"").splitlines():
        yield f"{MANIFEST} or {CHECKSUMS} has been changed."


def _manifest_faults(manifest: Manifest, members: dict[str, bytes]) -> Iterator[str]:
    try:
        result = KINDS[manifest.kind].result.model_validate_json(members[RESULT])
    except (KeyError, ValidationError):
        yield f"{RESULT} is not the result of a job of the kind {manifest.kind}."
        return
    if (result.outcome, getattr(result, "policy", None)) != (manifest.outcome, manifest.policy):
        yield f"{MANIFEST} and {RESULT} disagree on the outcome or the policy."


def _report_of(manifest: Manifest, members: dict[str, bytes]) -> bytes:
    return to_html(KINDS[manifest.kind].result.model_validate_json(members[RESULT])).encode()


def _run_again(manifest: Manifest, members: dict[str, bytes], given: list[Path]) -> dict[str, Any]:
    from evenhand_engine.files.hashes import file_sha256
    from evenhand_engine.local import run_locally

    if missing := [path for path in given if not path.exists()]:
        raise EvenhandError(f"{missing[0]} does not exist.")
    document = json.loads(members[SPEC])
    by_hash = {file_sha256(path): path for path in given if path.is_file()}
    by_name = {path.resolve().name: path for path in given}
    # Only the files that the caller names are read, whatever the zip's spec says.
    for file in named_files(check_spec(manifest.kind, document), document):
        uri = file.part["uri"]
        if path := by_hash.get(manifest.inputs.get(uri, "")) or by_name.get(file_name(uri)):
            file.part["uri"] = str(path)
        elif not uri.startswith("hf://"):
            raise EvenhandError(f"The job read {uri}, and no file that was given has its hash or its name.")

    def earlier_audit(name: str) -> AuditResult:
        if BASELINE not in members:
            raise InputError(f'The baseline "{name}" was deleted before this evidence was made.')
        return AuditResult.model_validate_json(members[BASELINE])

    with tempfile.TemporaryDirectory() as scratch:
        try:
            result = run_locally(check_spec(manifest.kind, document), Path(scratch), earlier_audit=earlier_audit)
        except InputError as error:
            raise EvenhandError(f"The job cannot be run again. {error}") from None
    found: dict[str, Any] = result.model_dump(mode="json")
    return found


def _figures(stored: Any, found: Any, place: str) -> Iterator[tuple[str, Any, Any]]:
    """Pairs each number, verdict and group of the stored result with its counterpart. Sentences may be reworded."""
    if isinstance(stored, dict):
        for name in (name for name in stored if name not in ("provenance", "model")):
            counterpart = found.get(name) if isinstance(found, dict) else None
            if name in ("verdict", "values", "value"):
                yield f"{place}{name}", stored[name], counterpart
            else:
                yield from _figures(stored[name], counterpart, f"{place}{name}.")
    elif isinstance(stored, list):
        if place.endswith(("targets.", "groups.", "doubts.")):
            yield f"the length of {place[:-1]}", len(stored), len(found or [])
        for index, (was, now) in enumerate(zip(stored, found if isinstance(found, list) else [], strict=False)):
            yield from _figures(was, now, f"{place}{index}.")
    elif isinstance(stored, int | float):
        yield place[:-1], stored, found


def _same(was: Any, now: Any) -> bool:
    if isinstance(was, float) and isinstance(now, int | float):
        return math.isclose(was, now, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(was == now)
