"""The files that a command saves. They are checked before the job runs, so that a long job is not lost to a typo."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from evenhand.cli.flags import GivenFlags
from evenhand.cli.terminal import print_line
from evenhand.errors import EvenhandError
from evenhand.results import ROW_WEIGHTS, SAMPLES, AnyResult, Audit, Remediation, report_suffix
from evenhand.saving import check_writable, unused_name
from evenhand_schemas.results.rows import ROW_OUTPUTS

_FILE_FLAGS = {"--samples": SAMPLES, "--row-weights": ROW_WEIGHTS, "--row-outputs": ROW_OUTPUTS}
_FILE_TITLES = {SAMPLES: "Samples", ROW_WEIGHTS: "Row weights", ROW_OUTPUTS: "Row outputs"}


class JobFiles(Protocol):
    """Where a job's files come from: a job on a server, or the folder of a job that ran here."""

    def download_model(self, path: Path, *, overwrite: bool) -> object: ...

    def download_file(self, name: str, path: Path, *, overwrite: bool) -> object: ...

    def download_evidence(self, path: Path, *, overwrite: bool) -> object: ...


@dataclass(frozen=True)
class Outputs:
    kind: str
    reports: list[Path]
    default_report: bool = True
    model: Path | None = None
    evidence: Path | None = None
    overwrite: bool = False
    allow_inconclusive: bool = False
    files: dict[str, Path] = field(default_factory=dict)
    """Where to save each of the result's `files`, by its name in the result."""

    @classmethod
    def from_flags(cls, kind: str, given: GivenFlags) -> "Outputs":
        return cls(
            kind,
            given.get("--report", []),
            default_report="--no-report" not in given,
            model=given.get("--output"),
            evidence=given.get("--evidence"),
            overwrite="--overwrite" in given,
            allow_inconclusive="--allow-inconclusive" in given,
            files={name: given[flag] for flag, name in _FILE_FLAGS.items() if flag in given},
        )

    def _reports(self) -> list[Path]:
        return self.reports or [unused_name(f"{self.kind}-report.html")] * self.default_report

    def check(self, inputs: list[Path]) -> None:
        for report in self.reports:
            report_suffix(report)
        for path in self.files.values():
            if path.suffix.lower() != ".parquet":
                raise EvenhandError(f"{path} will hold a Parquet table, so its name must end in .parquet.")
        model = [self.model or unused_name("repaired-model")] if self.kind == "remediation" else []
        taken = {path.resolve() for path in inputs}
        for path in [*self._reports(), *model, *self.files.values(), *filter(None, [self.evidence])]:
            if path.exists() and taken.intersection(path.resolve().parents):
                raise EvenhandError(f"{path} is in a folder that this job reads. Choose another name.")
            if path.resolve() in taken:
                raise EvenhandError(f"{path} is named twice among this job's inputs and outputs. Choose another name.")
            taken.add(path.resolve())
            check_writable(path, overwrite=self.overwrite)

    def save(self, result: AnyResult, source: JobFiles) -> None:
        """Saves all that it can before it reports what it could not, so that the job's work is kept."""
        refusals = [*self._save_model(result, source)] if isinstance(result, Remediation) else []
        if isinstance(result, Audit | Remediation):
            refusals += self._save_files(result, source)
        for path in self._reports():
            result.save(path, overwrite=self.overwrite, allow_inconclusive=self.allow_inconclusive)
            print_line(f"Report: {path}", stderr=True)
        if self.evidence is not None:
            source.download_evidence(self.evidence, overwrite=self.overwrite)
            print_line(f"Evidence: {self.evidence}", stderr=True)
        if refusals:
            raise EvenhandError(" ".join(refusals))

    def _save_model(self, result: Remediation, source: JobFiles) -> Iterator[str]:
        default = unused_name(f"repaired-{Path(result.model.file_name).name}")
        path = self.model or default
        try:
            result.check_model_path(path)
        except EvenhandError as error:
            # The rule is kept under a name that tells the truth.
            path = default
            yield str(error)
        source.download_model(path, overwrite=self.overwrite)
        print_line(f"{'Rule' if result.is_a_rule else 'Model'}: {path}", stderr=True)
        if path.suffix.lower() != default.suffix.lower():
            print_line(f"Note: {path} has the format of {result.model.file_name}, whatever its suffix.", stderr=True)

    def _save_files(self, result: Audit | Remediation, source: JobFiles) -> Iterator[str]:
        for name, path in self.files.items():
            try:
                result.check_has_file(name)
            except EvenhandError as error:
                yield str(error)
            else:
                source.download_file(name, path, overwrite=self.overwrite)
                print_line(f"{_FILE_TITLES[name]}: {path}", stderr=True)
