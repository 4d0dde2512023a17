"""The reference of the fields that a spec takes."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from evenhand_schemas.kinds import PUBLIC_KINDS
from evenhand_schemas.specs.monitor import MonitorSpec
from evenhand_schemas.specs.policy import PolicySpec
from manual.markdown import one_line, page, table

_MOST_CHOICES = 12


def spec_page() -> str:
    models: list[type[BaseModel]] = [*(kind.spec for kind in PUBLIC_KINDS.values()), MonitorSpec, PolicySpec]
    described: dict[tuple[str, str | None], type[BaseModel]] = {}
    sections = []
    # The list grows as nested models are met.
    for model in models:
        rows = []
        shared: dict[type[BaseModel], list[str]] = {}
        for name, field in model.model_fields.items():
            models += [each for each in dict.fromkeys(_models(field.annotation)) if each not in models]
            first = described.setdefault((name, field.description), model)
            if first is not model and field.description and first.model_fields[name].default == field.default:
                shared.setdefault(first, []).append(f"`{field.alias or name}`")
            else:
                rows.append([f"`{field.alias or name}`", _default(field), _meaning(field)])
        sections += [f"## {model.__name__}", one_line(model.__doc__)]
        sections += [f"It takes {', '.join(names)} as {_link(first)} does." for first, names in shared.items()]
        sections += [table(["field", "default", "meaning"], rows)] if rows else []
    return page(
        "Spec fields",
        "A spec is the body of a request, or a YAML or JSON file. An unknown field is refused.",
        *sections,
    )


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _models(annotation: Any) -> list[type[BaseModel]]:
    return [part for part in _parts(annotation) if isinstance(part, type) and issubclass(part, BaseModel)]


def _link(model: type[BaseModel]) -> str:
    return f"[{model.__name__}](#{model.__name__.lower()})"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value is None or value in ([], {}) or isinstance(value, BaseModel) else f"`{json.dumps(value)}`"


def _meaning(field: FieldInfo) -> str:
    literals = (part for part in _parts(field.annotation) if get_origin(part) is Literal)
    choices = list(dict.fromkeys(f"`{choice}`" for part in literals for choice in get_args(part)))
    links = [_link(model) for model in dict.fromkeys(_models(field.annotation))]
    text = field.description or ""
    is_listed = len(choices) > _MOST_CHOICES or all(choice in text for choice in choices)
    return " ".join(
        filter(
            None, [text, f"Values: {', '.join(choices)}." * (not is_listed), f"See {' or '.join(links)}." * bool(links)]
        )
    )
