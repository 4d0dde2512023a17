"""Results that can show themselves, save themselves and turn into frames."""

import html
import io
import pickle
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from pydantic import PrivateAttr

from evenhand.errors import EvenhandError
from evenhand.saving import check_onnx_path, check_rule_path, saving
from evenhand_report.csv_table import CsvRow, csv_rows
from evenhand_report.junit import to_junit
from evenhand_report.names import isolate_right_to_left
from evenhand_report.outline import Result, summarise
from evenhand_report.views import VIEWS, Format
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.remediation import RemediationResult
from evenhand_schemas.results.rows import ROW_OUTPUTS
from evenhand_schemas.results.study import StudyResult

if TYPE_CHECKING:
    import pandas

SAMPLES, ROW_WEIGHTS = "samples.parquet", "row-weights.parquet"
_FORMATS = {view.suffix: name for name, view in VIEWS.items()}


def report_suffix(path: Path) -> str:
    suffixes = [*_FORMATS, ".json"]
    if path.suffix.lower() not in suffixes:
        raise EvenhandError(f"{path} must end in one of {', '.join(suffixes)}, which chooses the report's format.")
    return path.suffix.lower()


class _Viewable:
    @property
    def _result(self) -> Result:
        return cast(Result, self)

    @property
    def headline(self) -> str:
        """The sentence that the report opens with."""
        return isolate_right_to_left(summarise(self._result).headline)

    def render(self, view: Format = "html") -> str:
        """The report as text: `html`, `markdown`, `junit` or `csv`."""
        return VIEWS[view].render(self._result)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False, allow_inconclusive: bool = False) -> Path:
        """Saves the view that the suffix names. With `allow_inconclusive`, JUnit skips inconclusive targets."""
        path = Path(path)
        match report_suffix(path):
            case ".json":
                text = self._result.model_dump_json(indent=2)
            case ".xml":
                text = to_junit(self._result, allow_inconclusive=allow_inconclusive)
            case suffix:
                text = self.render(_FORMATS[suffix])
        with saving(path, overwrite=overwrite) as partial:
            partial.write_text(text, encoding="utf-8")
        return path

    def save_evidence(
        self,
        path: str | PathLike[str],
        *,
        signing_key: str | PathLike[str] | None = None,
        baseline: AuditResult | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Saves the evidence of a job that ran in this process. `signing_key` is a private key's file.

        Its figures can be repeated only where the tables and the model were files, and any `baseline` is given again.
        """
        from evenhand.local_evidence import save_evidence

        key = None if signing_key is None else Path(signing_key)
        save_evidence(Path(path), self._result, self._result.provenance.spec, baseline, key, overwrite=overwrite)
        return Path(path)

    def to_frame(self) -> "pandas.DataFrame":
        """A frame with a row for each figure, as in the CSV view."""
        import pandas

        numbers = dict.fromkeys(("value", "low", "high", "min", "max", "threshold"), "float64") | {"n": "Int64"}
        return pandas.DataFrame(csv_rows(self._result), columns=CsvRow._fields).astype(numbers)

    def _repr_html_(self) -> str:
        # An iframe keeps the report's styles away from the notebook's.
        page = html.escape(self.render())
        return f'<iframe sandbox title="Report" srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'


class Audit(_Viewable, AuditResult):
    """What an audit found."""

    _files: dict[str, bytes] = PrivateAttr(default_factory=dict)

    def keep_files(self, files: dict[str, bytes]) -> None:
        """Holds the files of an audit that ran in this process."""
        self._files = files

    @property
    def row_outputs(self) -> "pandas.DataFrame":
        """After `evenhand.audit` with `row_outputs=True`: each row's prediction, score and any free text."""
        import pandas

        self.check_has_file(ROW_OUTPUTS)
        if ROW_OUTPUTS not in self._files:
            raise EvenhandError(f"This audit ran on a server. Save {ROW_OUTPUTS} with the job's download_file.")
        return pandas.read_parquet(io.BytesIO(self._files[ROW_OUTPUTS]))

    def check_has_file(self, name: str) -> None:
        """Says why a file is not among `files`."""
        if name not in self.files:
            raise EvenhandError(f"This audit made no {name}. It makes {ROW_OUTPUTS} if its spec has row_outputs: true.")


class Remediation(_Viewable, RemediationResult):
    """What a repair did."""

    before: Audit
    after: Audit
    _files: dict[str, bytes] = PrivateAttr(default_factory=dict)
    _is_live: bool = PrivateAttr(default=False)

    def keep_files(self, files: dict[str, bytes], *, is_live: bool) -> None:
        """Holds the files of a repair that ran in this process."""
        self._files, self._is_live = files, is_live

    @cached_property
    def repaired(self) -> Any:
        """After `evenhand.remediate`: the new model from the caller's library, or the rule that `threshold` found."""
        if self.is_a_rule:
            return self.rule or self.label_rules
        if not self._is_live:
            raise EvenhandError(
                "This model came as a file. Save its repair with save_model, or a job's download_model."
            )
        # These bytes were written in this process, from the caller's own object.
        return pickle.loads(self._file(self.model.file_name))

    @property
    def samples(self) -> "pandas.DataFrame":
        """After `evenhand.remediate`: the generated samples that the model was tuned on."""
        return self._frame(SAMPLES)

    @property
    def row_weights(self) -> "pandas.DataFrame":
        """After `evenhand.remediate`: a weight for each training row, as a starting point for retraining."""
        return self._frame(ROW_WEIGHTS)

    def save_model(self, path: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """After `evenhand.remediate` on a model's file: saves the repaired file."""
        self.check_model_path(Path(path))
        if self._is_live and not self.is_a_rule:
            raise EvenhandError("This model came as an object. Save `repaired` as its own library does.")
        with saving(Path(path), overwrite=overwrite) as partial:
            partial.write_bytes(self._file(self.model.file_name))
        return Path(path)

    def check_model_path(self, path: Path) -> None:
        """Refuses a name that would pass a decision rule off as a model, or a graph as a rule."""
        if self.is_a_rule:
            original = self.provenance.spec.get("model")
            check_rule_path(path, str(original.get("uri")) if isinstance(original, dict) else None)
        elif self.model.file_name.lower().endswith(".onnx"):
            check_onnx_path(path)

    def check_has_file(self, name: str) -> None:
        """Says why a file is not among `files`."""
        if name in self.files:
            return
        why = f"It made {' and '.join(self.files) or 'no such files'}."
        if self.method is None:
            why = "The model came back unchanged."
        elif name == SAMPLES:
            why = f"Only samplation generates samples, and this model was made by {self.method}."
        raise EvenhandError(f"This repair made no {name}. {why}")

    def _frame(self, name: str) -> "pandas.DataFrame":
        import pandas

        return pandas.read_parquet(io.BytesIO(self._file(name)))

    def _file(self, name: str) -> bytes:
        if name not in self._files:
            if name == self.model.file_name:
                raise EvenhandError("This repair ran on a server. Save its model with the job's download_model.")
            self.check_has_file(name)
            raise EvenhandError(f"This repair ran on a server. Save {name} with the job's download_file.")
        return self._files[name]


class Study(_Viewable, StudyResult):
    """What a study found."""


AnyResult = Audit | Remediation | Study
RESULTS: dict[str, type[AnyResult]] = {"audit": Audit, "remediation": Remediation, "study": Study}
