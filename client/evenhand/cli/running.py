"""Runs one job from the command line, here or on a server."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from evenhand.cli.build_spec import build_spec
from evenhand.cli.exits import exit_code
from evenhand.cli.flags import GivenFlags
from evenhand.cli.outputs import JobFiles, Outputs
from evenhand.cli.terminal import print_line, print_summary, progress_bar
from evenhand.endpoints import connect_here
from evenhand.errors import EvenhandError
from evenhand.local_cache import local_cache
from evenhand.results import RESULTS, SAMPLES, AnyResult, Remediation
from evenhand.saving import check_onnx_path, check_rule_path, saving
from evenhand.specs import check_spec, named_files, without_scheme
from evenhand_report.outline import summarise
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.specs.job import JobSpec
from evenhand_schemas.specs.remediation import RemediationSpec

if TYPE_CHECKING:
    from evenhand.job import Job, ResultT


def wait_with_progress(job: "Job[ResultT]", title: str) -> "ResultT":
    with progress_bar(title) as show:
        return job.wait(on_progress=lambda progress: show(progress.stage, progress.done, progress.total))


def _saved_audit(path: str) -> AuditResult:
    try:
        return AuditResult.model_validate_json(Path(path).read_bytes())
    except (OSError, ValidationError):
        raise EvenhandError(
            f"With no server, the baseline is a file that `evenhand audit --json` wrote, and {path} is not."
        ) from None


@dataclass(frozen=True)
class _LocalFiles:
    result: AnyResult
    folder: Path
    spec: dict[str, Any]
    signing_key: Path | None

    def download_model(self, path: Path, *, overwrite: bool) -> None:
        assert isinstance(self.result, Remediation)
        self.download_file(self.result.model.file_name, path, overwrite=overwrite)
        self.result.model.uri = path.resolve().as_uri()

    def download_file(self, name: str, path: Path, *, overwrite: bool) -> None:
        with saving(path, overwrite=overwrite) as partial:
            shutil.copyfile(self.folder / name, partial)

    def download_evidence(self, path: Path, *, overwrite: bool) -> None:
        from evenhand.local_evidence import save_evidence

        baseline = _saved_audit(self.spec["baseline"]) if self.spec.get("baseline") else None
        save_evidence(path, self.result, self.spec, baseline, self.signing_key, overwrite=overwrite)


@contextmanager
def _run_here(kind: str, document: dict[str, Any], given: GivenFlags) -> Iterator[tuple[AnyResult, JobFiles]]:
    for file in named_files(check_spec(kind, document), document):
        file.part["uri"] = without_scheme(file.part["uri"])
        if file.is_local:
            file.part["uri"] = str(file.path)
        elif not file.part["uri"].startswith("hf://"):
            scheme = file.part["uri"].partition("://")[0]
            raise EvenhandError(
                f"{scheme}:// is not read on this machine. Give a path, or name a server with --server."
            )
    caches = kind == "audit" and bool(document.get("model")) and "--no-cache" not in given
    with tempfile.TemporaryDirectory() as folder:
        # Whatever a library prints must not land in the JSON.
        with local_cache(is_wanted=caches) as cache, progress_bar(kind.title()) as show, redirect_stdout(sys.stderr):
            from evenhand_engine.local import run_locally

            options = {"progress": show, "earlier_audit": _saved_audit, "connect": connect_here, "cache": cache}
            found = run_locally(check_spec(kind, document), Path(folder), **options)
        result = RESULTS[kind].model_validate_json(found.model_dump_json())
        yield result, _LocalFiles(result, Path(folder), document, given.get("--signing-key"))


@contextmanager
def _run_on(server: str, kind: str, document: dict[str, Any]) -> Iterator[tuple[AnyResult, JobFiles]]:
    # A job that runs here does not wait for the HTTP library to load.
    from evenhand.client import Client

    with Client(server) as client:
        with progress_bar("Sending"):
            job = client.submit(kind, document)
        print_line(f"Job: {job.id}", stderr=True)
        try:
            result = wait_with_progress(job, kind.title())
        except KeyboardInterrupt:
            print_line(f"The job carries on. To stop it: evenhand jobs cancel {job.id}", stderr=True)
            raise
        yield result, job


def print_json(text: str) -> None:
    """Prints as UTF-8, whatever the locale."""
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()


def _input_paths(spec: JobSpec, document: dict[str, Any]) -> list[Path]:
    files = list(named_files(spec, document))
    paths = [file.path for file in files if file.is_local]
    paths += [Path(without_scheme(uri)) for file in files for key in ("uri", "table") if (uri := file.part.get(key))]
    return paths + ([Path(document["baseline"])] if document.get("baseline") else [])


def _is_onnx(spec: RemediationSpec) -> bool:
    return spec.model is not None and spec.model.architecture == "onnx"


def _check_repair_outputs(spec: RemediationSpec, outputs: Outputs) -> None:
    """Refuses a file that this repair cannot give."""
    if spec.method.info.gives_a_rule or spec.model is None:
        if outputs.files:
            raise EvenhandError("This repair gives a decision rule, so it has no samples or row weights to save.")
        if outputs.model is not None:
            check_rule_path(outputs.model, spec.model.uri if spec.model else None)
    elif _is_onnx(spec) and outputs.model is not None:
        check_onnx_path(outputs.model)
    if SAMPLES in outputs.files and not spec.method.info.generates_samples:
        raise EvenhandError(f"--samples needs samplation. The method {spec.method.name} generates no samples.")


def _check_signing_key(given: GivenFlags) -> None:
    from evenhand.local_evidence import read_private_key

    if given.get("--server") or "--evidence" not in given:
        raise EvenhandError("--signing-key signs the --evidence of a job with no server. A server has its own key.")
    read_private_key(given["--signing-key"])


def run_job(kind: str, source: str | None, given: GivenFlags) -> int:
    """Runs the job that the command line describes, prints and saves its result, and returns the exit code."""
    document = build_spec(kind, source, given)
    spec, outputs = check_spec(kind, document), Outputs.from_flags(kind, given)
    outputs.check(
        [
            *_input_paths(spec, document),
            *given.get("--spec", []),
            *map(Path, filter(None, [source, given.get("--signing-key")])),
        ]
    )
    if isinstance(spec, RemediationSpec):
        _check_repair_outputs(spec, outputs)
    server = given.get("--server")
    if "--signing-key" in given:
        _check_signing_key(given)
    with _run_on(server, kind, document) if server else _run_here(kind, document, given) as (result, files):
        if "--json" not in given:
            print_summary(summarise(result))
        outputs.save(result, files)
    if "--json" in given:
        print_json(result.model_dump_json(indent=2))
    return exit_code(result, allow_inconclusive=outputs.allow_inconclusive)
