"""Parses a request's body into a valid spec, or raises an error that names each invalid field."""

import json
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evenhand_schemas.base import Spec
from evenhand_schemas.errors import InputError
from evenhand_schemas.resources.problem import FieldError
from evenhand_schemas.specs.audit import MeasurementSpec
from evenhand_schemas.specs.job import JobSpec
from evenhand_service.problems import InvalidFieldsError
from evenhand_service.webhooks import check_webhook_url
from evenhand_store.access.endpoints import AllowedEndpoints
from evenhand_store.access.keys import Caller
from evenhand_store.access.locations import AllowedLocations
from evenhand_store.settings import Settings

MAX_DEPTH = 20
MAX_VALUES = 200_000
_MAX_ERRORS = 100

SpecT = TypeVar("SpecT", bound=Spec)


def refuse(detail: str, field: str = "") -> NoReturn:
    raise InvalidFieldsError([FieldError(field=field, detail=detail)])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated field. Otherwise a second `fairness_target` would silently replace the first."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated, _ = Counter(name for name, _ in pairs).most_common(1)[0]
        refuse(f"{json.dumps(repeated[:100])} is given twice")
    return mapping


def _check_size(document: object) -> None:
    level, values = [document], 0
    for _ in range(MAX_DEPTH):
        branches = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        level = [item for branch in branches for item in branch]
        values += len(level)
    if level:
        refuse(f"The spec is nested deeper than the limit of {MAX_DEPTH} levels.")
    if values > MAX_VALUES:
        refuse(f"The spec holds {values:,} values, past the limit of {MAX_VALUES:,}.")


def parse_document(body: bytes) -> Any:
    try:
        document = json.loads(body, object_pairs_hook=_without_repeats)
        _check_size(document)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        refuse(f"The spec is nested deeper than the limit of {MAX_DEPTH} levels.")
    except ValueError as error:
        refuse(f"The body is not valid JSON: {error}")
    return document


def validate(document: Any, model: type[SpecT]) -> SpecT:
    try:
        # Strict, because `"max": true` or `"seed": "7"` is probably a mistake.
        return model.model_validate_json(json.dumps(document), strict=True)
    except ValidationError as error:
        errors = error.errors(include_url=False, include_input=False)
        raise InvalidFieldsError(_field_errors(errors, model, document)) from error


def _field_errors(errors: list[ErrorDetails], model: type[Spec], document: Any) -> list[FieldError]:
    """Lists unknown fields first. Of a union's branches, it keeps the errors of the one that the caller meant."""
    errors = sorted(errors, key=lambda error: error["type"] != "extra_forbidden")[:_MAX_ERRORS]
    located = [(_path(error, document), error) for error in errors]
    messages: dict[str, dict[str, None]] = {}
    for path, error in located:
        if error["type"].endswith("_type") and any(
            other[: len(path)] == path and (other != path or not closer["type"].endswith("_type"))
            for other, closer in located
        ):
            continue
        message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if error["type"] == "extra_forbidden":
            similar = " or ".join(get_close_matches(path[-1], set(_fields_at(model, path[:-1])), cutoff=0.7))
            message = f"unknown field (did you mean {similar}?)" if similar else "unknown field"
        messages.setdefault(".".join(path), {})[message] = None
    return [FieldError(field=field, detail=", or ".join(details)) for field, details in messages.items()]


def _path(error: ErrorDetails, value: Any) -> tuple[str, ...]:
    """Returns the error's place in the document, without the names that pydantic gives a union's branches."""
    path = []
    for part in error["loc"]:
        members = dict(enumerate(value)) if isinstance(value, list) else value
        if isinstance(members, dict) and part in members:
            value = members[part]
            path.append(str(part)[:100])
    return (*path, str(error["loc"][-1])) if error["type"] == "missing" else tuple(path)


def _fields_at(annotation: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        names = [part for part in path if not part.isdigit()]
        if not names:
            yield from annotation.model_fields
        elif names[0] in annotation.model_fields:
            yield from _fields_at(annotation.model_fields[names[0]].annotation, tuple(names[1:]))
    else:
        for argument in get_args(annotation):
            yield from _fields_at(argument, path)


def check_access(spec: JobSpec, settings: Settings, caller: Caller) -> None:
    """Refuses a spec that names a forbidden location or host. The worker also checks the paths inside files."""
    locations = AllowedLocations.of(settings, caller.project, caller.granted)
    errors = []
    for field, uri in spec.uris().items():
        try:
            locations.check_spec_uri(uri)
        except InputError as error:
            errors.append(FieldError(field=field, detail=str(error)))
    if spec.webhook_url is not None:
        try:
            check_webhook_url(spec.webhook_url, settings)
        except InputError as error:
            errors.append(FieldError(field="webhook_url", detail=str(error)))
    if errors := errors + _endpoint_errors(spec, settings, caller):
        raise InvalidFieldsError(errors)


def _endpoint_errors(spec: JobSpec, settings: Settings, caller: Caller) -> list[FieldError]:
    if not isinstance(spec, MeasurementSpec) or spec.model is None:
        return []
    errors = []
    for place, model in ((place, part) for place, part in spec.model.parts.items() if part.is_endpoint):
        allowed = AllowedEndpoints.of(settings, caller.project, model.credential)
        for field, check in (("uri", allowed.check_host), ("credential", allowed.check_credential)):
            try:
                check(model)
            except InputError as error:
                errors.append(FieldError(field=f"{place}.{field}", detail=str(error)))
                break
    return errors
