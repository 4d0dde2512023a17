"""Checks a spec before anything is sent, and finds the files that it names."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from pydantic import ValidationError

from evenhand.errors import EvenhandError
from evenhand_schemas.base import Spec
from evenhand_schemas.errors import InputError
from evenhand_schemas.kinds import KINDS
from evenhand_schemas.specs.dataset import TableFile
from evenhand_schemas.specs.job import JobSpec

SpecT = TypeVar("SpecT", bound=Spec)

# Leaving one of these out changes no verdict. evaluation_dataset is not here, since it changes what dataset means.
_OF_ONE_COMMAND = (
    *("explain", "compare", "slices", "local_law_144", "stop_early", "row_outputs"),
    *("method", "max_accuracy_drop", "max_drop", "max_selection_rate_change", "costs"),
    *("name", "quiet_after_days", "labels_due_days", "min_labelled_share"),
)


def check_spec(kind: str, document: dict[str, Any]) -> JobSpec:
    return check_document(document, KINDS[kind].spec)


def check_document(document: dict[str, Any], model: type[SpecT], *, strict: bool = True) -> SpecT:
    """Unless it is `strict`, this converts values such as "0.8" and yes to the types of their fields."""
    if not strict:
        document = with_declared_types(model, document)
    try:
        return model.model_validate_json(json.dumps(document), strict=True)
    except ValidationError:
        # The gateway's messages name each field. It is slow to import, so only a faulty spec pays for that.
        from evenhand_service.problems import InvalidFieldsError
        from evenhand_service.specs import validate

    try:
        return validate(document, model)
    except InvalidFieldsError as error:
        faults = (f"{fault.field}: {fault.detail}" if fault.field else fault.detail for fault in error.errors)
        raise EvenhandError("; ".join(faults)) from None


def with_declared_types(model: type[Spec], document: dict[str, Any]) -> dict[str, Any]:
    """Converts values such as "0.8", 30.0 and yes to the types of their fields, which the API insists on."""
    text = json.dumps(document)
    try:
        model.model_validate_json(text, strict=True)
    except ValidationError as error:
        # `max: true` is a mistake, and must not become 1.
        if not any(isinstance(fault["input"], bool) for fault in error.errors()):
            with suppress(ValidationError):
                return model.model_validate_json(text).model_dump(mode="json", exclude_unset=True)
    return document


def recognise_architecture(document: dict[str, Any]) -> None:
    """Fills in the architecture where the model's other fields imply it, or its local file says who saved it."""
    model = document.get("model")
    if isinstance(model, dict):
        _recognise(model, reads_text=False)
        _recognise(model.get("judge"), reads_text=True)


def _recognise(model: Any, *, reads_text: bool) -> None:
    if not isinstance(model, dict) or "architecture" in model or not isinstance(model.get("uri"), str):
        return
    if "protocol" in model or model["uri"].startswith(("http://", "https://")):
        model["architecture"] = "endpoint"
    elif reads_text or model.keys() & {"prompt", "adapter", "judge"}:
        model["architecture"] = "transformers"
    elif (file := NamedFile(model, is_table=False)).is_local:
        from evenhand_engine.inspection.saved_models import architecture_of

        try:
            architecture = architecture_of(file.path)
        except InputError as error:
            raise EvenhandError(str(error)) from None
        model |= {"architecture": architecture} if architecture else {}


@dataclass(frozen=True)
class NamedFile:
    part: dict[str, Any]
    """The part of the spec whose `uri` names the file. Changing it changes the spec."""

    is_table: bool

    @property
    def is_local(self) -> bool:
        return "://" not in self.part["uri"]

    @property
    def path(self) -> Path:
        path = Path(self.part["uri"]).expanduser()
        if not path.exists():
            raise EvenhandError(f"{path} does not exist.")
        return path


def without_scheme(uri: str) -> str:
    return unquote(uri.removeprefix("file://").removeprefix("localhost")) if uri.startswith("file://") else uri


def named_files(spec: JobSpec, document: dict[str, Any]) -> Iterator[NamedFile]:
    for field in spec.uris():
        names = field.split(".")[:-1]
        part: Any = document
        typed: Any = spec
        for name in names:
            key: Any = int(name) if isinstance(part, list) else name
            part, typed = part[key], typed[key] if isinstance(typed, list | dict) else getattr(typed, name)
        yield NamedFile(part, is_table=isinstance(typed, TableFile))


def without_fields_of_other_commands(spec: type[Spec], document: dict[str, Any]) -> dict[str, Any]:
    """Lets one spec file serve an audit, a repair and a monitor, by leaving out what only the others read."""
    return {name: value for name, value in document.items() if name in spec.model_fields or name not in _OF_ONE_COMMAND}
