"""The reference of the Python package."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import evenhand
from manual.markdown import one_line, page, table

_FUNCTIONS = ("audit", "remediate", "verify")


def python_page() -> str:
    functions = (
        f"## `{name}`\n\n`evenhand.{_call(name, function := getattr(evenhand, name))}`\n\n{inspect.getdoc(function)}"
        for name in _FUNCTIONS
    )
    classes = [getattr(evenhand, name) for name in evenhand.__all__ if name not in _FUNCTIONS]
    return page(
        "Python package",
        "[Use Python](../python.md) has examples. Results are pydantic models, with the fields of the API's.",
        *functions,
        *(part for kind in sorted(classes, key=lambda kind: issubclass(kind, Exception)) for part in _class(kind)),
    )


def _class(kind: type) -> Iterator[str]:
    own = [base for base in kind.__mro__ if base.__module__.startswith("evenhand.")]
    members = {name: member for base in reversed(own) for name, member in vars(base).items()}
    rows = []
    for name, member in members.items():
        is_property = isinstance(member, property | cached_property)
        if not name.startswith(("_", "model_", "check_", "keep_", "with_")) and (
            is_property or inspect.isfunction(member)
        ):
            rows.append([f"`{name if is_property else _call(name, member)}`", member.__doc__ or ""])
    call = f"`{_call(kind.__name__, kind)}`\n\n" if kind is evenhand.Client else ""
    yield f"## `{kind.__name__}`\n\n{call}{one_line(kind.__doc__)}"
    yield table(["member", "meaning"], rows) if rows else ""


def _call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
