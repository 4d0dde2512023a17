"""The client of a running server."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from heapq import merge
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import quote

from evenhand.connection import Connection
from evenhand.documents import as_json
from evenhand.errors import ApiError, EvenhandError
from evenhand.job import Job, job_path
from evenhand.monitor import Monitor
from evenhand.policies import with_policy_file, with_stored_policy
from evenhand.results import AnyResult, Audit, Remediation, Study
from evenhand.spec_files import is_policy_file
from evenhand.specs import NamedFile, check_document, named_files, recognise_architecture
from evenhand_schemas.errors import InputError
from evenhand_schemas.kinds import PUBLIC_KINDS
from evenhand_schemas.resources.job import Status
from evenhand_schemas.resources.upload import Upload
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.evidence import ServerKey
from evenhand_schemas.specs.audit import AuditSpec
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.monitor import MonitorSpec
from evenhand_schemas.specs.policy import Policy, PolicySpec, PolicyVersion
from evenhand_schemas.specs.remediation import RemediationSpec
from evenhand_schemas.specs.study import StudySpec

Document = Mapping[str, Any]


def _check_kind(kind: str) -> None:
    if kind not in PUBLIC_KINDS:
        raise EvenhandError(f'There is no kind "{kind}". The kinds are {", ".join(PUBLIC_KINDS)}.')


class Client:
    """Submits jobs and finds them again. The defaults are `EVENHAND_URL` and `EVENHAND_API_KEY`.

    In a spec, a `uri` with a scheme is read by the server. A path or a pandas frame is uploaded first.
    """

    def __init__(self, url: str | None = None, api_key: str | None = None, *, retries: int = 6) -> None:
        url = url or os.environ.get("EVENHAND_URL") or "http://127.0.0.1:8000"
        self._connection = Connection(url, api_key or os.environ.get("EVENHAND_API_KEY"), retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection, as the end of a `with` block does."""
        self._connection.close()

    def audit(self, spec: AuditSpec | Document, *, idempotency_key: str | None = None) -> Job[Audit]:
        """Checks the spec, submits an audit, and returns its job at once."""
        return cast(Job[Audit], self.submit("audit", spec, idempotency_key=idempotency_key))

    def remediate(self, spec: RemediationSpec | Document, *, idempotency_key: str | None = None) -> Job[Remediation]:
        """Does the same for a repair."""
        return cast(Job[Remediation], self.submit("remediation", spec, idempotency_key=idempotency_key))

    def study(self, spec: StudySpec | Document, *, idempotency_key: str | None = None) -> Job[Study]:
        """Does the same for a study."""
        return cast(Job[Study], self.submit("study", spec, idempotency_key=idempotency_key))

    def submit(self, kind: str, spec: JobSpec | Document, *, idempotency_key: str | None = None) -> Job[AnyResult]:
        """Starts a job. Every retry carries the same idempotency key, so a lost answer never starts a second job."""
        _check_kind(kind)
        document = self._with_uploads(spec, PUBLIC_KINDS[kind].spec)
        return Job(
            self._connection, self._connection.create(f"/{PUBLIC_KINDS[kind].plural}", document, idempotency_key)
        )

    def _with_uploads(self, spec: JobSpec | Document, model: type[JobSpec]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            document = self.with_policy(as_json(spec, Path(scratch)))
            recognise_architecture(document)
            files = [file for file in named_files(check_document(document, model), document) if file.is_local]
            # Finding every path first spares a long upload for a job that could not run.
            paths = [file.path for file in files]
            uploaded: dict[Path, str] = {}
            for file, path in zip(files, paths, strict=True):
                packed = self._pack(file, path, Path(scratch))
                uploaded[packed] = file.part["uri"] = uploaded.get(packed) or self.upload(packed)
        return document

    def _pack(self, file: NamedFile, path: Path, scratch: Path) -> Path:
        if file.is_table and Path(table := file.part.get("table") or "").is_absolute():
            file.part["table"] = self.upload(table)
        if path.is_file() and not (file.is_table and file.part.get("input")):
            return path
        # Reading tables takes Arrow, which most submissions can do without.
        from evenhand.packing import pack_folder, pack_table

        own_scratch = Path(tempfile.mkdtemp(dir=scratch))
        if path.is_dir():
            return pack_folder(path, own_scratch)
        is_frame = path.is_relative_to(scratch)
        try:
            packed, member = pack_table(
                file.part | {"uri": str(path)}, path, Path() if is_frame else path.parent, own_scratch
            )
        except InputError as error:
            raise EvenhandError(str(error)) from None
        if member is not None:
            file.part["table"] = member
            if member.endswith(".parquet"):
                # A table that was rewritten as Parquet has a header, and no sheets.
                file.part.pop("columns", None)
                file.part.pop("sheet", None)
        return packed

    def upload(self, path: str | os.PathLike[str]) -> str:
        """Sends one file, checks that it arrived whole, and returns the URI that names it in a spec."""
        with Path(path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            response = self._connection.request("POST", "/uploads", files={"file": (Path(path).name, file)})
        upload = Upload.model_validate_json(response.content)
        if upload.sha256 != digest:
            raise EvenhandError(f"{path} arrived with the SHA-256 {upload.sha256}, not {digest}.")
        return upload.uri

    def signing_keys(self) -> list[ServerKey]:
        """The public keys that check this server's evidence, newest first."""
        return [ServerKey.model_validate(key) for key in self._connection.request("GET", "/signing-keys").json()]

    def job(self, job_id: str) -> Job[AnyResult]:
        """The job with this id, of whatever kind."""
        for kind in PUBLIC_KINDS if job_id.isalnum() else ():
            try:
                return Job(self._connection, self._connection.request("GET", job_path(kind, job_id)).json())
            except ApiError as error:
                if error.status != 404:
                    raise
        raise ApiError(404, f'There is no job "{job_id}".')

    def jobs(
        self,
        kind: str | None = None,
        *,
        status: Status | None = None,
        tags: Sequence[str] | Mapping[str, str] = (),
        outcome: Outcome | None = None,
        model: str | None = None,
        policy: str | None = None,
        search: str | None = None,
        created_from: date | str | None = None,
        created_before: date | str | None = None,
    ) -> Iterator[Job[AnyResult]]:
        """The jobs, newest first. Pages are fetched as they are needed. A date or time with no zone is in UTC."""
        if kind is not None:
            _check_kind(kind)
        if isinstance(tags, Mapping):
            tags = [f"{key}={value}" for key, value in tags.items()]
        filters: dict[str, Any] = {"tags": [tags] if isinstance(tags, str) else list(tags), "results": False}
        given = {"status": status, "model": model, "created_from": created_from, "created_before": created_before}
        given |= {"outcome": outcome, "policy": policy, "search": search}
        filters |= {name: str(value) for name, value in given.items() if value}
        lists = (self._list(name, filters) for name in ([kind] if kind else PUBLIC_KINDS))
        return iter(merge(*lists, key=lambda job: job.summary.created_at, reverse=True))

    def _list(self, kind: str, filters: dict[str, Any]) -> Iterator[Job[AnyResult]]:
        return (
            Job(self._connection, item) for item in self._connection.items(f"/{PUBLIC_KINDS[kind].plural}", filters)
        )

    def put_policy(self, name: str, policy: PolicySpec | Document) -> PolicyVersion:
        """Stores the next version of a policy. It needs an admin's key."""
        document = as_json(policy, Path())
        response = self._connection.request("PUT", f"/policies/{quote(name, safe='')}", json=document)
        return PolicyVersion.model_validate_json(response.content)

    def retire_policy(self, version: str) -> Policy:
        """Retires a version such as `lending@3`, so that no new spec can name it. It needs an admin's key."""
        if "@" not in version:
            raise EvenhandError(f'Name the version to retire, as in "{version}@1".')
        response = self._connection.request("POST", f"/policies/{quote(version, safe='')}/retire")
        return Policy.model_validate_json(response.content)

    def policy(self, name: str) -> Policy:
        """The newest version in use or, for a name such as `lending@3`, that version."""
        return Policy.model_validate_json(self._connection.request("GET", f"/policies/{quote(name, safe='')}").content)

    def policies(self) -> list[Policy]:
        """The newest version in use of each policy."""
        return [Policy.model_validate(each) for each in self._connection.request("GET", "/policies").json()]

    def with_policy(self, document: dict[str, Any]) -> dict[str, Any]:
        """Writes a spec's policy into it, so that the spec can be checked before any upload."""
        if not isinstance(name := document.get("policy"), str):
            return document
        if is_policy_file(name):
            # The server vouches only for its own policies, so it gets this one's terms without its name.
            merged = with_policy_file(document)
            return {field: value for field, value in merged.items() if field not in ("policy", "policy_targets")}
        return with_stored_policy(document, self.policy(name))

    def create_monitor(self, spec: MonitorSpec | Document, *, idempotency_key: str | None = None) -> Monitor:
        """Makes a monitor from an audit's spec that has a `name` and no `dataset.uri`."""
        document = self._connection.create("/monitors", self._with_uploads(spec, MonitorSpec), idempotency_key)
        return Monitor(self._connection, document, self.upload)

    def monitor(self, name: str) -> Monitor:
        """The monitor with this id, or the only one with this name."""
        found = [monitor for monitor in self.monitors() if name in (monitor.id, monitor.summary.name)]
        if len(found) != 1:
            raise ApiError(
                404,
                f'{len(found)} monitors are called "{name}". Give an id.'
                if found
                else f'There is no monitor "{name}".',
            )
        return found[0]

    def monitors(self) -> list[Monitor]:
        """The monitors, newest first."""
        return [
            Monitor(self._connection, each, self.upload) for each in self._connection.request("GET", "/monitors").json()
        ]
